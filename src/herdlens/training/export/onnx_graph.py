"""A PyTorch network as an ONNX graph, in which each weight keeps its PyTorch name."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import onnx
import torch
from onnx import compose, helper, numpy_helper
from onnxscript import ir, optimizer
from torch import Tensor, nn

from herdlens.errors import TrainingError
from herdlens.training.export.quantisation import Precision, dequantised, quantise_weights

OPSET = 20  # The first with Gelu, which runtimes do not always fuse from its parts.
NETWORK_OUTPUTS = ("logits", "patch_logits", "embedding")
#: A weight's name in the graph is this, its name in the state dict, and `.T` if it is transposed.
_WEIGHT_PREFIX = "network."


@runtime_checkable
class Stepwise(Protocol):
    """A network with steps that most photos skip. They become the body of an ONNX Loop.

    Its state and context are named tuples of tensors. The state's first is the loop's condition.
    """

    steps: int

    def start(self, photo: Tensor) -> tuple[Any, Any]:
        """The state, and the context that every step reads."""

    def step(self, number: Tensor, state: Any, context: Any, photo: Tensor) -> Any:
        """The next state."""

    def finish(self, state: Any, context: Any) -> tuple[Tensor, Tensor, Tensor]:
        """The network's outputs."""

    def settings(self) -> dict[str, str]:
        """Metadata properties that hold what its weights do not."""


class _Call(nn.Module):
    """Some function of a network, as a module that the exporter takes."""

    def __init__(self, network: nn.Module, function: Callable[..., Sequence[Tensor]]) -> None:
        super().__init__()
        self.network, self._function = network, function

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        # Without a copy, an input that is also an output would lose its name.
        return tuple(output.clone() for output in self._function(self.network, *inputs))


def export_network(
    network: nn.Module, input_size: int, precision: Precision = "int8"
) -> onnx.ModelProto:
    """The network alone, for one `photo`: with no batch, an answer cannot depend on others."""
    photo = {"photo": blank_photo(input_size)}
    if isinstance(network, Stepwise):
        return _export_stepwise(network.eval(), photo, precision)
    one_photo = _Call(network, lambda self, photo: [output[0] for output in self(photo[None])])
    return export_module(one_photo, photo, NETWORK_OUTPUTS, precision)


def export_module(
    module: nn.Module,
    inputs: Mapping[str, Tensor],
    outputs: Sequence[str],
    precision: Precision = "fp32",
) -> onnx.ModelProto:
    """Trace a module on example inputs."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning), torch.no_grad():
            program = torch.onnx.export(
                module.eval(),
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=list(outputs),
                opset_version=OPSET,
                dynamo=True,
                optimize=False,  # It would merge and rename weights. Runtimes do that as they load.
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise TrainingError(f"this network cannot be exported to ONNX: {cause}") from error
    assert program is not None
    optimizer.inline(program.model)
    optimizer.fold_constants(program.model, onnx_shape_inference=True, should_fold=_spares_weights)
    optimizer.remove_unused_nodes(program.model)
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # The exporter notes stack traces, which hold the paths of the machine that trained the model.
    for items in (graph.node, graph.input, graph.output, graph.initializer):
        for item in items:
            item.ClearField("metadata_props")
            item.ClearField("doc_string")
    _store_transposed(graph)
    quantise_weights(model, precision)
    return model


def named_weights(graph: onnx.GraphProto) -> dict[str, Tensor]:
    """The weights in a graph and its loops, as a state dict."""
    weights = {}
    for name, values in dequantised(graph).items():
        if key := name.partition(_WEIGHT_PREFIX)[2]:
            weights[key.removesuffix(".T")] = torch.tensor(values.T if key[-2:] == ".T" else values)
    for node in graph.node:
        if node.op_type == "Loop":
            weights |= named_weights(node.attribute[0].g)
    return weights


def prefixed(model: onnx.ModelProto, prefix: str) -> onnx.GraphProto:
    """The graph, with inner names that cannot clash with another graph's."""
    model.graph.ClearField("value_info")  # Or the outputs that it lists would be renamed too.
    return compose.add_prefix_graph(model.graph, prefix, rename_inputs=False, rename_outputs=False)


def make_model(graph: onnx.GraphProto) -> onnx.ModelProto:
    """A model of the operator set and IR version that every supported runtime reads."""
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=10)


def blank_photo(size: int) -> Tensor:
    """An example of the `photo` input."""
    return torch.zeros(size, size, 3, dtype=torch.uint8)


def _export_stepwise(
    network: Any, photo: dict[str, Tensor], precision: Precision
) -> onnx.ModelProto:
    with torch.no_grad():
        state, context = network.start(*photo.values())
    state_type, context_type, count = type(state), type(context), len(state)

    def named(stage: str, values: Any) -> dict[str, Tensor]:
        return {f"{stage}.{name}": value for name, value in values._asdict().items()}

    def start(self: Stepwise, photo: Tensor) -> list[Tensor]:
        return [value for part in self.start(photo) for value in part]

    def step(self: Stepwise, number: Tensor, *rest: Tensor) -> Any:
        return self.step(number, state_type(*rest[:count]), context_type(*rest[count:-1]), rest[-1])

    def finish(self: Stepwise, pending: Tensor, *rest: Tensor) -> Any:
        return self.finish(
            state_type(pending, *rest[: count - 1]), context_type(*rest[count - 1 :])
        )

    def traced(function: Any, inputs: dict[str, Tensor], outputs: Sequence[str]) -> onnx.GraphProto:
        model = export_module(_Call(network, function), inputs, outputs, precision)
        return prefixed(model, f"{function.__name__}/")

    shared, first, last = named("context", context), named("first", state), named("last", state)
    carried = {"number": torch.tensor(0)} | named("before", state)
    head = traced(start, photo, [*first, *shared])
    body = traced(step, carried | shared | photo, list(named("after", state)))
    del body.input[len(carried) :]  # The body reads the rest from the graph around it.
    tail = traced(finish, last | shared, NETWORK_OUTPUTS)
    steps = helper.make_tensor("steps", onnx.TensorProto.INT64, [], [network.steps])
    loop = helper.make_node("Loop", [steps.name, *first], list(last)[1:], body=body)
    model = make_model(
        helper.make_graph(
            [*head.node, loop, *tail.node],
            "network",
            head.input,
            tail.output,
            [*head.initializer, steps, *tail.initializer],
        )
    )
    helper.set_model_props(model, network.settings())
    return model


def _spares_weights(node: ir.Node) -> bool | None:
    names = (value.name or "" for value in node.inputs if value)
    return False if any(name.startswith(_WEIGHT_PREFIX) for name in names) else None


def _store_transposed(graph: onnx.GraphProto) -> None:
    """Store each linear layer's matrix as MatMul takes it, so that no runtime has to turn it."""
    matrices = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) == 2}
    turned = {
        node.output[0]: node.input[0]
        for node in graph.node
        if node.op_type == "Transpose" and node.input[0] in matrices
        if all(attribute.ints == [1, 0] for attribute in node.attribute)
    }
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        node.input[:] = [f"{turned[name]}.T" if name in turned else name for name in node.input]
        if node.output[0] in turned:
            del graph.node[index]
    used = {name for node in graph.node for name in node.input}
    for name in dict.fromkeys(turned.values()):
        transposed = numpy_helper.from_array(numpy_helper.to_array(matrices[name]).T, f"{name}.T")
        (graph.initializer.add() if name in used else matrices[name]).CopyFrom(transposed)
