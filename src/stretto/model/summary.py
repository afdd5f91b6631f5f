"""What a report comes to, at a glance. docs/report.md describes the fields."""

from dataclasses import dataclass
from typing import Literal

Result = Literal["faster", "unchanged", "not_checked", "slower", "failed"]


@dataclass(frozen=True)
class Summary:
    result: Result
    headline: str
    """One line, which starts with the result or gives the count of each."""
    next_step: str | None = None
    """Commands in it stand between backticks."""
