"""Storing weights as int8 or fp16 while the arithmetic stays in fp32.

Integer arithmetic is faster, but it rounds activations, so that invisible changes to a photo move
its probabilities. Here the runtime expands the weights once, as it loads the file.
"""

from typing import Any, Literal, TypeAlias

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Precision: TypeAlias = Literal["fp32", "fp16", "int8"]

_MIN_VALUES = 20_000  # Smaller tensors, the heads among them, save little and matter more.


def quantise_weights(model: onnx.ModelProto, precision: Precision) -> None:
    """Replace each large weight by fp16 values, or by int8 ones with a scale for each channel."""
    if precision == "fp32":
        return
    graph = model.graph
    channel_axes = {
        node.input[1]: _channel_axis(node)
        for node in graph.node
        if node.op_type in ("MatMul", "Gemm", "Conv")
    }
    kept, nodes = [], []
    for tensor in graph.initializer:
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        if name not in channel_axes or weights.size < _MIN_VALUES:
            kept.append(tensor)
        elif precision == "fp16":
            kept.append(numpy_helper.from_array(weights.astype(np.float16), f"{name}.fp16"))
            nodes.append(_to_float(f"{name}.fp16", name))
        else:
            others = tuple(set(range(weights.ndim)) - {channel_axes[name] % weights.ndim})
            scale = np.maximum(np.abs(weights).max(others, keepdims=True), 1e-12) / np.float32(127)
            kept += [
                numpy_helper.from_array(np.round(weights / scale).astype(np.int8), f"{name}.int8"),
                numpy_helper.from_array(scale, f"{name}.scale"),
            ]
            # Runtimes fold Cast and Mul into a constant. They would run DequantizeLinear each time.
            nodes += [
                _to_float(f"{name}.int8", f"{name}.f"),
                helper.make_node("Mul", [f"{name}.f", f"{name}.scale"], [name]),
            ]
    quantised = helper.make_graph(
        [*nodes, *graph.node], graph.name, graph.input, graph.output, kept
    )
    graph.CopyFrom(quantised)


def dequantised(graph: onnx.GraphProto) -> dict[str, NDArray[Any]]:
    """A graph's constants by name, with the int8 weights expanded."""
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for name in [name.removesuffix(".int8") for name in stored if name.endswith(".int8")]:
        stored[name] = stored.pop(f"{name}.int8") * stored.pop(f"{name}.scale")
    return stored


def _to_float(source: str, target: str) -> onnx.NodeProto:
    return helper.make_node("Cast", [source], [target], to=onnx.TensorProto.FLOAT)


def _channel_axis(node: onnx.NodeProto) -> int:
    transposed = any(attribute.name == "transB" and attribute.i for attribute in node.attribute)
    return 0 if node.op_type == "Conv" or transposed else -1
