"""Transformers on the CPU, as graphs for ONNX Runtime that are built straight from a checkpoint's tensors.

That takes a fraction of a second, where importing PyTorch and a model's own library takes several, and exporting
from them a minute. In 8 bits a graph also runs two to five times as fast. Tests hold each equal to its original.
"""

import os
import runpy
from collections.abc import Callable, Sequence
from functools import reduce
from importlib.metadata import distribution
from typing import Any, NamedTuple

import numpy as np
import onnxruntime

from skaldkit.workers import on_every_core

Runner = Callable[[np.ndarray], np.ndarray]

# The format's schema alone. Importing all of onnx would be a quarter of a search from the shell.
_ONNX = runpy.run_path(str(distribution("onnx").locate_file("onnx/onnx_ml_pb2.py")))
_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int64": 7}  # as it numbers them
# The operators that are ONNX Runtime's own.
_EXTRAS = {"FusedMatMul", "MultiHeadAttention", "MatMulIntegerToFloat", "QuickGelu", "FastGelu"}
_LEVELS = 63  # of a weight. With more, AVX2 overflows as it adds two products in 16 bits
# A Hadamard matrix: a rotation that spreads each of 64 channels evenly over all of them.
_MIXER = reduce(np.kron, [np.array([[1, 1], [1, -1]], np.float32)] * 6) / 8
_TOKENS = 400  # a core's share at a time. With half as many, short clips are indexed 5% slower


class Block(NamedTuple):
    """What a checkpoint calls each part of a transformer's block, up to "weight" and "bias"."""

    first_norm: str
    qkv: str
    merge: str
    second_norm: str
    widen: str
    narrow: str

    def under(self, prefix: str) -> Block:
        return Block(*(prefix + part for part in self))


OPEN_CLIP = Block("ln_1.", "attn.in_proj_", "attn.out_proj.", "ln_2.", "mlp.c_fc.", "mlp.c_proj.")
TIMM = Block("norm1.", "attn.qkv.", "attn.proj.", "norm2.", "mlp.fc1.", "mlp.fc2.")


class Graph:
    """Each method adds some steps, and returns the name of their result. The input is called "input".

    `weights` is an open safetensors file, whose names start with `prefix`. Values are `[batch, tokens, width]`.
    """

    def __init__(self, weights: Any, prefix: str = "", *, epsilon: float, int8: bool = False) -> None:
        self._weights, self._prefix, self._epsilon, self._int8 = weights, prefix, epsilon, int8
        self._nodes: list[dict[str, Any]] = []
        self._constants: dict[str, np.ndarray] = {}

    def tensor(self, name: str) -> np.ndarray:
        return self._weights.get_tensor(self._prefix + name)

    def op(self, kind: str, *inputs: str | np.ndarray | np.generic, **attributes: float) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        domain, result = "com.microsoft" if kind in _EXTRAS else "", f"{kind}{len(self._nodes)}"
        settings = [
            {"name": name}
            | ({"type": "INT", "i": own} if isinstance(own, int) else {"type": "FLOAT", "f": own})
            for name, own in attributes.items()
        ]
        self._nodes.append(
            {"op_type": kind, "domain": domain, "input": names, "output": [result], "attribute": settings}
        )
        return result

    def embedded(self, name: str) -> str:
        """The input, which `patches_of` gave, through the convolution that makes a token of each patch."""
        weight = self.tensor(name)
        return self.op("MatMul", "input", weight.reshape(len(weight), -1).T)

    def led_by(self, token: np.ndarray, x: str) -> str:
        shape = self.op("Shape", self.first(x))
        return self.op("Concat", self.op("Expand", token, shape), x, axis=1)

    def first(self, x: str) -> str:
        """The first token alone."""
        return self.op("Gather", x, np.array([0]), axis=1)

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self._pair(name), epsilon=self._epsilon)

    def linears(
        self, x: str, name: str, count: int = 1, *, mixed: bool = False, activated: bool = False
    ) -> list[str]:
        """A linear layer, with its outputs in `count` equal parts.

        In 8 bits each token has its own scale, since a few are a hundred times as large as the rest. After a norm
        the same holds for channels, so those are `mixed`. What is `activated` is hardly ever below 0.
        """
        weight, bias = self._pair(name)
        if not self._int8:
            products = [self.op("FusedMatMul", x, part, transB=1) for part in np.split(weight, count)]
        else:
            if mixed:
                x = self.op("MatMul", self.op("Reshape", x, np.array([0, -1, 64])), _MIXER)
                x = self.op("Reshape", x, np.array([0, -1, weight.shape[1]]))
                weight = (weight.reshape(-1, 64) @ _MIXER).reshape(weight.shape)
            zero, least = (np.uint8(32), 1.2) if activated else (np.uint8(128), 1e-12)
            size = self.op("ReduceMax", x if activated else self.op("Abs", x), np.array([-1]))
            size, step = self.op("Max", size, np.float32(least)), np.float32(1 / (255 - zero))
            x, products = self.op("QuantizeLinear", self.op("Div", x, size), step, zero), []
            for part in np.split(weight, count):
                steps = np.abs(part).max(axis=1).clip(min=1e-12) / _LEVELS
                whole = np.rint(part / steps[:, None]).astype(np.int8).T
                products.append(
                    self.op("Mul", self.op("MatMulIntegerToFloat", x, whole, step, steps, zero), size)
                )
        return [self.op("Add", *pair) for pair in zip(products, np.split(bias, count), strict=True)]

    def merged(self, *query_key_value: str, names: Block, causal: bool = False) -> str:
        """Attention, in heads of 64 channels."""
        heads = len(self.tensor(f"{names.merge}bias")) // 64
        attended = self.op(
            "MultiHeadAttention", *query_key_value, num_heads=heads, unidirectional=int(causal)
        )
        return self.linears(attended, names.merge)[0]

    def mlp(self, x: str, names: Block, activation: str) -> str:
        wide = self.op(activation, *self.linears(self.norm(x, names.second_norm), names.widen, mixed=True))
        return self.op("Add", x, *self.linears(wide, names.narrow, activated=True))

    def block(
        self, x: str, names: Block, activation: str, *, causal: bool = False, first_only: bool = False
    ) -> str:
        """With `first_only` it works out the first token alone, which is all that CLIP reads of its last block."""
        query, key, value = self.linears(self.norm(x, names.first_norm), names.qkv, 3, mixed=True)
        if first_only:
            x, query = self.first(x), self.first(query)
        x = self.op("Add", x, self.merged(query, key, value, names=names, causal=causal))
        return self.mlp(x, names, activation)

    def runner(self, output: str) -> Runner:
        """A function from float32 `[batch, tokens, width]` to `output`. No item's result depends on the others."""
        large = {name: value for name, value in self._constants.items() if value.size > 4096}
        constants = [_tensor(name, value, name in large) for name, value in self._constants.items()]
        floats = {"type": {"tensor_type": {"elem_type": _TYPES["float32"]}}}
        ends = {"input": [floats | {"name": "input"}], "output": [floats | {"name": output}]}
        model = _ONNX["ModelProto"](
            ir_version=9,
            opset_import=[{"domain": "", "version": 20}, {"domain": "com.microsoft", "version": 1}],
            graph={"name": output, "node": self._nodes, "initializer": constants} | ends,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # cores that each take their own items never wait for one another
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(value) for value in large.values()]
        options.add_external_initializers(list(large), values)
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])

        def run(batch: np.ndarray) -> np.ndarray:
            def share(span: range) -> np.ndarray:
                return session.run(None, {"input": batch[span.start : span.stop]})[0]

            most = min(max(1, _TOKENS // batch.shape[1]), -(-len(batch) // (os.cpu_count() or 1)))
            return np.concatenate(on_every_core(share, len(batch), most))

        return run

    def _pair(self, name: str) -> Sequence[np.ndarray]:
        return self.tensor(f"{name}weight"), self.tensor(f"{name}bias")

    def _constant(self, value: np.ndarray | np.generic) -> str:
        name = f"constant{len(self._constants)}"
        self._constants[name] = np.asarray(value, order="C")
        return name


def patches_of(pixels: np.ndarray, side: int) -> np.ndarray:
    """`[pictures, height, width, 3]` -> `[pictures, patches, 3 * side * side]`, in reading order."""
    count, height, width, _ = pixels.shape
    grid = pixels.reshape(count, height // side, side, width // side, side, 3)
    return grid.transpose(0, 1, 3, 5, 2, 4).reshape(count, -1, 3 * side * side)


def _tensor(name: str, value: np.ndarray, large: bool) -> dict[str, Any]:
    """The runtime takes a `large` one from memory, and not out of a copy in the graph."""
    elsewhere = {"data_location": "EXTERNAL", "external_data": [{"key": "location", "value": name}]}
    about = {"name": name, "dims": value.shape, "data_type": _TYPES[value.dtype.name]}
    return about | (elsewhere if large else {"raw_data": value.tobytes()})
