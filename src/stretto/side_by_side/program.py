"""One version of the workspace's sources: who calls whom, who may be called from outside, and what has effects.

It goes by names, and so errs towards more calls than there are.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from stretto.base import cancellation
from stretto.base.files import Contents
from stretto.cargo.build import LIBRARY_KINDS, Package
from stretto.model.generated import is_generated
from stretto.side_by_side.items import File, Item, Key
from stretto.trials.testbed import Testbed

_EFFECTS = {
    "uses files": r"\bfs::|\bFile::|\bOpenOptions\b",
    "starts processes": r"\bprocess::Command\b|\bCommand::new\b",
    "uses the network": r"\b(?:Tcp|Udp|Unix)(?:Stream|Listener|Socket|Datagram)\b|\b(?:reqwest|ureq|hyper)::",
    "reads the program's input": r"\bstdin\s*\(|\benv::args",
    "changes its environment": r"\b(?:set_var|remove_var|set_current_dir)\b",
    "calls foreign code": r"\b(?:libc|nix)::|\basm!",
    "reads the clock": r"\b(?:Instant|SystemTime|Utc|Local)::now\b|\.elapsed\(\)|\bsleep\s*\(",
}
_OTHER_TARGETS = ("tests", "benches", "examples")


class Program:
    def __init__(self, files: Iterable[File]) -> None:
        read = list(files)
        tests = {name for file in read for name in file.test_modules}
        self.files = {file.path: file for file in read if _module_name(file.path) not in tests}
        self.items = {item.key: item for file in self.files.values() for item in file.items}
        self.functions = [item for item in self.items.values() if item.key.kind == "fn"]
        self._named: dict[str, list[Item]] = defaultdict(list)
        self._naming: dict[str, list[Item]] = defaultdict(list)
        for item in self.items.values():
            self._named[item.name].append(item)
            for word in item.words | {item.key.owner}:
                self._naming[word].append(item)
        self.callers, self.callees = cache(self._callers), cache(self._callees)

    def named(self, name: str, *kinds: str) -> list[Item]:
        return [item for item in self._named.get(name, ()) if item.key.kind in kinds]

    def naming(self, word: str) -> list[Item]:
        """With the methods of a type that has this name."""
        return self._naming.get(word, [])

    def users(self, names: Iterable[str]) -> list[Item]:
        """The functions that name any of these, or a constant, an alias or a macro that does."""
        found: dict[Key, Item] = {}
        for name in (pending := list(names)):
            for item in self.naming(name):
                if item.key.kind == "fn":
                    found[item.key] = item
                elif item.key.kind not in ("struct", "enum", "union"):
                    pending += [each for each in defined_by(item) if each not in pending]
        return list(found.values())

    def is_exported(self, function: Item) -> bool:
        """Whether code that is not in the workspace may call it."""
        key = function.key
        if not function.file.is_library or not (function.is_pub or key.trait):
            return False
        if key.owner:
            return all(each.is_pub for each in self.named(key.owner, "struct", "enum"))
        modules = {_module_name(key.path), key.path.parent.name, *key.module}
        own = {key.name, *(f"{name}::*" for name in modules), *(name for name in modules if not self.named(name, "fn"))}
        return modules.isdisjoint(self._private_modules) or not self._re_exported.isdisjoint(own)

    def effect_of(self, function: Item) -> str | None:
        """What it does outside the process, as the end of a sentence."""
        for item in (reached := [function]):
            if (effect := _own_effect(item)) is not None:
                return effect if item is function else f"may call `{item.title}`, which {effect}"
            reached += [each for each in self.callees(item) if each not in reached]
        return None

    @cached_property
    def _private_modules(self) -> set[str]:
        return {name for file in self.files.values() if file.is_library for name in file.private_modules}

    @cached_property
    def _re_exported(self) -> set[str]:
        """Each by the last part of its path, such as `shapes::*`."""
        imports = (each for file in self.files.values() for each in file.imports)
        return {path[-1] + "::*" * (name == "*") for name, path, is_pub in imports if is_pub and path}

    def _callers(self, function: Item) -> list[Item]:
        naming = [item for item in self.naming(function.name) if item is not function and _may_call(item, function)]
        others = (name for item in naming if item.key.kind != "fn" for name in defined_by(item))
        return list(dict.fromkeys([item for item in naming if item.key.kind == "fn"] + self.users(others)))

    def _callees(self, item: Item) -> list[Item]:
        named = (each for word in sorted(item.words) for each in self.named(word, "fn", "macro", "static"))
        return [each for each in named if each is not item and (each.key.kind != "fn" or _may_call(item, each))]


def defined_by(item: Item) -> list[str]:
    """A macro among the items, such as `lazy_static!`, is taken to define what it seems to."""
    if item.key.kind != "invocation":
        return [item.name]
    return re.findall(r"\b(?:fn|struct|enum|const|static(?:\s+ref)?)\s+(\w+)", item.code)


def read_programs(testbed: Testbed, *versions: Contents) -> list[Program]:
    sandbox, parsed = testbed.sandbox, cache(File)
    paths = sorted({*sandbox.files(), *(path for version in versions for path in version)})
    placed = {path: is_library for path in paths if (is_library := _place_of(testbed, path)) is not None}

    def files(version: Contents) -> Iterator[File]:
        for path, is_library in placed.items():
            cancellation.check()
            if (source := version[path] if path in version else sandbox.original(path)) is not None:
                yield parsed(path, source, is_library=is_library)

    return [Program(files(version)) for version in versions]


def outside_workspace(testbed: Testbed, paths: Iterable[Path]) -> list[Path]:
    """The sources of packages that are no members, such as a dependency by path. No harness gets into those."""
    return [each for each in sorted(paths) if each.suffix == ".rs" and _package_of(testbed, each) is None]


def _package_of(testbed: Testbed, real: Path) -> Package | None:
    path = testbed.sandbox.inside(real)
    members = {each.folder: each for each in testbed.packages}
    nearest = next((each for each in path.parents if each in members or (each / "Cargo.toml").exists()), path)
    return members.get(nearest)


def _place_of(testbed: Testbed, real: Path) -> bool | None:
    """Whether it is part of a library. None for what is not judged: tests, build scripts, macros, Stretto's kernels."""
    path = testbed.sandbox.inside(real)
    if real.suffix != ".rs" or is_generated(real) or not testbed.sandbox.holds(real):
        return None
    if (package := _package_of(testbed, real)) is None:
        return None
    kinds = {kind for target in package.targets if target.root == path for kind in target.kinds}
    if path.relative_to(package.folder).parts[0] in _OTHER_TARGETS and "bin" not in kinds:
        is_run = any(
            target.root == path and target.name == each.target
            for each in testbed.workloads
            for target in package.targets
        )
        return False if is_run else None
    if "custom-build" in kinds or _has_kind(package, {"proc-macro"}):
        return None
    return _has_kind(package, LIBRARY_KINDS) and "bin" not in kinds and "bin" not in path.parts[-3:-1]


def _has_kind(package: Package, kinds: Iterable[str]) -> bool:
    return any(not target.kinds.isdisjoint(kinds) for target in package.targets)


def _module_name(path: Path) -> str:
    return path.parent.name if path.name == "mod.rs" else path.stem


def _may_call(caller: Item, function: Item) -> bool:
    name, owner = re.escape(function.name), function.key.owner
    if caller.file.is_library and not function.file.is_library and not function.key.trait:
        return False
    if not owner:
        return re.search(rf"(?<![\w.])(?<!fn ){name}\b(?!\s*:[^:])|\.\.{name}\b", caller.code) is not None
    holders = [rf"{re.escape(owner)}(?:::<[^;(]*>)?", "[A-Z]", *["Self"] * (caller.key.owner == owner)]
    ways = [rf"\b(?:{'|'.join(holders)})::{name}\b", rf"<[^;(]*\b{re.escape(owner)}\b[^;(]*>::{name}\b"]
    if re.search(r"\bself\b", function.code.partition(")")[0]):
        ways.append(rf"\.\s*{name}\s*(?:\(|::)")
    return re.search("|".join(ways), caller.code) is not None


def _own_effect(item: Item) -> str | None:
    """An imported name counts with its whole path."""
    imports = (f"{'::'.join(path)}::" for name, path, _ in item.file.imports if name in item.words)
    code = " ".join([item.code, *imports, *["libc::"] * bool(item.words & item.file.foreign)])
    return next((effect for effect, pattern in _EFFECTS.items() if re.search(pattern, code)), None)
