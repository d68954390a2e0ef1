"""Speed and memory against torch, NumPy and JAX: a table of ratios, and a history in asv."""
