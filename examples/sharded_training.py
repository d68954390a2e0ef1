"""Initialise a Llama shard by shard, check it against one process's, and train it a little.

    torchrun --standalone --nproc-per-node 2 examples/sharded_training.py

It needs torch and transformers, and runs on the CPU. Any number of ranks starts from the same weights.
"""

import torch
from torch import distributed
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from transformers import LlamaConfig, LlamaForCausalLM

import impl

SEED = 2024
CONFIG = LlamaConfig(
    vocab_size=101,
    hidden_size=64,
    intermediate_size=128,
    num_hidden_layers=2,
    num_attention_heads=4,
    pad_token_id=0,
    tie_word_embeddings=True,
    use_cache=False,
)


def recorded_model() -> LlamaForCausalLM:
    with impl.init.deferred():  # It allocates nothing, and records what the constructor does.
        return LlamaForCausalLM(CONFIG).to(torch.bfloat16)


def sharded_model() -> LlamaForCausalLM:
    model, mesh = recorded_model(), init_device_mesh("cpu", (distributed.get_world_size(),))
    for module in [*model.model.layers, model]:
        fully_shard(module, mesh=mesh)
    return impl.init.initialize(model, seed=SEED, device="cpu")


def check_against_one_process(model: LlamaForCausalLM) -> None:
    whole = impl.init.initialize(recorded_model(), seed=SEED, device="cpu")
    for name, parameter in model.named_parameters():
        if not torch.equal(parameter.full_tensor(), whole.get_parameter(name)):
            raise SystemExit(f"{name} differs from the single-process model")
    say(f"{distributed.get_world_size()} ranks hold the single-process model, bit for bit")


def train(model: LlamaForCausalLM, steps: int) -> None:
    """Learn to count: each rank draws its own runs of consecutive tokens."""
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
    generator = impl.Generator(SEED).child(distributed.get_rank())
    for step in range(steps):
        tokens = impl.randint((8, 1), low=1, high=69, device="cpu", generator=generator) + torch.arange(32)
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        say(f"step {step}: loss {loss.item():.3f}")


def say(line: str) -> None:
    if distributed.get_rank() == 0:
        print(line, flush=True)


def main() -> None:
    distributed.init_process_group("gloo")
    model = sharded_model()
    check_against_one_process(model)
    train(model, steps=5)
    distributed.barrier()
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
