"""Joins the summaries of a crate's files into targets with sizes."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import cast

from stretto.model.patterns import Pattern, Shape
from stretto.model.targets import Callee, Form, Target, size_fields
from stretto.scan.crate_index import CrateIndex, FunctionId
from stretto.scan.size_solver import Arguments, SizeSolver
from stretto.scan.summaries import FileSummary, Finding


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
    return Target(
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
        callee=Callee(index.files[callee[0]].path, index.function(callee).name) if callee else None,
        **size_fields(pattern, heaviest, "code"),
    )


def without_test_modules(files: list[FileSummary]) -> list[FileSummary]:
    """Drop the files of modules that are declared as `#[cfg(test)] mod name;`."""
    modules = set()
    for summary in files:
        path = PurePosixPath(summary.path)
        for name in summary.test_modules:
            modules.add(str((path.parent if path.stem in ("mod", "lib", "main") else path.with_suffix("")) / name))
    prefixes = tuple(module + ending for module in modules for ending in (".rs", "/"))
    return [summary for summary in files if not summary.path.startswith(prefixes)]
