"""ONNX Runtime, on the CPU. Each call runs a model of one operator, written in ONNX's text form."""

from typing import Any, ClassVar

import ml_dtypes
import numpy as np
import onnx
import onnxruntime

from conformance.adapter import Conventions, Unsupported
from conformance.adapters.framework import Framework

Shape = tuple[int, ...]
Seed = int | None


class Calls:
    codes: ClassVar[dict[str, int]] = {"float32": 1, "float16": 10, "float64": 11, "bfloat16": 16}

    def _model(self, nodes: str, outputs: str = "y", opset: int = 21) -> Any:
        """The random operators have no kernels past opset 21."""
        return onnx.parser.parse_model(
            f'<ir_version: 10, opset_import: ["": {opset}]> g () => ({outputs}) {{{nodes}}}'
        )

    def _run(self, x: Any, nodes: str, outputs: str = "y", opset: int = 21) -> Any:
        model = self._model(nodes, outputs, opset)
        model.graph.initializer.append(onnx.numpy_helper.from_array(x, "x"))
        return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {})

    def _seed(self, seed: Seed) -> str:
        if seed is None:
            raise Unsupported("an unseeded operator advances only within its session")
        if int(np.float32(seed)) != seed:
            raise Unsupported("a seed must be a float32")
        return f"seed = {seed}.0"

    def _sampler(self, operator: str, law: str, shape: Shape, dtype: str, seed: Seed) -> Any:
        model = self._model(
            f"y = {operator}<{law}, shape: ints = {list(shape)}, dtype = {self.codes[dtype]}, "
            f"{self._seed(seed)}>()"
        )
        return onnxruntime.InferenceSession(model.SerializeToString())

    def _uniform(self, shape: Shape, *, low: float, high: float, dtype: str, seed: Seed) -> Any:
        return self._sampler("RandomUniform", f"low = {low * 1.0}, high = {high * 1.0}", shape, dtype, seed)

    def _normal(self, shape: Shape, *, mean: float, std: float, dtype: str, seed: Seed) -> Any:
        return self._sampler("RandomNormal", f"mean = {mean * 1.0}, scale = {std * 1.0}", shape, dtype, seed)

    def uniform(self, shape: Shape, *, low: float, high: float, dtype: str, seed: Seed) -> Any:
        return self._uniform(shape, low=low, high=high, dtype=dtype, seed=seed).run(None, {})[0]

    def normal(self, shape: Shape, *, mean: float, std: float, dtype: str, seed: Seed) -> Any:
        return self._normal(shape, mean=mean, std=std, dtype=dtype, seed=seed).run(None, {})[0]

    def bernoulli(self, shape: Shape, *, p: float, dtype: str, seed: Seed) -> Any:
        (mask,) = self._run(np.full(shape, p, np.float32), f"y = Bernoulli<{self._seed(seed)}>(x)")
        return mask.astype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)

    def multinomial(self, weights: Any, num_samples: int, *, seed: Seed) -> Any:
        nodes = f"logits = Log(x) y = Multinomial<sample_size = {num_samples}, {self._seed(seed)}>(logits)"
        (classes,) = self._run(weights.reshape(-1, weights.shape[-1]), nodes)
        return classes.reshape(*weights.shape[:-1], num_samples)

    def successive(self, operator: str, shape: Shape, count: int, **keywords: Any) -> Any:
        if operator not in ("uniform", "normal"):
            raise Unsupported("the adapter keeps a session only for uniform and normal")
        session = getattr(self, f"_{operator}")(shape, **keywords)
        return np.stack([session.run(None, {})[0] for _ in range(count)])

    def cast(self, x: Any, dtype: str, rounding: str = "nearest") -> Any:
        if rounding != "nearest":
            raise Unsupported("Cast rounds to nearest")
        if dtype == "bfloat16":
            # A session cannot return bfloat16 to NumPy, so it returns the bits.
            (bits,) = self._run(x, "rounded = Cast<to = 16>(x) y = BitCast<to = 4>(rounded)", opset=26)
            return bits.view(ml_dtypes.bfloat16)
        return self._run(x, f"y = Cast<to = {self.codes[dtype]}>(x)")[0]

    def to_bits(self, x: Any) -> Any:
        return self._run(x, "y = BitCast<to = 4>(x)", opset=26)[0]

    def unique(
        self,
        x: Any,
        return_index: bool = False,
        return_inverse: bool = False,
        return_counts: bool = False,
        axis: int | None = None,
        sorted: bool = True,
    ) -> Any:
        found = self._run(
            x,
            f"y, i, j, n = Unique<sorted = {int(sorted)}{'' if axis is None else f', axis = {axis}'}>(x)",
            "y" + ", i" * return_index + ", j" * return_inverse + ", n" * return_counts,
        )
        if return_inverse and axis is None:
            found[1 + return_index] = found[1 + return_index].reshape(x.shape)
        return tuple(found) if return_index or return_inverse or return_counts else found[0]


class OnnxRuntime(Framework):
    calls = Calls()
    # ONNX calls `high` the upper boundary, without excluding it, and defines Unique by NumPy's.
    conventions = Conventions(closed_upper_bound=True)
    dtype_refusal = r"Could not find an implementation for \w+|Type 'tensor\(\w+\)' of input parameter"

    def __init__(self) -> None:
        onnxruntime.set_default_logger_severity(3)  # It warns of each operator that it cannot fold.

    def versions(self) -> dict[str, str]:
        return {"onnxruntime": onnxruntime.__version__, "onnx": onnx.__version__}
