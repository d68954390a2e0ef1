"""The public operators. Each checks its arguments, reduces them to a few numbers, and calls a backend."""
