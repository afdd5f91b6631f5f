"""Finds what a trip of a loop needs for one of its expressions, and lifts that."""

from dataclasses import dataclass
from functools import cached_property

from stretto.kernels.batches.lifting import SampleLifter
from stretto.kernels.batches.stages import Stage, Staging
from stretto.kernels.vector import blocks, streams, terms
from stretto.kernels.vector.ahead import Around
from stretto.kernels.vector.blocks import Product
from stretto.kernels.vector.inputs import Inputs
from stretto.kernels.vector.kernel import Kernel
from stretto.kernels.vector.lifting import counter_name
from stretto.kernels.vector.terms import Loop, Term
from stretto.kernels.vector.trace import DependenceError, Trace
from stretto.kernels.vector.values import Memory, Outer
from stretto.rust.edits import DeclinedError
from stretto.rust.exact import loops, tree, uses
from stretto.rust.exact.function import Function
from stretto.rust.exact.scopes import Binding
from stretto.rust.exact.tree import Syntax


@dataclass(frozen=True)
class Batch:
    trace: Staging
    result: Term
    """A number, or the row of a table."""
    replaced: list[Syntax]
    """The statements just before the expression, whose work it alone uses."""

    @property
    def targets(self) -> list[Term]:
        return []

    @cached_property
    def terms(self) -> list[Term]:
        carried = [term for loop in self.trace.loops for each in loop.carried for term in (each.first, each.following)]
        elements = [value for stage in self.trace.stages for value in stage.lists.values()]
        return list(terms.reached([self.result, *self.trace.checks, *carried, *elements]))

    def product_of(self, stage: Stage) -> Product:
        """For a stage with an inner loop."""
        if not stage.loop.carried and len(stage.lists) == 1:
            trace = Trace(self.trace.inputs, (stage.loop, *self.trace.axes), loops=stage.inner, checks=stage.checks)
            product = blocks.as_product(Kernel(trace, list(stage.lists.values())))
            if product is not None and blocks.has_plain_lines(product) and product.row in product.left.depends:
                return product
        raise DeclinedError("one of its nests is no product of a matrix with the sample")


def lift(function: Function, site: Syntax, around: Around) -> Batch:
    statement = tree.statement_of(around.node)
    if any(statement.holds(outer) for outer in around.node.ancestors() if loops.runs_again(outer, around.node)):
        raise DeclinedError("there is no statement before which to start the work")
    kept, replaced = _statements_for(function, site, around)
    inputs = Inputs(function, statement, lambda place: uses.is_changed(function, place, statement.start, statement.end))
    trace = Staging(inputs, (Loop(counter_name(around.pattern), is_axis=True),))
    lifter = SampleLifter(trace, function)
    source = lifter.value(around.source)
    stream = streams.iterated(trace, source)
    is_moved = isinstance(source, Memory | Outer) and not source.is_reference
    if stream.keeps is not None or stream.runs_code or is_moved or trace.stages:
        raise DeclinedError("the loop's items are filtered, computed or moved")
    trace.axes[0].trips = stream.trips
    lifter.bind(around.pattern, stream.item(trace.axes[0].position))
    for each in kept:
        lifter.value(each)
    is_repeated = any(stage.inner for stage in trace.stages)
    for each in replaced:
        lifter.value(each)
    value = lifter.value(site)
    is_list = isinstance(value, Memory) and value.term in trace.lists and not value.is_reference
    result = value.term if isinstance(value, Memory) and is_list else value
    if not isinstance(result, Term) or trace.is_unfinished(result):
        raise DeclinedError("it gives something other than a number or a list of its own")
    batch = Batch(trace, result, replaced)
    if not [batch.product_of(stage) for stage in trace.stages if stage.inner]:
        raise DeclinedError("it has no product")
    if is_repeated:
        raise DependenceError("the loop needs an earlier product for more than this, and would work that out twice")
    _require_in_order(batch)
    return batch


def _require_in_order(batch: Batch) -> None:
    """What is worked out before the first batch has only the kernel's parameters to read."""
    steady = [term for term in (*batch.terms, *terms.reached([batch.trace.axes[0].trips])) if not term.depends]
    read = (operand for term in steady for operand in term.operands if operand.op == "input")
    if any(term.op == "hint" for term in steady) or not all(each in batch.trace.inputs.all for each in read):
        raise DeclinedError("a length depends on what the loop computes")


def _statements_for(function: Function, site: Syntax, around: Around) -> tuple[list[Syntax], list[Syntax]]:
    """Those that set its variables: the ones that the loop goes on running, and the ones that it can skip."""
    every = tree.statements(around.body) if around.body.kind == "block" else [around.body]
    *earlier, last = (each for each in every if each.start <= site.start)
    needed: list[Syntax] = []
    wanted = {each for each in function.free_variables(site) if around.node.holds(each.node)}
    if any(last.holds(each.node) for each in wanted) or wanted & _changed_in(function, last):
        raise DeclinedError("its variables are set in its own statement")
    for statement in reversed(earlier):
        changed = _changed_in(function, statement)
        if changed & wanted and statement.kind == "let_declaration":
            raise DeclinedError("one of its variables is lent out to be changed")
        if changed & wanted or any(statement.holds(each.node) for each in wanted):
            needed.insert(0, statement)
            wanted |= {each for each in function.free_variables(statement) if around.node.holds(each.node)}
    if any(each.kind == "attribute_item" for each in earlier):
        raise DeclinedError("a statement has an attribute")
    is_whole = last.kind == "let_declaration" and last.get("value") is site and not last.get("alternative")
    for count in range(len(needed) if is_whole else 0, 0, -1):
        if needed[-count:] == earlier[-count:] and _serve_only(function, needed[-count:], site):
            return needed[:-count], needed[-count:]
    return needed, []


def _changed_in(function: Function, statement: Syntax) -> set[Binding]:
    outer = [use for use in function.free_uses(statement) if uses.mode(function, use) in ("write", "unknown")]
    return set(filter(None, map(function.binding, outer)))


def _serve_only(function: Function, statements: list[Syntax], site: Syntax) -> bool:
    lets = (each for each in statements if each.kind == "let_declaration")
    declared = {binding for each in lets for binding in function.bindings_in(each["pattern"])}
    is_closed = all(_changed_in(function, each) <= declared for each in statements)
    return is_closed and all(use.end <= site.end for each in declared for use in each.uses)
