"""Updates below half a bfloat16 step never move a weight that is rounded to nearest.

Rounded stochastically, they move it by the right amount on average.
"""

import numpy as np

import impl

STEPS, UPDATE = 1000, np.float32(1e-3)  # Near 1, bfloat16 values are 0.0078 apart.

nearest, stochastic = np.ones(1000, "bfloat16"), np.ones(1000, "bfloat16")
generator = impl.Generator(0)
for _ in range(STEPS):
    impl.cast(nearest.astype(np.float32) + UPDATE, out=nearest)
    impl.cast(
        stochastic.astype(np.float32) + UPDATE, out=stochastic, rounding="stochastic", generator=generator
    )

print(f"exact {1 + STEPS * UPDATE:.2f}")
print(f"nearest {nearest.astype(np.float64).mean():.2f}")
print(f"stochastic {stochastic.astype(np.float64).mean():.2f}")
