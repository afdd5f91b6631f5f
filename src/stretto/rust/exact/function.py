"""One function, with everything that is known about it for certain."""

import re
from collections import defaultdict
from functools import cached_property, lru_cache

from tree_sitter import Node

from stretto.rust.exact import capacities, memory_use, tree
from stretto.rust.exact.compiled import Compiled, compiled
from stretto.rust.exact.declarations import Declarations
from stretto.rust.exact.inference import Inference
from stretto.rust.exact.items import Item, imported
from stretto.rust.exact.recall import AfterEdits, AsCompiled
from stretto.rust.exact.scopes import Binding, Scopes
from stretto.rust.exact.tree import Syntax
from stretto.rust.exact.types import UNKNOWN, Type
from stretto.rust.syntax import field, text

_LOGS = re.compile(r"(?:\w+::)*(info|warn|error|debug|trace)\b")
# To a formatting macro these escapes are braces, or part of a name in braces.
_HIDDEN_CAPTURE = re.compile(r"\\x7[bd]|\\u\{[0_]*7_*[bd]_*\}|\{\w*\\[\r\nxu]", re.IGNORECASE)


class Function:
    def __init__(self, package: Declarations, item: Item, edited: tuple[bytes, Node] | None = None) -> None:
        """`edited` is another version of the item: its text, and its tree without comments."""
        self.package, self.item = package, item
        self._source, node = edited or (item.source, item.node)
        self.root = tree.build(node, package.macros, is_test=item.is_test)
        self.nodes = list(self.root["body"].walk())
        self.scopes = Scopes(self.root)
        self._outer = analysed(package, item.outer) if item.outer else None
        self._nested: set[str] = self._nested_names() | (self._outer._nested if self._outer else set())
        self.type_of = Inference(package, item, self.scopes, self._nested, self._recall())
        self.types = self.type_of.annotations
        self._names = set(re.findall(r"\w+", self.root.text))

    @cached_property
    def obstacle(self) -> str | None:
        """Why the analysis, which leans on the borrow checker and reads code as it is written, does not hold here."""
        return self.obstacle_to_copying or self.obstacle_to_reading

    @cached_property
    def obstacle_to_copying(self) -> str | None:
        """The same for one that is only read into other code, which may be a `const fn`."""
        if "unsafe" in self.item.modifiers or any(node.kind == "unsafe_block" for node in self.nodes):
            return "it has `unsafe` code, which can change a value that is borrowed"
        if found := self._obscurity or (self._outer and self._outer.obstacle):
            return found
        return capacities.obstacle_for(self.package, self.item) or memory_use.obstacle_for(self.package, self.item)

    @cached_property
    def obstacle_to_reading(self) -> str | None:
        return self._obscurity or ("it is a `const fn`" if "const" in self.item.modifiers else None)

    @cached_property
    def _obscurity(self) -> str | None:
        """Why its code may not mean what it seems to."""
        kinds = {node.kind for node in self.root.walk()}
        if (macro := self.item.attributes.unknown_macro) is not None:
            return f"the macro `#[{macro}]` may give its code another meaning"
        if "macro_definition" in kinds or any(map(self._hides_names, self.root.walk())):
            return "a macro in it may declare or use variables out of sight"
        if any(binding.name in self._nested for binding in self.scopes.of.values()):
            return "an item in it has the name of a variable"
        if re.search(r"#\s*!?\s*\[\s*cfg", self.root.text):
            return "parts of it depend on `cfg`"
        return "it binds variables with `ref mut`" if re.search(r"\bref\s+mut\b", self.root.text) else None

    def binding(self, node: Syntax) -> Binding | None:
        return self.scopes.of.get(node)

    def bindings_in(self, node: Syntax) -> list[Binding]:
        """The variables that it declares or uses."""
        return [binding for binding in map(self.binding, node.walk()) if binding]

    def free_variables(self, node: Syntax) -> list[Binding]:
        return [self.scopes.of[use] for use in self.free_uses(node)]

    def free_uses(self, node: Syntax) -> list[Syntax]:
        """Where it names a variable from outside."""
        return [use for use in node.walk() if (own := self.binding(use)) and not node.holds(own.node)]

    def variable_given(self, value: Syntax) -> Binding | None:
        """The variable of `let x = value;`."""
        binding = self.binding(value.parent["pattern"]) if value.parent.kind == "let_declaration" else None
        return binding if binding and binding.value is value else None

    def collected_type(self, collect: Syntax) -> Type:
        """After an edit, only the place that it goes to may tell."""
        if binding := self.variable_given(collect):
            return self.type_of.of_binding(binding)
        returned = self.root.get("return_type") if collect is self.root["body"].tail else None
        found = self.type_of(collect)
        return self.types.read(returned.raw) if returned and found == UNKNOWN else found

    def collects_list(self, node: Syntax) -> bool:
        return self.is_standard_call(node, "collect") and self.collected_type(node).name == "Vec"

    def calls_of(self, name: str) -> list[Syntax]:
        """Of any function or method by this name."""
        return self._calls.get(name, [])

    def is_plain(self, node: Syntax) -> bool:
        return self.types.is_plain(self.type_of(node))

    def is_costly_to_copy(self, found: Type) -> bool:
        return self.types.is_plain(found) and not self.types.is_copy(found)

    def is_standard_call(self, node: Syntax, *names: str) -> bool:
        return node.calls(*names) and self.type_of.standard_method(node) is not None

    def source_behind(self, chain: Syntax, *adaptors: str) -> Syntax:
        """What is left of a chain of calls without these standard ones at its end."""
        while self.is_standard_call(chain, *adaptors):
            chain = chain["receiver"]
        return chain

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

    def _recall(self) -> AsCompiled | AfterEdits:
        if self.package.facts is None or self.item.is_wrapper:
            return AsCompiled(self, Compiled(), 0)
        package, item = self.package.as_compiled, self.package.before_edits(self.item)
        if self._source == item.source:
            return AsCompiled(self, compiled(package, item), item.node.start_byte - self.root.start)
        original = analysed(package, item).type_of.recall
        assert isinstance(original, AsCompiled)
        return AfterEdits(self, original)

    @cached_property
    def _calls(self) -> dict[str, list[Syntax]]:
        found = defaultdict(list)
        for node in self.nodes:
            if node.kind in ("method_call", "call_expression"):
                found[node.name or node["function"].text.rpartition(":")[2].strip()].append(node)
        return found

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

    def _is_standard(self, path: tuple[str, ...]) -> bool:
        return (
            path[0] == "std" and self.package.is_standard(list(path), self.item) and not self.package.declares(path[-1])
        )

    def _nested_names(self) -> set[str]:
        """Items inside the body hide the package's."""
        names = set()
        for node in self.nodes:
            if node.kind == "use_declaration":
                paths = imported(field(node.raw, "argument"), ())
                names |= {name for name, path in paths if path[-1:] != (name,) or not self._is_standard(path)}
            elif node.kind.endswith("_item") and (name := node.raw.child_by_field_name("name")):
                names.add(text(name))
        return names


@lru_cache(maxsize=256)
def analysed(package: Declarations, item: Item) -> Function:
    """For one that is only read. A caller of many functions would be analysed again for each."""
    return Function(package, item)
