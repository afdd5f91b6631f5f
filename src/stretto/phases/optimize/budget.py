"""How the time of one run is shared among its stages."""

import math
from dataclasses import dataclass, replace

from stretto.base import clock
from stretto.model.config import StrettoSection
from stretto.model.reports import Report
from stretto.model.settings import Options

# A kernel that is left out is estimated from the others, but a rewrite that is left out is lost.
_BENCHMARK_SHARE = 0.2
# Rewrites gain far more than settings do.
_SHARE_BEFORE_TUNING, _SHARE_BEFORE_TRADE_OFFS = 0.6, 0.75
_SHARE_BEFORE_PROPOSALS = 0.5
# A search takes the longest of these when nothing limits it, with its last timing.
_SEARCH_SECONDS, _SEARCH_RUNS, _SEARCH_BUILDS = 100, 110, 28


@dataclass(frozen=True)
class Budget:
    """`--budget` is for the whole run, and a config's `budget_seconds` for its own stage. Times are `clock`'s."""

    options: Options
    config: StrettoSection
    started: float
    has_trade_offs: bool = False

    @property
    def benchmark_seconds(self) -> float:
        own, share = self.config.benchmark.budget_seconds, _BENCHMARK_SHARE if self.options.runs_code else 1
        return min(own, share * self._before_tuning) if self._before_tuning else own

    @property
    def rewriting_deadline(self) -> float | None:
        share = _SHARE_BEFORE_PROPOSALS if self.options.propose else 1
        return self.started + share * self._before_tuning if self._before_tuning else None

    @property
    def proposing_deadline(self) -> float | None:
        return self.started + self._before_tuning if self._before_tuning else None

    @property
    def diagnosing_deadline(self) -> float | None:
        """It gets what the other stages have left."""
        seconds = self.options.budget_seconds
        return self.started + seconds if seconds else None

    def tuning_deadline(self) -> float | None:
        """As rewriting ends. The trade-offs share it."""
        if self.options.budget_seconds:
            return self.started + self.options.budget_seconds
        own = self.config.tune.budget_seconds
        return clock.now() + own if own and self.options.tune else None

    def enough_seconds(self, run_seconds: float, build_seconds: float) -> int:
        """An estimate, in whole minutes, of the `--budget` with which each search would have come to its end."""
        search = max(_SEARCH_SECONDS, _SEARCH_RUNS * run_seconds, _SEARCH_BUILDS * build_seconds)
        shares = [self._share_before_tuning * (_SHARE_BEFORE_PROPOSALS if self.options.propose else 1)]
        shares = shares * self.options.rewrite + [1 - _SHARE_BEFORE_TUNING * self.options.rewrite] * self.options.tune
        too_little = max(self.options.budget_seconds or 0, clock.now() - self.started)
        return 60 * math.ceil(max(search / min(shares), 2 * too_little) / 60)

    @property
    def _share_before_tuning(self) -> float:
        untuned = _SHARE_BEFORE_TRADE_OFFS if self.has_trade_offs and self.options.rewrite else 1
        return _SHARE_BEFORE_TUNING if self.options.tune else untuned

    @property
    def _before_tuning(self) -> float | None:
        if self.options.budget_seconds:
            return self.options.budget_seconds * self._share_before_tuning
        return self.config.rewrite.budget_seconds if self.options.rewrite else None


def with_enough_budget(report: Report, budget: Budget, build_seconds: float) -> Report:
    """If a stage asks for more. `build_seconds` is 0 where rewriting has not timed a build."""
    searches = [each for each in (report.rewrite, report.tune) if each]
    said = [*(each.reason for each in searches), *(each.reason for each in report.trade_offs), *report.warnings]
    if not searches or not any("--budget" in each for each in said):
        return report
    run_seconds = max(sum(each.seconds for each in search.workloads) for search in searches)
    builds = [each.build_seconds or 0 for each in (report.tune.candidates if report.tune else ())]
    return replace(report, enough_budget_seconds=budget.enough_seconds(run_seconds, max([build_seconds, *builds])))
