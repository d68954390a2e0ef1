"""Formats, argument checks, memory layout, and living in somebody else's process. It imports nothing else."""
