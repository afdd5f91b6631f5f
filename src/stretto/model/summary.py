"""What a report comes to, at a glance. docs/report.md describes the fields."""

from dataclasses import dataclass
from typing import Literal

Result = Literal["faster", "unchanged", "not_checked", "slower", "failed"]


@dataclass(frozen=True)
class Summary:
    result: Result
    brief: str
    """A few words, such as `2.31x faster` or `out of budget`."""
    headline: str
    """One line, which starts with the result or, for a batch, with how many gained."""
    next_step: str | None = None
    """Commands in it stand between backticks."""
