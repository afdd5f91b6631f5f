"""The files that may be rewritten, and the text that a choice of edits gives them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from stretto.engine import cancellation
from stretto.engine.cargo.build import LIBRARY_KINDS, Package
from stretto.engine.files import is_writable
from stretto.engine.project.layout import Project
from stretto.engine.rewrite import rules
from stretto.engine.rewrite.draft import Choice, FileRewriter, Group, Site
from stretto.engine.rewrite.formatting import Formatter
from stretto.engine.rewrite.vector.module import Limits
from stretto.engine.rust.exact.declarations import Declarations, FileDeclarations
from stretto.engine.scan.sources import MAX_FILE_BYTES, Source
from stretto.engine.workloads.observed import FunctionKey
from stretto.engine.workloads.rig import Rig


@dataclass(frozen=True)
class SourceFile:
    path: Path
    rewriter: FileRewriter
    formatter: Formatter
    manifest: Path

    @property
    def declarations(self) -> FileDeclarations:
        return self.rewriter.file


class Sources:
    def __init__(self, rig: Rig, scanned: Mapping[str, Path], limits: Limits, *, checks_overflow: bool) -> None:
        """`scanned` has the real path of each file, by its name in reports."""
        self.files: dict[str, SourceFile] = {}
        self._limits = limits
        names = {path.resolve(): name for name, path in reversed(list(scanned.items())) if rig.sandbox.holds(path)}
        for package in rig.packages:
            found = {rig.sandbox.outside(path): file for path, file in _read_package(package)}
            keyed = {names.get(path, str(path)): file for path, file in found.items()}
            declarations = Declarations(keyed, checks_overflow=checks_overflow)
            formatter = Formatter(package.folder, package.edition)
            manifest = rig.sandbox.outside(package.folder / "Cargo.toml")
            for path in found.keys() & names.keys():
                self.files[names[path]] = SourceFile(path, FileRewriter(declarations, names[path]), formatter, manifest)
        self.files = dict(sorted(self.files.items()))

    def every_group(self) -> frozenset[Group]:
        return frozenset(group for file in self.files.values() for group in file.rewriter.every_group())

    def sites(self, choice: Choice) -> tuple[list[Site], dict[Site, str]]:
        """The edits that the choice makes, and those that the rules decline."""
        made: list[Site] = []
        declined: dict[Site, str] = {}
        for name in sorted({group.file for group in choice.groups}):
            cancellation.check()
            draft = self.files[name].rewriter.draft(choice)
            made += draft.made
            declined |= draft.declined
        return made, declined

    def relaxed_kernels(self, choice: Choice) -> list[str]:
        """Those that the choice has only because of `--float relaxed`."""
        exact = choice.without(group for group in choice.groups if group.rule in rules.RELAXED)
        exact = replace(exact, routes=frozenset(each for each in choice.routes if not each.is_relaxed))
        names = {each.file for each in choice.groups - exact.groups} | {each.file for each in choice.routes}
        rewriters = [self.files[name].rewriter for name in sorted(names)]
        return [
            kernel
            for each in rewriters
            for kernel in each.draft(choice).kernels
            if kernel not in each.draft(exact).kernels
        ]

    def contents(self, choice: Choice) -> dict[Path, bytes]:
        """Of the files that change."""
        changed = {}
        for file in (self.files[name] for name in sorted({group.file for group in choice.groups})):
            before, draft = file.declarations.source, file.rewriter.draft(choice)
            if draft.source != before:
                changed[file.path] = file.formatter.tidied(before, draft.source)
            if kernels := file.rewriter.kernel_module(draft, self._limits):
                changed[file.path] = file.formatter.added(changed[file.path], kernels)
        return changed

    def with_callees(self, seconds: Mapping[FunctionKey, float | None]) -> dict[FunctionKey, float]:
        """Each function's time, with that of every other that it names, directly or through those."""
        items = {
            key: self.files[key[0]].declarations.functions[key[1]] for key, own in seconds.items() if own is not None
        }
        words = {key: set(re.findall(rb"\w+", item.node.text or b"")) for key, item in items.items()}
        named = {key: [other for other, item in items.items() if item.name.encode() in words[key]] for key in items}
        totals = {}
        for key in items:
            reached = [key]
            for each in reached:
                reached += [other for other in named[each] if other not in reached]
            totals[key] = sum(seconds[each] or 0.0 for each in reached)
        return totals


def editable_among(
    scanned: Iterable[Source], project: Project, *, will_write: bool
) -> tuple[dict[str, Path], list[str]]:
    """Their paths by name, and a warning for each kind that is left out."""
    editable: dict[str, Path] = {}
    obstacles: dict[str, str] = {}
    for name, path in ((source.name, Path(source.path)) for source in scanned):
        if not project.may_edit(path):
            obstacles.setdefault("a link to a file outside the project", name)
        elif will_write and not is_writable(path):
            obstacles.setdefault("read-only", name)
        else:
            editable[name] = path
    return editable, [f"{name} is {what}, so it is not rewritten." for what, name in obstacles.items()]


def _read_package(package: Package) -> Iterator[tuple[Path, FileDeclarations]]:
    """With its tests and whatever else the scan leaves out, since they too can declare and call things."""
    has_library = any(target.kinds & LIBRARY_KINDS for target in package.targets)
    programs = {target.root for target in package.targets if not target.kinds & LIBRARY_KINDS}
    for folder, subfolders, names in os.walk(package.folder):
        cancellation.check()
        subfolders[:] = [name for name in subfolders if not Path(folder, name, "Cargo.toml").exists()]
        for path in (Path(folder, name) for name in sorted(names) if name.endswith(".rs")):
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_FILE_BYTES:
                source = path.read_bytes()
                if source.decode(errors="replace").encode() == source:
                    yield path, FileDeclarations.read(source, is_library=has_library and path not in programs)
