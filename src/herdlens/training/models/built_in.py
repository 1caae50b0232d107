"""The built-in model file as a PyTorch network again. It needs no download."""

import dataclasses

import onnx

from herdlens.screening.metadata import KEY, Metadata
from herdlens.screening.model import DEFAULT_MODEL
from herdlens.training.config.recipes import FIELD
from herdlens.training.export.onnx_graph import named_weights
from herdlens.training.models.network import Network


def load_built_in() -> tuple[Network, Metadata]:
    """The network, with its int8 weights expanded, and the file's metadata."""
    model = onnx.load(DEFAULT_MODEL)
    metadata = Metadata.from_json(next(p.value for p in model.metadata_props if p.key == KEY))
    network = Network(dataclasses.replace(FIELD, pretrained=False), len(metadata.classes))
    weights = named_weights(model.graph)
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    return network.eval(), metadata
