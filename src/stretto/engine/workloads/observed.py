"""What a profiled run saw, and what that changes about the targets."""

from dataclasses import dataclass, field

from stretto.engine.patterns import Shape
from stretto.engine.routing.router import Observation, RoutedTarget
from stretto.engine.scan.targets import Target, by_importance

KernelKey = tuple[str, int, int, str]
"""A target's file, line, column and pattern."""
FunctionKey = tuple[str, int]
"""A file, and a place among its functions."""


@dataclass(frozen=True)
class KernelUse:
    seconds: float
    """With all that it calls."""
    shape: Shape | None
    """Of its heaviest run."""
    calls: int
    """All its work, in runs of that shape."""


@dataclass
class Profile:
    seconds: float = 0.0
    functions: dict[FunctionKey, float | None] = field(default_factory=dict)
    """The seconds spent in each, without the other probed functions that it calls. None if it never ran."""
    kernels: dict[KernelKey, KernelUse] = field(default_factory=dict)


def key_of(target: Target) -> KernelKey:
    return target.file, target.line, target.column, target.pattern.value


def resize_and_rank(targets: list[Target], profile: Profile) -> None:
    """A hint still wins: it may give the size in production, where the workload is a small stand-in."""
    for target in targets:
        use = profile.kernels.get(key_of(target))
        if use and use.shape and len(use.shape) == target.pattern.dimensions and target.size_source != "hint":
            target.set_size(use.shape, "run")
            target.calls = use.calls
    unseen = KernelUse(0.0, None, 0)
    targets.sort(key=lambda target: (-profile.kernels.get(key_of(target), unseen).seconds, by_importance(target)))


def add_times(targets: list[RoutedTarget], profile: Profile) -> None:
    for target in targets:
        if (use := profile.kernels.get(key_of(target))) is not None:
            target.observed = Observation(use.seconds, min(1.0, use.seconds / profile.seconds), use.shape)
