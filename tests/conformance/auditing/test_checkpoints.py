import json

import numpy as np
import pytest
import safetensors.torch
import torch
import torch.utils.serialization

from tests.conformance.auditing.saving import as_tensor, torch_file
from tests.conformance.backends.reference import Reference

LAW = ["normal", "--std", "0.02"]
INDEX = "model/model.safetensors.index.json"


def weight(seed, std=0.02):
    return as_tensor(Reference().normal((16, 32), mean=0, std=std, dtype="bfloat16", seed=seed))


SHARDS = {
    "model-1.safetensors": {"h.10.weight": weight(1), "h.2.weight": weight(2), "ids": torch.arange(4)},
    "model-2.safetensors": {"head.weight": weight(3, std=1), "head.bias": torch.zeros(64)},
}


@pytest.fixture
def model(tmp_path):
    (folder := tmp_path / "model").mkdir()
    for shard, tensors in SHARDS.items():
        safetensors.torch.save_file(tensors, folder / shard)
    places = {name: shard for shard, tensors in SHARDS.items() for name in tensors}
    (tmp_path / INDEX).write_text(json.dumps({"metadata": {}, "weight_map": places}, indent=2))
    for other in "config.json", "optimizer.pt", "training_args.bin", "._model-1.safetensors":
        (folder / other).write_text("{}")
    return folder


def outcomes(output):
    return [tuple(line.split()[:2]) for line in output.partition(" tensors: ")[0].splitlines()[:-1]]


@pytest.mark.parametrize("way", ["folder", "index", "folder without an index"])
def test_a_whole_checkpoint_has_a_line_for_each_tensor(audit_file, model, way):
    if way == "folder without an index":
        (model.parent / INDEX).unlink()
    status, output = audit_file(INDEX if way == "index" else "model", None, *LAW)
    assert status == 1
    assert outcomes(output) == [
        ("ok", "h.2.weight"),
        ("ok", "h.10.weight"),
        ("skipped", "ids"),
        ("FAIL", "head.bias"),
        ("FAIL", "head.weight"),
    ]
    assert "Every value is 0." in output
    assert "5 tensors: 2 ok, 2 fail, 1 skipped\n" in output
    assert ("Not read: model/optimizer.pt\n" in output) == (way != "index")


@pytest.mark.parametrize(
    ("options", "status", "names"),
    [
        (["--tensor", "head.weight", "--tensor", "h.2.weight"], 1, ["h.2.weight", "head.weight"]),
        (["--tensor", "h.*.weight", "--tensor", "h.2.*"], 0, ["h.2.weight", "h.10.weight"]),
        (["--tensor", "*.weight", "--exclude", "head.*"], 0, ["h.2.weight", "h.10.weight"]),
        (["--tensor", "*10*"], 0, ["h.10.weight"]),
        (["--tensor", "i*"], 2, ["ids"]),
        (["--tensor", "h.2.weight", "--tensor", "ids"], 2, ["h.2.weight", "ids"]),
        (["--tensor", "h.2.weight", "--tensor", "decoder.*"], 2, []),
        (["--exclude", "*"], 2, []),
    ],
)
def test_every_pattern_counts(audit_file, model, options, status, names):
    seen, output = audit_file("model", None, *options, *LAW)
    assert (seen, [name for _, name in outcomes(output)]) == (status, names)


def test_json_has_every_finding_on_standard_output_or_in_a_file(audit_file, model, tmp_path):
    status, output = audit_file("model", None, *LAW, "--json")
    record = json.loads(output)
    assert (status, record["format"], record["ok"]) == (1, 1, False)
    first, _, skipped, _, last = record["tensors"]
    assert (first["file"], first["shape"], first["outcome"]) == ("model/model-1.safetensors", [16, 32], "ok")
    assert (skipped["outcome"], "int64" in skipped["message"]) == ("skipped", True)
    assert "shape" in [finding["name"] for finding in last["findings"] if not finding["ok"]]

    assert audit_file("model", None, *LAW, "--tensor", "h.2.weight", "--json", "out/audit.json")[0] == 0
    assert "5 tensors" in audit_file("model", None, *LAW, "--json", "out/audit.json")[1]
    assert json.loads((tmp_path / "out/audit.json").read_text()) == record


def test_tensors_from_one_seed_are_pointed_out(audit_file):
    contents = safetensors.torch.save({"a": weight(1), "b": weight(2), "c": weight(1)})
    status, output = audit_file("x.safetensors", contents, *LAW)
    assert (status, ["starts as a" in line for line in output.splitlines()[:3]]) == (0, [False, False, True])


def test_names_that_would_clash_or_are_absent_take_their_files(audit_file, tmp_path):
    (tmp_path / "run/unet").mkdir(parents=True)
    for rank in 0, 1:
        torch.save({"w": weight(rank), f"only\x1b{rank}": weight(2 + rank)}, tmp_path / f"run/rank{rank}.pt")
    np.save(tmp_path / "run/unet/x.npy", weight(4).float().numpy())
    status, output = audit_file("run", None, *LAW)
    names = ["only\\x1b0", "rank0.pt:w", "only\\x1b1", "rank1.pt:w", "unet/x.npy"]
    assert (status, [name for _, name in outcomes(output)]) == (0, names)
    assert len(outcomes(audit_file("run", None, *LAW, "--tensor", "w")[1])) == 2


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda shard, index: shard.unlink(), "model-2.safetensors: No such file"),
        (lambda shard, index: shard.write_bytes(shard.read_bytes()[:-9]), "model-2.safetensors is cut off"),
        (lambda shard, index: safetensors.torch.save_file({}, shard), "has no tensor 'head.weight', though"),
        (lambda shard, index: index.write_text(index.read_text()[:-9]), "is cut off or damaged JSON"),
        (lambda shard, index: index.write_text('{"hidden_size": 8}'), "has no weight_map"),
    ],
)
def test_a_broken_checkpoint_is_refused_before_anything_is_audited(audit_file, model, damage, words):
    damage(model / "model-2.safetensors", model.parent / INDEX)
    status, output = audit_file("model", None, *LAW)
    assert (status, words in output, output.count("\n")) == (2, True, 1), output


def test_a_converted_checkpoint_is_audited_against_the_tensors_of_the_same_names(audit_file, tmp_path):
    wide = {
        name: torch.randn(64, generator=torch.Generator().manual_seed(0)) + i for i, name in enumerate("abc")
    }
    torch.save(wide, tmp_path / "wide.pt")
    narrow = {
        "a": wide["a"].bfloat16(),
        "b": (wide["b"].view(torch.int32) & -65536).view(torch.float32).bfloat16(),
    }
    status, output = audit_file(
        "narrow.safetensors", safetensors.torch.save(narrow), "cast", "--input", "wide.pt"
    )
    assert (status, outcomes(output)) == (1, [("ok", "a"), ("FAIL", "b")])
    assert "The law that fits is toward zero." in output

    renamed = safetensors.torch.save({"y": narrow["a"]})
    assert audit_file("y.safetensors", renamed, "cast", "--input", "wide.pt")[0] == 2
    assert audit_file("y.safetensors", renamed, "cast", "--input", "wide.pt", "--input-tensor", "a")[0] == 0


def test_linked_folders_are_read_once(audit_file, tmp_path):
    for seed, (folder, std) in enumerate([("run/step-9", 0.02), ("elsewhere", 1)]):
        (tmp_path / folder).mkdir(parents=True)
        safetensors.torch.save_file({"w": weight(seed, std)}, tmp_path / folder / "x.safetensors")
    for link, target in {"latest": "step-9", "unet": "../elsewhere", "here": ".", "up": ".."}.items():
        (tmp_path / "run" / link).symlink_to(target)
    status, output = audit_file("run", None, *LAW)
    assert (status, outcomes(output)) == (
        1,
        [("ok", "step-9/x.safetensors:w"), ("FAIL", "unet/x.safetensors:w")],
    )


def test_a_missing_shard_is_noticed_without_an_index(audit_file, tmp_path):
    for shard, status in (1, 2), (2, 0):
        path = tmp_path / f"model-0000{shard}-of-00002.safetensors"
        safetensors.torch.save_file({f"w{shard}": weight(shard)}, path)
        seen, output = audit_file(".", None, *LAW)
        assert (seen, "holds only 1 of the 2 shards" in output) == (status, status == 2)
        assert audit_file(path.name, None, *LAW)[0] == 0


def test_inputs_that_a_conversion_dropped_are_listed(audit_file, tmp_path):
    torch.save({"a": weight(1).float(), "b": weight(2).float()}, tmp_path / "wide.pt")
    narrow, cast = safetensors.torch.save({"a": weight(1)}), ["cast", "--input", "wide.pt"]
    assert audit_file("x.safetensors", narrow, *cast)[1].endswith("Inputs without an output: b\n")
    assert json.loads(audit_file("x.safetensors", None, *cast, "--json")[1])["inputs_without_output"] == ["b"]
    assert "without an output" not in audit_file("x.safetensors", None, *cast, "--tensor", "a")[1]


def test_damage_inside_a_torch_file_is_not_blamed_on_the_sampler(audit_file):
    whole = torch_file({"a": weight(1), "b": weight(2), "view": weight(3)[4:].t()})
    damaged = whole.replace(weight(2).view(torch.int16).numpy().tobytes()[:200], bytes(200))
    status, output = audit_file("x.pt", damaged, *LAW)
    assert (status, outcomes(output)) == (2, [("ok", "a"), ("ERROR", "b"), ("ok", "view")])
    assert "x.pt is damaged" in output


def test_a_torch_file_without_checksums_reads(audit_file):
    with torch.utils.serialization.config.patch("save.compute_crc32", False):
        contents = torch_file(weight(1))
    assert audit_file("x.pt", contents, *LAW)[0] == 0
