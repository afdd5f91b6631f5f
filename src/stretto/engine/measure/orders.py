"""What a run asks of a device, and what it gets back."""

from collections.abc import Collection
from dataclasses import dataclass, field

from stretto.engine.measure.timings import Candidate, MachineProfile, Timing
from stretto.engine.patterns import Pattern
from stretto.engine.project.config import Limits


class Order:
    """It is no dataclass, so that Prefect does not walk through its candidates."""

    def __init__(
        self,
        candidates: list[Candidate],
        limits: Limits,
        *,
        use_cache: bool = True,
        threads: int | None = None,
        with_trueno: bool = False,
        recalled: Collection[Pattern] = (),
    ) -> None:
        """Asking for patterns to be `recalled` also has telemetry read, and the machine checked for a change."""
        self.candidates, self.limits, self.use_cache = candidates, limits, use_cache
        self.threads, self.with_trueno, self.recalled = threads, with_trueno, frozenset(recalled)


@dataclass
class Measured:
    profile: MachineProfile = field(default_factory=MachineProfile)
    """The device, if it works, with the latest timing of each candidate that was ordered."""
    warnings: list[str] = field(default_factory=list)
    timed: list[Timing] = field(default_factory=list)
    """What was timed now, and not taken from the history."""
    history: list[Timing] = field(default_factory=list)
    """All that is known of the patterns to be recalled, with the oldest first."""

    seconds: float = 0.0
    """How much of the budget that took."""

    @property
    def fresh(self) -> int:
        return len({timing.candidate for timing in self.timed})
