"""Routing from end to end: what to measure, in one round or two, and the decisions that follow."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from stretto.engine.measure import candidates, experts
from stretto.engine.measure.jobs import Device
from stretto.engine.measure.orders import Measured, Order
from stretto.engine.measure.timings import Candidate, Expert, MachineProfile, Timing
from stretto.engine.project.config import Limits
from stretto.engine.project.settings import Settings
from stretto.engine.routing import curves
from stretto.engine.routing.costs import CostTable, Use, most_threads
from stretto.engine.routing.curves import Curve
from stretto.engine.routing.estimates import Estimator, Interpolation
from stretto.engine.routing.policy import Policy
from stretto.engine.routing.records import Benchmarks, Threshold
from stretto.engine.routing.router import RoutedTarget, Router
from stretto.engine.scan.targets import Target

Measure = Callable[[dict[Device, Order]], list[Measured]]


class Routing:
    def __init__(self, targets: list[Target], settings: Settings, given: MachineProfile | None = None) -> None:
        """With a `given` profile, nothing is measured."""
        self._targets, self._settings, self._is_given = targets, settings, given is not None
        self.machine = given or MachineProfile()
        self._history: list[Timing] = list(self.machine.timings)
        self._timed: list[Timing] = []
        self._costs: CostTable | None = None
        self.warnings: list[str] = []
        if given is not None and settings.enable_gpu and given.gpu is None:
            self.warnings.append("The GPU is enabled, but the machine profile has none. Planning for the CPU alone.")

    def measure(self, measure: Measure, limits: Limits) -> None:
        if self._is_given:
            return
        settings = self._settings
        patterns = list(dict.fromkeys(each.pattern for each in self._targets if not each.serial and settings.learns))
        wanted = candidates.for_targets(self._targets) if settings.benchmark and not settings.use_moe_routing else []
        wanted = list(dict.fromkeys(wanted + [each for pattern in patterns for each in candidates.survey(pattern)]))

        def order(of: list[Candidate], *, is_first: bool) -> Order:
            own = limits.model_copy(update={"budget_seconds": max(1e-9, limits.budget_seconds - spent)})
            with_trueno, recalled = settings.trueno != "off", patterns if is_first else ()
            return Order(
                of, own, use_cache=is_first, threads=settings.threads, with_trueno=with_trueno, recalled=recalled
            )

        # An empty order for the GPU only asks whether there is one.
        needed: dict[Device, bool] = {"cpu": bool(wanted), "gpu": settings.enable_gpu}
        spent = 0.0
        first = measure({device: order(wanted, is_first=True) for device, is_needed in needed.items() if is_needed})
        self._take(first)
        if settings.learns and settings.use_moe_routing:
            spent, unsure = max((each.seconds for each in first), default=0.0), self._unsure()
            self._take(measure({device: order(own, is_first=False) for device, own in unsure.items() if own}))

    @property
    def costs(self) -> CostTable:
        if self._costs is None:
            self._costs = CostTable(self._estimator(), self.machine, self._settings)
        return self._costs

    def targets(self) -> list[RoutedTarget]:
        return Router(Policy(self._settings, self.costs)).route(self._targets)

    def thresholds(self) -> list[Threshold]:
        return Router(Policy(self._settings, self.costs)).thresholds(self._targets) if self._settings.learns else []

    def curves(self) -> list[Curve]:
        kinds = candidates.charted_kinds(self._targets) if self._settings.benchmark else []
        if self._settings.learns:
            return curves.predicted(kinds, self.costs)
        return curves.measured(kinds, self._holding(self.machine.timings))

    @property
    def benchmarks(self) -> Benchmarks:
        known = {each.candidate for each in (*self._history, *self.machine.timings)}
        timed = {each.candidate for each in self._timed}
        return Benchmarks(len(timed), len(known - timed))

    def _take(self, results: Iterable[Measured]) -> None:
        for measured in results:
            self.machine = self.machine.merged(measured.profile)
            self._history += measured.history or measured.timed
            self._timed += measured.timed
            self.warnings += [each for each in measured.warnings if each not in self.warnings]
        self._costs = None

    def _unsure(self) -> dict[Device, list[Candidate]]:
        policy, unsure = Policy(self._settings, self.costs), defaultdict[Device, dict[Candidate, None]](dict)
        asked = dict.fromkeys(
            (candidate, Use(target.calls, target.on_device))
            for target in self._targets
            for candidate in candidates.needed_by(target)
        )
        timed = {(each.candidate, each.expert) for each in self._timed}
        for candidate, use in asked:
            for expert in policy.in_doubt(candidate, use):
                if (candidate, expert) not in timed:
                    device: Device = "gpu" if experts.is_on_gpu(expert) else "cpu"
                    unsure[device][candidate] = None
        return {device: list(own) for device, own in unsure.items()}

    def _holding(self, timings: Iterable[Timing]) -> list[Timing]:
        """A profile may have been measured on more threads than this run allows."""
        threads = most_threads(self.machine, self._settings)
        return [each for each in timings if each.expert is not Expert.THREADS or experts.holds_for(each, threads)]

    def _estimator(self) -> Estimator:
        settings = self._settings
        if not settings.learns:
            return Interpolation(self._holding(self.machine.timings) if settings.benchmark else [])
        from stretto.engine.routing.learning import Learned  # SciPy takes half a second to load

        trusted = self._timed if settings.use_moe_routing else self.machine.timings
        return Learned(self._holding(self._history), self._holding(trusted), most_threads(self.machine, settings))
