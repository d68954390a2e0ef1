"""Poor sources of words, which reach paths that the real stream seldom does."""

from impl.maps import program


def _masked(element):
    return element.word & element.parameter("kept") | element.parameter("forced")


def words(kept, forced=0):
    return program(_masked, outputs=("u32",), parameters={"kept": kept, "forced": forced})
