"""Narrows down the build settings in three races: the presets, the leader's neighbours, and the leaders with PGO."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from stretto.base import cancellation, clock, progress
from stretto.base.timing_lock import alone_on_host
from stretto.base.units import counted
from stretto.tune.builds import CandidateBuilds
from stretto.tune.candidates import Candidate
from stretto.tune.race import Races, Round

# Each entrant runs twice at least, and half of them go on, with the start beside them.
_RUNS_PER_ENTRANT = 5
# Of the time that is left once they are built.
_PRESETS_SHARE = 0.3
# A guided entrant is built twice, and runs once with counters, which are slow.
_COST_OF_GUIDANCE = 2.5


@dataclass(frozen=True)
class Raced:
    leaders: list[Candidate]
    rounds: list[Round]
    failed: dict[Candidate, str]


class Search:
    def __init__(self, builds: CandidateBuilds, end: float, *, is_firm: bool) -> None:
        """The start has been entered. `end` is on the budgets' clock, and unless it is firm every race is run."""
        self._builds, self._end, self._cutoff = builds, end, end if is_firm else math.inf
        self.races = Races(builds.start, builds.time)
        self.has_finished_a_race = False
        self.leaders = [builds.start]
        """The fastest first. It is right whenever the search is cut short."""

    def run(
        self,
        presets: Sequence[Candidate],
        neighbours: Callable[[Candidate], Sequence[Candidate]],
        guided: Callable[[list[Candidate]], list[Candidate]] | None,
    ) -> bool:
        """Whether there was time for all of it. `guided` trains some candidates, and gives them with their data."""
        with cancellation.until(self._cutoff):
            self._race("Timing the presets", presets, _PRESETS_SHARE)
            # PGO gains more often than a neighbour does, so its time is set aside first.
            share = 1 - _COST_OF_GUIDANCE * len(self.leaders) * self._entrant_seconds / self._left if guided else 1
            wanted = self._builds.untried(neighbours(self.leaders[0]))
            self._race("Timing their neighbours", wanted[: self._room(share)], share)
            if guided is not None:
                bases = list(dict.fromkeys(each.unguided for each in self.leaders))
                with progress.stage("Counting for PGO"):
                    trained = guided(bases[: max(1, self._room(1 / _COST_OF_GUIDANCE))])
                self._race("Timing them with PGO", trained, 1)
            return True
        return False

    def _race(self, name: str, candidates: Sequence[Candidate], share: float) -> None:
        with progress.search(name, lambda: self._left):
            if entered := self._builds.enter(candidates):
                runners, builds, earlier = [*self.leaders, *entered], self._builds, list(self.races.rounds)
                versions, subject = list(map(builds.version_of, runners)), counted(len(runners), "setting")
                # A little is held back, since a round that the end cuts off would decide nothing.
                work = partial(self._raced, runners, 0.9 * share * self._left)
                raced = builds.trials.recalled("time", subject, versions, work)
                self.leaders, self.races.rounds = raced.leaders, earlier + raced.rounds
                builds.failed |= raced.failed
                self.has_finished_a_race = True
            cancellation.check()

    def _raced(self, runners: list[Candidate], seconds: float) -> Raced:
        first = len(self.races.rounds)
        with alone_on_host():
            leaders = self.races.run(runners, seconds)
        return Raced(leaders, self.races.rounds[first:], dict(self._builds.failed))

    @property
    def _left(self) -> float:
        return max(self._end - clock.now(), 1e-9)

    @property
    def _entrant_seconds(self) -> float:
        return self._builds.seconds_per_build + _RUNS_PER_ENTRANT * (self.races.seconds_of(self.leaders[0]) or 0)

    def _room(self, share: float) -> int:
        """How many more builds this share of the time allows."""
        return max(0, int(share * self._left / self._entrant_seconds))
