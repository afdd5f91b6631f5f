"""Builds one version with the harness in it. Added code that does not compile is left out of the next try."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from stretto.base import cache
from stretto.base.files import Contents
from stretto.cargo.build import BuildError
from stretto.cargo.toolchain import Toolchain
from stretto.kernels.guard import seals
from stretto.model.generated import is_generated
from stretto.rust import edits
from stretto.rust.edits import Replacement
from stretto.rust.exact import tree
from stretto.side_by_side import shims
from stretto.side_by_side.items import Item, Key
from stretto.side_by_side.own_types import OwnTypes
from stretto.side_by_side.plan import Plan
from stretto.side_by_side.program import Program
from stretto.side_by_side.signatures import Signature, UncallableError, signature_of
from stretto.trials.coverage import Marks, wrapper_for
from stretto.trials.observed import Stretch
from stretto.trials.probes import at_start
from stretto.trials.testbed import Build, Testbed

HARNESS = Path(__file__).parent / "harness/lib.rs"
# The compiler finds wrong names, wrong types and wrong borrows in turn, and a generic has three types to try.
_MOST_TRIES = 7
_TAG = "// stretto-line "


@dataclass(frozen=True)
class Instrumented:
    build: Build
    signatures: dict[Key, Signature]
    stretches: dict[Key, list[tuple[Stretch, int]]]
    """Each with its mark."""


@dataclass
class Builder:
    testbed: Testbed
    plan: Plan
    opt_level: int
    _failures: dict[Key, int] = field(default_factory=lambda: defaultdict(int))
    """Both versions share them, so they take the same types for a generic."""
    _is_thorough: bool = True

    def built(self, program: Program, version: Contents) -> Instrumented:
        """Raises `BuildError`."""
        settings = {
            "OPT_LEVEL": str(self.opt_level),
            "LTO": "off",
            "PANIC": "unwind",
            "CODEGEN_UNITS": "4",
            "DEBUG": "false",
        }
        variables = {f"CARGO_PROFILE_RELEASE_{name}": value for name, value in settings.items()}
        variables["RUSTC_WORKSPACE_WRAPPER"] = str(_wrapper(self.testbed))
        tries = 0
        while True:
            added = _Additions(self.plan, program, self._failures, is_thorough=self._is_thorough)
            changed = seals.renewed(added.contents, self._guarded(program, version))
            try:
                return Instrumented(
                    self.testbed.build({**version, **changed}, variables), added.signatures, added.stretches
                )
            except BuildError as error:
                tries += 1
                blamed = added.blamed([(self.testbed.workspace_folder / path, line) for path, line in error.places])
                if tries == _MOST_TRIES or not (blamed or self._is_thorough):
                    raise
                self._is_thorough &= bool(blamed)
                for key in blamed:
                    self._failures[key] += 1

    def _guarded(self, program: Program, version: Contents) -> dict[Path, bytes]:
        """The sources, and the kernels whose guards must go on vouching for them."""
        sandbox = self.testbed.sandbox
        kernels = {
            path: version.get(path, sandbox.original(path))
            for path in (*sandbox.files(), *version)
            if is_generated(path)
        }
        return {path: file.source for path, file in program.files.items()} | {
            path: each for path, each in kernels.items() if each
        }


class _Additions:
    def __init__(self, plan: Plan, program: Program, failures: dict[Key, int], *, is_thorough: bool) -> None:
        self._plan, self._program, self._failures, self._is_thorough = plan, program, failures, is_thorough
        self.signatures: dict[Key, Signature] = {}
        self.stretches: dict[Key, list[tuple[Stretch, int]]] = {}
        self._tagged: list[Key] = []
        replacements: dict[Path, list[Replacement]] = defaultdict(list)
        marks = Marks(wraps_expressions=is_thorough)
        for item in self._reachable():
            replacements[item.key.path] += self._marked(item, marks)
        for item, line in self._lines():
            end = item.end_of_module
            replacements[item.key.path].append(Replacement(end, end, f"\n{line} {_TAG}{len(self._tagged)}\n"))
            self._tagged.append(item.key)
        self.contents = {path: edits.applied(program.files[path].source, own) for path, own in replacements.items()}

    def blamed(self, places: list[tuple[Path, int]]) -> set[Key]:
        lines = (
            self.contents.get(Path(os.path.normpath(path)), b"").split(b"\n")[line - 1 : line] for path, line in places
        )
        return {self._tagged[int(each.rpartition(b" ")[2])] for own in lines for each in own if _TAG.encode() in each}

    def _reachable(self) -> list[Item]:
        """The functions that get marks: all that a call may run, so that its loops burn fuel."""
        items = self._program.items
        reached = [
            items[key] for key in dict.fromkeys([*self._plan.changes.functions, *self._plan.numbers]) if key in items
        ]
        reached += [each for item in list(reached) if "const" in item.modifiers for each in self._program.callers(item)]
        seen = set(reached)
        for item in reached:
            reached += (more := [each for each in self._program.callees(item) if each not in seen])
            seen.update(more)
        return [item for item in dict.fromkeys(reached) if item.key.kind == "fn"]

    def _marked(self, item: Item, marks: Marks) -> list[Replacement]:
        if "const" in item.modifiers or item.node.has_error:
            return []
        try:
            body = tree.build(item.node, ())["body"]
        except RecursionError:
            return []
        is_recorded = self._is_thorough and self._program is self._plan.new and item.key in self._plan.numbers
        hook = [at_start(body, shims.recording(item, self._plan.numbers[item.key]))] if is_recorded else []
        return [*hook, *marks.marked(body, self.stretches.setdefault(item.key, []))]

    def _lines(self) -> Iterator[tuple[Item, str]]:
        plan, program = self._plan, self._program
        for key, number in plan.numbers.items():
            try:
                self.signatures[key] = signature = signature_of(program.items[key], program, self._failures[key])
            except UncallableError:
                continue
            yield (
                program.items[key],
                shims.for_function(program.items[key], number, signature, hands_on=plan.hands_on.get(key)),
            )
        for item in OwnTypes(program).reached_from(plan.words):
            if not self._failures[item.key] and not item.node.has_error:
                yield item, shims.for_type(item)


def _wrapper(testbed: Testbed) -> Path:
    """Hands the harness to the workspace's own crates, under the name that the marks call."""
    folder = testbed.scratch / "harness"
    library = folder / "libstretto_probe.rlib"
    if not library.exists():
        folder.mkdir(exist_ok=True)
        sources = [each.read_bytes() for each in sorted(HARNESS.parent.glob("*.rs"))]
        if (stored := cache.recall(key := cache.key_of(Toolchain(testbed.folder).version, sources))) is None:
            testbed.cargo.compile_library(HARNESS, library)
            cache.store(key, library.read_bytes())
        else:
            library.write_bytes(stored)
    return wrapper_for(library)
