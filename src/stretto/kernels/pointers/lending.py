"""The function that checks what was assumed of a nest, makes slices of its pointers, and hands them to its kernel."""

import re
from collections.abc import Iterator

from stretto.kernels.pointers import shapes, values
from stretto.kernels.pointers.loops import Nest
from stretto.kernels.pointers.polynomials import Polynomial
from stretto.kernels.pointers.record import Bound
from stretto.kernels.pointers.safe_nest import SafeNest
from stretto.kernels.pointers.slices import Plane, Slice, Slices
from stretto.kernels.pointers.values import LARGEST, Pointer, Root, Whole
from stretto.kernels.vector import printing
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import types

_HEAD = """/// Lends a kernel the memory that its loop points to, unless what is written overlaps the rest.
///
/// # Safety
///
/// The loop must be sound to run with these arguments. Nothing is read before it is known that the loop reads it."""


def with_lent_rows(kernel: str) -> str:
    """The vectorizer knows rows as `Vec`s, and does nothing with them that a slice cannot."""
    return re.sub(r"(: &(mut )?\s*\[)Vec<(\w+)>\]", r"\1&\2[\3]]", kernel)


class Lender:
    def __init__(self, nest: Nest, slices: Slices, safe: SafeNest, call: str, *, is_partial: bool) -> None:
        """`call` is that of the kernel. If `is_partial`, it does the trips from here on for which the guards hold."""
        self._nest, self._record, self._safe, self._is_partial = nest, nest.record, safe, is_partial
        self._slices = slices
        self._count = nest.record.symbols.trips_of(nest.position)
        results = [*map(self._result, nest.counters.values())] if is_partial else []
        self._returned = printing.tuple_of(kind for kind, _ in results)
        # Nothing may give up once the kernel has written.
        ending = [f"let after = {printing.tuple_of(text for _, text in results)};"] * is_partial
        ending += [f"{call}?;", *(self._put_back(each) for each in slices.planes if each.copy.is_written)]
        ending.append("Some(after)" if is_partial else "Some(())")
        self._body = _without_unused([*self._lines(), *ending])
        words, symbols = _variables_in("\n".join(self._body)), nest.record.symbols
        self._roots = [each for name, each in symbols.roots.items() if name in words]
        self._numbers = {name: each for name, each in symbols.numbers.items() if name in words}

    @property
    def arguments(self) -> list[str]:
        return [*map(self._argument, self._roots), *(text for _, text in self._numbers.values())]

    def definition(self, name: str) -> str:
        generics = [f"P{place}" for place in range(len(self._roots))]
        parameters = [
            f"{each.name}: {'impl Fn() -> ' * each.is_lazy}*const {own}"
            for each, own in zip(self._roots, generics, strict=True)
        ]
        parameters += [f"{own}: {kind}" for own, (kind, _) in self._numbers.items()]
        parameters += [*["is_ahead: &mut bool"] * self._is_partial, "threads: usize"]
        widened = (own for own, (kind, _) in self._numbers.items() if kind in types.INTEGERS)
        has_negation = any("!(" in line for line in self._body)
        lines = [
            _HEAD,
            f"#[allow(unsafe_code, clippy::too_many_arguments{', clippy::nonminimal_bool' * has_negation})]",
            f"pub(super) unsafe fn {name}<{', '.join(generics)}>({', '.join(parameters)})",
            f"-> Option<{self._returned}> {{",
            f"require(ARE_ON{' && std::mem::take(is_ahead)' * self._is_partial})?;",
            "let mut lent = Lent::for_wide_targets()?;",
            *(f"let {own} = exactly::<_, i64>({own})?;" for own in widened),
            *self._body,
            "}",
        ]
        return "\n".join(lines)

    def _argument(self, root: Root) -> str:
        if root.source == "variable":
            return root.text
        flat = (each for each in self._slices.lent if each.is_written and not each.is_table)
        is_written = any(each.accesses[0].root.name == root.name for each in flat)
        if is_written and root.is_lazy and "(*" not in root.text:
            raise DeclinedError("it writes into an array of structs")
        return f"{'|| ' * root.is_lazy}&raw {'mut' if is_written else 'const'} {root.text}"

    def _lines(self) -> Iterator[str]:
        steps = (*self._record.steps, *self._record.waiting)
        yield from dict.fromkeys(self._check(each) if isinstance(each, Bound) else each for each in steps)
        for each in self._slices.lent:
            yield from self._noting(each)
        yield "lent.is_apart()?;"
        planes = self._slices.planes
        yield from (f"let {each.copy.ends} = {self._extent(each.copy.accesses[0].at)};" for each in planes)
        yield from (f"let {name} = {text};" for name, (_, text) in self._safe.numbers.items())
        yield "// SAFETY: each lies within one allocation, and none that is written shares a byte with another."
        yield from map(_slice_of, self._slices.lent)
        for plane in planes:
            yield f"let {plane.copy.name} = &{'mut ' * plane.copy.is_written}plane_of({self._place_of(plane)}).0[..];"

    def _place_of(self, plane: Plane) -> str:
        return f"{plane.whole.name}, {plane.whole.ends}[0], {self._extent(plane.at)}, {plane.stride.checked}"

    def _put_back(self, plane: Plane) -> str:
        return f"put_plane_back({plane.copy.name}, {self._place_of(plane)});"

    def _check(self, bound: Bound) -> str:
        value, outermost = bound.value, self._nest.position
        ends = f"{bound.least}..={'i64::MAX' if bound.most == LARGEST else bound.most}"
        ends = "ANY_I32" if bound[1:] == values.range_of("i32") else ends
        if not (self._is_partial and outermost in value.positions):
            return f"bounded({ends}, {self._extent(value)})?;"
        inner, step = self._extent(value.at(outermost, Polynomial())), value.step(outermost).checked
        return f"let {self._count} = while_bounded({ends}, {inner}, {step}, is_ahead)?.min({self._count});"

    def _extent(self, value: Polynomial) -> str:
        if not value.positions:
            return f"[{value.checked}; 2]"
        loops = (f"({value.step(each).checked}, {self._record.symbols.trips_of(each)})" for each in value.positions)
        return f"extent({value.first.checked}, &[{', '.join(loops)}])?"

    def _noting(self, own: Slice) -> Iterator[str]:
        first, extents = own.accesses[0], [self._extent(each.at) for each in own.accesses]
        yield f"let {own.ends} = " + (f"enclosing(&[{', '.join(extents)}]);" if extents[1:] else f"{extents[0]};")
        given = f"{own.ends}, {str(own.is_written).lower()}"
        if first.row is None:
            yield f"let {own.name} = lent.note::<{first.kind}, _>({first.root.address}, {given})?;"
            return
        yield f"let {own.name}_rows = {self._extent(first.row)};"
        found = f"lent.note_rows::<{first.kind}, _>({first.root.address}, {own.name}_rows, {given})"
        yield f"let {own.name} = unsafe {{ {found} }}?;"

    def _result(self, counter: Whole | Pointer) -> tuple[str, str]:
        """An integer's next value, or how far a pointer has moved."""
        done = self._nest.position, Polynomial.of(self._count)
        if isinstance(counter, Whole):
            return counter.kind, counter.value.at(*done).checked + f" as {counter.kind}" * (counter.kind != "i64")
        if (moved := counter.at.at(*done).divided(Polynomial.of(shapes.count(counter.to)))) is None:
            raise DeclinedError("a pointer moves by a part of what it leads to")
        return "isize", f"{moved.checked} as isize"


def _slice_of(own: Slice) -> str:
    method, mutable = ("as_written", "mut ") if own.is_written else ("as_read", "")
    if not own.is_table:
        return f"let {own.name} = unsafe {{ {own.name}.{method}() }};"
    rows = f"{own.name}.into_iter().map(|row| unsafe {{ row.{method}() }}).collect::<Vec<_>>()"
    return f"let {own.name} = &{mutable}{rows}[..];"


def _without_unused(lines: list[str]) -> list[str]:
    """What is read for nothing is still noted, since the nest must not write to it."""
    kept: list[str] = []
    needed: set[str] = set()
    for line in reversed(lines):
        if (found := re.fullmatch(r"let (\w+) = (.*);", line)) is not None:
            is_needed = found[1] in needed
            needed.discard(found[1])
            if not is_needed and "unsafe { lent" not in line:
                continue
            needed |= _variables_in(found[2])
            kept.append(line if is_needed else f"let _ = {found[2]};")
        else:
            needed |= _variables_in(line)
            kept.append(line)
    return kept[::-1]


def _variables_in(code: str) -> set[str]:
    """With other names, but no methods."""
    return set(re.findall(r"(?<![.\w])\w+", re.sub("//.*", "", code)))
