"""Launch each kernel on ragged, unaligned and strided memory, for compute-sanitizer to watch."""

import torch

import impl


def zeros(*shape, dtype=torch.bfloat16):
    return torch.zeros(shape, dtype=dtype, device="cuda")


def main():
    for out in (zeros(8707), zeros(9001)[1:], zeros(21, 130).T, zeros(24, 136).T, zeros(9, 136)[:, 8:]):
        impl.normal(out=out)
        impl.cast(zeros(*out.shape, dtype=torch.float32), rounding="stochastic", out=out)
    impl.uniform(out=zeros(8707), offset=3)
    impl.truncated_normal(out=zeros(8707), low=0)
    impl.truncated_normal(out=zeros(8707), low=3, high=9)
    impl.uniform_rows([7, 0, 3], (9, 70), device="cuda")
    patterns = impl.from_bits(impl.randint(140_001, high=2**16, dtype="uint16", device="cuda"), "bfloat16")
    for x in (patterns, patterns[1:], patterns[-1:]):
        impl.unique(x)
        impl.unique(x, True, True, True, sorted=False)
    torch.cuda.synchronize()
    print("launched every kernel")


if __name__ == "__main__":
    main()
