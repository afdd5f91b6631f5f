"""Narrows down the build settings in three races: the presets, the leader's neighbours, and the leaders with PGO."""

import math
import time
from collections.abc import Callable, Sequence

from stretto.engine import cancellation, progress
from stretto.engine.timing_lock import alone_on_host
from stretto.engine.tune.candidates import Candidate
from stretto.engine.tune.entrants import Entrants
from stretto.engine.tune.race import Races

# Each entrant runs twice at least, and half of them go on, with the start beside them.
_RUNS_PER_ENTRANT = 5
# Of the time that is left once they are built.
_PRESETS_SHARE = 0.3
# A guided entrant is built twice, and runs once with counters, which are slow.
_COST_OF_GUIDANCE = 2.5


class Search:
    def __init__(self, entrants: Entrants, end: float, *, is_firm: bool) -> None:
        """The start has been entered. `end` is on the monotonic clock, and unless it is firm every race is run."""
        self._entrants, self._end, self._cutoff = entrants, end, end if is_firm else math.inf
        self.races = Races(entrants.start, entrants.time)
        self.has_finished_a_race = False
        self.leaders = [entrants.start]
        """The fastest first. It is right whenever the search is cut short."""

    def run(
        self,
        presets: Sequence[Candidate],
        neighbours: Callable[[Candidate], Sequence[Candidate]],
        guided: Callable[[list[Candidate], float], list[Candidate]] | None,
    ) -> bool:
        """Whether there was time for all of it. `guided` trains some candidates, and gives them with their data."""
        with cancellation.until(self._cutoff):
            self._race("Timing the presets", presets, _PRESETS_SHARE)
            # PGO gains more often than a neighbour does, so its time is set aside first.
            share = 1 - _COST_OF_GUIDANCE * len(self.leaders) * self._entrant_seconds / self._left if guided else 1
            wanted = self._entrants.untried(neighbours(self.leaders[0]))
            self._race("Timing their neighbours", wanted[: self._room(share)], share)
            if guided is not None:
                bases = list(dict.fromkeys(each.unguided for each in self.leaders))
                with progress.stage("Counting for PGO"):
                    trained = guided(bases[: max(1, self._room(1 / _COST_OF_GUIDANCE))], self._cutoff)
                self._race("Timing them with PGO", trained, 1)
            return True
        return False

    def _race(self, name: str, candidates: Sequence[Candidate], share: float) -> None:
        with progress.stage(name):
            if entered := self._entrants.enter(candidates, self._cutoff):
                with alone_on_host():
                    # A little is held back, since a round that the end cuts off would decide nothing.
                    self.leaders = self.races.run([*self.leaders, *entered], 0.9 * share * self._left)
                self.has_finished_a_race = True
            cancellation.check()

    @property
    def _left(self) -> float:
        return max(self._end - time.monotonic(), 1e-9)

    @property
    def _entrant_seconds(self) -> float:
        return self._entrants.seconds_per_build + _RUNS_PER_ENTRANT * (self.races.seconds_of(self.leaders[0]) or 0)

    def _room(self, share: float) -> int:
        """How many more entrants this share of the time allows."""
        return max(0, int(share * self._left / self._entrant_seconds))
