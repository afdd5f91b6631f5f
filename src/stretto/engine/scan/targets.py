"""Joins the summaries of a crate's files into targets with sizes."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal, cast

from stretto.engine.patterns import Operand, Pattern, Shape
from stretto.engine.routing.selector import PUBLISHED_THRESHOLDS, Backend, BackendSelector, OpComplexity
from stretto.engine.scan.crate_index import CrateIndex, FunctionId
from stretto.engine.scan.size_solver import Arguments, SizeSolver
from stretto.engine.scan.summaries import FileSummary, Finding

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


@dataclass(slots=True, kw_only=True)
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
    on_device: tuple[Operand, ...] = ()
    recommended: Backend = Backend.SCALAR
    switch_points: tuple[SwitchPoint, ...] = ()

    def set_size(self, shape: Shape | None, source: SizeSource) -> None:
        self.shape, self.size_source = shape, source if shape else None
        self.elements = self.pattern.elements(shape) if shape else None
        self.recommended = recommend(self.complexity, self.elements)
        self.switch_points = () if shape else _PUBLISHED_SWITCHES[self.complexity]

    @property
    def work(self) -> int:
        """Operations over the whole run, or 0 if the size is unknown."""
        return self.pattern.flops(self.shape) * self.calls if self.shape else 0


def recommend(complexity: OpComplexity, elements: int | None) -> Backend:
    return _WITHOUT_SIZE[complexity] if elements is None else _SELECTOR.select_with_moe(complexity, elements)


def by_importance(target: Target) -> tuple[int, int, int, str, int, int]:
    """A sort key. A kernel that is known to be small matters less than one of unknown size."""
    weight = list(OpComplexity).index(target.complexity)
    tier = 1 if target.shape is None else 0 if target.work >= 100_000 else 2
    return tier, -target.work, -weight, target.file, target.line, target.column


def targets_of_crate(index: CrateIndex, solver: SizeSolver) -> Iterator[Target]:
    for file, summary in enumerate(index.files):
        for number, function in enumerate(index.functions(file) if summary.has_findings else ()):
            for finding in function.findings:
                if finding.call is None or _calls_a_kernel(index, file, finding):
                    yield _target(index, solver, (file, number), summary.path, finding)


def _calls_a_kernel(index: CrateIndex, file: int, finding: Finding) -> bool:
    """A name is evidence only until a body shows otherwise: a `dot_product` may well count words."""
    assert finding.call is not None
    bodies = [index.function(callee) for callee in index.definitions(file, *finding.call[:2])]
    return not bodies or any(_heavy_finding(body.findings, finding) for body in bodies)


def _heavy_finding(findings: tuple[Finding, ...], call: Finding) -> Finding | None:
    complexity = Pattern(call.pattern).complexity
    return next((finding for finding in findings if Pattern(finding.pattern).complexity is complexity), None)


def _target(index: CrateIndex, solver: SizeSolver, function: FunctionId, path: str, finding: Finding) -> Target:
    file = function[0]
    callee = index.resolve(file, *finding.call[:2]) if finding.call else None
    body = _heavy_finding(index.function(callee).findings, finding) if callee else None
    pattern = Pattern((body or finding).pattern)

    def shape_given(arguments: Arguments) -> Shape | None:
        if callee and body and finding.call:
            return solver.shape(body, callee[0], solver.arguments(finding.call[2], file, arguments))
        return solver.shape(finding, file, arguments)

    calls: dict[Shape | None, int] = {}
    for arguments, count in solver.uses(function).items():
        shape = shape_given(arguments)
        calls[shape] = calls.get(shape, 0) + count * solver.repeats(finding.repeats, file, arguments)
    # Of several known sizes, the one with the most work is the one to route for.
    heaviest = max(calls, key=lambda shape: pattern.flops(shape) * calls[shape] if shape else 0)
    target = Target(
        file=path,
        line=finding.line,
        column=finding.column,
        function=index.function(function).name,
        pattern=pattern,
        complexity=pattern.complexity,
        form=cast("Form", finding.form),
        element_type=finding.element_type or (body.element_type if body else None),
        serial=(body or finding).is_serial,
        calls=min(calls[heaviest], 2**53),
    )
    target.set_size(heaviest, "code")
    return target


def without_test_modules(files: list[FileSummary]) -> list[FileSummary]:
    """Drop the files of modules that are declared as `#[cfg(test)] mod name;`."""
    modules = set()
    for summary in files:
        path = PurePosixPath(summary.path)
        for name in summary.test_modules:
            modules.add(str((path.parent if path.stem in ("mod", "lib", "main") else path.with_suffix("")) / name))
    prefixes = tuple(module + ending for module in modules for ending in (".rs", "/"))
    return [summary for summary in files if not summary.path.startswith(prefixes)]
