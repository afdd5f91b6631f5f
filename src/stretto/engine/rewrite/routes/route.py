"""Where the kernels of one function send their work, and the Rust that says so."""

from dataclasses import astuple, dataclass, fields
from pathlib import Path

from stretto.engine import trueno
from stretto.engine.measure.timings import Expert
from stretto.engine.patterns import Pattern

# These two stand in a kernel's text until its route is known.
_MARK, _DESTINATION = "<mark>", "<destination>"
_HERE = Path(__file__).parent
# The runtime's files, by the text in a kernel that needs them.
RUNTIME = {
    "static ROUTE": [_HERE / "routes.rs"],
    "Routed::by": [_HERE / "products.rs"],
    "convolved(": [_HERE / "convolutions.rs"],
    "cuda::": [_HERE / "cuda.rs", _HERE / "ptx.rs"],
    "cublas::": [_HERE / "cuda.rs", _HERE / "ptx.rs", _HERE / "cublas.rs"],
    "TRUENO_SIMD": [_HERE / "trueno.rs", _HERE / "trueno_simd.rs", trueno.ON_CPU],
    "TRUENO_GPU": [_HERE / "trueno.rs", _HERE / "trueno_gpu.rs", trueno.ON_GPU],
}


@dataclass(frozen=True)
class Tariff:
    """As in `routes.rs`."""

    step_here: float
    step: float = 0.0
    byte: float = 0.0
    launch: float = 0.0
    start: float = 0.0
    calls: float = 1.0
    fewest_elements: float = 0.0

    def pays(self, steps: int, data_bytes: int, elements: int) -> bool:
        saving = steps * (self.step_here - self.step) - data_bytes * self.byte - self.launch
        return elements >= self.fewest_elements and saving * self.calls > self.start


@dataclass(frozen=True)
class Route:
    file: str
    function: int
    pattern: Pattern
    element_type: str
    mark: str
    """Its name in telemetry, by which a check knows that this very code ran."""
    expert: Expert | None = None
    """Without one, the kernel only writes telemetry."""
    tariff: Tariff | None = None
    is_relaxed: bool = False
    """Whether it may round in another way than the kernel."""

    @property
    def form(self) -> str:
        return form_name(self.pattern, self.element_type)

    def written_into(self, kernel: str) -> str:
        destination = "None"
        if self.expert is not None and self.tariff is not None:
            prices = zip(fields(Tariff), astuple(self.tariff), strict=True)
            tariff = ", ".join(f"{field.name}: {float(f'{price:.3g}')!r}" for field, price in prices)
            destination = f"Some(({self._backend(self.expert)}, Tariff {{ {tariff} }}))"
        return kernel.replace(_MARK, self.mark).replace(_DESTINATION, destination)

    def _backend(self, expert: Expert) -> str:
        if expert is not Expert.GPU:
            return expert.name
        if self.pattern is Pattern.CONVOLUTION:
            return "cuda::convolutions()"
        return "cublas::products()" if self.is_relaxed else "cuda::products()"


def form_name(pattern: Pattern, element_type: str) -> str:
    """It stands among the rules that a form of a kernel needs."""
    return f"{pattern} {element_type}"


def declaration(element_type: str, *, is_fused: bool) -> str:
    own = f'mark: "{_MARK}", is_fused: {str(is_fused).lower()}, to: {_DESTINATION}'
    return f"static ROUTE: Route<{element_type}> = Route {{ {own} }};"
