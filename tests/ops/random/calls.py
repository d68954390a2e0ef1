"""One call of each sampler, and the digests of their bits. Run as a module, it prints those."""

import hashlib
import json

import numpy as np

import impl


def grid(*shape):
    return (np.arange(np.prod(shape), dtype=np.int32) % 1009).reshape(shape)


def _uniform_rows(n, convert, **keywords):
    return impl.uniform_rows(range(0, 3 * n, 3), (3 * n, 3), **keywords).value


# Each takes a size, and passes its input, if it has one, through `convert`.
CALLS = {
    "uniform_rows": _uniform_rows,
    "randint": lambda n, convert, **k: impl.randint((n, 3), low=-5, high=10**6, **k),
    "randint wide": lambda n, convert, **k: impl.randint((n, 3), high=3 * 2**61, **k),
    "gamma small": lambda n, convert, **k: impl.gamma((n, 3), alpha=0.01, **k),
    "gamma one": lambda n, convert, **k: impl.gamma((n, 3), alpha=1, dtype="float16", **k),
    "gamma wide": lambda n, convert, **k: impl.gamma((n, 3), alpha=0.7, beta=3, dtype="float64", **k),
    "permutation": lambda n, convert, **k: impl.permutation(n, **k),
    "shuffle": lambda n, convert, **k: impl.shuffle(convert(grid(n, 3)), **k),
    "random_crop": lambda n, convert, **k: impl.random_crop(convert(grid(n, 7)), 3, **k),
    "multinomial": lambda n, convert, **k: impl.multinomial(convert(grid(n, 5)), 3, **k),
    "multinomial unique": lambda n, convert, **k: impl.multinomial(convert(grid(n, 5)), 3, False, **k),
}
COPYING = ("shuffle", "random_crop")


def digests():
    return {
        name: hashlib.sha256(call(200_003, np.asarray, seed=2**63 + 11).tobytes()).hexdigest()[:16]
        for name, call in CALLS.items()
    }


if __name__ == "__main__":
    print(json.dumps(digests()))
