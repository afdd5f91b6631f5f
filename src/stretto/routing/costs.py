"""What a target pays for one call on each expert that may run it."""

from dataclasses import dataclass

from stretto.base.units import rounded
from stretto.measure import experts
from stretto.model.patterns import OPERANDS, Operand
from stretto.model.routing import Cost
from stretto.model.settings import Settings
from stretto.model.timings import Candidate, Expert, MachineProfile, element_bytes
from stretto.routing.estimates import Estimator


@dataclass(frozen=True, slots=True)
class Use:
    """How a program calls a kernel."""

    calls: int = 1
    on_device: tuple[Operand, ...] = ()
    """These cross to or from the GPU once, and not with each call."""
    own_costs: tuple[Cost, ...] = ()
    """Of its own code, where that is known."""


def most_threads(machine: MachineProfile, settings: Settings) -> int:
    cores = machine.cpu.cores if machine.cpu else 1
    return min(cores, settings.threads or cores)


class CostTable:
    def __init__(self, estimator: Estimator, machine: MachineProfile, settings: Settings) -> None:
        self.estimator, self.gpu, self.most_threads = estimator, machine.gpu, most_threads(machine, settings)
        self._experts = [each for each in Expert if settings.trueno != "off" or each not in experts.TRUENO]

    def startup_seconds(self, expert: Expert) -> float:
        if self.gpu is None or not experts.is_on_gpu(expert):
            return 0.0
        return (self.gpu.trueno_startup_seconds if expert is Expert.TRUENO_GPU else None) or self.gpu.startup_seconds

    def costs(self, candidate: Candidate, use: Use) -> dict[Expert, Cost]:
        costs = {}
        for expert in self._experts:
            can_run = experts.can_run(expert, candidate, self.most_threads)
            if can_run and (estimate := self.estimator.estimate(candidate, expert)):
                own = estimate.seconds - (self._spared(candidate, use, estimate.seconds) if expert is Expert.GPU else 0)
                seconds = own + self.startup_seconds(expert) / use.calls
                doubt = round(estimate.doubt * own / seconds, 3)
                costs[expert] = Cost(expert, rounded(seconds, 4), round(estimate.spread, 3), estimate.source, doubt)
        return costs

    def _spared(self, candidate: Candidate, use: Use, whole: float) -> float:
        """The time of the transfers that data on the device saves a call. The launch and the arithmetic remain."""
        gpu, pattern = self.gpu, candidate.pattern
        if not (use.on_device and gpu and gpu.bytes_per_second and gpu.flops_per_second):
            return 0.0
        lengths = dict(zip(OPERANDS, pattern.array_lengths(candidate.shape), strict=True))
        width, staying = element_bytes(candidate.element_type), sum(lengths[each] for each in set(use.on_device))
        launch = self.estimator.estimate(candidate.with_shape(pattern.typical_shape(1)), Expert.GPU)
        remaining = (launch.seconds if launch else 0) + candidate.flops * width / 4 / gpu.flops_per_second
        return max(0.0, min(staying * width / gpu.bytes_per_second, whole - remaining)) * (1 - 1 / use.calls)
