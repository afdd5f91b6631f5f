"""Times runs on the clock and on the processor, and tells whether the second may stand in for the first."""

from collections.abc import Callable, Sequence

from stretto.trials.runner import Run
from stretto.trials.testbed import Build

# By this much the cores that two builds keep busy may differ, as measured, if their threads share the work alike.
_ALIKE = 1.1


class Clocks:
    """A run that waits for a core takes no more processor time, so on a busy machine that time is the steadier."""

    def __init__(self, run: Callable[[Build], Sequence[Run]]) -> None:
        """`run` runs each workload once."""
        self._run = run
        self._cores: dict[int, dict[int, float]] = {}
        """By workload and build, the most that it has kept busy. A disturbance only lowers that."""

    def __call__(self, build: Build) -> list[float]:
        """Each workload's time and their sum on the clock, and then the same on the processor."""
        runs = self._run(build)
        for number, each in enumerate(runs):
            cores = self._cores.setdefault(number, {})
            cores[id(build)] = max(cores.get(id(build), 0), each.cpu_seconds / each.seconds)
        on_clock, on_processor = [each.seconds for each in runs], [each.cpu_seconds or each.seconds for each in runs]
        return [*on_clock, sum(on_clock), *on_processor, sum(on_processor)]

    @property
    def is_serial(self) -> bool:
        return all(0 < each <= 1 for cores in self._cores.values() for each in cores.values())

    @property
    def are_alike(self) -> bool:
        """Whether neither build spreads its work over more cores. One that does is faster for the same work."""
        busy = (cores.values() for cores in self._cores.values())
        return all(min(each) > 0 and max(each) <= max(1, _ALIKE * min(each)) for each in busy)
