"""What `stretto compare` reports."""

from dataclasses import dataclass
from typing import Literal

from stretto.model.outcome import Outcome

Verdict = Literal["faster", "same", "slower", "differs", "incomplete"]


@dataclass(frozen=True, kw_only=True)
class CompareReport(Outcome):
    verdict: Verdict | None = None
