"""Which code finds the distinct elements or rows of an array, by its dtype and device."""

from impl import backends
from impl.distinct import portable
from impl.distinct.request import Found, Request
from impl.interop import Array
from impl.layout import View


def elements(x: Array, request: Request) -> Found:
    backend = backends.name_for(x)
    if backend != "cpu" and _stays_on_device(x, backend) and request.dtype not in ("bfloat16", "float16"):
        return portable.sort_elements(x, request)
    return backends.load(backend).distinct(_view(x, backend), request)


def rows(x: Array, request: Request) -> Found:
    backend = backends.name_for(x)
    if backend != "cpu" and _stays_on_device(x, backend):
        return portable.sort_rows(x, request)
    return backends.load(backend).distinct_rows(_view(x, backend), request)


def neighbouring_elements(x: Array, request: Request) -> Found:
    if backends.name_for(x) != "cpu":
        return portable.neighbouring_elements(x, request)
    return backends.load("cpu").distinct_neighbours(_view(x, "cpu"), request)


def _stays_on_device(x: Array, backend: str | None) -> bool:
    return backend == "cuda" or x.is_cuda


def _view(x: Array, backend: str | None) -> View:
    return View(x, addressable=backend != "host_copy")
