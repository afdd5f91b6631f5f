"""Let a function borrow an argument that it only reads, where callers make a copy for it.

    fn score(word: String) .. score(word.clone())    ->    fn score(word: &str) .. score(&word.clone())

`borrow_values` then removes the copy. A `&Vec` becomes a slice in the same way, for callers that copy out a part.
Sound if the argument is plain data that the body only reads, and every mention of the function is a call in this
file. The signatures that a library exports are never changed.
"""

import re
from collections.abc import Iterator

from stretto.engine.rewrite import copies, edits
from stretto.engine.rewrite.borrowing import Borrower, Loan
from stretto.engine.rewrite.edits import DeclinedError, Replacement
from stretto.engine.rust.exact import types, uses
from stretto.engine.rust.exact.declarations import FileDeclarations, Item
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.tree import Syntax


def sites(function: Function) -> Iterator[Syntax]:
    if function.item.trait:
        return
    for binding in filter(None, function.scopes.parameters):
        held = function.type_of.of_binding(binding)
        is_widenable = held.name == "&" and held.argument().name in ("Vec", "String")
        is_worth_it = (is_widenable and function.types.is_plain(held)) or function.is_costly_to_copy(held)
        if binding.owner.kind == "parameter" and is_worth_it:
            yield binding.owner


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    binding = function.binding(site["pattern"])
    if binding is None:
        return []
    held = function.type_of.of_binding(binding)
    position = [part for part in site.parent.children if part.kind == "parameter"].index(site)
    calls = list(_calls(function))
    arguments = [(caller, call.arguments[position]) for caller, call in calls]
    if not any(_is_copy(caller, argument, only_parts=held.is_reference) for caller, argument in arguments):
        return []
    _require_private(function, len(calls))
    borrower = Borrower(function, (function.item, position))
    if held.is_reference:
        loan = Loan(held.argument(), is_view=True)
        referent = site["type"].raw.child_by_field_name("type")
        given = {caller.type_of(argument).referent.name for caller, argument in arguments}
        if referent is None or given != {loan.owned.name}:
            raise DeclinedError("an argument takes its type from the parameter")
        written = Syntax("type", referent.start_byte, referent.end_byte, referent)
        return [
            edits.replace(written, loan.annotation(written)[1:]),
            *(found for use in binding.uses for found in borrower.view(use, loan)),
        ]
    for caller, argument in arguments:
        _require_lendable(caller, argument, held)
    if _may_return_a_borrow(function):
        raise DeclinedError("the result could be taken to borrow from the argument")
    if any(function.root.holds(argument) and argument.name == binding.name for _, argument in arguments):
        raise DeclinedError("the function hands the argument on to itself")
    lent = [edits.before(argument, "&") for _, argument in arguments]
    return lent + borrower.variable(binding, Loan(held, is_view=held.name in ("Vec", "String")))


def _require_lendable(caller: Function, argument: Syntax, wanted: types.Type) -> None:
    if caller.type_of(argument).name != wanted.name or not edits.binds_tightly(argument):
        raise DeclinedError("an argument takes its type from the parameter")
    place = uses.place_of(caller, argument)
    if place and place.root.captors(argument) and not caller.types.is_plain(caller.type_of.of_binding(place.root)):
        raise DeclinedError(f"a closure would no longer take `{place.root.name}`, and drop it")


def _may_return_a_borrow(function: Function) -> bool:
    returned = function.root.get("return_type")
    has_self = any(part.kind == "self_parameter" for part in function.root["parameters"].children)
    return returned is not None and not has_self and re.search(r"&(?!'static)|'_|\bimpl\b", returned.text) is not None


def _calls(function: Function) -> Iterator[tuple[Function, Syntax]]:
    item = function.item
    count = len(function.type_of.parameter_types(item))
    for other in item.file.functions:
        if item.name.encode() in (other.node.text or b"") and other.node.child_by_field_name("body"):
            caller = function if other is item else Function(function.package, other)
            named = [node for node in caller.nodes if _may_call(node, item.name) and len(node.arguments) == count]
            if not caller.obstacle:
                yield from ((caller, call) for call in named if caller.type_of.callees(call) == [item])


def _may_call(node: Syntax, name: str) -> bool:
    return node.calls(name) or (node.kind == "call_expression" and node["function"].text.endswith(name))


def _is_copy(caller: Function, argument: Syntax, *, only_parts: bool) -> bool:
    value = argument["value"] if argument.kind == "reference_expression" else argument
    binding = caller.binding(value)
    for leaf in uses.results(binding.value if binding and binding.value else value):
        is_fetched = leaf.calls("expect", "unwrap", "unwrap_or_default") and leaf["receiver"].calls("cloned")
        source = copies.copied_by(caller, leaf)
        is_part = source is not None and caller.type_of(source).referent.name in types.VIEWS
        if is_part or (not only_parts and (source or is_fetched) and caller.type_of(leaf).name not in types.SCALARS):
            return True
    return False


def _require_private(function: Function, calls: int) -> None:
    item = function.item
    is_public = any(part.kind == "visibility_modifier" and part.text == "pub" for part in function.root.children)
    is_extern = "extern" in function.source(function.root.start, function.root["name"].start)
    if (is_public and item.file.is_library) or is_extern or not item.is_as_written:
        raise DeclinedError(f"`{item.name}` may be called from outside the crate")
    if sum(_mentions(item, file) for file in function.package.files.values()) != calls + 1:
        raise DeclinedError(f"`{item.name}` is also used in another file, in a macro or as a value")


def _mentions(item: Item, file: FileDeclarations) -> int:
    matches = re.finditer(rb"\b" + re.escape(item.name.encode()) + rb"\b", file.source)
    return sum(file.is_name_at(*match.span()) for match in matches)
