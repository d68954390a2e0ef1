"""The error that each block format and scale rule leaves in a model's weight matrices.

python examples/quantize_weights.py [a model's name on Hugging Face, or its folder]
"""

import sys

import torch
from transformers import AutoModel

import impl

MX = ("mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp4")
RULES = ("floor", "ceil", "rceil", "even")

model = AutoModel.from_pretrained(sys.argv[1] if sys.argv[1:] else "sentence-transformers/all-MiniLM-L6-v2")
weights = [layer.weight.detach() for layer in model.modules() if isinstance(layer, torch.nn.Linear)]
weights = [weight.float() for weight in weights if weight.shape[-1] % 32 == 0]
if not weights:
    sys.exit("The model has no torch.nn.Linear whose rows are whole blocks of 32.")


def error(format, **options):
    """The root mean square of the error, over that of the weights."""
    lost = sum(
        (impl.quantize(w, format, **options).dequantize("float32") - w).square().sum() for w in weights
    )
    return f"{(lost / sum(w.square().sum() for w in weights)).sqrt():8.2%}"


print(f"{'':10}", *(f"{rule:>8}" for rule in RULES))
for format in MX:
    print(f"{format:10}", *(error(format, scale_rounding=rule) for rule in RULES))
print(f"{'nvfp4':10}", error("nvfp4"))
