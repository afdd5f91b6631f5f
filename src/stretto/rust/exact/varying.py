"""The names that mean one thing in one build and another in the next. The compiler has seen only one of those."""

import re
from collections.abc import Iterable

from stretto.rust import syntax
from stretto.rust.exact.items import Entry, FileDeclarations, Item
from stretto.rust.exact.names import STANDARD_ROOTS

_CONDITION = re.compile(rb"\bcfg\w*\s*[(!]")


def varying_names(files: Iterable[FileDeclarations]) -> set[str]:
    """With those of the items whose types or signatures are made from them."""
    files = list(files)
    spaces = [space for file in files for space in file.namespaces]
    found = {name for space in spaces for name, entries in space.entries.items() if _differ(name, entries)}
    items = [item for file in files for item in file.items if not item.is_test]
    found |= {item.name for item in items if _has_conditional_parts(item)}
    found |= {item.name for item in items if item.impl and item.attributes.is_conditional and _has_namesake(item)}
    words = {item: heading_words(item) for item in items} if found else {}
    imports = [each for file in files for each in file.imports]
    size = 0
    while size < (size := len(found)):
        tainted = [item for item, own in words.items() if not found.isdisjoint(own)]
        found |= {item.name for item in tainted} | {item.owner for item in tainted if item.trait}
        found |= {alias for alias, path in imports if not found.isdisjoint(path)}
    return found


def heading_words(item: Item) -> set[str]:
    """Those of all but a function's body, and of its `impl`."""
    nodes = [part for part in item.node.children if part.type != "block"]
    nodes += [part for part in item.impl.children if part.type != "declaration_list"] if item.impl else []
    return {word for node in nodes for word in syntax.words_in(node)}


def _differ(name: str, entries: list[Entry]) -> bool:
    if name == "*":
        return sum(each.is_conditional for each in entries) > 1
    return len({_meaning(each.target) for each in entries}) > 1 and any(each.is_conditional for each in entries)


def _meaning(target: object) -> object:
    """`std::vec::Vec` and `alloc::vec::Vec` are one type."""
    return target[1:] if isinstance(target, tuple) and target[0] in STANDARD_ROOTS else target


def _has_conditional_parts(item: Item) -> bool:
    """A member that some builds lack changes no type, but one that is declared twice, or renumbers others, does."""
    if item.node.type == "function_item" or not _CONDITION.search(item.node.text or b""):
        return False
    parts = [each for each in syntax.descendants(item.node) if each != item.node]
    members = (each.child_by_field_name("name") for each in parts)
    names = [syntax.text(each) for each in members if each and each.type in ("field_identifier", "identifier")]
    numbered = (each for each in parts if each.type == "ordered_field_declaration_list")
    return len(set(names)) < len(names) or any("cfg" in syntax.text(each) for each in numbered)


def _has_namesake(method: Item) -> bool:
    return sum(each.name == method.name and each.owner == method.owner for each in method.file.items) > 1
