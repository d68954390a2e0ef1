"""Whatever state Numba and its cache are in, a first call gives its values."""

import textwrap

import pytest
from numba.core import codegen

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


def test_a_disabled_jit_and_then_damaged_files(tmp_path, expected):
    assert first_call(tmp_path, NUMBA_DISABLE_JIT="1") == expected
    files = sorted(path for path in tmp_path.rglob("*") if path.is_file())
    first, second = (path.read_bytes() for path in files)
    zeroed = first[: len(first) // 4] + bytes(len(first) // 2) + first[-len(first) // 4 :]
    for damaged in ([zeroed, b""], [second, first[:100]]):
        for path, content in zip(files, damaged, strict=True):
            path.write_bytes(content)
        assert first_call(tmp_path) == expected
        assert not {path.read_bytes() for path in files} & {zeroed, b"", first[:100]}
    repaired = [path.stat().st_mtime_ns for path in files]
    assert first_call(tmp_path) == expected
    assert [path.stat().st_mtime_ns for path in files] == repaired


def test_a_processor_that_compresses_only_wide_elements(tmp_path):
    """Early AVX-512 lacks the instruction for 16 bits, and LLVM's stand-in branches on each element."""
    features = codegen.get_host_cpu_features()
    if "+avx512vbmi2" not in features:
        pytest.skip("needs AVX-512 VBMI2, to switch it off")
    code = "import impl; print(impl.unique_consecutive(impl.cast([i // 3 for i in range(300)])).tolist())"
    lacking = features.replace("+avx512vbmi2", "-avx512vbmi2")
    printed = run_code(code, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_CPU_FEATURES=lacking, NUMBA_DUMP_LLVM="1")
    assert printed.splitlines()[-1] == str([float(i) for i in range(100)])
    assert "compressstore.v64i16" not in printed
    assert "compressstore.v64i64" in printed


def test_a_fork_while_another_thread_compiles(tmp_path, expected):
    fork = """
        import numpy, os, signal, threading, time
        from numba.core.compiler_lock import global_compiler_lock
        impl.init.zeros_(numpy.empty(1))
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
