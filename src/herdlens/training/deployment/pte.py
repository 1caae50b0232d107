"""ExecuTorch programs, for native Android and iOS apps."""

import warnings
from pathlib import Path

import torch
from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import to_edge_transform_and_lower
from executorch.runtime import Runtime

from herdlens.errors import TrainingError
from herdlens.screening.metadata import KEY, Metadata, OutputLabels
from herdlens.training.deployment.parity import NetworkWithRules, Predictor, torch_predictor


def write_pte(whole: NetworkWithRules, metadata: Metadata, path: Path) -> None:
    """`forward` has a model file's inputs and outputs. The method `herdlens` has its metadata."""
    size = metadata.input_size
    examples = (torch.zeros(size, size, 3, dtype=torch.uint8), torch.tensor(0).int())
    record = torch.tensor(list(metadata.to_json().encode()), dtype=torch.uint8)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            program = to_edge_transform_and_lower(
                torch.export.export(whole.eval(), examples),
                partitioner=[XnnpackPartitioner()],
                constant_methods={KEY: record},
            ).to_executorch()
    except Exception as error:  # The compiler's errors share no narrower base.
        raise TrainingError(f"ExecuTorch cannot compile {metadata.name}: {error}") from error
    with path.open("wb") as file:
        program.write_to_file(file)


def pte_predictor(path: Path, labels: OutputLabels) -> Predictor:
    """Run a program in the ExecuTorch runtime."""
    method = Runtime.get().load_program(path).load_method("forward")
    return torch_predictor(lambda *inputs: method.execute(inputs), labels)
