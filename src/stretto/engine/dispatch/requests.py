"""Which targets want a route, and what a crate needs for one."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stretto.engine import trueno
from stretto.engine.cargo.dependencies import Dependency
from stretto.engine.dispatch.tariffs import tariff_for
from stretto.engine.measure.experts import TRUENO
from stretto.engine.measure.timings import Candidate, Expert, benchmarked_as
from stretto.engine.patterns import Pattern
from stretto.engine.project.settings import Settings
from stretto.engine.rewrite.routes.route import Route, Tariff
from stretto.engine.routing.costs import CostTable
from stretto.engine.routing.router import RoutedTarget
from stretto.engine.routing.selector import Backend

_FLOATS = ("f32", "f64")
# The version only chooses the bindings. Every call that is made is in CUDA 11 too.
_CUDA = ("std", "driver", "dynamic-loading", "cuda-13000")


@dataclass(frozen=True, eq=False)
class Request:
    target: RoutedTarget
    expert: Expert | None
    """Without one, the kernel is only to write telemetry."""
    tariff: Tariff | None = None
    obstacle: str | None = None

    @property
    def rule(self) -> str:
        return "record_times" if self.expert is None else "use_gpu" if self.expert is Expert.GPU else "use_trueno"

    @property
    def element_types(self) -> tuple[str, ...]:
        """The scanner does not always know the type that the kernel turns out to have."""
        own = self.target.element_type
        return (own,) if own else ("f32",) if self.expert in TRUENO else _FLOATS


def requests_for(targets: Iterable[RoutedTarget], costs: CostTable, settings: Settings) -> Iterator[Request]:
    for target in targets:
        has_route = target.pattern in (Pattern.MATMUL, Pattern.CONVOLUTION) and target.element_type in (*_FLOATS, None)
        is_gpu = target.selected is Backend.GPU
        expert = target.expert if target.expert in TRUENO else Expert.GPU if is_gpu else None
        if expert is None or target.shape is None:
            if settings.learns and has_route and target.pattern is Pattern.MATMUL:
                yield Request(target, None)
        elif not has_route:
            yield Request(target, expert, obstacle="only products and convolutions of floats are sent to the GPU")
        else:
            candidate = Candidate(target.pattern, benchmarked_as(target.element_type), target.shape)
            tariff = tariff_for(expert, candidate, target.calls, costs, settings)
            pays = tariff.pays(candidate.flops // 2, candidate.data_bytes, target.pattern.elements(target.shape))
            loss = "it wins only if data stays on the device, and a kernel sends its operands with every call"
            yield Request(target, expert, tariff, loss if target.on_device and not pays else None)


def dependencies_of(routes: Iterable[Route]) -> list[Dependency]:
    experts, needed = {route.expert for route in routes}, []
    if Expert.GPU in experts:
        # With cuBLAS's bindings whether or not they are called, so that a later run finds the line that it wants.
        needed.append(Dependency("cudarc", "0.19", (*_CUDA, "cublas"), default_features=False))
    if experts.intersection(TRUENO):
        needed.append(Dependency("trueno", trueno.VERSION, ("gpu",) * (Expert.TRUENO_GPU in experts)))
    return needed
