"""The processes that train together under `torchrun`, or one on its own, and their devices."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed, nn

from herdlens.errors import HerdlensError, TrainingError
from herdlens.training.data.loaders import Shard
from herdlens.training.models.devices import best_device

Result = TypeVar("Result")

_TIMEOUT = timedelta(hours=24)  # The others wait while rank 0 looks for copies.


@dataclass(frozen=True)
class DistributedContext:
    """This process's rank and device. Only rank 0 reads and writes a run's folder."""

    rank: int = 0
    world_size: int = 1
    device: torch.device = field(default_factory=best_device)

    @property
    def is_main(self) -> bool:
        """Whether this process is rank 0."""
        return self.rank == 0

    @property
    def shard(self) -> Shard:
        """This process's share of the data."""
        return Shard(self.rank, self.world_size)

    def run_on_main(self, work: Callable[[], Result]) -> Result:
        """Rank 0 does the work, and every process gets its result or its error."""
        if self.world_size == 1:
            return work()
        message: list[Any] = [None]
        if self.is_main:
            try:
                message[0] = work()
            except HerdlensError as error:
                message[0] = error
            except Exception as error:  # The others must not be left waiting.
                distributed.broadcast_object_list([TrainingError(f"the leader failed: {error}")])
                raise
        distributed.broadcast_object_list(message)
        if isinstance(message[0], HerdlensError):
            raise message[0]
        result: Result = message[0]
        return result

    def all_reduce_sum(self, values: Tensor) -> list[float]:
        """Each value summed over the processes."""
        values = values.detach().float().to(self.device)
        if self.world_size > 1:
            distributed.all_reduce(values)
        return values.tolist()

    def wrap_ddp(self, network: nn.Module) -> nn.Module:
        """The network, with its gradients averaged over the processes."""
        return nn.parallel.DistributedDataParallel(network) if self.world_size > 1 else network

    def broadcast_buffers(self, network: nn.Module) -> None:
        """Give every process rank 0's batch statistics."""
        for buffer in network.buffers() if self.world_size > 1 else ():
            distributed.broadcast(buffer, 0)


@contextmanager
def init_distributed(*, cpu: bool = False, alone: bool = False) -> Iterator[DistributedContext]:
    """Join the processes that `torchrun` started, if any. With `alone`, refuse to be several."""
    device = torch.device("cpu")
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or not distributed.is_torchelastic_launched():
        yield DistributedContext(device=device if cpu else best_device())
        return
    if alone:
        raise TrainingError("this command runs in one process: start it without torchrun")
    if torch.cuda.is_available() and not cpu:  # MPS has no collective operations.
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_TIMEOUT)
    try:
        yield DistributedContext(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()
