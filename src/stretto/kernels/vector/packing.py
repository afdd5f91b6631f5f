"""Finds the kernels that take a matrix with a vector, and the place that `pack_matrices` has lent for that matrix."""

from dataclasses import dataclass

from stretto.kernels.vector import blocks, module, packs, terms
from stretto.kernels.vector.blocks import Product
from stretto.kernels.vector.kernel import Kernel
from stretto.kernels.vector.terms import Loop, Term
from stretto.rust.exact.tree import Syntax

# Four vectors of AVX-512 hide the time that an addition takes.
_PANEL_BYTES = 256


@dataclass(frozen=True)
class Packable:
    product: Product
    """With a single row, whose operand is the vector."""
    matrix: Term
    shape: list[Term]
    """The numbers that the packed operand and its checks depend on, apart from the matrix's elements."""

    @property
    def argument(self) -> str:
        return self.product.kernel.trace.inputs.all[self.matrix].argument

    @property
    def lanes(self) -> int:
        return _PANEL_BYTES // (4 if self.product.right.kind.name.endswith(("8", "16", "32")) else 8)


def as_packable(kernel: Kernel) -> Packable | None:
    if kernel.row is not None or (product := blocks.with_one_row(kernel, Loop("row", is_axis=True))) is None:
        return None
    right, both = product.right, {kernel.lane, product.loop}
    if right.op != "item" or not both <= right.depends or all(terms.steps_by_one(right.operands[1], x) for x in both):
        return None  # packing a sliding window would only multiply it
    shape: dict[bytes, Term] = {}
    lists: set[Term] = set()

    def visit(term: Term) -> None:
        if term.depends or term.kind.name in (terms.SEQUENCE, terms.RECORD):
            lists.update([term] if term.op == "input" else [])
            for operand in term.operands:
                visit(operand)
        elif term.op != "literal":
            shape[term.key] = term

    for term in (right, *(check for check in kernel.trace.checks if both <= check.depends)):
        visit(term)
    matrix = terms.root_of(right)
    is_written = matrix in map(terms.root_of, kernel.targets)
    return Packable(product, matrix, list(shape.values())) if lists == {matrix} and not is_written else None


def place_lent_before(statement: Syntax, packable: Packable) -> str | None:
    """The variable that holds it. Only Stretto's own lines may stand between, so the matrix's name means the same."""
    siblings = statement.parent.children
    for earlier in reversed(siblings[: siblings.index(statement)]):
        value = earlier.get("value") if earlier.kind == "let_declaration" else None
        if value is None:
            break
        is_kernel = value.kind == "call_expression" and module.is_mentioned(value["function"])
        if not is_kernel and not packs.is_lending(earlier):
            break
        if packs.is_lending(earlier) and value.arguments[0].text.removeprefix("&") == packable.argument:
            return earlier["pattern"].text
    return None
