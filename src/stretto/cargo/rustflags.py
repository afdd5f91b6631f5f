"""Adds Stretto's flags to `.cargo/config.toml`, where they join the user's and displace none.

Cargo takes its flags from one source: the environment, or else all the `target` tables that apply, or else `build`.
Within a source, lists from several files are joined, and a nearer string replaces a farther one. A mix is an error.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stretto.base.documents import Document
from stretto.base.errors import StrettoError
from stretto.base.files import Contents, content_of
from stretto.cargo import cfg, toml_edit
from stretto.cargo.configs import config_files, flag_keys
from stretto.cargo.overrides import rustflags_variables
from stretto.cargo.toolchain import Toolchain

WRAPPER = Path(__file__).with_name("stretto-rustc.sh")
_PROFILE_DATA = "stretto.profdata"
_BUILD_KEY = ("build", "rustflags")
_WRAPPER_KEY, _WRAPPER_PATH = ("build", "rustc-wrapper"), f".cargo/{WRAPPER.name}"
# The first marks the flag after it as ours. The second switches the wrapper on, and makes Cargo rebuild.
_CPU_MARK, _PGO_MARK = "--cfg=stretto_cpu", "--cfg=stretto_pgo"
_CPU_FLAG = "-Ctarget-cpu="
_Key = tuple[str, ...]
_Flags = str | list[str]


class FlagsBarredError(Exception):
    """The message says why flags in the project's config would not work, and what to do about it."""


@dataclass(frozen=True)
class _Words:
    users: list[str]
    target_cpu: str | None
    is_guided: bool


class ProjectFlags:
    def __init__(self, folder: Path, toolchain: Toolchain) -> None:
        """`folder` is where Cargo is run. Raises `FlagsBarredError`."""
        self._folder, found = folder / ".cargo", list(config_files(folder))
        _require_files_decide(found)
        is_own = bool(found) and found[0].path.parent == self._folder
        self._own = found[0] if is_own else Document(self._folder / "config.toml", "", {})
        self._inherited = found[is_own:]
        tables = [key for key in _tables_that_apply(found, toolchain) if _split(_merged(found, key)).users]
        self._keys = tables or [_BUILD_KEY]
        if tables and self._own.get(*_BUILD_KEY) and not _split(_as_list(self._own.get(*tables[-1]))).users:
            raise FlagsBarredError(
                f"your rustflags come from a `target` table outside the project, and one in {self._own.path} would "
                "hide its `build.rustflags` on other machines. Move those to the same table there"
            )
        self.users = [word for key in self._keys for word in _split(_merged(found, key)).users]
        """The flags that rustc gets without ours."""
        present = _split([word for key in flag_keys(self._own) for word in _as_list(self._own.get(*key))])
        data = self._folder / _PROFILE_DATA
        self.target_cpu = present.target_cpu
        self.profile_data = data if present.is_guided and data.is_file() else None
        self.before: Contents = {path: content_of(path) for path in (self._own.path, self._folder / WRAPPER.name, data)}

    def require_room_for_guidance(self) -> None:
        if shutil.which("bash") is None:
            raise FlagsBarredError("it needs `bash`")
        wrappers = [os.environ.get(name) for name in ("RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WRAPPER")]
        wrappers += [config.get(*_WRAPPER_KEY) for config in (self._own, *self._inherited)]
        if any(wrapper not in (None, _WRAPPER_PATH) for wrapper in wrappers):
            raise FlagsBarredError("it needs Cargo's `rustc-wrapper`, and one is set already. Unset that to have it")
        if any(
            "profile-use" in word or "profile-generate" in word or "instrument-coverage" in word for word in self.users
        ):
            raise FlagsBarredError("your rustflags have a profile or counters of their own")

    def variables(self, target_cpu: str | None, *more: str) -> dict[str, str]:
        """The environment for a build with these flags in place of any that we wrote before."""
        cpu = [f"{_CPU_FLAG}{target_cpu}"] if target_cpu else []
        return {"CARGO_ENCODED_RUSTFLAGS": "\x1f".join([*self.users, *cpu, *more])}

    def contents(self, target_cpu: str | None, profile_data: bytes | None) -> Contents:
        """The files of `.cargo` for the same."""
        ours = [_CPU_MARK, f"{_CPU_FLAG}{target_cpu}"] * bool(target_cpu) + [_PGO_MARK] * bool(profile_data)
        written = (key for key in flag_keys(self._own) if _split(words := _as_list(self._own.get(*key))).users != words)
        values: dict[_Key, Any] = {key: self._value(key, []) for key in written}
        if ours:
            values[self._keys[-1]] = self._value(self._keys[-1], ours)
        if profile_data or self._own.get(*_WRAPPER_KEY) == _WRAPPER_PATH:
            values[_WRAPPER_KEY] = _WRAPPER_PATH if profile_data else None
        text = _with_values(self._own, values)
        return {
            self._own.path: text.encode() if text.strip() else None if values else self.before[self._own.path],
            self._folder / WRAPPER.name: WRAPPER.read_bytes() if profile_data else None,
            self._folder / _PROFILE_DATA: profile_data,
        }

    def _value(self, key: _Key, ours: list[str]) -> _Flags | None:
        own, inherited = self._own.get(*key), _nearest(self._inherited, key)
        if not isinstance(inherited if own is None else own, str):
            return [*_split(_as_list(own)).users, *ours] or None
        words = [*_split(_as_list(inherited if own is None else own)).users, *ours]
        return None if words == _as_list(inherited) else " ".join(words)


def _with_values(config: Document, values: dict[_Key, Any]) -> str:
    text = toml_edit.plain(config.text)
    for key, value in values.items():
        if (edited := toml_edit.with_keys(text, key[:-1], {key[-1]: value})) is None:
            problem = "this cannot be edited without changing something else"
            raise StrettoError(config.complaint(key, problem, "Write it as a table with a header."))
        text = edited
    return toml_edit.as_saved(config.text, text)


def _require_files_decide(configs: list[Document]) -> None:
    if names := rustflags_variables():
        raise FlagsBarredError(
            f"{names[0]} is set, and would override the flags that Stretto writes. Move yours to .cargo/config.toml"
        )
    for config in configs:
        if "include" in config.data:
            raise FlagsBarredError(f"{config.path} includes other files, whose rustflags Stretto might displace")
        if any("target_feature" in key[1] for key in flag_keys(config)):
            raise FlagsBarredError(f"{config.path} has rustflags that depend on the processor's features")


def _tables_that_apply(configs: list[Document], toolchain: Toolchain) -> list[_Key]:
    """In the order in which Cargo joins them."""
    keys = {key for config in configs for key in flag_keys(config) if key[0] == "target"}
    conditions = toolchain.conditions() if keys else set()
    by_condition = sorted(key for key in keys if key[1].startswith("cfg(") and cfg.holds(key[1], conditions))
    return [key for key in keys if key[1] == toolchain.target] + by_condition


def _nearest(configs: list[Document], key: _Key) -> Any:
    return next((value for config in configs if (value := config.get(*key)) is not None), None)


def _merged(configs: list[Document], key: _Key) -> list[str]:
    if isinstance(nearest := _nearest(configs, key), str):
        return _as_list(nearest)
    return [word for config in reversed(configs) for word in _as_list(config.get(*key))]


def _as_list(value: object) -> list[str]:
    return value.split() if isinstance(value, str) else list(map(str, value)) if isinstance(value, list) else []


def _split(words: list[str]) -> _Words:
    users, target_cpu = [], None
    for before, word in zip(["", *words], words, strict=False):
        if before == _CPU_MARK and word.startswith(_CPU_FLAG):
            target_cpu = word.removeprefix(_CPU_FLAG)
        elif word not in (_CPU_MARK, _PGO_MARK):
            users.append(word)
    return _Words(users, target_cpu, _PGO_MARK in words)
