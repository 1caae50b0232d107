"""Storing weights as int8 while the arithmetic stays in float.

Integer arithmetic is faster, but it rounds activations, so that invisible changes to a photo move
its probabilities. Here the runtime expands the weights once, as it loads the file.
"""

import numpy as np
import onnx
from onnx import helper, numpy_helper

_MIN_VALUES = 20_000  # Smaller tensors, the heads among them, save little and matter more.


def quantise_weights(model: onnx.ModelProto) -> None:
    """Replace each large weight by int8 values and one scale for each output channel."""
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
            continue
        others = tuple(set(range(weights.ndim)) - {channel_axes[name] % weights.ndim})
        scale = np.maximum(np.abs(weights).max(others, keepdims=True), 1e-12) / np.float32(127)
        kept += [
            numpy_helper.from_array(np.round(weights / scale).astype(np.int8), f"{name}.int8"),
            numpy_helper.from_array(scale, f"{name}.scale"),
        ]
        # Runtimes fold Cast and Mul into a constant. They would run DequantizeLinear every time.
        nodes += [
            helper.make_node("Cast", [f"{name}.int8"], [f"{name}.f"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}.f", f"{name}.scale"], [name]),
        ]
    quantised = helper.make_graph(
        [*nodes, *graph.node], graph.name, graph.input, graph.output, kept
    )
    graph.CopyFrom(quantised)


def _channel_axis(node: onnx.NodeProto) -> int:
    transposed = any(attribute.name == "transB" and attribute.i for attribute in node.attribute)
    return 0 if node.op_type == "Conv" or transposed else -1
