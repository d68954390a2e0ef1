"""What the adapters for torch and for `impl` on torch share."""

import ml_dtypes
import numpy as np
import torch

from conformance.adapter import Unavailable


def to_tensor(array: np.ndarray, device: str) -> torch.Tensor:
    if array.dtype == ml_dtypes.bfloat16:
        return to_tensor(array.view(np.int16), device).view(torch.bfloat16)
    return torch.from_numpy(array.copy()).to(device)


def to_array(tensor: torch.Tensor) -> np.ndarray:
    if tensor.dtype == torch.bfloat16:
        return to_array(tensor.view(torch.int16)).view(ml_dtypes.bfloat16)
    return tensor.detach().cpu().numpy()


def cuda_device_name() -> str:
    if not torch.cuda.is_available():
        raise Unavailable("torch finds no CUDA device")
    return torch.cuda.get_device_name()
