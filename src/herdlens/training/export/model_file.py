"""Assembling the one-file model: a network's graph, joined to the rules and the metadata."""

from pathlib import Path

import onnx
import torch

from herdlens._version import __version__
from herdlens.files.atomic import atomic_write
from herdlens.screening.metadata import KEY, Metadata
from herdlens.screening.model import INPUTS, OUTPUTS
from herdlens.training.export.onnx_graph import (
    NETWORK_OUTPUTS,
    blank_photo,
    export_module,
    make_model,
    prefixed,
)
from herdlens.training.export.rules import Rules


def extract_network(path: Path) -> onnx.ModelProto:
    """The network of a model file, without the rules: `photo` to `logits`."""
    model = onnx.load(path)
    model.graph.value_info.append(
        onnx.helper.make_tensor_value_info("logits", onnx.TensorProto.FLOAT, None)
    )
    return onnx.utils.Extractor(model).extract_model(["photo"], ["logits"])


def write_model(network: onnx.ModelProto, metadata: Metadata, path: Path) -> None:
    """Write the file that `screen` runs."""
    examples = {"photo": blank_photo(metadata.input_size), "short_side": torch.tensor(0).int()}
    for output in network.graph.output:
        if output.name in NETWORK_OUTPUTS and output.name not in OUTPUTS:
            shape = [dim.dim_value for dim in output.type.tensor_type.shape.dim]
            examples[output.name] = torch.zeros(shape)
    decided = [name for name in OUTPUTS if name != "embedding"]
    module = Rules(metadata.classes, metadata.thresholds, metadata.output_labels)
    rules = prefixed(export_module(module, examples, decided), "rules/")

    outputs = {value.name: value for value in (*network.graph.output, *rules.output)}
    graph = onnx.helper.make_graph(
        [*network.graph.node, *rules.node],
        "herdlens",
        [value for value in rules.input if value.name in INPUTS],
        [outputs[name] for name in OUTPUTS],
        [*network.graph.initializer, *rules.initializer],
    )
    model = make_model(graph)
    model.producer_name, model.producer_version = "herdlens", __version__
    settings = {entry.key: entry.value for entry in network.metadata_props}
    onnx.helper.set_model_props(model, {KEY: metadata.to_json(), **settings})
    onnx.checker.check_model(model)
    with atomic_write(path) as file:
        file.write(model.SerializeToString())
