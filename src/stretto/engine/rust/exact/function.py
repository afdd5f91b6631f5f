"""One function, with everything that is known about it for certain."""

import re
from functools import cached_property

from tree_sitter import Node

from stretto.engine.rust.exact import tree
from stretto.engine.rust.exact.declarations import Declarations, Item, imported
from stretto.engine.rust.exact.inference import Inference
from stretto.engine.rust.exact.scopes import Binding, Scopes
from stretto.engine.rust.exact.tree import Syntax
from stretto.engine.rust.exact.types import Type
from stretto.engine.rust.syntax import field, text

_DECLARES_NOTHING = re.compile(
    r"(?:\w+::)*(?:write|writeln|debug_assert\w*|unreachable|todo|bail|ensure|info|warn|error|debug|trace)\b"
)


class Function:
    def __init__(self, package: Declarations, item: Item, node: Node | None = None) -> None:
        """`node` is an edited version of the item, which is parsed by itself."""
        self.package, self.item = package, item
        self.root = tree.build(node or item.node, package.macros)
        self.nodes = list(self.root["body"].walk())
        self.scopes = Scopes(self.root)
        self.type_of = Inference(package, item, self.scopes, self._nested_names())
        self.types = self.type_of.annotations
        self._source = self.root.raw.text or b""
        self._names = set(re.findall(r"\w+", self.root.text))

    @cached_property
    def obstacle(self) -> str | None:
        """Why the analysis, which leans on the borrow checker and reads code as it is written, does not hold here."""
        modifiers = " ".join(part.text for part in self.root.children if part.kind == "function_modifiers")
        kinds = {node.kind for node in self.root.walk()}
        if "unsafe" in modifiers or "unsafe_block" in kinds:
            return "it has `unsafe` code, which can change a value that is borrowed"
        if "const" in modifiers:
            return "it is a `const fn`"
        if "macro_definition" in kinds or any(_may_declare(node) for node in self.nodes):
            return "a macro in it may declare or use variables out of sight"
        if any(node.kind == "attribute_item" and "cfg" in node.text for node in self.nodes):
            return "parts of it depend on `cfg`"
        if "ref_pattern" in kinds or re.search(r"\bref\s+mut\b", self.root.text):
            return "it binds variables with `ref`"
        return None

    def binding(self, node: Syntax) -> Binding | None:
        return self.scopes.of.get(node)

    def is_plain(self, node: Syntax) -> bool:
        return self.types.is_plain(self.type_of(node))

    def is_costly_to_copy(self, found: Type) -> bool:
        return self.types.is_plain(found) and not self.types.is_copy(found)

    def is_standard_call(self, node: Syntax, *names: str) -> bool:
        return node.calls(*names) and self.type_of.standard_method(node) is not None

    def source(self, start: int, end: int) -> str:
        return self._source[start - self.root.start : end - self.root.start].decode()

    def indent_at(self, node: Syntax) -> str:
        line = self.source(self.root.start, node.outer_start).rpartition("\n")[2]
        return line[: len(line) - len(line.lstrip())]

    def fresh_name(self, wanted: str, *, is_constant: bool = False) -> str:
        """A name that hides nothing, and is not a constant's."""
        stem = re.sub(r"[^a-z0-9]+", "_", wanted.lower()).strip("_")
        stem = stem.upper() if is_constant else stem
        name, count = stem, 1
        while name in self._names or self.package.declares(name):
            count += 1
            name = f"{stem}{count}"
        self._names.add(name)
        return name

    def _nested_names(self) -> set[str]:
        """Items inside the body hide the package's."""
        names = set()
        for node in self.nodes:
            if node.kind == "use_declaration":
                paths = imported(field(node.raw, "argument"), ())
                names |= {name for name, path in paths if path[:1] != ("std",) or path[-1] != name}
            elif node.kind.endswith("_item") and (name := node.raw.child_by_field_name("name")):
                names.add(text(name))
        return names


def _may_declare(node: Syntax) -> bool:
    """A macro of unknown grammar that stands as a statement can expand to a `let` for a name that it is given."""
    if node.kind == "use_declaration":
        return "*" in node.text
    if node.kind != "macro" or node.name or not node.children:
        return False
    is_statement = node.parent.kind in ("block", "expression_statement")
    return is_statement and not _DECLARES_NOTHING.match(node.text)
