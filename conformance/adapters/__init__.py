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
    "jax": "jax:Jax",
    "jax-cuda": "jax:JaxCuda",
    "tensorflow": "tensorflow:TensorFlow",
    "paddle": "paddle:Paddle",
}
IMPL_BACKENDS = [name for name in BUILT_IN if name.startswith("impl-")]

# What installs each module that a built-in backend may miss.
INSTALL = {
    "torch": 'pip install ".[torch]" in a clone',
    "triton": 'pip install ".[cuda]" in a clone',
    "jax": "pip install jax",
    "tensorflow": "pip install tensorflow",
    "paddle": "pip install paddlepaddle",
}


def adapter_class(name: str) -> type[Adapter]:
    """The class for a built-in name or for `package.module:Adapter`."""
    module, _, attribute = (f"{__name__}.{BUILT_IN[name]}" if name in BUILT_IN else name).partition(":")
    found = getattr(importlib.import_module(module), attribute)
    if not (isinstance(found, type) and issubclass(found, Adapter)):
        raise TypeError(f"{name} is not a subclass of conformance.Adapter")
    return found
