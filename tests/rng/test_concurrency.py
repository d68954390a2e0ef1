import gc
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.utils.data import DataLoader, Dataset, get_worker_info

import impl
from tests.support.digests import digest

# Forking beside the pool's threads is the very thing under test.
pytestmark = pytest.mark.filterwarnings("ignore:.*(multi-threaded|worker processes in total)")


def test_eight_threads_on_one_generator_never_share_a_stream():
    shared, alone = impl.Generator(1), impl.Generator(1)
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda _: digest(impl.uniform(64, generator=shared)), range(2000)))
    assert sorted(together) == sorted(digest(impl.uniform(64, generator=alone)) for _ in range(2000))


def large_draw(seed=None):
    return digest(impl.uniform(2**21, seed=seed))


def test_concurrent_large_fills_do_not_disturb_each_other():
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(large_draw, range(16))) == list(map(large_draw, range(16)))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_child_processes_repeat_a_seed_and_nothing_else(method):
    seeded = large_draw(1)
    with multiprocessing.get_context(method).Pool(2, maxtasksperchild=1) as pool:
        again, *unseeded = pool.map(
            large_draw, [1, None, None] if method == "fork" else [1, None], chunksize=1
        )
    assert again == seeded
    assert len({*unseeded, large_draw()}) == len(unseeded) + 1


def test_a_forked_child_follows_its_parents_seed():
    def draw_in_child():
        impl.manual_seed(3)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            return pool.apply(large_draw)

    assert draw_in_child() == draw_in_child()


class Draws(Dataset):
    def __init__(self, generator=None, remedy=False):
        self.generator, self.remedy = generator, remedy

    def __len__(self):
        return 4

    def __getitem__(self, index):
        if self.remedy:
            self.generator, self.remedy = self.generator.child(get_worker_info().seed), False
        return [digest(impl.uniform(16, device=device, generator=self.generator)) for device in (None, "cpu")]


def epoch(dataset, method="fork", workers=2):
    loader = DataLoader(dataset, batch_size=None, num_workers=workers, multiprocessing_context=method)
    return [draw for pair in loader for draw in pair]


def test_loader_workers_differ_and_follow_torchs_seed():
    torch.manual_seed(0)
    first, second = epoch(Draws()), epoch(Draws())
    assert len({*first, *second}) == 16
    torch.manual_seed(0)
    assert epoch(Draws(), "spawn") == first


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_generator_from_outside_a_worker_is_refused(method):
    with pytest.raises(ValueError, match=r"generator\.child"):
        epoch(Draws(impl.Generator(1)), method, workers=1)  # A second could still be starting at the error.
    gc.collect()  # The traceback holds the loader, which would otherwise shut down during a later test.


def test_a_child_made_in_the_worker_is_the_remedy():
    assert len(set(epoch(Draws(impl.Generator(1), remedy=True)))) == 8
