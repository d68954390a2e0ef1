"""Poor sources of words, which reach paths that the real stream seldom does."""

from impl.maps import Map, program


def _masked(inputs):
    kept, forced = inputs.parameters("u32", 2)
    return inputs.word & kept | forced


def words(kept, forced=0):
    return program(Map(_masked, (), itemsize=4), [kept, forced])
