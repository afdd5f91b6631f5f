"""Makes one file of the runtime's crate, with only the items that some code uses."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from tree_sitter import Node

from stretto.runtime import FOLDER
from stretto.rust import syntax

_MODULE = re.compile(r"(?:#\[cfg.*\n)?((?:#\[.*\n)*)(pub )?mod (\w+);\n(?:(?:#\[cfg.*\n)?pub use \3::\*;\n)?")
_INNER_DOC = re.compile(r"^//!.*\n", re.MULTILINE)
_HOLDERS = ("impl_item", "trait_item", "mod_item")
_BINDERS = {"let_declaration": "pattern", "parameter": "pattern", "for_expression": "pattern"}
_CALLED_BY_THE_USER = "the program itself calls"
# It may be a namesake of one here.
_USERS_TYPE = re.compile(r"(?<![\w:>])(?:super|crate(?!::stretto_)|::\w+)(?:::\w+)*?::[A-Z][a-z]\w*")
# Code needs these traits in scope, and names only their methods.
_TRAITS = {"try_into": "TryInto", "try_from": "TryFrom"}


@dataclass(frozen=True)
class _Item:
    needs: frozenset[str]
    """It is kept if all these names are mentioned."""
    mentions: frozenset[str]
    text: str
    """With the comments and the space before it. Of one that has members, up to its opening brace."""
    members: tuple["_Item", ...] | None = None
    may_be_empty: bool = True


@cache
def whole(root: str = "src/lib.rs") -> str:
    """The module in this file of the crate, with those that it declares written out."""

    def written_out(found: re.Match[str]) -> str:
        attributes, is_nested, name = found.groups()
        text = (FOLDER / root).with_name(f"{name}.rs").read_text().partition("\n#[cfg(test)]")[0]
        if is_nested:
            return f"{attributes}pub mod {name} {{\n{textwrap.indent(text, '    ')}}}\n"
        return "\n" + _INNER_DOC.sub("", text).replace("use super::*;\n", "").strip() + "\n"

    return _MODULE.sub(written_out, _INNER_DOC.sub("", (FOLDER / root).read_text())).lstrip()


def used_by(code: str, runtime: str | None = None) -> str:
    """`runtime` is an earlier selection to take them from, in place of the crate."""
    root = syntax.parse(_USERS_TYPE.sub("u8", code).encode())
    mentioned = frozenset(name for node in root.children for name in _mentions_in(node))
    return _selected(runtime or whole(), mentioned - _imports_of(runtime or whole()))


def _imports_of(runtime: str) -> set[str]:
    """They are private, so other code has its own."""
    return set(re.findall(r"^use .*::(\w+);$", runtime, re.MULTILINE))


@lru_cache(maxsize=64)
def _selected(runtime: str, wanted: frozenset[str]) -> str:
    items, mentioned, size = _items_of(runtime), set(wanted), -1
    while size < (size := len(mentioned)):
        mentioned.update(*(item.mentions for item in list(_kept_among(items, mentioned))))
    return _text_of(items, mentioned).strip() + "\n"


def _kept_among(items: tuple[_Item, ...], mentioned: set[str]) -> Iterator[_Item]:
    for item in (item for item in items if item.needs <= mentioned):
        yield item
        yield from _kept_among(item.members or (), mentioned)


def _text_of(items: tuple[_Item, ...], mentioned: set[str]) -> str:
    parts = []
    for item in (item for item in items if item.needs <= mentioned):
        if item.members is None:
            parts.append(item.text)
        elif (members := _text_of(item.members, mentioned).lstrip("\n")) or item.may_be_empty:
            parts.append(f"{item.text}\n{members}\n}}")
    return "".join(parts)


@lru_cache(maxsize=4)
def _items_of(runtime: str) -> tuple[_Item, ...]:
    root = syntax.parse(source := runtime.encode())
    inner = (each for node in root.children if node.type == "mod_item" for each in syntax.field(node, "body").children)
    own = {syntax.text(name) for node in (*root.children, *inner) if (name := node.child_by_field_name("name"))}

    def items_in(holder: Node, start: int, *, are_methods: bool) -> Iterator[_Item]:
        for node in (
            each for each in holder.named_children if "comment" not in each.type and "attribute" not in each.type
        ):
            name, body = _name_of(node), node.child_by_field_name("body") if node.type in _HOLDERS else None
            needs = frozenset(
                [f".{name}" if are_methods else name] if name and not (are_methods and "type" in node.type) else []
            )
            if body is None or not body.named_children:
                item = _Item(needs, _mentions_in(node), source[start : node.end_byte].decode())
            else:
                head = frozenset().union(*(_mentions_in(each) for each in node.children if each != body))
                members = items_in(body, body.start_byte + 1, are_methods=node.type != "mod_item")
                item = _Item(needs, head, source[start : body.start_byte + 1].decode(), tuple(members))
            yield _as_impl(item, node, own) if node.type == "impl_item" else item
            start = node.end_byte

    return tuple(items_in(root, 0, are_methods=False))


def _as_impl(item: _Item, node: Node, own: set[str]) -> _Item:
    """It goes with its type and its trait. The methods of a foreign trait, such as `Drop`, are never named.

    Nor are those that only the user's own code calls.
    """
    named = (node.child_by_field_name(part) for part in ("type", "trait"))
    owner, trait = (re.split(r"\W", syntax.text(each))[0] if each else None for each in named)
    members = item.members
    if members and ((trait is not None and trait not in own) or _CALLED_BY_THE_USER in item.text):
        members = tuple(replace(each, needs=frozenset()) for each in members)
    return replace(item, needs=frozenset(own & {owner, trait}), members=members, may_be_empty=trait is not None)


def _name_of(node: Node) -> str | None:
    if node.type == "use_declaration":
        return found[1] if (found := re.search(r"::(\w+);$", syntax.text(node))) else None
    name = node.child_by_field_name("name")
    return syntax.text(name) if name else None


def _mentions_in(item: Node) -> frozenset[str]:
    """A method's name has a dot before it. Variables and the item's own name do not count."""
    names, variables, pending = set[str](), set[str](), [item]
    while pending:
        if (node := pending.pop()).type == "scoped_identifier" and syntax.text(node).startswith("std::"):
            continue
        if node.type == "closure_parameters" or node.type in _BINDERS:
            pattern = node.child_by_field_name(_BINDERS[node.type]) if node.type in _BINDERS else node
            variables.update(re.findall(r"\b[a-z_]\w*", syntax.text(pattern).partition(":")[0]) if pattern else ())
        for child in (each for each in node.named_children if each != item.child_by_field_name("name")):
            if not child.type.endswith("identifier") or child.named_children:
                pending.append(child)
            elif child.type != "field_identifier":
                names.add(name := syntax.text(child))
                names.update([f".{name}"] if node.type in ("scoped_identifier", "token_tree") else ())
                names.update([f"{name}()"] if node.type in ("call_expression", "generic_function") else ())
            elif node.parent and node.parent.child_by_field_name("function") == node:
                names.add(f".{syntax.text(child)}")
    called = {name.removesuffix("()") for name in names if name.endswith("()")}
    traits = {trait for method, trait in _TRAITS.items() if f".{method}" in names}
    return frozenset((names - variables) | called | traits)
