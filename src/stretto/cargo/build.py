"""Asks Cargo what a workspace holds, and has it build and test."""

import json
import operator
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from stretto.base import capacity, processes
from stretto.base.errors import StrettoError
from stretto.base.folders import full_disk
from stretto.base.processes import Command, Finished
from stretto.base.timing_lock import leased, turn_to_build
from stretto.cargo import configs
from stretto.cargo.launch import Recorder
from stretto.cargo.toolchain import Toolchain

LIBRARY_KINDS = frozenset(("lib", "rlib", "dylib", "cdylib", "staticlib", "proc-macro"))
_RUN_BY_COMPILER = frozenset(("custom-build", "proc-macro"))
# After this long, a build or a test that may be hanging no longer keeps timings waiting.
_LEASE_SECONDS = 30
_SHOWN_LINES = 30
_TRANSIENT = re.compile(rb"spurious network error|\(signal: 9, SIGKILL")
# The linker maps its output, so it ends by SIGBUS.
_FULL_DISK = re.compile(rb"No space left on device|Disk quota exceeded|ld terminated with signal 7")


@dataclass(frozen=True)
class CargoTarget:
    name: str
    kinds: frozenset[str]
    root: Path


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    folder: Path
    edition: str
    default_run: str | None
    is_default: bool
    """Whether a bare `cargo build` in the project builds it."""
    targets: tuple[CargoTarget, ...]
    rust_version: tuple[int, ...] | None = None
    features: tuple[str, ...] = ()


@dataclass(frozen=True)
class Executable:
    path: Path
    package_folder: Path
    name: str
    kinds: frozenset[str]
    is_test: bool
    checks_overflow: bool = False
    """Whether any crate of its build does, since a package can have a profile of its own."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Those that `cargo run` or `cargo test` would add."""
    libraries: tuple[Path, ...] = ()
    """The shared ones that were built with it."""
    built_at: Path | None = None
    """Where Cargo put it, if `path` is a copy."""


@dataclass
class BuildError(Exception):
    message: str
    """The compiler's first error, as it prints it."""
    places: list[tuple[str, int]] = field(default_factory=list)
    """The file, relative to the workspace, and the line of each error."""
    is_transient: bool = False
    """The network failed or the compiler was killed, so the code is not to blame."""

    @property
    def headline(self) -> str:
        lines = self.message.splitlines() or ["no message"]
        return next((line for line in lines if line.startswith("error")), lines[-1])

    def for_user(self, subject: str = "The project") -> StrettoError:
        return StrettoError(f"{subject} does not build, so nothing was changed. Cargo says:\n{self.message}")


class Cargo:
    def __init__(
        self,
        folder: Path,
        target_folder: Path,
        feature_flags: Sequence[str],
        environment: Mapping[str, str] | None = None,
        attend: Callable[[Callable[[], Finished]], Finished] = operator.call,
    ) -> None:
        """`attend` makes each call of Cargo, and may make it again."""
        self._folder, self.target_folder, self._attend = folder, target_folder, attend
        self.cpu_seconds = 0.0
        """Of all its builds."""
        self.libraries: dict[str, Path] = {}
        """The root file of each library that they have built, by the crate's name."""
        self.feature_flags = list(feature_flags)
        # Never the user's: two versions of one crate would overwrite each other there.
        self._environment = {name: str(target_folder) for name in ("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")}
        # A backtrace would push a build script's panic out of the last lines, which are all that is shown.
        self._environment.update({"RUST_BACKTRACE": "0", **(environment or {})})

    def packages(self) -> list[Package]:
        done = self._run(["cargo", "metadata", "--no-deps", "--format-version=1"])
        if done.status != 0:
            raise BuildError(_last_lines(done))
        metadata = json.loads(done.stdout)
        defaults = metadata.get("workspace_default_members", metadata["workspace_members"])
        return [
            Package(
                package["name"],
                package["version"],
                Path(package["manifest_path"]).parent,
                package["edition"],
                package.get("default_run"),
                package["id"] in defaults,
                tuple(
                    CargoTarget(each["name"], frozenset(each["kind"]), Path(each["src_path"]))
                    for each in package["targets"]
                ),
                tuple(map(int, package["rust_version"].split("."))) if package.get("rust_version") else None,
                tuple(package["features"]),
            )
            for package in metadata["packages"]
        ]

    def build(self, selection: Sequence[str], environment: Mapping[str, str] | None = None) -> list[Executable]:
        """`selection` is `build`, `run` or `test`, with Cargo's flags for the packages and targets. Nothing is run."""
        recorder = Recorder(self.target_folder)
        runner = recorder.as_runner(self._folder, [self._toolchain.target] if selection[0] != "build" else ())
        given = self._variables({**(environment or {}), **runner})
        artifacts = self._artifacts([*selection, "--release", *self.feature_flags], given)
        for_target = [each for each in artifacts if _RUN_BY_COMPILER.isdisjoint(each["target"]["kind"])]
        checks_overflow = any(
            each["profile"][key] for each in for_target for key in ("overflow_checks", "debug_assertions")
        )
        macros = {Path(name).name for each in artifacts if each not in for_target for name in each["filenames"]}
        return [
            Executable(
                path := Path(each["executable"]),
                Path(each["manifest_path"]).parent,
                each["target"]["name"],
                frozenset(each["target"]["kind"]),
                each["profile"]["test"],
                checks_overflow,
                variables := recorder.variables_of(path, given),
                tuple(library for library in recorder.built_libraries(variables) if library.name not in macros),
            )
            for each in artifacts
            if each.get("executable")
        ]

    def check(self, flags: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        """In the `dev` profile, with only the features that the flags name. Raises `BuildError`."""
        self._artifacts(["check", *flags], self._variables(environment))

    def packaged(self, package: Package) -> set[Path]:
        """The files that `cargo package` would take."""
        done = self._run(["cargo", "package", "--list", "--allow-dirty", f"--package={package.name}"])
        return {package.folder / os.fsdecode(line) for line in done.stdout.splitlines()}

    def clean(self, packages: Sequence[Package]) -> None:
        self._run(
            ["cargo", "clean", "--release", *self._target_flags, *(f"--package={each.name}" for each in packages)]
        )

    def test(self, selection: Sequence[str], timeout_seconds: float) -> Finished:
        words = ["cargo", "test", "--no-fail-fast", *self._target_flags, *self.feature_flags, *selection]
        return self._run(words, timeout_seconds=timeout_seconds, max_memory_bytes=capacity.memory_bytes() // 2)

    def compile_library(self, source: Path, output: Path) -> None:
        """With the compiler that Cargo uses here, and for its target."""
        # A crate that uses it only through another one looks for it by this name.
        name = output.stem.removeprefix("lib")
        flags = ["--edition=2018", "--crate-type=rlib", f"--crate-name={name}", "-O", "-o", str(output), str(source)]
        done = self._run([configs.compiler_in(self._folder), *self._toolchain.target_flags, *flags])
        if done.status != 0:
            raise BuildError(_last_lines(done))

    @cached_property
    def _toolchain(self) -> Toolchain:
        return Toolchain(self._folder)

    @property
    def _target_flags(self) -> list[str]:
        """With several in `build.target`, there would be several of each program, and `cargo run` would refuse."""
        return self._toolchain.target_flags if len(configs.named_targets(self._folder)) > 1 else []

    def _variables(self, more: Mapping[str, str] | None = None) -> dict[str, str]:
        # A linker that is killed leaves its files there.
        (temporary := self.target_folder.with_name("tmp")).mkdir(parents=True, exist_ok=True)
        return {
            **os.environ,
            **self._environment,
            "CARGO_TERM_COLOR": "never",
            "TMPDIR": str(temporary),
            **(more or {}),
        }

    def _artifacts(self, words: list[str], variables: Mapping[str, str] | None = None) -> list[dict[str, Any]]:
        done = self._run(["cargo", words[0], *self._target_flags, *words[1:], "--message-format=json"], variables)
        self.cpu_seconds += done.cpu_seconds
        messages = list(_messages(done.stdout))
        # Or the edit that was being built would be blamed. The compiler frees what it took as it fails.
        if done.status != 0 and _FULL_DISK.search(done.stderr + done.stdout):
            raise full_disk(self.target_folder)
        if done.status != 0:
            errors = [each["message"] for each in messages if each.get("reason") == "compiler-message"]
            errors = [error for error in errors if error["level"] == "error"]
            places = [place for error in errors for span in error["spans"] for place in _places(span)]
            first = "\n".join(errors[0]["rendered"].strip().splitlines()[:_SHOWN_LINES]) if errors else ""
            raise BuildError(first or _last_lines(done), places, bool(_TRANSIENT.search(done.stderr)))
        artifacts = [each for each in messages if each.get("reason") == "compiler-artifact"]
        self.libraries |= {
            each["target"]["name"].replace("-", "_"): Path(each["target"]["src_path"])
            for each in artifacts
            if LIBRARY_KINDS.intersection(each["target"]["kind"])
        }
        return artifacts

    def _run(self, words: list[str], variables: Mapping[str, str] | None = None, **limits: Any) -> Finished:
        with turn_to_build(), leased(_LEASE_SECONDS):
            command = Command(words, self._folder, variables or self._variables(), **limits)
            return self._attend(lambda: processes.run(command))


def _messages(output: bytes) -> Iterator[dict[str, Any]]:
    """A procedural macro may print lines of its own among them."""
    for line in output.splitlines():
        with suppress(ValueError):
            if isinstance(message := json.loads(line), dict):
                yield message


def _places(span: dict[str, Any]) -> Iterator[tuple[str, int]]:
    yield span["file_name"], span["line_start"]
    if span.get("expansion"):
        yield from _places(span["expansion"]["span"])


def _last_lines(done: Finished) -> str:
    return "\n".join(done.said.splitlines()[-_SHOWN_LINES:]) or "Cargo was stopped."
