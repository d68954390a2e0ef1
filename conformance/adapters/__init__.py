"""The built-in backends. Each module imports its framework, so none is imported here."""

import importlib

from conformance.adapter import Adapter

BUILT_IN = {
    "impl-cpu": "impl_numpy:Arrays",
    "impl-torch": "impl_torch:CpuTensors",
    "impl-cuda": "impl_torch:CudaTensors",
    "impl-cuda-interpreter": "impl_torch:Interpreter",
    "impl-host-copy": "impl_torch:HostCopy",
    "numpy": "numpy:NumPy",
    "torch": "torch:Torch",
    "torch-cuda": "torch:TorchCuda",
    "torch-inductor": "torch_inductor:TorchInductor",
    "torch-stateless": "torch_stateless:TorchStateless",
    "jax": "jax:Jax",
    "jax-cuda": "jax:JaxCuda",
    "tensorflow": "tensorflow:TensorFlow",
    "paddle": "paddle:Paddle",
    "mlx": "mlx:Mlx",
    "onnxruntime": "onnxruntime:OnnxRuntime",
}
IMPL_BACKENDS = [name for name in BUILT_IN if name.startswith("impl-")]

# What installs each module that a built-in backend may miss.
INSTALL = {
    "torch": 'pip install ".[torch]" in a clone',
    "triton": 'pip install ".[cuda]" in a clone',
    "jax": "pip install jax",
    "tensorflow": "pip install tensorflow",
    "paddle": "pip install paddlepaddle",
    "mlx": 'pip install "mlx[cpu]"',
    "onnx": "pip install onnx onnxruntime",
    "onnxruntime": "pip install onnx onnxruntime",
}


def adapter_class(name: str) -> type[Adapter]:
    """The class for a built-in name or for `package.module:Adapter`."""
    module, _, attribute = (f"{__name__}.{BUILT_IN[name]}" if name in BUILT_IN else name).partition(":")
    found = getattr(importlib.import_module(module), attribute)
    if not (isinstance(found, type) and issubclass(found, Adapter)):
        raise TypeError(f"{name} is not a subclass of conformance.Adapter")
    return found
