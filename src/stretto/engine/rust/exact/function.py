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

_LOGS = re.compile(r"(?:\w+::)*(info|warn|error|debug|trace)\b")
# To a formatting macro these escapes are braces, or part of a name in braces.
_HIDDEN_CAPTURE = re.compile(r"\\x7[bd]|\\u\{[0_]*7_*[bd]_*\}|\{\w*\\[\r\nxu]", re.IGNORECASE)


class Function:
    def __init__(self, package: Declarations, item: Item, node: Node | None = None) -> None:
        """`node` is an edited version of the item, which is parsed by itself."""
        self.package, self.item = package, item
        self.root = tree.build(node or item.node, package.macros)
        self.nodes = list(self.root["body"].walk())
        self.scopes = Scopes(self.root)
        self._nested = self._nested_names()
        self.type_of = Inference(package, item, self.scopes, self._nested)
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
        if "macro_definition" in kinds or any(map(self._hides_names, self.root.walk())):
            return "a macro in it may declare or use variables out of sight"
        if any(binding.name in self._nested for binding in self.scopes.of.values()):
            return "an item in it has the name of a variable"
        if any(node.kind == "attribute_item" and "cfg" in node.text for node in self.nodes):
            return "parts of it depend on `cfg`"
        if "ref_pattern" in kinds or re.search(r"\bref\s+mut\b", self.root.text):
            return "it binds variables with `ref`"
        return None

    def binding(self, node: Syntax) -> Binding | None:
        return self.scopes.of.get(node)

    def bindings_in(self, node: Syntax) -> list[Binding]:
        """The variables that it declares or uses."""
        return [binding for binding in map(self.binding, node.walk()) if binding]

    def free_variables(self, node: Syntax) -> list[Binding]:
        return [binding for binding in self.bindings_in(node) if not node.holds(binding.node)]

    def variable_given(self, value: Syntax) -> Binding | None:
        """The variable of `let x = value;`."""
        binding = self.binding(value.parent["pattern"]) if value.parent.kind == "let_declaration" else None
        return binding if binding and binding.value is value else None

    def is_plain(self, node: Syntax) -> bool:
        return self.types.is_plain(self.type_of(node))

    def is_costly_to_copy(self, found: Type) -> bool:
        return self.types.is_plain(found) and not self.types.is_copy(found)

    def is_standard_call(self, node: Syntax, *names: str) -> bool:
        return node.calls(*names) and self.type_of.standard_method(node) is not None

    def can_name(self, item: Item) -> bool:
        """Whether the item's bare name means it here."""
        is_hidden = item.name in self.types.hidden or any(each.name == item.name for each in self.scopes.of.values())
        return not is_hidden and self.package.resolve([item.name], self.item) is item

    def source(self, start: int, end: int) -> str:
        return self._source[start - self.root.start : end - self.root.start].decode()

    def indent_at(self, node: Syntax) -> str:
        line = self.source(self.root.start, node.outer_start).rpartition("\n")[2]
        return line[: len(line) - len(line.lstrip())]

    def fresh_name(self, wanted: str, *, is_constant: bool = False) -> str:
        """A name that hides nothing, and is not a constant's."""
        stem = re.sub(r"[\W_]+", "_", wanted.lower()).strip("_") or "value"
        stem = stem.upper() if is_constant else stem
        name, count = stem, 1
        while name in self._names or self.package.declares(name):
            count += 1
            name = f"{stem}{count}"
        self._names.add(name)
        return name

    def _hides_names(self, node: Syntax) -> bool:
        if node.kind == "use_declaration":
            return "*" in node.text
        if node.kind != "macro":
            return False
        if _HIDDEN_CAPTURE.search(node.text):
            return True
        is_pattern = node.role == "pattern" or node.parent.kind.endswith("_pattern")
        is_statement = node.is_statement
        is_log = (log := _LOGS.match(node.text)) is not None and log[1] not in self.package.own_macros
        return (is_pattern or is_statement) and not is_log and tree.may_declare(node, self.package.own_macros)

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
