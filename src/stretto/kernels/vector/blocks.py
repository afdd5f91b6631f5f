"""Writes a kernel of the shape of a matrix product for `blocks.rs`, which packs both operands and tiles for the caches.

The shape is one loop that carries one number, and whose step sees the row through one operand and the lane through
another. Either may be any expression, since it is worked out as it is packed.
"""

from dataclasses import dataclass

from stretto.kernels.vector import in_place, printing, sums, terms
from stretto.kernels.vector.kernel import Kernel
from stretto.kernels.vector.printing import Names, Printer
from stretto.kernels.vector.terms import Carried, Loop, Term


@dataclass(frozen=True)
class Product:
    kernel: Kernel
    row: Loop
    loop: Loop
    left: Term
    right: Term

    @property
    def carried(self) -> Carried:
        return self.loop.carried[0]

    @property
    def as_added(self) -> sums.AddedProduct | None:
        """If the step adds just the left operand times the right, as other backends do."""
        step = sums.added_product(self.carried)
        return step if step and {each.key for each in step.factors} == {self.left.key, self.right.key} else None

    @property
    def tile_rows(self) -> int:
        """Six rows leave AVX2 no register for a value in between, which only a bare `mul_add` does without."""
        step, given = self.carried.following, (self.left.key, self.right.key, self.carried.current.key)
        bare = (each.operands[0] if each.op == "unary" and each.key not in given else each for each in step.operands)
        return 6 if step.text == "mul_add" and all(each.key in given for each in bare) else 4


def as_product(kernel: Kernel) -> Product | None:
    if kernel.row is None or (found := _product(kernel, kernel.row)) is None:
        return None
    return found if not kernel.targets or _can_stay_in_place(kernel, found.carried, found.row) else None


def with_one_row(kernel: Kernel, row: Loop) -> Product | None:
    """For a kernel without rows."""
    found = _product(kernel, row)
    return found if found and has_plain_lines(found) else None


def has_plain_lines(product: Product) -> bool:
    """Whether neither an operand nor a check needs the running total."""
    in_lines = terms.reached([product.left, product.right, *product.kernel.trace.checks])
    return all(term.op != "carried" for term in in_lines)


def _product(kernel: Kernel, row: Loop) -> Product | None:
    loops, lane = kernel.trace.loops, kernel.lane
    if len(loops) != 1 or len(loops[0].carried) != 1 or len(kernel.outputs) != 1:
        return None
    loop, carried = loops[0], loops[0].carried[0]
    if any({loop, row, lane} <= check.depends for check in kernel.trace.checks):
        return None
    operands = _operands(carried.following, carried.current, set(kernel.trace.axes))
    lefts, rights = ({each.key: each for each in operands if (lane in each.depends) == side} for side in (False, True))
    if len(lefts) != 1 or len(rights) != 1:
        return None
    (left,), (right,) = lefts.values(), rights.values()
    is_separate = row not in right.depends
    is_one_type = len({each.kind.name for each in (left, right, carried.current, *kernel.outputs)}) == 1
    return Product(kernel, row, loop, left, right) if is_separate and is_one_type else None


def _can_stay_in_place(kernel: Kernel, carried: Carried, row: Loop) -> bool:
    """Whether the outputs are whole rows that hold their own running totals, once all checks have been made."""
    target = kernel.targets[0]
    root, (sequence, _) = terms.root_of(target), in_place.address(target)
    is_nested = sequence.op == "item" and sequence.operands[0] is root and not sequence.text
    has_rows = sequence is root or (is_nested and terms.steps_by_one(sequence.operands[1], row))
    later = terms.reached([carried.following, *kernel.outputs])
    is_read = root in later or root in terms.reached([carried.first], without_cells=True)
    may_fail_late = any(term.op == "result" for term in terms.reached(kernel.trace.checks))
    return has_rows and terms.is_run(target, kernel.lane) and not (target.text or is_read or may_fail_late)


def _operands(term: Term, current: Term, axes: set[Loop]) -> list[Term]:
    """The largest parts of the step that change, and that are not arithmetic on both a row and a lane."""
    if term is current or not term.depends:
        return []
    if not axes <= term.depends or term.op not in ("unary", "cast", *terms.ARITHMETIC):
        return [term]
    return [found for operand in term.operands for found in _operands(operand, current, axes)]


class Blocks:
    """`setup` runs once, and `lines()` and `step()` add to it."""

    def __init__(self, product: Product, names: Names, setup: printing.Setup) -> None:
        self._product, self._names, self.setup = product, names, setup
        self._counters = {loop: names.fresh(loop.name) for loop in (product.kernel.lane, product.row, product.loop)}
        self._first, self._values, self._place = map(names.fresh, ("first", "values", "place"))

    def lines(self, *, fills: bool = True, checks: bool = True) -> str:
        """Outputs that stay in place need two sets: one that checks everything, and then one that cannot fail."""
        product = self._product
        row, lane, loop = product.row, product.kernel.lane, product.loop
        shapes = {
            "start": (row, lane, product.carried.first),
            "left": (row, loop, product.left),
            "right": (loop, lane, product.right),
            "finish": (row, lane, product.kernel.outputs[0]),
        }
        wanted: dict[str, list[Term]] = {name: [] for name in shapes}
        for check in product.kernel.trace.checks if checks else ():
            if not terms.is_trivial(check):
                is_left = row in check.depends if product.kernel.row else lane not in check.depends
                line = "finish" if loop not in check.depends else "left" if is_left else "right"
                wanted[line].append(check)
        fields = []
        for name, (across, along, value) in shapes.items():
            needed = [] if fills else [term for term in terms.reached([value]) if term.op in terms.FALLIBLE]
            heading, *body = self._line(
                across, along, value if fills else None, wanted[name] + needed, is_in_place=not checks
            )
            opening = self._claim_pages() if name == "start" and not checks else []
            fields.append("\n".join([f"{name}: Box::new({heading} {{", *opening, *body, "Some(())", "}),\n"]))
        return f"Lines {{\n{''.join(fields)}}}"

    def _claim_pages(self) -> list[str]:
        """On x86 an `or` into memory is one instruction, which faults as a write."""
        kind = self._product.carried.current.kind.name
        if kind not in ("f32", "f64"):
            return []
        unchanged = f"{kind}::from_bits(value.to_bits() | u{kind[1:]}::from(bits))"
        return [f"claim_pages({self._values}, |value, bits| {unchanged});"]

    def step(self) -> str:
        product, carried = self._product, self._product.carried
        operands = ((carried.current, carried.current.name), (product.left, "left"), (product.right, "right"))
        names = {term.key: self._names.fresh(name) for term, name in operands}
        printer = Printer(lambda term: names.get(term.key) or self.setup.stored(term), {}, self._names)
        lets, value = printer.share([carried.following]), printer.text(carried.following)
        parameters = ", ".join(f"{name}: {carried.current.kind.name}" for name in names.values())
        return f"#[inline(always)] move |{parameters}| {{ {' '.join(lets)} {value} }}"

    def _line(
        self, across: Loop, along: Loop, value: Term | None, checks: list[Term], *, is_in_place: bool
    ) -> list[str]:
        """The heading and statements of a closure that puts the value at each place of a stretch, and checks there."""
        first, values, place = self._first, self._values, self._place
        before: list[str] = []
        inside: list[str] = []
        known: dict[bytes, str] = {}

        def printer(position: str = f"{first} + {place}") -> Printer:
            return Printer(stored, {across: self._counters[across], along: position}, self._names)

        def stored(term: Term) -> str | None:
            if term.op == "result" or (term.op == "cell" and is_in_place):
                return f"{values}[{place}]"
            if not term.depends:
                return self.setup.stored(term)
            if term.op in terms.FALLIBLE and term.key not in known:
                known[term.key] = declared(term)
            return known.get(term.key)

        def declared(term: Term) -> str:
            if term.op != "item" or not terms.is_run(term, along):
                return printing.declare(term, printer(), self._names, inside if along in term.depends else before)
            sequence, index = term.operands
            ends = ", ".join(printer(end).text(index) for end in (first, f"{first} + {values}.len() - 1"))
            found, name = printer().text(sequence), self._names.fresh(f"{terms.root_name(term)}_run")
            before.append(f"let {name} = run({found}, {ends}, {values}.len())?;")
            return f"{name}[{place}]{term.text}"

        for check in checks:
            stored(check)
        own = printer()
        if value is not None and own.text(value) != f"{values}[{place}]":
            inside += [*own.share([value]), f"{values}[{place}] = {own.text(value)};"]
        loop = [f"for {place} in 0..{values}.len() {{", *inside, "}"] if inside else []
        kind = value.kind.name if value else "()"
        heading = f"move |{self._counters[across]}: usize, {first}: usize, {values}: &mut [{kind}]|"
        return [heading, *before, *loop]
