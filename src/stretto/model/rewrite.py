"""What the report says about `--rewrite`. docs/report.md describes the fields."""

from dataclasses import dataclass, field, replace
from typing import Literal

from stretto.model.proposals import Proposal
from stretto.model.tolerance import Tolerance
from stretto.model.workloads import Speedup, Unfitness, WorkloadResult

Outcome = Literal[
    "rewritten",
    "already_searched",
    "no_candidates",
    "no_gain",
    "too_noisy",
    "out_of_budget",
    "does_not_build",
    "not_profiled",
    Unfitness,
]


@dataclass(frozen=True)
class Edit:
    file: str
    line: int
    function: str
    rule: str
    status: Literal["kept", "declined"]
    reason: str


@dataclass(frozen=True)
class HotSpot:
    file: str
    line: int
    function: str
    seconds: float
    share: float


@dataclass(frozen=True)
class AddedDependency:
    manifest: str
    name: str
    version: str
    features: tuple[str, ...]


@dataclass(frozen=True)
class Rewrite:
    outcome: Outcome = "out_of_budget"
    reason: str = ""
    verified: bool = False
    speedup: Speedup | None = None
    tolerance: Tolerance | None = None
    largest_error: float | None = None
    workloads: list[WorkloadResult] = field(default_factory=list)
    hot_spots: list[HotSpot] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    proposals: list[Proposal] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    dependencies: list[AddedDependency] = field(default_factory=list)
    seconds: float = 0.0

    def concluded(self, outcome: Outcome, reason: str) -> "Rewrite":
        return replace(self, outcome=outcome, reason=reason, verified=outcome == "rewritten")
