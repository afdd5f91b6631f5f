"""Lists the Rust files that hold a project's own, shipped code."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from pathspec import GitIgnoreSpec

from stretto.model import generated
from stretto.rust.prelude import PYTHON_MODULE

# A syntax tree takes about 30 times the memory of its source.
MAX_FILE_BYTES = 16 * 2**20
_NOT_SHIPPED = frozenset(("target", "tests", "benches"))
_BUILD_FILES = ("Cargo.toml", "Cargo.lock", "build.rs")
_Rules = list[tuple[str, GitIgnoreSpec]]


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    """Its path in reports: relative, with forward slashes."""
    path: str
    size: int
    crate: str


@dataclass
class Sources:
    files: list[Source] = field(default_factory=list)
    build_files: list[Path] = field(default_factory=list)
    """Manifests, lock files, build scripts and kernels: not scanned, but part of what gets built."""
    warnings: list[str] = field(default_factory=list)


def find_sources(root: Path) -> Sources:
    """The files at `root`, which is a folder or one file, in a stable order."""
    sources = Sources()
    if not root.is_dir():
        _add(sources, root, root.name, "")
        return sources
    seen = {root.resolve()}
    folders = [(root, "", "", _inherited_rules(root))]
    while folders:
        folder, prefix, crate, rules = folders.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            sources.warnings.append(f"{prefix or '.'}: not scanned: {error.strerror}.")
            continue
        names = {entry.name for entry in entries}
        if "CACHEDIR.TAG" in names and prefix:  # Cargo's mark on a target folder of any name
            continue
        is_package = "Cargo.toml" in names
        if is_package:
            crate = prefix
            sources.build_files += [folder / name for name in _BUILD_FILES if name in names]
        rules = rules + _rules_in(folder, (".gitignore", ".ignore")) if names & {".gitignore", ".ignore"} else rules
        holds_modules = "src" in (root.name, *prefix.split("/")) and not is_package
        for entry in entries:
            # Only the first survives a link loop, and only the second needs no call for each file.
            is_folder = os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()  # noqa: PTH112
            if entry.name.startswith(".") or not (is_folder or entry.name.endswith(".rs")):
                continue
            if _is_ignored(rules, entry.path, is_folder):
                continue
            path, name = Path(entry), prefix + _printable(entry.name)
            if not is_folder:
                if generated.is_generated(path) or folder.name == PYTHON_MODULE:
                    sources.build_files.append(path)
                elif not (is_package and entry.name == "build.rs"):
                    _add(sources, path, name, crate)
            # `src/target/` is a module like any other.
            elif entry.name not in _NOT_SHIPPED or (entry.name != "tests" and holds_modules):
                is_second_name = entry.is_symlink() and any(map(path.resolve().is_relative_to, seen))
                if entry.is_symlink():
                    is_second_name |= root.resolve().is_relative_to(path.resolve())
                    seen.add(path.resolve())
                if not is_second_name:
                    folders.append((path, name + "/", crate, rules))
    sources.files.sort(key=lambda source: source.name)
    return sources


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def _add(sources: Sources, path: Path, name: str, crate: str) -> None:
    try:
        size = path.stat().st_size
    except OSError as error:
        sources.warnings.append(f"{name}: not scanned: {error.strerror}.")
        return
    if not path.is_file():
        sources.warnings.append(f"{name}: not scanned, as it is not a regular file.")
    elif size > MAX_FILE_BYTES:
        sources.warnings.append(
            f"{name}: not scanned, as it is over {MAX_FILE_BYTES >> 20} MiB. Split it into modules."
        )
    else:
        sources.files.append(Source(name, str(path), size, crate))


def _rules_in(folder: Path, names: tuple[str, ...]) -> _Rules:
    rules = []
    for name in names:
        try:
            lines = (folder / name).read_text(encoding="utf-8-sig", errors="replace").splitlines()
        except OSError:
            continue
        rules.append((f"{folder}{os.sep}", GitIgnoreSpec.from_lines(filter(_is_valid_pattern, lines))))
    return rules


def _is_valid_pattern(line: str) -> bool:
    """Git passes over a pattern such as a lone backslash, where pathspec raises."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _inherited_rules(root: Path) -> _Rules:
    """The ignore rules of the git repository above `root`."""
    repository = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
    if repository is None:
        return []
    rules = _rules_in(repository, (".git/info/exclude",))
    for folder in reversed(root.parents):
        if folder.is_relative_to(repository):
            rules += _rules_in(folder, (".gitignore", ".ignore"))
    # Transpiler output is often ignored as a whole. Whoever names it wants it scanned all the same.
    return [rule for rule in rules if not _is_ignored([rule], str(root / "any-file.rs"), False)]


def _is_ignored(rules: _Rules, path: str, is_folder: bool) -> bool:
    for folder, spec in reversed(rules):
        verdict = spec.check_file(path.removeprefix(folder) + ("/" if is_folder else "")).include
        if verdict is not None:
            return verdict
    return False
