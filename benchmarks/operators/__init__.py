"""Every public operator, with our call and each peer's equivalent."""

from benchmarks.operators.blocks import BLOCKS
from benchmarks.operators.conversions import CONVERSIONS
from benchmarks.operators.distinct import DISTINCT
from benchmarks.operators.initializers import INITIALIZERS, MODELS
from benchmarks.operators.samplers import IN_PLACE, SAMPLERS

OPERATORS = SAMPLERS | IN_PLACE | INITIALIZERS | MODELS | DISTINCT | CONVERSIONS | BLOCKS
