"""Where a program spends its time, why, and what would help. docs/diagnosing.md describes the fields."""

from dataclasses import dataclass, field
from typing import Literal

from stretto.model.outcome import Outcome

Cause = Literal["allocation", "cloning", "hashing", "sorting", "formatting", "system calls", "arithmetic"]
SamplerName = Literal["perf", "builtin"]
DIAGNOSIS_PAGE, PROFILE_FILE = "diagnosis.html", "profile.speedscope.json"


@dataclass(frozen=True)
class DiagnoseOptions:
    workloads: tuple[str, ...] = ()
    binary: str | None = None
    sampler: SamplerName | None = None
    """None for `perf` where it is allowed."""
    out: str | None = None


@dataclass(frozen=True)
class SourceLine:
    line: int
    text: str
    share: float = 0.0
    cause: Cause | None = None
    """None for a line that is only shown beside a hot one."""
    calls: str | None = None
    """The function from outside the project that takes most of its time."""


@dataclass(frozen=True)
class RuleNote:
    rule: str
    line: int
    status: Literal["offered", "kept", "declined"]
    detail: str


@dataclass(frozen=True)
class Finding:
    """A hot function. `line` is the hottest of those that have its `cause`."""

    file: str
    line: int
    function: str
    share: float
    cause: Cause
    advice: str
    most_gain: float
    causes: dict[Cause, float]
    rules: list[RuleNote]
    lines: list[SourceLine]


@dataclass(frozen=True)
class FlameBox:
    name: str
    depth: int
    start: float
    share: float
    cause: Cause | None
    """None for a function of the project's."""


@dataclass(frozen=True, kw_only=True)
class Diagnosis:
    sampler: SamplerName | None = None
    samples: int = 0
    cpu_seconds: float = 0.0
    threads: int = 0
    causes: dict[Cause, float] = field(default_factory=dict)
    hot_spots: list[Finding] = field(default_factory=list)
    flame: list[FlameBox] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class DiagnoseReport(Diagnosis, Outcome):
    """What `stretto diagnose --json` prints, and `.stretto/diagnosis.json`."""

    project: str | None = None
    workloads: list[str] = field(default_factory=list)
    page: str | None = None
    profile: str | None = None
