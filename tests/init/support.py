import numpy as np
import torch
from torch import nn

import impl
from tests.init import oracle

# Each initializer with a shape and arguments that suit it.
RANDOM = {
    "uniform_": ((7, 5), (-1, 3)),
    "normal_": ((7, 5), (1, 2)),
    "trunc_normal_": ((7, 5), (0, 1, -1, 2)),
    "xavier_uniform_": ((7, 5, 2), ()),
    "xavier_normal_": ((7, 5), ()),
    "kaiming_uniform_": ((7, 5), ()),
    "kaiming_normal_": ((7, 5, 2, 2), ()),
    "lecun_uniform_": ((7, 5), ()),
    "lecun_normal_": ((7, 5), ()),
    "variance_scaling_": ((7, 5), (2.0, "fan_avg")),
    "orthogonal_": ((7, 5, 2), ()),
    "sparse_": ((7, 5), (0.4,)),
}
FIXED = {
    "constant_": ((7, 5), (0.1,)),
    "ones_": ((7, 5), ()),
    "zeros_": ((7, 5), ()),
    "eye_": ((7, 5), ()),
    "dirac_": ((6, 2, 3), (2,)),
    "bilinear_": ((2, 3, 4, 5), ()),
    "assign_": ((7, 5), (np.linspace(-1, 1, 35).reshape(7, 5),)),
}


def call(name, tensor, **seeding):
    if name in FIXED:
        return getattr(impl.init, name)(tensor, *FIXED[name][1])
    return getattr(impl.init, name)(tensor, *RANDOM[name][1], **seeding)


def shape_for(name):
    return (RANDOM | FIXED)[name][0]


def blank(*shape, dtype=torch.bfloat16):
    return torch.full(shape, torch.nan, dtype=dtype)


_DENSE = {"memory_format": torch.contiguous_format}


def assert_same_bits(got, expected, label=""):
    got, expected = (impl.to_torch(x).detach() for x in (got, expected))
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype), label
    got_bytes, expected_bytes = (x.flatten().clone(**_DENSE).view(torch.uint8) for x in (got, expected))
    assert torch.equal(got_bytes, expected_bytes), f"{label}\n{got}\n{expected}"


def tensors_of(model):
    return dict(model.named_parameters(remove_duplicate=False)) | dict(model.named_buffers())


def assert_same_model(got, expected):
    got, expected = tensors_of(got), tensors_of(expected)
    assert got.keys() == expected.keys()
    for name, tensor in got.items():
        whole = tensor.full_tensor() if hasattr(tensor, "full_tensor") else tensor
        assert_same_bits(whole, expected[name], name)


def materialised(model):
    """Memory that an unwritten element cannot pass for a value in."""
    model.to_empty(device="cpu")
    with torch.no_grad():
        for tensor in tensors_of(model).values():
            tensor.fill_(torch.nan if tensor.is_floating_point() else -7)
    return model


def on_meta(build):
    with torch.device("meta"):
        return build()


def recorded(build):
    with impl.init.deferred():
        return build()


def ties_of(tensors):
    first_names = {}
    return [first_names.setdefault(id(tensor), name) for name, tensor in tensors.items()]


def assert_as_constructed(build):
    """Under `deferred`, every tensor has the oracle's bits, class, ties and `requires_grad`."""
    got = oracle.named_tensors(impl.init.initialize(recorded(build), seed=1, device="cpu"))
    model, random_names = oracle.constructed(build, seed=1)
    expected = oracle.named_tensors(model)
    assert list(got) == list(expected)
    assert ties_of(got) == ties_of(expected)
    for name, tensor in expected.items():
        assert (type(got[name]), got[name].requires_grad) == (type(tensor), tensor.requires_grad), name
        assert_same_bits(got[name], tensor, name)
    return model, random_names


class Layers(nn.Module):
    def __init__(self, layers):
        super().__init__()
        for name, layer in layers.items():
            self.add_module(name, layer)

    def reset_parameters(self):
        """Its constructor leaves its children as they are."""


def torch_layers():
    return Layers(
        {
            "embedding": nn.Embedding(101, 32, padding_idx=57),
            "linear": nn.Linear(32, 301),
            "conv": nn.Conv2d(8, 20, 3),
            "deconv": nn.ConvTranspose1d(20, 14, 5),
            "bilinear": nn.Bilinear(8, 9, 10),
            "lstm": nn.LSTM(16, 20, num_layers=2, bidirectional=True),
            "attention": nn.MultiheadAttention(32, 4, add_bias_kv=True),
            "transformer": nn.Transformer(16, 2, 1, 1, 32, batch_first=True),
            "batch_norm": nn.BatchNorm2d(5),
            "group_norm": nn.GroupNorm(1, 2),
            "rms_norm": nn.RMSNorm(7),
            "prelu": nn.PReLU(),
        }
    )


_TOKENS = {"vocab_size": 101, "bos_token_id": 1, "eos_token_id": 2}
_SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}


def gpt2():
    from transformers import GPT2Config, GPT2LMHeadModel

    return GPT2LMHeadModel(GPT2Config(n_layer=2, n_embd=32, n_head=4, n_positions=19, **_TOKENS))


def llama(tied=False):
    from transformers import LlamaConfig, LlamaForCausalLM

    return LlamaForCausalLM(LlamaConfig(pad_token_id=57, tie_word_embeddings=tied, **_SIZES, **_TOKENS))


def tied_llama():
    return llama(tied=True)


def vit():
    from transformers import ViTConfig, ViTForImageClassification

    return ViTForImageClassification(ViTConfig(image_size=16, patch_size=4, num_labels=5, **_SIZES))


MODELS = (torch_layers, gpt2, llama, tied_llama, vit)
