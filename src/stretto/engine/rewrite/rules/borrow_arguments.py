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

_HARMLESS_ATTRIBUTES = ("doc", "inline", "allow", "must_use")


def sites(function: Function) -> Iterator[Syntax]:
    if function.item.trait:
        return
    for binding in filter(None, function.scopes.parameters):
        held = function.type_of.of_binding(binding)
        is_widenable = held.name == "&" and held.argument().name in ("Vec", "String")
        if (
            binding.owner.kind == "parameter"
            and (is_widenable or function.is_costly_to_copy(held))
            and function.types.is_plain(held)
        ):
            yield binding.owner


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    binding = function.binding(site["pattern"])
    assert binding is not None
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
        if referent is None or not all(
            caller.type_of(argument).referent.name == loan.owned.name for caller, argument in arguments
        ):
            raise DeclinedError("an argument takes its type from the parameter")
        written = Syntax("type", referent.start_byte, referent.end_byte, referent)
        return [
            edits.replace(written, loan.annotation(written)[1:]),
            *(found for use in binding.uses for found in borrower.view(use, loan)),
        ]
    if any(
        caller.type_of(argument).name != held.name or not edits.binds_tightly(argument)
        for caller, argument in arguments
    ):
        raise DeclinedError("an argument takes its type from the parameter")
    if any(function.root.holds(argument) and argument.name == binding.name for _, argument in arguments):
        raise DeclinedError("the function hands the argument on to itself")
    lent = [edits.before(argument, "&") for _, argument in arguments]
    return lent + borrower.variable(binding, Loan(held, is_view=held.name in ("Vec", "String")))


def _calls(function: Function) -> Iterator[tuple[Function, Syntax]]:
    item = function.item
    count = len(function.type_of.parameter_types(item))
    for other in item.file.functions:
        if item.name.encode() in (other.node.text or b"") and other.node.child_by_field_name("body"):
            caller = function if other is item else Function(function.package, other)
            for node in caller.nodes:
                is_named = node.calls(item.name) or (
                    node.kind == "call_expression" and node["function"].text.endswith(item.name)
                )
                if (
                    is_named
                    and caller.type_of.callees(node) == [item]
                    and len(node.arguments) == count
                    and not caller.obstacle
                ):
                    yield caller, node


def _is_copy(caller: Function, argument: Syntax, *, only_parts: bool) -> bool:
    value = argument["value"] if argument.kind == "reference_expression" else argument
    binding = caller.binding(value)
    for leaf in uses.results(binding.value if binding and binding.value else value):
        is_fetched = leaf.calls("expect", "unwrap", "unwrap_or_default") and leaf["receiver"].calls("cloned")
        source = copies.copied_by(caller, leaf)
        is_part = source is not None and caller.type_of(source).referent.name in ("slice", "str")
        if is_part or (not only_parts and (source or is_fetched) and caller.type_of(leaf).name not in types.SCALARS):
            return True
    return False


def _require_private(function: Function, calls: int) -> None:
    item = function.item
    is_public = any(part.kind == "visibility_modifier" and part.text == "pub" for part in function.root.children)
    has_foreign_attribute = not set(re.findall(r"#\s*\[\s*(\w+)", item.attributes)) <= set(_HARMLESS_ATTRIBUTES)
    if (
        (is_public and item.file.is_library)
        or has_foreign_attribute
        or "extern" in function.source(function.root.start, function.root["name"].start)
    ):
        raise DeclinedError(f"`{item.name}` may be called from outside the crate")
    if sum(_mentions(item, file) for file in function.package.files.values()) != calls + 1:
        raise DeclinedError(f"`{item.name}` is also used in another file, in a macro or as a value")


def _mentions(item: Item, file: FileDeclarations) -> int:
    spans = [match.span() for match in re.finditer(rb"\b" + re.escape(item.name.encode()) + rb"\b", file.source)]
    nodes = filter(None, (file.root.descendant_for_byte_range(*span) for span in spans))
    return sum(node.type.endswith("identifier") for node in nodes)
