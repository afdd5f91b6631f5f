"""One thing that Phase 4 checked, or could not."""

from dataclasses import dataclass
from typing import Literal

from stretto.model.workloads import Speedup

Kind = Literal["build", "tests", "behaviour", "python"]
Status = Literal["passed", "failed", "not_run"]


@dataclass(frozen=True)
class Check:
    kind: Kind
    subject: str
    """The version that was built, or the workload."""
    status: Status
    detail: str


@dataclass(frozen=True)
class WorkloadSpeedup:
    workload: str
    speedup: Speedup


@dataclass(frozen=True)
class OverPython:
    workload: str
    interpreter: str
    python_seconds: float
    seconds: float
    ratio: float


@dataclass(frozen=True)
class AgainstLast:
    speedup: Speedup
    """Of this run's build over the last one's. If only one workload is slower, it is that one's."""
    is_slower: bool
    last_at: str
    is_cpu_time: bool = False
    """Whether that stood in for a noisy clock."""
