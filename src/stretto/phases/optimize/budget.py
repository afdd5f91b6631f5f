"""How the time of one run is shared among its stages."""

from dataclasses import dataclass

from stretto.base import clock
from stretto.model.config import StrettoSection
from stretto.model.settings import Options

# A kernel that is left out is estimated from the others, but a rewrite that is left out is lost.
_BENCHMARK_SHARE = 0.2
# Rewrites gain far more than settings do.
_SHARE_BEFORE_TUNING, _SHARE_BEFORE_TRADE_OFFS = 0.6, 0.75
_SHARE_BEFORE_PROPOSALS = 0.5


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

    @property
    def _before_tuning(self) -> float | None:
        if self.options.budget_seconds:
            untuned = _SHARE_BEFORE_TRADE_OFFS if self.has_trade_offs and self.options.rewrite else 1
            return self.options.budget_seconds * (_SHARE_BEFORE_TUNING if self.options.tune else untuned)
        return self.config.rewrite.budget_seconds if self.options.rewrite else None
