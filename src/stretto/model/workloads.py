"""What the reports say about workloads and timings. docs/report.md describes the fields."""

from dataclasses import dataclass
from typing import Literal

Unfitness = Literal[
    "too_short",
    "varying",
    "timed_out",
    "too_much_output",
    "too_much_memory",
    "too_much_written",
    "wrong_status",
    "nothing_compared",
    "nothing_to_run",
]
Fitness = Literal["timed", Unfitness]
WORTHWHILE_GAIN = 1.1
# Three rounds can agree on a small gain by chance, but not on this one.
CLEAR_GAIN = 1.15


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

    @property
    def gain(self) -> float:
        """What is within the noise counts as 1."""
        return 1.0 if self.verdict == "inconclusive" else self.ratio

    @property
    def saved_seconds(self) -> float:
        return 0.0 if self.verdict == "inconclusive" else self.before_seconds - self.after_seconds

    @property
    def may_hide_gain(self) -> bool:
        """Whether it shows no gain, and does not rule out one worth having either."""
        return self.verdict == "inconclusive" and self.high >= (CLEAR_GAIN if self.ratio < 1 else WORTHWHILE_GAIN)
