"""What the reports say about workloads and timings. docs/report.md describes the fields."""

from dataclasses import dataclass
from typing import Literal

Unfitness = Literal["too_short", "varying", "timed_out", "too_much_output", "nothing_to_run"]
Fitness = Literal["timed", Unfitness]


@dataclass(frozen=True)
class WorkloadResult:
    name: str
    status: Fitness
    seconds: float
    exit_status: int | None
    detail: str | None


@dataclass(frozen=True)
class Speedup:
    """`low` and `high` end the 95% confidence interval. `noise` is how far a binary typically was from itself."""

    ratio: float
    low: float
    high: float
    noise: float
    verdict: Literal["faster", "slower", "inconclusive"]
    before_seconds: float
    after_seconds: float
    rounds: int
