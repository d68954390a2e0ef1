"""Ctrl-C and forks, at any moment, leave torch as it was."""

import contextlib
import itertools
import sys

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

import impl
from impl import init
from tests.support.processes import run_code


def state_of_torch():
    torch.manual_seed(0)
    tensors = [torch.rand(2), nn.init.trunc_normal_(torch.empty(2)), impl.uniform(2, dtype=torch.float32)]
    functions = nn.init.orthogonal_.__code__, impl.uniform.__code__, nn.Module.__setattr__
    modes = is_in_torch_dispatch_mode(), torch.overrides.has_torch_function(tensors), torch.is_grad_enabled()
    return [tensor.tolist() for tensor in tensors], functions, modes


@contextlib.contextmanager
def interrupted(moment, passed):
    """Python runs signal handlers as a function starts, and as a call to one in C returns."""

    def count(frame, event, argument):
        if event in ("call", "c_return") and frame.f_code.co_filename.endswith(WATCHED):
            passed.append(event)
            if len(passed) == moment:
                raise KeyboardInterrupt

    sys.setprofile(count)
    try:
        yield
    finally:
        sys.setprofile(None)


WATCHED = tuple(
    f"{name}.py"
    for name in (
        "block",
        "patch",
        "torch_private",
        "dispatch_mode",
        "session",
        "initialization",
        "_python_dispatch",
        "grad_mode",
    )
)


def overriding():
    with init.override(seed=1):
        pass


def deferring():
    with init.deferred():
        pass


MODULE = nn.PReLU()
CALLS = [
    overriding,
    init.override(seed=1)(int),
    deferring,
    lambda: init.initialize(MODULE, 1, id, keep="weight"),
]


@pytest.mark.parametrize("call", CALLS)
def test_an_interrupt_at_any_moment_leaves_nothing_on(call):
    call()
    before = state_of_torch()
    for moment in itertools.count(1):
        passed = []
        try:
            with interrupted(moment, passed):
                call()
        except KeyboardInterrupt:
            assert state_of_torch() == before, moment  # The traceback is still alive here.
        else:
            assert 20 < len(passed) < moment
            break


def test_a_fork_while_other_threads_enter_blocks_does_not_hang():
    code = """
        import os, signal, sys, threading, impl

        def enter():
            with impl.init.override(seed=1):
                pass

        def keep_entering():
            while True:
                enter()

        enter()
        sys.setswitchinterval(1e-6)
        threading.Thread(target=keep_entering, daemon=True).start()
        for _ in range(30):
            if not (child := os.fork()):
                signal.alarm(20)
                enter()
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
        os._exit(0)
    """
    run_code(code)
