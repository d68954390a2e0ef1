"""The right answers, from SciPy, float64 and integers. Nothing here imports `impl`."""
