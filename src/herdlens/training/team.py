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

Result = TypeVar("Result")

_PATIENCE = timedelta(hours=24)  # The others wait while the leader looks for copies.


def best_device() -> torch.device:
    """CUDA or MPS if there is one, or else the CPU."""
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def mixed_precision(device: torch.device, *, wanted: bool = True) -> torch.autocast:
    """Compute in bf16 where the hardware does: emulated, it is many times slower than fp32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=wanted and bool(native))


@dataclass(frozen=True)
class Team:
    """This process's place. Only the leader reads and writes a run's folder."""

    rank: int = 0
    size: int = 1
    device: torch.device = field(default_factory=best_device)

    @property
    def leads(self) -> bool:
        """Whether this process is the leader."""
        return self.rank == 0

    def lead(self, work: Callable[[], Result]) -> Result:
        """The leader does the work, and every process gets its result or its error."""
        if self.size == 1:
            return work()
        message: list[Any] = [None]
        if self.leads:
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

    def total(self, values: Tensor) -> list[float]:
        """Each value summed over the processes."""
        values = values.detach().float().to(self.device)
        if self.size > 1:
            distributed.all_reduce(values)
        return values.tolist()

    def in_step(self, network: nn.Module) -> nn.Module:
        """The network, with its gradients averaged over the processes."""
        return nn.parallel.DistributedDataParallel(network) if self.size > 1 else network

    def share_buffers(self, network: nn.Module) -> None:
        """Give every process the leader's batch statistics."""
        for buffer in network.buffers() if self.size > 1 else ():
            distributed.broadcast(buffer, 0)


@contextmanager
def assembled(*, cpu: bool = False, alone: bool = False) -> Iterator[Team]:
    """The team that `torchrun` started, or a team of one. `alone` is for work that needs that."""
    device = torch.device("cpu")
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or not distributed.is_torchelastic_launched():
        yield Team(device=device if cpu else best_device())
        return
    if alone:
        raise TrainingError("this command runs in one process: start it without torchrun")
    if torch.cuda.is_available() and not cpu:  # MPS has no collective operations.
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size(), device)
    finally:
        distributed.destroy_process_group()
