"""Settings outside the manifest, and crate types, that silently defeat the release profile."""

import os
import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from stretto.engine.cargo.profiles import ProfileKeys, variable_for, written
from stretto.engine.cargo.workspace import Workspace
from stretto.engine.documents import Document, read_toml

_CODEGEN_FLAG = re.compile(r"(?:-C|--codegen)[\s=\x1f]*([\w-]+)(?:=([^\s\x1f]+))?")
_FALSE = ("n", "no", "off", "false")


@dataclass
class Overrides:
    warnings: list[str] = field(default_factory=list)
    forbids_lto: bool = False
    keys: set[str] = field(default_factory=set)
    """Those that the manifest has no say in."""
    checks_overflow: bool = False
    config_files: list[Path] = field(default_factory=list)


def find_overrides(workspace: Workspace, built_in: Path, keys: ProfileKeys) -> Overrides:
    """`built_in` is the folder that Cargo will be run in, where its search for config files starts."""
    found = Overrides()
    decided: set[str] = set()
    for key, wanted in keys.items():
        variable = variable_for(key)
        if variable in os.environ:
            decided.add(key)
            if os.environ[variable] != written(wanted):
                found.warnings.append(f"{variable}={os.environ[variable]} overrides `{key}` in the manifest. Unset it.")
    for variable in rustflags_variables():
        _check_flags(found, variable, os.environ[variable], keys)
    configs = list(config_files(built_in))
    named = str([os.environ.get("CARGO_BUILD_TARGET"), *(each.get("build", "target") for each in configs)])
    for config in configs:
        found.config_files.append(config.path)
        for key, wanted in keys.items():
            if key not in decided and (value := config.get("profile", "release", key)) is not None:
                decided.add(key)
                if value != wanted:
                    problem = f"this overrides `{key}` in the manifest"
                    found.warnings.append(config.complaint(("profile", "release", key), problem, "Remove it."))
        targets = config.get("target")
        for table in (
            ("build",),
            *(("target", name) for name in (targets if isinstance(targets, dict) else ()) if _may_apply(name, named)),
        ):
            if flags := config.get(*table, "rustflags"):
                place = f"{config.path}:{config.line_of((*table, 'rustflags'))}"
                _check_flags(found, place, " ".join(map(str, flags)) if isinstance(flags, list) else str(flags), keys)
    for member in workspace.members:
        found.warnings += _member_warnings(member, member is workspace.root, keys)
    found.keys |= decided
    return found


def config_files(folder: Path) -> Iterator[Document]:
    """Nearest first, which is the order of their precedence."""
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    for place in dict.fromkeys([*(parent / ".cargo" for parent in (folder, *folder.parents)), home]):
        # Where both exist, Cargo reads only the one without an extension.
        paths = [place / name for name in ("config", "config.toml") if os.access(place / name, os.R_OK)]
        if paths:
            yield from _with_includes(paths[0], set())


def rustflags_variables() -> list[str]:
    return sorted(name for name in os.environ if re.fullmatch(r"(CARGO_\w+_)?RUSTFLAGS", name))


def _with_includes(path: Path, seen: set[str]) -> Iterator[Document]:
    """A file beats those that it includes, and a later one of those an earlier one."""
    seen.add(os.path.realpath(path))
    yield (config := read_toml(path))
    entries = config.get("include")
    for entry in reversed(entries) if isinstance(entries, list) else ():
        included = path.parent / str(entry.get("path") if isinstance(entry, dict) else entry)
        if included.is_file() and os.path.realpath(included) not in seen:
            yield from _with_includes(included, seen)


def _may_apply(table: str, named_targets: str) -> bool:
    """Without asking rustc, which a run that builds nothing can do without."""
    machine = platform.machine().replace("arm64", "aarch64").replace("amd64", "x86_64")
    return table.startswith(("cfg(", machine)) or table in named_targets


def _check_flags(found: Overrides, place: str, flags: str, keys: ProfileKeys) -> None:
    for name, value in _CODEGEN_FLAG.findall(flags):
        name = name.replace("_", "-")
        found.keys |= keys.keys() & {name}
        if name in keys and value != str(keys[name]):
            found.warnings.append(f"{place}: `-C {name}` in the rustflags overrides the manifest. Remove it.")
        found.checks_overflow |= name in ("overflow-checks", "debug-assertions") and value not in _FALSE
        breaks_lto = (name == "prefer-dynamic" and value not in _FALSE) or (name == "embed-bitcode" and value in _FALSE)
        found.keys |= {"lto"} if breaks_lto else set()
        if breaks_lto and keys.get("lto") != "off":
            found.forbids_lto = True
            found.warnings.append(f"{place}: rustc cannot combine `-C {name}` with LTO, so `lto` is left as it is.")


def _member_warnings(member: Document, is_root: bool, keys: ProfileKeys) -> Iterator[str]:
    if not is_root and member.get("profile", "release") is not None:
        level = member.get("profile", "release", "opt-level")
        is_rejected = isinstance(level, str) and level.isdigit()
        problem = (
            "Cargo rejects a quoted `opt-level`" if is_rejected else "Cargo ignores the profile of a workspace member"
        )
        yield member.complaint(("profile", "release"), problem, "Remove this profile.")
    kinds = member.get("lib", "crate-type")
    kinds = [str(kind) for kind in kinds] if isinstance(kinds, list) else []
    if keys.get("lto") != "off" and ("dylib" in kinds or (len(kinds) > 1 and {"lib", "rlib"} & set(kinds))):
        problem = f"Cargo does no LTO for a library of type {' + '.join(kinds)}"
        yield member.complaint(("lib", "crate-type"), problem, "Build it as a `cdylib` or `staticlib` alone to get it.")
