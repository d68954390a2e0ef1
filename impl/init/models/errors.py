"""The one refusal of whole models."""


class InitializationError(ValueError, RuntimeError):
    """A model cannot be given the values that its own code means. The message names the cause and a remedy.

    >>> try:
    ...     impl.init.initialize(torch.nn.LazyLinear(2), seed=0)
    ... except impl.init.InitializationError as error:
    ...     print(error)
    weight is lazy and has no shape yet: run a forward pass first
    """

    __module__ = "impl.init"


def listed(names: list[str], most: int = 50) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
