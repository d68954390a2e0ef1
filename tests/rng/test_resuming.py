"""`torch.distributed.checkpoint` resumes a generator in place, also from what 0.1 stored."""

import pytest
import torch
import torch.distributed.checkpoint as dcp

import impl

pytestmark = pytest.mark.filterwarnings("ignore:torch.distributed is")


def advanced():
    generator = impl.Generator(5)
    impl.uniform(1, generator=generator)
    return generator


def beside(generator):
    return {"g": generator, "optimizer": {"param_groups": [{"lr": 0.1}], "state": {"step": torch.ones(1)}}}


def test_a_state_dict_is_a_snapshot_that_torch_load_accepts(tmp_path):
    snapshot = (generator := advanced()).state_dict()
    impl.uniform(1, generator=generator)
    torch.save(snapshot, tmp_path / "state.pt")
    for stored in (torch.load(tmp_path / "state.pt", weights_only=True), advanced().get_state()):
        (resumed := impl.Generator(0)).load_state_dict(stored)
        assert resumed.get_state() == advanced().get_state()


def test_a_saved_state_dict_loads_into_a_generator(tmp_path):
    dcp.save(beside(advanced().state_dict()), checkpoint_id=tmp_path)
    dcp.load(beside(resumed := impl.Generator(0)), checkpoint_id=tmp_path)
    assert resumed.get_state() == advanced().get_state()


@pytest.mark.parametrize("save", [dcp.save, lambda *args, **kwargs: dcp.async_save(*args, **kwargs).result()])
def test_the_callers_own_generator_goes_on(save, tmp_path):
    saved, resumed = advanced(), impl.Generator(0)
    save(beside(saved), checkpoint_id=tmp_path)
    dcp.load(state := beside(resumed), checkpoint_id=tmp_path)
    assert state["g"] is resumed
    assert (impl.uniform(8, generator=resumed) == impl.uniform(8, generator=saved)).all()


def test_a_checkpoint_from_before_generators_had_a_state_dict(tmp_path):
    """It holds the pickled generator under one key, as a nested generator is stored now."""
    dcp.save({"run": {"g": advanced()}, **beside(0)}, checkpoint_id=tmp_path)
    dcp.load({"run.g": (resumed := impl.Generator(0)), **beside(0)}, checkpoint_id=tmp_path)
    assert resumed.get_state() == advanced().get_state()
