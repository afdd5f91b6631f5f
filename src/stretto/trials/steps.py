"""One piece of work on a candidate. It is a task in a flow, and its result can be cached."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeVar

from stretto.base import cache, clock, progress
from stretto.cargo.jobs import BuildJob, Built

Result = TypeVar("Result")
Kind = Literal["build", "check", "compare", "profile", "time"]


@dataclass(frozen=True)
class Done(Generic[Result]):
    result: Result
    seconds: float
    """That it took when it was worked out."""
    is_cached: bool = False


@dataclass(frozen=True)
class Step(Generic[Result]):
    kind: Kind
    subject: str
    """What it is done to, in words."""
    work: Callable[[], Result]
    key: str | None = None
    """A hash of all that the result depends on. Without one, the work is always done."""
    uses: Sequence[str] = ()
    """The subjects of the builds that it runs."""

    def perform(self) -> Done[Result]:
        progress.count_step()
        if (found := cache.recall(self.key)) is not None:
            return Done(found[0], found[1], is_cached=True)
        start = clock.now()
        done = Done(self.work(), clock.now() - start)
        cache.store(self.key, (done.result, done.seconds))
        return done


class StepRunner(Protocol):
    def step(self, step: Step[Result]) -> Done[Result]:
        """In this process, which has the project's copy."""

    def build(self, wanted: Sequence[BuildJob]) -> list[Built]:
        """Side by side, as far as there are workers."""

    def builds_at_once(self) -> int: ...
