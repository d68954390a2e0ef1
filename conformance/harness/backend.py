"""The `backend` that a check receives."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from tqdm import tqdm

from conformance.adapter import METHODS, Unsupported
from conformance.harness.call import Aftermath, BackendError, BackendLost, Batch, Call, Request

TIERS = {"quick": 2**22, "thorough": 2**30}
CHUNK = 2**24


class Backend:
    """`backend.uniform(8, seed=1)` calls the adapter's method, here on an adapter in this process."""

    def __init__(self, adapter: Any, draws: int = TIERS["quick"]) -> None:
        self.adapter = adapter
        self.conventions = adapter.conventions
        self.draws = draws
        self.cache: dict[Any, Any] = {}
        self.last_call: Call | None = None

    def __getattr__(self, method: str) -> Callable[..., Any]:
        if method not in METHODS:
            raise AttributeError(method)
        return partial(self._call, method)

    def _call(self, method: str, /, *args: Any, **keywords: Any) -> Any:
        return self.run(Call(method, *args, **keywords))

    def run(self, call: Call) -> Any:
        self.last_call = call
        return self._send(call)

    def run_all(self, calls: Sequence[Call]) -> list[np.ndarray]:
        """The arrays that the calls return. If one goes wrong, `last_call` is that one."""
        self.last_call = calls[0]
        try:
            return self._send(Batch(calls))
        except (BackendError, BackendLost, Unsupported):
            for call in calls if len(calls) > 1 else ():
                self.run(call)
            raise

    def input_after(self, call: Call) -> np.ndarray:
        self.last_call = call
        return self._send(Aftermath(call))

    def _send(self, request: Request) -> Any:
        return request.on(self.adapter)

    def run_in_fresh_process(self, request: Request) -> Any:
        raise Unsupported("an adapter object cannot be moved to a fresh process")

    def chunks(self, total: int) -> Iterator[int]:
        """Sizes that add up to `total` and fit in memory, with a progress bar when there are several."""
        with tqdm(
            total=total, unit=" draws", unit_scale=True, leave=False, disable=total <= 2 * CHUNK
        ) as bar:
            for start in range(0, total, CHUNK):
                yield (size := min(CHUNK, total - start))
                bar.update(size)
