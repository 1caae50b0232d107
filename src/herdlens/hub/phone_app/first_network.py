"""A cascade without its expert, which a phone runs while the expert is still downloading."""

from dataclasses import dataclass

import onnx

#: The added output: whether the full model would have run its expert on the photo.
PENDING = "pending"


@dataclass(frozen=True)
class FirstNetwork:
    """A model with the full one's inputs and outputs, and its answers unless `PENDING` is true."""

    graph: bytes
    #: The run of bytes that holds its weights, both in `graph` and in the full model's file.
    weights: bytes


def extract_first_network(model_file: bytes) -> FirstNetwork | None:
    """Skip the Loop that holds a cascade's expert. A model that is no cascade gives `None`."""
    model = onnx.load_model_from_string(model_file)
    graph, nodes = model.graph, list(model.graph.node)
    loops = [index for index, node in enumerate(nodes) if node.op_type == "Loop"]
    if len(loops) != 1:
        return None
    _, condition, *initial_values = nodes[loops[0]].input
    final_values = nodes[loops[0]].output
    if not condition or len(initial_values) != len(final_values):
        return None
    copies = zip([condition, *initial_values], [PENDING, *final_values], strict=True)
    nodes[loops[0] : loops[0] + 1] = [
        onnx.helper.make_node("Identity", [a], [b]) for a, b in copies
    ]
    outputs = [
        *graph.output,
        onnx.helper.make_tensor_value_info(PENDING, onnx.TensorProto.BOOL, []),
    ]
    graph.CopyFrom(
        onnx.helper.make_graph(nodes, graph.name, graph.input, outputs, graph.initializer)
    )
    weights = onnx.GraphProto(initializer=graph.initializer)
    return FirstNetwork(model.SerializeToString(), weights.SerializeToString())
