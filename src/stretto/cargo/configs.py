"""Cargo's config files, and the folders, programs and variables outside a project by which they steer a build."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stretto.base.documents import Document, read_toml
from stretto.base.files import content_of, digest

_STEERING = re.compile(
    r"CARGO_(PROFILE|BUILD|TARGET|ENCODED|UNSTABLE|RESOLVER|ENV|PATCH|SOURCE)_\w+|CARGO_(HOME|INCREMENTAL)"
    r"|RUST(DOC)?FLAGS|RUSTC(_\w+)?|RUSTDOC"
)
# These say how many jobs there are, or where the products go, which Stretto decides for itself.
_HARMLESS = re.compile(r"CARGO_(BUILD_(JOBS|BUILD_DIR)|(BUILD_)?TARGET_DIR)")
_NAMES_PROGRAM = re.compile(r"(CARGO_BUILD_)?RUSTC(_(WORKSPACE_)?WRAPPER)?|CARGO_TARGET_\w+_LINKER")
_PROGRAM_KEYS = ("rustc", "rustc-wrapper", "rustc-workspace-wrapper", "linker")


def cargo_home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")


def config_files(folder: Path) -> Iterator[Document]:
    """Nearest first, which is the order of their precedence."""
    for place in dict.fromkeys([*(parent / ".cargo" for parent in (folder, *folder.parents)), cargo_home()]):
        # Where both exist, Cargo reads only the one without an extension.
        paths = [place / name for name in ("config", "config.toml") if os.access(place / name, os.R_OK)]
        if paths:
            yield from _with_includes(paths[0], set())


def steering_variables() -> dict[str, str]:
    names = (name for name in sorted(os.environ) if _STEERING.fullmatch(name) and not _HARMLESS.fullmatch(name))
    return {name: os.environ[name] for name in names}


def steering_in(folder: Path) -> object:
    programs = [digest(content_of(each)) for each in named_programs(folder)]
    return steering_variables(), [each.text for each in config_files(folder)], programs


def named_targets(folder: Path) -> list[str]:
    """Those of `build.target`. Lists are joined, with the variable too, and of strings the nearest holds."""
    values = [(each.path.parent.parent, each.get("build", "target")) for each in config_files(folder)]
    values = [each for each in values if each[1] is not None]
    are_joined = bool(values) and isinstance(values[0][1], list)
    values = [(folder, given), *values] if (given := os.environ.get("CARGO_BUILD_TARGET")) else values
    named = ((base, name) for base, value in (values[::-1] if are_joined else values[:1]) for name in _texts(value))
    return list(dict.fromkeys(str(base / name) if name.endswith(".json") else name for base, name in named))


def table_for(target: str) -> str:
    """The name that a `[target]` table has for it."""
    return Path(target).name.removesuffix(".json")


def folders_patched_in(folder: Path) -> Iterator[Path]:
    """Where the configs have Cargo take dependencies from."""
    for config in config_files(folder):
        patches = (each for registry in values_of(config.get("patch")) for each in values_of(registry))
        sources = values_of(config.get("source"))
        named = [each.get("path") for each in patches if isinstance(each, dict)] + [config.get("paths")]
        named += [
            each.get(key) for each in sources if isinstance(each, dict) for key in ("directory", "local-registry")
        ]
        yield from (config.path.parent.parent / name for each in named for name in _texts(each))


def named_programs(folder: Path) -> list[Path]:
    """The compilers, wrappers and linkers that the configs or the environment put in place of the usual ones."""
    named = [(folder, value) for name, value in steering_variables().items() if _NAMES_PROGRAM.fullmatch(name)]
    for config in config_files(folder):
        tables = [each for each in (config.get("build"), *values_of(config.get("target"))) if isinstance(each, dict)]
        names = (name for table in tables for key in _PROGRAM_KEYS for name in _texts(table.get(key)))
        named += [(config.path.parent.parent, name) for name in names]
    return [_program(base, name) for base, name in named if name]


def compiler_in(folder: Path) -> str:
    if given := os.environ.get("RUSTC") or os.environ.get("CARGO_BUILD_RUSTC"):
        return given
    named = (
        (each.path.parent.parent, name) for each in config_files(folder) for name in _texts(each.get("build", "rustc"))
    )
    return next((str(_program(*each)) for each in named), "rustc")


def values_of(table: object) -> list[Any]:
    return list(table.values()) if isinstance(table, dict) else []


def _program(base: Path, name: str) -> Path:
    return base / name if "/" in name else Path(shutil.which(name) or name)


def _texts(value: object) -> list[str]:
    return [
        each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str) and "\0" not in each
    ]


def _with_includes(path: Path, seen: set[str]) -> Iterator[Document]:
    """A file beats those that it includes, and a later one of those an earlier one."""
    seen.add(os.path.realpath(path))
    yield (config := read_toml(path))
    entries = config.get("include")
    for entry in reversed(entries) if isinstance(entries, list) else ():
        included = path.parent / str(entry.get("path") if isinstance(entry, dict) else entry)
        if included.is_file() and os.path.realpath(included) not in seen:
            yield from _with_includes(included, seen)


def flag_keys(config: Document) -> Iterator[tuple[str, ...]]:
    targets = config.get("target")
    tables = [("build",), *(("target", name) for name in (targets if isinstance(targets, dict) else ()))]
    return ((*table, "rustflags") for table in tables if config.get(*table, "rustflags") is not None)
