"""NumPy arrays and torch tensors: describing, allocating and converting them, and the shards of DTensors."""
