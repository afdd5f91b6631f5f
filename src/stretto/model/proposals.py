"""What a proposer is told and answers, and what becomes of its patches. docs/proposing.md describes the fields."""

from dataclasses import dataclass, field
from typing import Literal

from stretto.model.diagnosis import Diagnosis
from stretto.model.workloads import Speedup

RULE = "proposed"
"""It stands for the rule among a report's edits."""


@dataclass(frozen=True)
class ProposerCommand:
    words: tuple[str, ...]
    folder: str
    """Where it was typed. Anywhere else, a relative path might name a file that came with the project."""


@dataclass(frozen=True)
class ProposedPatch:
    name: str
    patch: str


@dataclass(frozen=True)
class Answer:
    patches: list[ProposedPatch]


@dataclass(frozen=True)
class Proposal:
    name: str
    round: int
    status: Literal["kept", "declined"]
    reason: str
    files: list[str] = field(default_factory=list)
    speedup: Speedup | None = None
    """Over the program with all that was kept before it."""
    evidence: Literal["tested"] = "tested"


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a proposer gets on stdin."""

    schema: Literal[1] = 1
    round: int
    rounds: int
    folder: str
    workloads: list[str]
    diagnosis: Diagnosis
    sources: dict[str, str]
    earlier: list[Proposal]
