"""What was learned beyond the workloads, by calling the old and the new functions side by side."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Difference:
    file: str
    line: int
    function: str
    call: str
    """With the smallest arguments that were found."""
    before: str
    after: str
    test: str
    """For the end of `file`. It passes on the old version."""

    @property
    def summary(self) -> str:
        return f"`{self.call}` {self.after}, where it {self.before}"


@dataclass(frozen=True)
class ChangedFunction:
    file: str
    line: int
    function: str
    status: Literal["same", "differs", "same_for_callers", "not_tried"]
    detail: str
    inputs: int = 0
    """On how many both versions were compared, in it or in its callers."""
    recorded: int = 0
    """How many of those came from the workloads."""


@dataclass(frozen=True)
class ChangedLines:
    """By their numbers in the new version."""

    file: str
    by_workloads: list[int] = field(default_factory=list)
    by_inputs: list[int] = field(default_factory=list)
    """Only in the calls side by side."""
    not_run: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Beyond:
    functions: list[ChangedFunction] = field(default_factory=list)
    differences: list[Difference] = field(default_factory=list)
    lines: list[ChangedLines] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)
    """The functions and other items of whose change nothing is known to have run."""
    outside: list[str] = field(default_factory=list)
    """Changed sources of packages that are no members of the workspace, whose functions cannot be tried."""
    obstacle: str | None = None
    """Why no function could be tried."""
