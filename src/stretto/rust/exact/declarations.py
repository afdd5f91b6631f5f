"""What a package declares, as far as a function's meaning depends on it."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from stretto.rust import syntax
from stretto.rust.compiler.facts import Facts, Place
from stretto.rust.compiler.printed import Definition
from stretto.rust.exact.items import FileDeclarations, Item, Namespace, Path
from stretto.rust.exact.names import STANDARD_ROOTS, Layout, Names
from stretto.rust.exact.own_macros import OwnMacros
from stretto.rust.exact.varying import heading_words, varying_names
from stretto.rust.syntax import text

_DROP = re.compile(rb"\bDrop\s+for\s+(?:::\s*)?(?:\w+\s*::\s*)*(?:r#)?(\$|\w+)")
_TRAIT_IMPL = re.compile(rb"\bimpl\b[^{};]*?\b(\w+)\s*(?:<[^{};]*>)?\s*for\b")
_TRAIT_HEADING = re.compile(_TRAIT_IMPL.pattern + rb"[^{};]*")
_WIDE = re.compile(rb"[iu]128\b|\bas_(?:nanos|micros|millis)\b")


@dataclass(frozen=True, eq=False)
class Declarations:
    """A name is resolved only where it has one meaning in every build."""

    files: Mapping[str, FileDeclarations]
    layout: Layout | None = None
    """Without one, each file is a crate."""
    neighbours: Mapping[str, FileDeclarations] = field(default_factory=dict)
    """The files of the project's other libraries that it uses, whose traits and macros reach into it."""
    checks_overflow: bool = False
    """Whether a build without debug assertions may. One with them always does."""
    rust_version: tuple[int, ...] | None = None
    facts: Facts | None = None
    unedited: "Declarations | None" = None
    """The version that the facts are of, if that is another."""
    editable: frozenset[str] = frozenset()
    """The files in which a rule may change the callers of a function."""

    def with_files(self, sources: Mapping[str, bytes]) -> "Declarations":
        edited = {
            name: FileDeclarations(each, is_library=self.files[name].is_library) for name, each in sources.items()
        }
        return replace(self, files={**self.files, **edited}, unedited=self.as_compiled)

    @property
    def as_compiled(self) -> "Declarations":
        return self.unedited or self

    def before_edits(self, function: Item) -> Item:
        return self.as_compiled.files[self.name_of(function.file)].functions[function.number]

    def name_of(self, file: FileDeclarations) -> str:
        return self._own_files[file]

    def place_of(self, function: Item) -> Place:
        original = self.before_edits(function)
        return self.name_of(function.file), original.file.positions.in_characters(_body_start(original))

    def definitions_of(self, function: Item) -> list[Definition]:
        """None where the compiler's facts would not hold in every build."""
        if self.facts is None or function.node.type != "function_item" or function.is_wrapper:
            return []
        return self.facts.definitions_at(self.place_of(function)) if self.is_one_in_every_build(function) else []

    def is_one_in_every_build(self, function: Item) -> bool:
        varying = self.as_compiled.varying
        return not varying or varying.isdisjoint(syntax.words_in(function.node) | heading_words(function))

    def function_for(self, definition: Definition) -> Item | None:
        place = self.facts.place_of(definition) if self.facts else None
        if place is None or place[0] not in self.files:
            return None
        file = self.as_compiled.files[place[0]]
        start = file.positions.offset_at(*place[1])
        found = (each for each in file.functions_called(definition.name) if _body_start(each) == start)
        return next((self.files[place[0]].functions[each.number] for each in found), None)

    def as_in_library(self, definition: Definition) -> Definition:
        """One name for a function that several crates have, as a library and its tests do."""
        if self.facts is None or definition.unit not in self.facts.units:
            return definition
        place = self.facts.place_of(definition)
        return (
            min(self.facts.definitions_at(place)) if place else Definition(re.sub(r"\[\w+\]", "[]", definition.printed))
        )

    def is_own_unit(self, definition: Definition) -> bool:
        """Whether it is of a crate of the workspace."""
        return self.facts is not None and (definition.unit in self.facts.units or definition.unit.endswith("[]"))

    def is_in_workspace(self, crate: str) -> bool:
        return self.facts is not None and any(each.startswith(f"{crate}[") for each in self.facts.units)

    def is_own_library(self, crate: str) -> bool:
        return crate in self.own_libraries

    @cached_property
    def own_libraries(self) -> list[str]:
        return [own for name, own in self._layout.roots.items() if own and name in self.files]

    def is_other_crate(self, crate: str) -> bool:
        return crate in (*STANDARD_ROOTS, *self._layout.other_crates)

    @cached_property
    def customised(self) -> set[str]:
        """The words in the headings of its `impl`s of other crates' traits. `$` stands for those that a macro gives."""
        found = set()
        for each in (each for file in self.files.values() for each in _TRAIT_HEADING.finditer(file.code)):
            own = self.only_item(each[1].decode())
            if own is None or own.node.type != "trait_item":
                found |= {each.decode() for each in re.findall(rb"\$|\w+", each[0])}
        aliases = (item for file in self.files.values() for item in file.items if item.node.type == "type_item")
        imports = (alias for file in self.files.values() for alias, path in file.imports if (alias,) != path[-1:])
        is_renamed = not found.isdisjoint([*(each.name for each in aliases if each.impl is None), *imports])
        return found | {"$"} if is_renamed else found

    @cached_property
    def methods(self) -> dict[str, list[Item]]:
        found = defaultdict(list)
        for item in (item for file in self.files.values() for item in file.functions if item.impl):
            found[item.name.removeprefix("r#")].append(item)
        return dict(found)

    @cached_property
    def dropped(self) -> set[str]:
        """Types with a destructor. `$` stands for those that get one through a macro or under another name."""
        names = {name.decode() for file in self.files.values() for name in _DROP.findall(file.code)}
        names |= {item.name for file in self.files.values() for item in file.items if item.attributes.may_derive_drop}
        code = b"\n".join(file.code for file in self.files.values()).decode()
        aliases = set(re.findall(r"\b(?:as|type)\s+(\w+)", code)) if names else set()
        is_trait_hidden = re.search(r"\bDrop\s+as\b|!\s*[({\[][^;{]*\bDrop\b(?!\s+for)", code)
        return names | {"$"} if names & aliases or is_trait_hidden else names

    @property
    def own_macros(self) -> Mapping[str, str]:
        return self._macros.bodies

    @cached_property
    def macros(self) -> set[str]:
        """Names that may not be the standard macro's."""
        imports = (each for file in self.files.values() for each in file.imports)
        return {*self.own_macros, *(alias for alias, source in imports if not _is_standard_path(source, alias))}

    @cached_property
    def unread_methods(self) -> set[str]:
        """Trait methods that may have an implementation that is not in `methods`: in a macro, a body or the trait."""
        names = {name for file in self.files.values() for name in file.unread_methods}
        for file in self.files.values():
            written = [name.decode() for name in _TRAIT_IMPL.findall(file.code)]
            for trait in set(written):
                if written.count(trait) > file.read_impls.count(trait):
                    names.update(_methods_of(self._by_name.get(trait, [])))
        traits = [item for file in self.neighbours.values() for item in file.items if item.node.type == "trait_item"]
        return names | self._macros.given_method_names | set(_methods_of([each for each in traits if each.is_users]))

    @cached_property
    def has_wide_integers(self) -> bool:
        items = (item for file in (*self.files.values(), *self.neighbours.values()) for item in file.items)
        return any(item.is_users and _WIDE.search(item.node.text or b"") for item in items)

    def resolve(self, path: list[str], seen_from: Item) -> Item | None:
        """The package's own item at this path."""
        return self.resolve_in(path, seen_from.namespace)

    def resolve_in(self, path: list[str], space: Namespace) -> Item | None:
        only, *others = self._names.meanings(path, space) or [None]
        return only if isinstance(only, Item) and not others and only.file in self._own_files else None

    def is_standard(self, path: list[str], seen_from: Item) -> bool:
        """Whether this names the standard library's item, by the name that it has there."""
        meanings = self._names.meanings(path, seen_from.namespace)
        return bool(meanings) and all(
            isinstance(each, tuple) and _is_standard_path(each, *path[-2:]) for each in meanings
        )

    def macro_may_make(self, function: str) -> bool:
        is_written = any(re.search(rf"\bfn\s+{function}\b", body) for body in self.own_macros.values())
        return is_written or function in self._macros.given_method_names

    def may_lack_std(self, item: Item) -> bool:
        return any(space.file in self._without_std for space in self.modules_around(item))

    def modules_around(self, item: Item) -> set[Namespace]:
        return self.modules_from(item.namespace)

    def modules_from(self, space: Namespace) -> set[Namespace]:
        """It, and those around it."""
        return self._names.around(space)

    def modules_beside(self, item: Item) -> list[Namespace]:
        """All those of the crates that have it, and of the package's library."""
        roots = {space for space in self.modules_around(item) if space.outer is None}
        roots |= {self.files[name].top for name, crate in self._layout.roots.items() if crate and name in self.files}
        spaces = (space for file in self.files.values() for space in file.namespaces)
        return [space for space in spaces if not roots.isdisjoint(self._names.around(space))]

    def items_named(self, name: str) -> list[Item]:
        return self._by_name.get(name, [])

    def declares(self, name: str) -> bool:
        return name in self._by_name

    def only_item(self, name: str) -> Item | None:
        """For a name that has been resolved, or that the compiler will check."""
        items = self._by_name.get(name, ())
        return items[0] if len(items) == 1 else None

    @cached_property
    def _by_name(self) -> dict[str, list[Item]]:
        found = defaultdict(list)
        for item in (item for file in self.files.values() for item in file.items if item.impl is None):
            found[item.name].append(item)
        return dict(found)

    @cached_property
    def _own_files(self) -> dict[FileDeclarations, str]:
        return {file: name for name, file in self.files.items()}

    @cached_property
    def varying(self) -> set[str]:
        return varying_names([*self.files.values(), *self.neighbours.values()])

    @cached_property
    def _without_std(self) -> set[FileDeclarations]:
        return {file for file in self.files.values() if re.search(rb"#\s*!\s*\[[^\]]*\bno_std\b", file.code)}

    @cached_property
    def _macros(self) -> OwnMacros:
        return OwnMacros([*self.files.values(), *self.neighbours.values()])

    @cached_property
    def _names(self) -> Names:
        return Names({**self.neighbours, **self.files}, self._layout, self._macros)

    @property
    def _layout(self) -> Layout:
        return self.layout or Layout(dict.fromkeys(self.files, ""))


def _is_standard_path(path: Path, *ending: str) -> bool:
    return bool(path) and path[0] in STANDARD_ROOTS and (path[-len(ending) :] == ending or ending[0] in STANDARD_ROOTS)


def _body_start(function: Item) -> int:
    return syntax.field(function.node, "body").start_byte


def _methods_of(traits: list[Item]) -> list[str]:
    return [name for each in traits for name in re.findall(r"\bfn\s+(\w+)", text(each.node))]
