"""Assembling the one-file model: a network's graph, joined to the rules and the metadata."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from onnx import compose
from torch import Tensor, nn

from herdlens._version import __version__
from herdlens.errors import TrainingError
from herdlens.files.atomic import atomic_write
from herdlens.screening.metadata import KEY, Metadata
from herdlens.screening.model import INPUTS, OUTPUTS
from herdlens.training.export.quantisation import Precision, quantise_weights
from herdlens.training.export.rules import Rules

_OPSET = 18
_NETWORK_OUTPUTS = ("logits", "patch_logits")


class _OnePhoto(nn.Module):
    """With no batch, an answer cannot depend on other photos."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, photo: Tensor) -> tuple[Tensor, ...]:
        return tuple(output[0] for output in self.network(photo[None]))


def export_network(
    network: nn.Module, input_size: int, precision: Precision = "int8"
) -> onnx.ModelProto:
    """The network alone: `photo` to `logits`, `patch_logits` and `embedding`."""
    graph = _export(
        _OnePhoto(network), {"photo": _blank(input_size)}, (*_NETWORK_OUTPUTS, "embedding")
    )
    quantise_weights(graph, precision)
    return graph


def extract_network(path: Path) -> onnx.ModelProto:
    """The network of a model file, without the rules: `photo` to `logits`."""
    model = onnx.load(path)
    model.graph.value_info.append(
        onnx.helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, None)
    )
    return onnx.utils.Extractor(model).extract_model(["photo"], ["logits"])


def write_model(network: onnx.ModelProto, metadata: Metadata, path: Path) -> None:
    """Write the file that `screen` runs."""
    examples = {"photo": _blank(metadata.input_size), "short_side": torch.tensor(0).int()}
    for output in network.graph.output:
        if output.name in _NETWORK_OUTPUTS:
            shape = [dim.dim_value for dim in output.type.tensor_type.shape.dim]
            examples[output.name] = torch.zeros(shape)
    decided = [name for name in OUTPUTS if name != "embedding"]
    module = Rules(metadata.classes, metadata.thresholds, metadata.output_labels)
    rules = _export(module, examples, decided)
    rules = _prefixed(rules, "rules/", keep={*examples, *decided})
    network = _prefixed(network, "network/", keep={*examples, "embedding"})

    outputs = {value.name: value for value in (*network.graph.output, *rules.graph.output)}
    graph = onnx.helper.make_graph(
        [*network.graph.node, *rules.graph.node],
        "herdlens",
        [value for value in rules.graph.input if value.name in INPUTS],
        [outputs[name] for name in OUTPUTS],
        [*network.graph.initializer, *rules.graph.initializer],
    )
    opsets = [onnx.helper.make_opsetid("", _OPSET)]
    model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=10)
    model.producer_name, model.producer_version = "herdlens", __version__
    onnx.helper.set_model_props(model, {KEY: metadata.to_json()})
    onnx.checker.check_model(model)
    with atomic_write(path) as file:
        file.write(model.SerializeToString())


def _blank(size: int) -> Tensor:
    return torch.zeros(size, size, 3, dtype=torch.uint8)


def _export(
    module: nn.Module, inputs: dict[str, Tensor], outputs: Sequence[str]
) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning), torch.no_grad():
            program = torch.onnx.export(
                module.eval(),
                tuple(inputs.values()),
                input_names=list(inputs),
                output_names=list(outputs),
                opset_version=_OPSET,
                dynamo=True,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise TrainingError(f"this network cannot be exported to ONNX: {cause}") from error
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    # The exporter notes stack traces, which hold the paths of the machine that trained the model.
    for items in (graph.node, graph.input, graph.output, graph.initializer):
        for item in items:
            item.ClearField("metadata_props")
            item.ClearField("doc_string")
    return model


def _prefixed(model: onnx.ModelProto, prefix: str, keep: set[str]) -> onnx.ModelProto:
    """A copy whose inner names cannot clash with another graph's."""
    model = compose.add_prefix(model, prefix, rename_inputs=False, rename_outputs=False)
    for node in model.graph.node:
        for names in (node.input, node.output):
            names[:] = [
                n.removeprefix(prefix) if n.removeprefix(prefix) in keep else n for n in names
            ]
    return model
