"""A first call imports and compiles. Neither Ctrl-C nor a fork in the middle may spoil later calls."""

import sys

import pytest

from tests.support.processes import run_code

EVERY_FIRST_USE = """
    impl.uniform(2**20)
    impl.normal(3, dtype="float64")
    impl.truncated_normal(3, low=3, high=4)
    impl.truncated_normal(3, low=-1, high=2)
    impl.gamma(3, alpha=2)
    impl.shuffle(impl.randint(3, high=9))
    impl.multinomial([1, 2], 3)
    impl.random_crop(impl.bernoulli((4, 4)), (2, 2))
    impl.unique(impl.uniform((2**10, 2**9)).T, True, True, True)
    impl.unique(impl.uniform(9), equal_nan=False, sorted=False)
    impl.unique_consecutive(impl.cast([1, 2.5]))
    impl.init.orthogonal_(impl.uniform((80, 80)))
    impl.init.sparse_(impl.uniform((8, 8)), 0.5)
    impl.to_string(impl.uniform_rows([1], (2, 2)))
    impl.init.bilinear_(impl.uniform((1, 1, 2, 2), device="cpu"))
    impl.random_crop(impl.uniform((2**10, 2**10), device="cpu"), (2, 2))
    impl.manual_seed(0)
    with impl.backends.forced("host_copy"):
        impl.uniform(3, device="cpu")
"""


def test_no_signal_handler_runs_inside_an_import():
    code = """
    import signal, sys, impl
    importing, interrupted, handled = [], [], []

    def handle(*_):
        handled.append(True)
        interrupted.extend(importing)

    class Interrupter:
        def find_spec(self, name, *_):
            if sys._getframe(2).f_code.co_name != "find_spec":  # Asking for a module imports nothing.
                importing.append(name)
                signal.raise_signal(signal.SIGINT)
                importing.pop()

    signal.signal(signal.SIGINT, handle)
    sys.meta_path.insert(0, Interrupter())
    """
    report = "    print(interrupted, bool(handled), signal.getsignal(signal.SIGINT) is handle)"
    assert run_code(code + EVERY_FIRST_USE + report) == "[] True True\n"


def test_ctrl_c_in_the_first_call_arrives_and_the_next_call_works():
    code = """
        import signal, sys, impl

        def interrupt(event, arguments):
            if event == "import" and arguments[0] == "numba.core.errors":
                signal.raise_signal(signal.SIGINT)

        sys.addaudithook(interrupt)
        try:
            impl.uniform(4)
        except KeyboardInterrupt:
            print("interrupted", impl.uniform(4, low=1, high=2).min() >= 1)
    """
    assert run_code(code) == "interrupted True\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.parametrize(
    ("module", "ctrl_c"), [("numba.core.errors", True), ("scipy.special._ufuncs", False)]
)
def test_a_fork_while_another_thread_makes_the_first_call(module, ctrl_c):
    code = f"""
        import os, signal, sys, threading, time, impl
        began, ignored = threading.Event(), []

        def linger(event, arguments):
            if event == "import" and arguments[0] == {module!r} and not began.is_set():
                began.set()
                time.sleep(0.3)
                if {ctrl_c}:
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        sys.addaudithook(linger)
        sys.unraisablehook = ignored.append
        draw = lambda: impl.normal(4, dtype="float64")
        threading.Thread(target=draw).start()
        began.wait()
        if not os.fork():
            signal.alarm(120)
            draw()
            os._exit(0)
        print(os.wait()[1], ignored)
    """
    assert run_code(code) == "0 []\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs faulthandler.register")
def test_a_handler_that_c_code_installed_stays():
    code = """
        import faulthandler, signal, sys, impl
        signal.signal(signal.SIGTERM, lambda *_: print("handled"))
        faulthandler.register(signal.SIGTERM, sys.stdout, chain=True)
        impl.uniform(1)
        signal.raise_signal(signal.SIGTERM)
    """
    printed = run_code(code)
    assert "most recent call first" in printed
    assert "handled" in printed
