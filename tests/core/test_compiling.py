"""Whatever state Numba and its cache are in, a first call gives its values."""

import textwrap

import pytest

import impl
from tests.support.processes import run_code

DRAW = "print(impl.bernoulli(64, seed=1).tolist(), flush=True)"


def first_call(cache, before="", **environment):
    code = f"import impl\n{textwrap.dedent(before)}\n{DRAW}"
    return set(run_code(code, NUMBA_CACHE_DIR=str(cache), **environment).splitlines())


@pytest.fixture
def expected():
    return {str(impl.bernoulli(64, seed=1).tolist())}


def test_a_full_disk(tmp_path, expected):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert first_call(tmp_path, no_room, PYTHONDONTWRITEBYTECODE="1") == expected


def test_a_disabled_jit_and_then_cut_off_files(tmp_path, expected):
    assert first_call(tmp_path, NUMBA_DISABLE_JIT="1") == expected
    for kept, path in zip((0, 100), tmp_path.glob("**/*.nbc"), strict=True):
        path.write_bytes(path.read_bytes()[:kept])
    assert first_call(tmp_path) == expected


def test_a_fork_while_another_thread_compiles(tmp_path, expected):
    fork = """
        import os, signal, threading, time
        from numba.core.compiler_lock import global_compiler_lock
        impl.backends.load("cpu")
        began = threading.Event()

        @global_compiler_lock
        def compile_slowly():
            began.set()
            time.sleep(0.3)

        threading.Thread(target=compile_slowly).start()
        began.wait()
        if os.fork():
            assert os.wait()[1] == 0
        else:
            signal.alarm(60)
    """
    assert first_call(tmp_path, fork) == expected
