"""`torch.distributed.checkpoint` resumes a generator in place, also from what 0.1 stored."""

import json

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


def test_a_state_dict_is_plain_data():
    resumed = impl.Generator(0)
    resumed.load_state_dict(json.loads(json.dumps(advanced().state_dict())))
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
