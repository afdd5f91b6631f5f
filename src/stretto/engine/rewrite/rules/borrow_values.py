"""Borrow a row, a slice, a string or a map's value that is copied only to be read.

    grid.get(i).cloned().expect("..").get(j)    ->    grid.get(i).expect("..").get(j)

Sound if the type is plain data, so that neither `Clone` nor `Drop` does anything else, and every use only reads.
The lookup and its panic stay as they are. The borrow checker proves that the original does not change meanwhile.
"""

from collections.abc import Iterator
from dataclasses import replace

from stretto.engine.rewrite import copies, edits, lifetimes
from stretto.engine.rewrite.borrowing import Borrower, Loan
from stretto.engine.rewrite.edits import DeclinedError, Replacement
from stretto.engine.rust.exact import library, loops, tree, types, uses
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.tree import Syntax
from stretto.engine.rust.exact.types import Type


def sites(function: Function) -> Iterator[Syntax]:
    """Inner copies come first: the row must be a reference before an element can borrow from it."""
    found = [node for node in function.nodes if node.kind == "method_call" and _source(function, node)]
    for node in sorted(found, key=lambda node: node.end):
        if not function.types.is_copy(function.type_of(node)):
            yield node


def _source(function: Function, node: Syntax) -> Syntax | None:
    """The place, the reference or the optional reference that is copied."""
    if node.calls(*library.UNWRAPS) and node["receiver"].calls("cloned", "map"):
        step = node["receiver"]
        if step.name == "cloned" and function.type_of(step) == types.UNKNOWN:
            return step["receiver"]  # to be declined, with the reason
        is_copy = copies.copies_items(function, step) and function.type_of(step).name == "Option"
        return step["receiver"] if is_copy and function.is_standard_call(node, *library.UNWRAPS) else None
    return copies.copied_by(function, node)


def rewrite(function: Function, site: Syntax) -> list[Replacement]:
    whole = uses.whole_value(site)
    if uses.mode(function, whole) == "take" and not _may_be_read(whole):
        return []
    if site.text == '"".to_string()' and site is whole:
        return []
    owned = function.type_of(site)
    if not function.types.is_plain(owned):
        if not any(loops.repeaters(function, site)):
            return []
        cause = "copying or dropping it may do more than that" if owned.is_known else "the source does not show it"
        raise DeclinedError(f"the type is not known to be plain data: {cause}")
    leaves = uses.results(whole)
    has_view = owned.name in ("Vec", "String")
    if not all(_source(function, leaf) or (has_view and copies.is_empty_collection(function, leaf)) for leaf in leaves):
        return []
    end = lifetimes.end_of_use(function, whole)
    prefers_view = has_view and any(_prefers_view(function, leaf) for leaf in leaves)
    try:
        found = _borrowed(function, whole, Loan(owned, prefers_view), end)
    except DeclinedError:
        if not (prefers_view and whole is site and _has_default(site)):
            raise
        found = _borrowed(function, whole, Loan(owned), end)
    for source in filter(None, (_source(function, leaf) for leaf in leaves)):
        lifetimes.require_lendable(function, source, whole, end)
    return found


def _may_be_read(whole: Syntax) -> bool:
    return whole.parent.kind in ("let_declaration", "for_expression") or whole.called_with("into_iter") is not None


def _has_default(leaf: Syntax) -> bool:
    return leaf.calls("unwrap_or_default", "unwrap_or")


def _prefers_view(function: Function, leaf: Syntax) -> bool:
    source = _source(function, leaf)
    if source is None or _has_default(leaf):
        return True
    return _held(function, leaf, source).referent.name in (*types.VIEWS, "array")


def _held(function: Function, leaf: Syntax, source: Syntax) -> Type:
    """What the leaf is without its copying."""
    return function.type_of(source).argument() if leaf.calls(*library.UNWRAPS) else function.type_of(source)


def _borrowed(function: Function, whole: Syntax, loan: Loan, end: int) -> list[Replacement]:
    found = []
    for leaf in uses.results(whole):
        is_short_lived = leaf is whole and end <= tree.statement_of(whole).end
        replacements, references = _lent(function, leaf, loan, is_short_lived)
        own = replace(loan, references=references)
        if leaf is whole:
            return replacements + Borrower(function).value(whole, own)
        found += [edits.before(leaf, own.as_reference), *replacements]
    return Borrower(function).value(whole, loan) + found


def _lent(
    function: Function, leaf: Syntax, loan: Loan, is_short_lived: bool
) -> tuple[list[Replacement], tuple[str, ...]]:
    """The leaf without its copying, and the references that are then around it."""
    is_text, source = loan.owned == types.STRING, _source(function, leaf)
    if source is None or leaf.text == '"".to_string()':
        return [edits.replace(leaf, '""' if is_text else "&[]")], ("&",)
    held = _held(function, leaf, source)
    as_view = "" if not loan.is_view or held.referent.name in types.VIEWS else "as_str" if is_text else "as_slice"
    if _has_default(leaf):
        return _with_default(function, leaf, loan, held, is_short_lived), ("&",)
    step = leaf["receiver"] if leaf.calls(*library.UNWRAPS) else leaf
    if as_view:
        return [edits.replace_call(step), edits.after(leaf, f".{as_view}()")], ("&",)
    references = []
    while held.is_reference:
        references.append(held.name)
        held = held.argument()
    if len(references) == 2 and step is not leaf:
        return [edits.replace_call(step, ".copied()")], ("&",)
    if source.has_parentheses and step is leaf and source.kind in ("identifier", "field_expression"):
        return [edits.replace(leaf, source.text)], tuple(references)
    return [edits.replace_call(step)], tuple(references)


def _with_default(function: Function, leaf: Syntax, loan: Loan, held: Type, is_short_lived: bool) -> list[Replacement]:
    step = leaf["receiver"]
    if leaf.arguments and not copies.is_empty_collection(function, leaf.arguments[0]):
        raise DeclinedError("a missing value is replaced by a new one, which there is nothing to borrow from")
    if held.referent.name == "array":
        raise DeclinedError("the original is an array, which cannot be empty as its copy can")
    if not loan.is_view:
        # The default is made even where it is not needed, and a `Box`'s runs the code of what is in it.
        is_free = loan.owned.name in types.STANDARD and loan.owned.name != "Box"
        if not (is_short_lived and is_free and held.argument().name == loan.owned.name):
            raise DeclinedError("a missing value is replaced by a new one, which there is nothing to borrow from")
        return [edits.replace_call(step), edits.replace_call(leaf, ".unwrap_or(&Default::default())")]
    if held.referent.name in types.VIEWS:
        opened = ".copied()" if held.argument().is_reference else ""
    else:
        opened = ".map(String::as_str)" if loan.owned == types.STRING else ".map(Vec::as_slice)"
    return [edits.replace_call(step, opened), edits.replace_call(leaf, ".unwrap_or_default()")]
