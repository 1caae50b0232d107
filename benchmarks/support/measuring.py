"""What the benchmarks share: timing a command, and saving figures."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from herdlens.files.parallel import usable_cores
from herdlens.screening.model import Model

HERDLENS = Path(sys.executable).with_name("herdlens")

# A child's peak memory starts at its parent's, so a small launcher stands between the two.
_LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


@dataclass(frozen=True)
class Cost:
    """What one run of a command took."""

    seconds: float
    cpu_seconds: float
    peak_mb: int


def measure(*command: str | os.PathLike[str]) -> Cost:
    """Run a command to its end, on Linux."""
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-S", "-c", _LAUNCHER, *command], capture_output=True)
    seconds = time.perf_counter() - started
    if done.returncode:
        raise SystemExit(done.stderr.decode())
    cpu, kibibytes = map(float, done.stdout.split())
    return Cost(round(seconds, 2), round(cpu, 2), round(kibibytes * 1024 / 1e6))


def record(name: str, figures: dict[str, object]) -> None:
    """Print figures, and keep them in `results/NAME.json`."""
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    processor = next((line.split(": ")[1] for line in lines if line.startswith("model name")), "")
    setting = {"processor": processor, "cores": usable_cores(), "model": Model().id}
    text = json.dumps(setting | figures, indent=2, default=vars) + "\n"
    folder = Path(__file__).parents[1] / "results"
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.json").write_text(text)
    print(text)
