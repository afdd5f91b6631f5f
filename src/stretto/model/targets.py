"""What the scan finds in the source."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from stretto.model.network import Pairs
from stretto.model.patterns import Operand, Pattern, Shape
from stretto.model.selector import PUBLISHED_THRESHOLDS, Backend, BackendSelector, OpComplexity

Form = Literal["loop", "iterator", "call"]
SizeSource = Literal["code", "hint", "run"]
_SELECTOR = BackendSelector()
_WITHOUT_SIZE = {
    OpComplexity.HIGH: Backend.GPU,
    OpComplexity.MEDIUM: Backend.SIMD,
    OpComplexity.LOW: Backend.SCALAR,
}


@dataclass(frozen=True, slots=True)
class SwitchPoint:
    from_elements: int
    backend: Backend


_PUBLISHED_SWITCHES = {
    complexity: (
        SwitchPoint(0, Backend.SCALAR),
        *(SwitchPoint(n, to) for to, n in reversed(thresholds.items())),
    )
    for complexity, thresholds in PUBLISHED_THRESHOLDS.items()
}


@dataclass(frozen=True)
class Callee:
    file: str
    function: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    """A kernel in the source. docs/report.md describes the fields."""

    file: str
    line: int
    column: int
    function: str
    pattern: Pattern
    complexity: OpComplexity
    form: Form
    element_type: str | None
    serial: bool
    shape: Shape | None = None
    elements: int | None = None
    size_source: SizeSource | None = None
    calls: int = 1
    callee: Callee | None = None
    on_device: tuple[Operand, ...] = ()
    recommended: Backend = Backend.SCALAR
    switch_points: tuple[SwitchPoint, ...] = ()

    def sized(self, shape: Shape | None, source: SizeSource) -> "Target":
        return replace(self, **size_fields(self.pattern, shape, source))

    @property
    def work(self) -> int:
        """Operations over the whole run, or 0 if the size is unknown."""
        return self.pattern.flops(self.shape) * self.calls if self.shape else 0


def size_fields(pattern: Pattern, shape: Shape | None, source: SizeSource) -> dict[str, Any]:
    """Those of a target that follow from its shape."""
    elements = pattern.elements(shape) if shape else None
    return {
        "shape": shape,
        "size_source": source if shape else None,
        "elements": elements,
        "recommended": recommend(pattern.complexity, elements),
        "switch_points": () if shape else _PUBLISHED_SWITCHES[pattern.complexity],
    }


def recommend(complexity: OpComplexity, elements: int | None) -> Backend:
    return _WITHOUT_SIZE[complexity] if elements is None else _SELECTOR.select_with_moe(complexity, elements)


def by_importance(target: Target) -> tuple[int, int, int, str, int, int]:
    """A sort key. A kernel that is known to be small matters less than one of unknown size."""
    weight = list(OpComplexity).index(target.complexity)
    tier = 1 if target.shape is None else 0 if target.work >= 100_000 else 2
    return tier, -target.work, -weight, target.file, target.line, target.column


@dataclass(frozen=True, slots=True, kw_only=True)
class Contraction:
    """docs/contractions.md describes the fields."""

    file: str
    line: int
    function: str
    form: Literal["chain", "nest", "einsum"]
    equation: str
    shapes: tuple[tuple[int, ...], ...]
    sizes_known: bool
    calls: int
    multiply_adds: int
    best_multiply_adds: int
    saving: float
    order: str
    path: Pairs
