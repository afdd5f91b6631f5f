"""Asks Cargo what a workspace holds, and has it build and test."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stretto.engine import processes
from stretto.engine.errors import StrettoError
from stretto.engine.folders import full_disk
from stretto.engine.processes import Command, Finished
from stretto.engine.timing_lock import turn_to_build

LIBRARY_KINDS = frozenset(("lib", "rlib", "dylib", "cdylib", "staticlib", "proc-macro"))
_RUN_BY_COMPILER = frozenset(("custom-build", "proc-macro"))
_BUILD_SECONDS = 3600
_MAX_OUTPUT_BYTES = 512 * 2**20
_SHOWN_LINES = 30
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


@dataclass(frozen=True)
class Executable:
    path: Path
    package_folder: Path
    name: str
    kinds: frozenset[str]
    is_test: bool
    checks_overflow: bool
    """Whether any crate of its build does, since a package can have a profile of its own."""
    built_at: Path | None = None
    """Where Cargo put it, if `path` is a copy."""


@dataclass
class BuildError(Exception):
    message: str
    """The compiler's first error, as it prints it."""
    places: list[tuple[str, int]] = field(default_factory=list)
    """The file, relative to the workspace, and the line of each error."""

    @property
    def headline(self) -> str:
        lines = self.message.splitlines() or ["no message"]
        return next((line for line in lines if line.startswith("error")), lines[-1])

    def for_user(self, subject: str = "The project") -> StrettoError:
        return StrettoError(f"{subject} does not build, so nothing was changed. Cargo says:\n{self.message}")


class Cargo:
    def __init__(
        self, folder: Path, target_folder: Path, features: Sequence[str], environment: Mapping[str, str] | None = None
    ) -> None:
        self._folder, self._target_folder = folder, target_folder
        self.cpu_seconds = 0.0
        """Of all its builds."""
        self._features = [f"--features={','.join(features)}"] if features else []
        # Never the user's: two versions of one crate would overwrite each other there.
        self._environment = {name: str(target_folder) for name in ("CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR")}
        self._environment.update(environment or {})

    def packages(self) -> list[Package]:
        done = self._run(["cargo", "metadata", "--no-deps", "--format-version=1"])
        if done.status != 0:
            raise BuildError(_last_lines(done.stderr))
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
            )
            for package in metadata["packages"]
        ]

    def build(self, selection: Sequence[str], environment: Mapping[str, str] | None = None) -> list[Executable]:
        """`selection` is Cargo's flags for the packages and targets."""
        words = ["cargo", "build", "--release", "--message-format=json", *self._features, *selection]
        done = self._compile(words, environment)
        self.cpu_seconds += done.cpu_seconds
        messages = list(_messages(done.stdout))
        if done.status != 0:
            errors = [each["message"] for each in messages if each.get("reason") == "compiler-message"]
            errors = [error for error in errors if error["level"] == "error"]
            places = [place for error in errors for span in error["spans"] for place in _places(span)]
            first = "\n".join(errors[0]["rendered"].strip().splitlines()[:_SHOWN_LINES]) if errors else ""
            raise BuildError(first or _last_lines(done.stderr), places)
        artifacts = [each for each in messages if each.get("reason") == "compiler-artifact"]
        profiles = [each["profile"] for each in artifacts if _RUN_BY_COMPILER.isdisjoint(each["target"]["kind"])]
        checks_overflow = any(each["overflow_checks"] or each["debug_assertions"] for each in profiles)
        return [
            Executable(
                Path(each["executable"]),
                Path(each["manifest_path"]).parent,
                each["target"]["name"],
                frozenset(each["target"]["kind"]),
                each["profile"]["test"],
                checks_overflow,
            )
            for each in artifacts
            if each.get("executable")
        ]

    def test(self, selection: Sequence[str], timeout_seconds: float) -> Finished:
        return self._run(["cargo", "test", "--no-fail-fast", *self._features, *selection], None, timeout_seconds)

    def compile_library(self, source: Path, output: Path) -> None:
        """With the compiler that Cargo uses here."""
        flags = ["--edition=2018", "--crate-type=rlib", "-O", "-o", str(output), str(source)]
        done = self._compile([os.environ.get("RUSTC") or "rustc", *flags])
        if done.status != 0:
            raise BuildError(_last_lines(done.stderr))

    def _compile(self, words: list[str], environment: Mapping[str, str] | None = None) -> Finished:
        # A linker that is killed leaves its files there.
        (temporary := self._target_folder.with_name("tmp")).mkdir(parents=True, exist_ok=True)
        done = self._run(words, {**(environment or {}), "TMPDIR": str(temporary)})
        # Or the edit that was being built would be blamed. The compiler frees what it took as it fails.
        if done.status != 0 and _FULL_DISK.search(done.stderr + done.stdout):
            raise full_disk(self._target_folder)
        return done

    def _run(
        self, words: list[str], environment: Mapping[str, str] | None = None, timeout_seconds: float = _BUILD_SECONDS
    ) -> Finished:
        variables = {**os.environ, **self._environment, "CARGO_TERM_COLOR": "never", **(environment or {})}
        try:
            with turn_to_build():
                return processes.run(Command(words, self._folder, variables, timeout_seconds, _MAX_OUTPUT_BYTES))
        except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
            raise StrettoError(
                f"Cannot run `{words[0]}`: {error.strerror}. Install Rust, and put it on PATH."
            ) from error


def _messages(output: bytes) -> Iterator[dict[str, Any]]:
    """A procedural macro may print lines of its own among them."""
    for line in output.splitlines():
        try:
            message = json.loads(line)
        except ValueError:
            continue
        if isinstance(message, dict):
            yield message


def _places(span: dict[str, Any]) -> Iterator[tuple[str, int]]:
    yield span["file_name"], span["line_start"]
    if span.get("expansion"):
        yield from _places(span["expansion"]["span"])


def _last_lines(output: bytes) -> str:
    return "\n".join(output.decode(errors="replace").strip().splitlines()[-_SHOWN_LINES:]) or "Cargo was stopped."
