"""What a function's kernels may have been made from: it, its helpers, and the constants, types and imports of those."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stretto.rust import syntax
from stretto.rust.exact.declarations import Declarations
from stretto.rust.exact.function import analysed
from stretto.rust.exact.items import FileDeclarations, Item, Namespace

_OF_DATA = ("const_item", "type_item", "struct_item", "enum_item")


@dataclass(frozen=True)
class Ingredients:
    names: set[str]
    files: set[FileDeclarations]


def ingredients_of(package: Declarations, functions: Iterable[Item]) -> Ingredients:
    items = dict.fromkeys(functions)
    names: set[str] = set()
    files: set[FileDeclarations] = set()
    for item in (pending := list(items)):
        near = package.modules_around(item)
        words = _with_their_sources(syntax.words_in(item.node), package.modules_beside(item), near)
        names |= {item.name, *(word for word, _ in words)}
        files |= {item.file, *(file for _, file in words)}
        named = (each for word, file in words for each in package.items_named(word) if each.file is file)
        found = [each for each in named if each.node.type in _OF_DATA]
        for each in dict.fromkeys([*found, *_callees(package, item)]):
            if each not in items and not each.is_test:
                items[each] = None
                pending.append(each)
    return Ingredients(names - {"*"}, files)


def _with_their_sources(
    words: set[str], spaces: list[Namespace], near: set[Namespace]
) -> set[tuple[str, FileDeclarations]]:
    """Those that a module declares or imports, and the names on the way there, each with its file."""
    found = set()
    for word in (pending := [*words, "*"]):
        for space in spaces:
            for entry in space.entries.get(word, ()):
                is_function = isinstance(entry.target, Item) and entry.target.node.type == "function_item"
                if (space in near or entry.visibility != "private") and not is_function:
                    found.add((word, space.file))
                    path = entry.target if isinstance(entry.target, tuple) else ()
                    pending += [each for each in path if each not in pending]
    return found


def _callees(package: Declarations, item: Item) -> Iterator[Item]:

    if item.node.type == "function_item" and not item.node.has_error:
        function = analysed(package, item)
        calls = (node for node in function.nodes if node.kind in ("call_expression", "method_call"))
        yield from (callee for call in calls for callee in function.type_of.callees(call))
        for node in function.nodes:
            path = function.type_of.path_of(node) if node.role == "argument" else []
            if path and (named := package.resolve(path, item)) and named.node.type == "function_item":
                yield named
            elif node.kind in ("binary_expression", "unary_expression", "compound_assignment_expr"):
                yield from filter(None, [function.type_of.operator(node)])
        for access in (node for node in function.nodes if node.kind == "index_expression"):
            yield from filter(None, (function.type_of.indexer(access, is_written=each) for each in (False, True)))
