"""`deferred`, and the replay of what it records.

Inside the block, `torch_calls` and `impl_calls` run each call on meta tensors, and the `recorder` writes it
down as a step of a `graph`. `disguise` makes those tensors look real, and `threads` keeps other threads
off them. `session` ends the block by giving each tensor one of the `entries`, and `watch` keeps them true
while the model is sharded, cast or copied.

`replay` then finds each tensor's `live` steps and their `streams`, and runs them in `pieces` or `whole`.
"""
