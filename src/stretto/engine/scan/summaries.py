"""Scans one file into a summary: its kernels, and the facts that other files need for their sizes."""

import marshal
import sys
from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from tree_sitter import Node

from stretto.engine.rust import syntax
from stretto.engine.rust.lowering.function import SourceFile
from stretto.engine.rust.model import FunctionModel
from stretto.engine.rust.outline import Function
from stretto.engine.rust.settle import Settler
from stretto.engine.scan.kernels import LoopKernel, element_type, find_kernels
from stretto.engine.scan.products import NO_PRODUCTS, Products, products_of
from stretto.engine.scan.size_formulas import Formula, FormulaWriter

# Transpilers put every term of a sum in its own parentheses, and the lowering recurses into each.
_RECURSION_LIMIT = 10_000

CallFormula = tuple[str, str, tuple[Formula, ...]]


class Finding(NamedTuple):
    line: int
    column: int
    pattern: str
    form: str
    element_type: str | None
    is_serial: bool
    dimensions: tuple[tuple[Formula, ...], ...]
    """For each dimension of the shape, the trip counts that multiply to it."""
    repeats: tuple[Formula, ...]
    """The trip counts of the loops that merely run the kernel again."""
    call: CallFormula | None


class FunctionSummary(NamedTuple):
    name: str
    owner: str
    findings: tuple[Finding, ...]
    calls: tuple[tuple[CallFormula, tuple[Formula, ...]], ...]
    """Each call, with the trip counts of the loops around it."""
    result: Formula
    changed_parameters: dict[int, Formula]
    products: Products


@dataclass(slots=True)
class FileSummary:
    path: str
    warnings: list[str] = field(default_factory=list)
    constants: dict[str, Formula] = field(default_factory=dict)
    inline_modules: list[str] = field(default_factory=list)
    test_modules: list[str] = field(default_factory=list)
    defined: tuple[tuple[str, str], ...] = ()
    """The name and the owner of each function."""
    has_findings: bool = False
    may_have_a_chain: bool = False
    called: tuple[str, ...] = ()
    packed: bytes = b""
    """The function summaries. As bytes they take a tenth of the memory, and most are read only once."""

    def functions(self) -> list[FunctionSummary]:
        unpacked = marshal.loads(self.packed) if self.packed else ()
        return [
            FunctionSummary(
                name,
                owner,
                tuple(Finding(*finding) for finding in findings),
                calls,
                result,
                changed,
                Products.unpacked(*products),
            )
            for name, owner, findings, calls, result, changed, products in unpacked
        ]


class _Positions:
    def __init__(self, source: bytes) -> None:
        self._source = source

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self._source.split(b"\n"))]

    def of(self, offset: int) -> tuple[int, int]:
        line = bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1


def summarize(path: str, source: bytes) -> FileSummary:
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    summary = FileSummary(path)
    source = source.removeprefix(b"\xef\xbb\xbf")
    positions = _Positions(source)
    try:
        source.decode()
    except UnicodeDecodeError as error:
        summary.warnings.append(
            f"{path}:{positions.of(error.start)[0]}: not scanned, as it is not UTF-8. Save it as UTF-8."
        )
        return summary
    if b"\n" not in source and b"\r" in source:  # to Rust, its first `//` comment then runs to the end
        summary.warnings.append(f"{path}:1: its lines end in a bare CR. Save it with LF or CRLF line endings.")
    root = syntax.parse(source)
    if (error_node := next(syntax.syntax_errors(root), None)) is not None:
        line = positions.of(error_node.start_byte)[0]
        summary.warnings.append(f"{path}:{line}: cannot parse the Rust here. The rest of the file was scanned.")
    try:
        _summarize_items(summary, SourceFile(root), positions)
    except RecursionError:
        summary.warnings.append(f"{path}: not scanned, as its items are nested too deeply.")
    return summary


def _summarize_items(summary: FileSummary, file: SourceFile, positions: _Positions) -> None:
    outline, functions, done = file.outline, [], 0
    for has_templates in (False, True):
        if has_templates:
            outline.add_macro_templates()
        while done < len(outline.functions):  # lowering adds nested functions to the list
            function, done = outline.functions[done], done + 1
            model = file.model(function)
            if model is not None:
                functions.append(_summarize_function(function, model, positions, file.failures))
    for function, error in file.failures.items():
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else f"of a fault in Stretto ({error!r})"
        line = positions.of(function.origin.offset(function.node))[0]
        summary.warnings.append(f"{summary.path}:{line}: `{function.name}` was not scanned, because {cause}.")
    summary.constants = {name: _constant(file, items) for name, items in list(outline.constants.items())}
    summary.inline_modules, summary.test_modules = outline.inline_modules, outline.test_modules
    summary.defined = tuple((sys.intern(function.name), sys.intern(function.owner)) for function in functions)
    summary.has_findings = any(function.findings for function in functions)
    summary.may_have_a_chain = any(function.products.may_have_a_chain for function in functions)
    summary.called = tuple({sys.intern(call[0]) for function in functions for call, _ in function.calls})
    try:
        summary.packed = marshal.dumps(
            [(*each[:2], tuple(map(tuple, each.findings)), *each[3:-1], each.products.packed()) for each in functions]
        )
    except ValueError as error:  # marshal's own depth limit
        raise RecursionError from error


def _constant(file: SourceFile, definitions: list[Node]) -> Formula:
    """None if it is a `static mut`, or has several definitions for `cfg` or modules to choose from."""
    item = definitions[0]
    value = item.child_by_field_name("value")
    if value is None or definitions[1:] or any(part.type == "mutable_specifier" for part in item.children):
        return None
    try:
        return FormulaWriter(Settler(), set())(file.constant(value))
    except Exception:  # whatever went wrong, an unknown constant is a true answer
        return None


def _summarize_function(
    function: Function, model: FunctionModel, positions: _Positions, failures: dict[Function, Exception]
) -> FunctionSummary:
    settle = Settler()
    write = FormulaWriter(settle, model.generic_constants)
    try:
        kernels = find_kernels(model, settle) if model.loops else []
        findings = _findings(model, kernels, write, positions) if kernels or model.library_kernels else ()
        products = products_of(model, kernels, settle, write, lambda offset: positions.of(offset)[0])
        calls = tuple((write.call(site.call), write.trips_around(site.loop)) for site in model.calls)
        changed = {position: write(value) for position, value in model.changed_parameters.items()}
        return FunctionSummary(function.name, function.owner, findings, calls, write(model.result), changed, products)
    except Exception as error:  # reported as a warning, like a failure to lower it
        failures[function] = error
        return FunctionSummary(function.name, function.owner, (), (), None, {}, NO_PRODUCTS)


def _findings(
    model: FunctionModel, kernels: list[LoopKernel], write: FormulaWriter, positions: _Positions
) -> tuple[Finding, ...]:
    # Keyed by place and pattern: a closure can be lowered twice, and one nest can hold two like kernels.
    findings: dict[tuple[int, str], Finding] = {}
    for kernel in kernels:
        pattern, outermost = kernel.roles.pattern.value, kernel.outermost
        findings[outermost.offset, pattern] = Finding(
            *positions.of(outermost.offset),
            pattern,
            "iterator" if outermost.is_iterator else "loop",
            kernel.element_type,
            kernel.is_serial,
            tuple(write.trips_around(kernel.innermost, loops) for loops in kernel.roles.dimensions),
            write.trips_around(kernel.innermost, kernel.repeating_loops),
            None,
        )
    for called in model.library_kernels:
        findings[called.offset, called.pattern.value] = Finding(
            *positions.of(called.offset),
            called.pattern.value,
            "call",
            element_type(operand.type for operand in called.operands),
            False,
            tuple((write(extent),) for extent in called.extents),
            write.trips_around(called.loop),
            write.call(called.call) if called.call else None,
        )
    return tuple(finding for _, finding in sorted(findings.items(), key=lambda item: item[0]))
