"""Settings outside the manifest, and crate types, that silently defeat the release profile."""

import os
import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from stretto.base.documents import Document
from stretto.cargo.configs import config_files, flag_keys, named_targets, table_for
from stretto.cargo.manifest_edit import repairs_for
from stretto.cargo.workspace import Workspace
from stretto.model.profiles import ProfileKeys, variable_for, written

_CODEGEN_FLAG = re.compile(r"(?:-C|--codegen)[\s=\x1f]*([\w-]+)(?:=([^\s\x1f]+))?")
_FALSE = ("n", "no", "off", "false")
_HOST = "host-tuple"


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
    named = list(map(table_for, named_targets(built_in)))
    if named and not any(each == _HOST or each.startswith(_machine()) for each in named):
        found.warnings.append(
            f"Cargo builds for {named[0]} (`build.target`), and the backends were chosen for this machine. "
            "They may not be the fastest there."
        )
    for config in config_files(built_in):
        found.config_files.append(config.path)
        for key, wanted in keys.items():
            if key not in decided and (value := config.get("profile", "release", key)) is not None:
                decided.add(key)
                if value != wanted:
                    problem = f"this overrides `{key}` in the manifest"
                    found.warnings.append(config.complaint(("profile", "release", key), problem, "Remove it."))
        for place in (each for each in flag_keys(config) if each[0] == "build" or _may_apply(each[1], named)):
            words = " ".join(map(str, flags)) if isinstance(flags := config.get(*place), list) else str(flags)
            _check_flags(found, f"{config.path}:{config.line_of(place)}", words, keys)
    for member in workspace.members:
        found.warnings += _member_warnings(member, member is workspace.root, keys)
    _check_packages(found, workspace, [*config_files(built_in), workspace.root], keys)
    found.keys |= decided
    return found


def rustflags_variables() -> list[str]:
    return sorted(name for name in os.environ if re.fullmatch(r"(CARGO_\w+_)?RUSTFLAGS", name))


def _may_apply(table: str, named: list[str]) -> bool:
    """Without asking rustc, which a run that builds nothing can do without."""
    is_for_host = not named or _HOST in named
    return table.startswith("cfg(") or table in named or (is_for_host and table.startswith(_machine()))


def _machine() -> str:
    return platform.machine().replace("arm64", "aarch64").replace("amd64", "x86_64")


def _check_packages(found: Overrides, workspace: Workspace, documents: list[Document], keys: ProfileKeys) -> None:
    """A package's own table beats the profile. `"*"` stands for all but the workspace's members."""
    members = {str(name) for each in workspace.members if (name := each.get("package", "name"))}
    for key in (each for each in ("opt-level", "codegen-units") if each in keys):
        decided: set[str] = set()
        for document in documents:
            tables = document.get("profile", "release", "package")
            for spec in tables if isinstance(tables, dict) else ():
                place, name = ("profile", "release", "package", spec, key), re.split("[@:]", spec)[0]
                if name not in decided and (value := document.get(*place)) is not None:
                    decided.add(name)
                    if value != keys[key]:
                        whom = "every dependency" if name == "*" else f"`{name}`"
                        problem = f"{whom} is built with `{key} = {value}`, whatever the release profile says"
                        found.warnings.append(document.complaint(place, problem, "Remove it, unless that is meant."))
        found.keys |= {key} if members and members <= decided else set()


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
        quoted = (f"Cargo rejects this quoted `{key}`" for key in repairs_for(member))
        problem = next(quoted, "Cargo ignores the profile of a workspace member")
        yield member.complaint(("profile", "release"), problem, "Remove this profile.")
    kinds = member.get("lib", "crate-type")
    kinds = [str(kind) for kind in kinds] if isinstance(kinds, list) else []
    if keys.get("lto") != "off" and ("dylib" in kinds or (len(kinds) > 1 and {"lib", "rlib"} & set(kinds))):
        problem = f"Cargo does no LTO for a library of type {' + '.join(kinds)}"
        yield member.complaint(("lib", "crate-type"), problem, "Build it as a `cdylib` or `staticlib` alone to get it.")
