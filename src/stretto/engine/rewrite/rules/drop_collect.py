"""Feed an iterator straight to its consumer, where it is first collected into a `Vec`.

    terms.collect::<Vec<_>>().iter().sum()    ->    terms.sum()

A sum adds the same numbers in the same order and does nothing else, so that is always sound unless integer overflow
panics. Any other consumer now runs in turns with the producer, so the producer must have no effect, be unable to
panic, and read nothing that the consumer changes.
"""

from collections.abc import Iterator

from stretto.engine.rewrite import edits, lifetimes
from stretto.engine.rewrite.edits import DeclinedError, Replacement
from stretto.engine.rust.exact import effects, tree, types, uses
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.tree import Syntax

_IN_ONE_PASS = ("map", "filter", "enumerate", "collect", "sum", "for_each", "fold", "any", "all", "min", "max")


def sites(function: Function) -> Iterator[Syntax]:
    for node in function.nodes:
        if function.is_standard_call(node, "collect") and _collected_type(function, node).name == "Vec":
            yield node


def _collected_type(function: Function, collect: Syntax) -> types.Type:
    binding = function.binding(collect.parent["pattern"]) if collect.parent.kind == "let_declaration" else None
    return function.type_of.of_binding(binding) if binding else function.type_of(collect)


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    producer = site["receiver"]
    item = function.type_of(producer).argument()
    if not function.types.is_plain(item):
        return []
    if (
        (opened := site.called_with("iter"))
        and (total := opened.called_with("sum", "product"))
        and item.name in types.NUMBERS
    ):
        if (
            item.name not in types.FLOATS
            and function.package.checks_overflow
            and not effects.is_quiet(function, producer)
        ):
            raise DeclinedError("the sum could overflow before the items have done what they do")
        return [Replacement(producer.outer_end, opened.end, ""), edits.after(total, "")]
    if site.called_with("len") and producer.calls("filter", "split", "split_whitespace", "lines", "chars"):
        return [edits.replace_call(site), edits.replace_call(site.parent, ".count()")]
    if site.parent.kind == "let_declaration":
        return _inlined(function, site)
    items = _items_of(function, site)
    if items is None:
        return []
    _require_interleavable(function, producer, lifetimes.end_of_use(function, items))
    return [Replacement(producer.outer_end, items.end, "")]


def _items_of(function: Function, vector: Syntax) -> Syntax | None:
    """The iterator over the vector's own items, if it goes to a consumer that takes them in order."""
    items = vector
    if (opened := vector.called_with("iter")) and (copied := opened.called_with("cloned", "copied")):
        items = copied
    elif opened := vector.called_with("into_iter"):
        items = opened
    end = items
    while items is not vector and (step := end.called_with(*_IN_ONE_PASS)) and function.type_of(end).name == "iter":
        end = step
    is_looped_over = end.parent.kind == "for_expression" and end.role == "value"
    has_parentheses = vector.has_parentheses and items is not vector
    is_consumed = end is not items and function.type_of(end).name != "iter"
    return items if (is_looped_over or is_consumed) and not has_parentheses else None


def _inlined(function: Function, site: Syntax) -> list[Replacement]:
    """For a list whose only use is the `for` loop that comes next."""
    let, producer = site.parent, site["receiver"]
    binding = function.binding(let["pattern"])
    following = [statement for statement in tree.statements(let.parent) if statement.start >= let.end]
    if binding is None or len(binding.uses) != 1 or not following or following[0].kind != "for_expression":
        return []
    if (items := _items_of(function, binding.uses[0])) is not following[0]["value"]:
        return []
    _require_interleavable(function, producer, following[0].end)
    return [edits.remove_statement(function, let), edits.replace(following[0]["value"], producer.text)] if items else []


def _require_interleavable(function: Function, producer: Syntax, end: int) -> None:
    if not effects.is_quiet(function, producer):
        raise DeclinedError("making the items may panic or have an effect, which must come before any is used")
    for node in producer.walk():
        binding = function.binding(node)
        if (
            binding
            and not producer.holds(binding.node)
            and uses.is_changed(function, uses.Place(binding), producer.end, end)
        ):
            raise DeclinedError(f"`{binding.name}` changes while the items are used")
