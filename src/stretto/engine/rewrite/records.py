"""What the report says about `--rewrite`. docs/report.md describes the fields."""

from dataclasses import dataclass, field
from typing import Literal

from stretto.engine.workloads.records import Speedup, Unfitness, WorkloadResult
from stretto.engine.workloads.tolerance import Tolerance

Outcome = Literal[
    "rewritten", "already_searched", "no_candidates", "no_gain", "out_of_budget", "does_not_build", Unfitness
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
class AddedDependency:
    manifest: str
    name: str
    version: str
    features: tuple[str, ...]


@dataclass
class Rewrite:
    outcome: Outcome = "out_of_budget"
    reason: str = ""
    verified: bool = False
    speedup: Speedup | None = None
    tolerance: Tolerance | None = None
    largest_error: float | None = None
    workloads: list[WorkloadResult] = field(default_factory=list)
    edits: list[Edit] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    dependencies: list[AddedDependency] = field(default_factory=list)
    seconds: float = 0.0
