"""What a package declares, as far as a function's meaning depends on it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from tree_sitter import Node

from stretto.engine.rust import prelude, syntax
from stretto.engine.rust.outline import marks_test
from stretto.engine.rust.syntax import parts, path_segments, text

_NAMED_ITEMS = frozenset(
    f"{kind}_item" for kind in ("function", "struct", "enum", "union", "type", "const", "static", "trait")
)
_STANDARD_ROOTS = ("std", "core", "alloc")
_DROP = re.compile(rb"\bDrop\s+for\s+(?:\w+\s*::\s*)*(\$|\w+)")
_TRAIT_IMPL = re.compile(rb"\bimpl\b[^{};]*?\b(\w+)\s*(?:<[^{};]*>)?\s*for\b")
_METHOD = re.compile(rb"\bfn\s+(\w+)\s*(?:<[^{};]*?>)?\s*\(\s*(?:&\s*(?:'\w+\s+)?)?(?:mut\s+)?self\b")
_PRELUDE = frozenset(("Vec", "String", "Option", "Box", "Some", "Ok", "Err", "Default", "drop"))
_HARMLESS_ATTRIBUTES = frozenset(("doc", "inline", "allow", "expect", "must_use", "cold"))
_MACRO_RULES = re.compile(rb"\bmacro_rules\s*!\s*(\w+)")


@dataclass(frozen=True, eq=False)
class Item:
    node: Node
    file: "FileDeclarations"
    module: tuple[str, ...]
    attributes: str = ""
    impl: Node | None = None
    is_test: bool = False

    @cached_property
    def name(self) -> str:
        return text(syntax.field(self.node, "name"))

    @cached_property
    def owner(self) -> str:
        """The outermost name of the type whose `impl` holds it."""
        return path_segments(syntax.field(self.impl, "type"))[-1] if self.impl else ""

    @cached_property
    def trait(self) -> str:
        trait = self.impl.child_by_field_name("trait") if self.impl else None
        return path_segments(trait)[-1] if trait else ""

    @property
    def is_as_written(self) -> bool:
        """Whether it has no attribute that could change, export or replace it."""
        return _HARMLESS_ATTRIBUTES.issuperset(re.findall(r"#\s*\[\s*(\w+)", self.attributes))

    @property
    def is_users(self) -> bool:
        """Neither a test nor a part of the transpiler's runtime."""
        is_runtime = prelude.is_runtime_item(self.trait, self.owner) or prelude.is_runtime_function(self.name)
        return not (self.is_test or is_runtime)


@dataclass(eq=False)
class FileDeclarations:
    source: bytes
    root: Node
    is_library: bool = False
    """Whether other crates can use what it makes public."""
    items: list[Item] = field(default_factory=list)
    modules: set[str] = field(default_factory=set)
    imports: list[tuple[str, tuple[str, ...]]] = field(default_factory=list)
    """Each imported name, or `*`, with its whole path."""
    default_methods: set[str] = field(default_factory=set)
    """Trait methods with a body in the trait, which any type may have."""
    required_methods: list[str] = field(default_factory=list)
    read_impls: list[str] = field(default_factory=list)
    kernel_modules: list[Node] = field(default_factory=list)

    @classmethod
    def read(cls, source: bytes, *, is_library: bool = False) -> "FileDeclarations":
        # Spaces for the byte order mark, so that offsets stay those of the file.
        root = syntax.parse(b"   " + source[3:] if source.startswith(b"\xef\xbb\xbf") else source)
        file = cls(source, root, is_library)
        file._add(root, (), None, is_test=False)
        return file

    @cached_property
    def without_kernels(self) -> bytes:
        edges = [0, *(edge for body in self.kernel_modules for edge in body.byte_range), len(self.source)]
        return b"".join(self.source[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))

    @property
    def has_errors(self) -> bool:
        return next(syntax.syntax_errors(self.root), None) is not None

    @cached_property
    def functions(self) -> list[Item]:
        return [item for item in self.items if item.node.type == "function_item"]

    @cached_property
    def unread_methods(self) -> set[str]:
        """Those that are written in a trait, a macro or a function's body."""
        read = Counter(self.required_methods + [item.name for item in self.functions if item.impl])
        found = (match for match in _METHOD.finditer(self.source) if self.is_name_at(*match.span(1)))
        return self.default_methods | set(Counter(match[1].decode() for match in found) - read)

    def is_name_at(self, start: int, end: int) -> bool:
        """As opposed to a word in a comment or a string."""
        node = self.root.descendant_for_byte_range(start, end)
        return node is not None and node.type.endswith("identifier")

    def _add(self, container: Node, module: tuple[str, ...], impl: Node | None, *, is_test: bool) -> None:
        attributes: list[Node] = []
        for node in parts(container):
            if node.type == "attribute_item":
                attributes.append(node)
                continue
            is_marked, body = is_test or any(map(marks_test, attributes)), node.child_by_field_name("body")
            if node.type in _NAMED_ITEMS and node.child_by_field_name("name") is not None:
                self.items.append(Item(node, self, module, " ".join(map(text, attributes)), impl, is_marked))
            if node.type == "trait_item" and body is not None:
                defaults = [part for part in parts(body) if part.type == "function_item"]
                self.default_methods.update(text(syntax.field(part, "name")) for part in defaults)
                required = [part for part in parts(body) if part.type == "function_signature_item"]
                self.required_methods += [text(syntax.field(part, "name")) for part in required]
            elif node.type == "impl_item" and body is not None:
                if (trait := node.child_by_field_name("trait")) is not None:
                    self.read_impls.append(path_segments(trait)[-1])
                self._add(body, module, node, is_test=is_marked)
            elif node.type == "mod_item":
                self.modules.add(name := text(syntax.field(node, "name")))
                if body is not None and prelude.is_kernel_module(name):
                    self.kernel_modules.append(body)
                elif body is not None:
                    self._add(body, (*module, name), None, is_test=is_marked)
            elif node.type == "use_declaration" and not is_marked:
                self.imports += imported(syntax.field(node, "argument"), ())
            attributes = []


def imported(tree: Node, prefix: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    if tree.type == "use_list":
        for part in parts(tree):
            yield from imported(part, prefix)
    elif tree.type == "scoped_use_list":
        path = tree.child_by_field_name("path")
        yield from imported(syntax.field(tree, "list"), (*prefix, *(path_segments(path) if path else ())))
    elif tree.type == "use_wildcard":
        yield "*", (*prefix, *(segment for part in parts(tree) for segment in path_segments(part)))
    elif tree.type == "use_as_clause":
        yield text(syntax.field(tree, "alias")), (*prefix, *path_segments(syntax.field(tree, "path")))
    else:
        yield path_segments(tree)[-1], (*prefix, *path_segments(tree))


def _is_standard_import(alias: str, source: tuple[str, ...]) -> bool:
    return bool(source) and source[0] in _STANDARD_ROOTS and source[-1] == alias


class Declarations:
    """Names are resolved only where there is one candidate, so that no rule of Rust's needs to be guessed."""

    def __init__(self, files: Mapping[str, FileDeclarations], *, checks_overflow: bool = False) -> None:
        self.files = dict(files)
        self.checks_overflow = checks_overflow
        self.methods: dict[str, list[Item]] = defaultdict(list)
        self._by_name: dict[str, list[Item]] = defaultdict(list)
        self._local_roots = {"crate", "self", "super"}
        for file in files.values():
            self._local_roots |= file.modules
            for item in file.items:
                if item.impl is None:
                    self._by_name[item.name].append(item)
                elif item.node.type == "function_item":
                    self.methods[item.name].append(item)

    def with_file(self, name: str, source: bytes) -> "Declarations":
        file = FileDeclarations.read(source, is_library=self.files[name].is_library)
        return Declarations(self.files | {name: file}, checks_overflow=self.checks_overflow)

    @cached_property
    def dropped(self) -> set[str]:
        """Types with a destructor. `$` stands for those that get one through a macro or under another name."""
        names = self._found(_DROP)
        aliases = {alias for alias, source in self._imports if source[-1:] != (alias,)}
        aliases |= {name for name in names for item in self._by_name.get(name, ()) if item.node.type == "type_item"}
        is_trait_renamed = any(source[-1:] == ("Drop",) and alias != "Drop" for alias, source in self._imports)
        return names | {"$"} if names & aliases or is_trait_renamed else names

    @cached_property
    def own_macros(self) -> set[str]:
        return self._found(_MACRO_RULES)

    @cached_property
    def macros(self) -> set[str]:
        """Names that may not be the standard macro's."""
        return self.own_macros | {alias for alias, source in self._imports if not _is_standard_import(alias, source)}

    @cached_property
    def _imports(self) -> list[tuple[str, tuple[str, ...]]]:
        return [each for file in self.files.values() for each in file.imports]

    @cached_property
    def unread_methods(self) -> set[str]:
        """Trait methods that may have an implementation that is not in `methods`: in a macro, a body or the trait."""
        names = {name for file in self.files.values() for name in file.unread_methods}
        for file in self.files.values():
            written = [name.decode() for name in _TRAIT_IMPL.findall(file.source)]
            for trait in set(written):
                if written.count(trait) > file.read_impls.count(trait):
                    for item in self._by_name.get(trait, ()):
                        names.update(re.findall(r"\bfn\s+(\w+)", text(item.node)))
        return names

    def resolve(self, path: list[str], seen_from: Item) -> Item | None:
        """The package's own item at this path."""
        *prefix, name = path
        candidates = [item for item in self._by_name.get(name, ()) if seen_from.is_test or not item.is_test]
        imports = [source for alias, source in seen_from.file.imports if alias in (path[0], "*")]
        if not prefix:
            beside = [item for item in candidates if item.file is seen_from.file and item.module == seen_from.module]
            if beside:
                return beside[0] if len(beside) == 1 else None
        elif not self._local_roots.issuperset(prefix):
            return None
        is_local = all(source and source[0] in self._local_roots for source in imports)
        has_namesake = any(
            source[-1] != name or source[0] not in self._local_roots for alias, source in self._imports if alias == name
        )
        is_reachable = bool(prefix) or (bool(imports or seen_from.module) and name not in _PRELUDE)
        return candidates[0] if len(candidates) == 1 and is_local and is_reachable and not has_namesake else None

    def is_standard(self, path: list[str], seen_from: Item) -> bool:
        """Whether this names the standard library's item."""
        if path[0] in _STANDARD_ROOTS:
            return True
        if path[0] in self._by_name or path[0] in self._local_roots:
            return False
        if sources := [source for alias, source in self._imports if alias == path[0]]:
            return all(_is_standard_import(path[0], source) for source in sources)
        globs = {source[0] for alias, source in seen_from.file.imports if alias == "*" and source}
        # A foreign prelude does not hide `Vec` or `String`, but it may well bring its own `HashMap`.
        return path[0] in _PRELUDE or globs <= {*_STANDARD_ROOTS, *self._local_roots}

    def declares(self, name: str) -> bool:
        return name in self._by_name

    def only_item(self, name: str) -> Item | None:
        items = self._by_name.get(name, ())
        return items[0] if len(items) == 1 else None

    def mentions(self, pattern: bytes) -> bool:
        return any(re.search(pattern, file.without_kernels) for file in self.files.values())

    def _found(self, pattern: re.Pattern[bytes]) -> set[str]:
        return {name.decode() for file in self.files.values() for name in pattern.findall(file.source)}
