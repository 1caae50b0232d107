"""Walking an ONNX graph, whose branches are graphs of their own."""

from collections.abc import Iterator

import onnx


def nested_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """The graph, and then each branch within it."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from nested_graphs(attribute.g)


def all_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    """The nodes of the graph and its branches."""
    return (node for each in nested_graphs(graph) for node in each.node)
