"""Works out the change to the root manifest."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from stretto.engine.cargo.manifest_edit import is_tuned, with_release_keys
from stretto.engine.cargo.overrides import find_overrides
from stretto.engine.cargo.profiles import CARGO_DEFAULTS, PROFILES, ProfileKeys, ProfileName
from stretto.engine.cargo.workspace import find_workspace
from stretto.engine.documents import Document

PlannedName = ProfileName | Literal["tuned"]


@dataclass(frozen=True)
class ProfilePlan:
    root: Document
    name: PlannedName
    keys: ProfileKeys
    after: str
    warnings: list[str]
    build_files: list[Path]
    """The manifests and Cargo config files that were read."""
    flags_check_overflow: bool
    """Whether the rustflags turn overflow checks on, which Cargo's messages do not show."""
    overridden: frozenset[str]

    @property
    def manifest(self) -> Path:
        return self.root.path

    @property
    def before(self) -> str:
        return self.root.text

    @property
    def present(self) -> ProfileKeys:
        return _present_keys(self.root)


def plan_profile(manifest: Path, name: ProfileName, *, keeps_tuned: bool = False) -> ProfilePlan:
    workspace = find_workspace(manifest)
    root = workspace.root
    is_kept = keeps_tuned and is_tuned(root)
    wanted = _present_keys(root) if is_kept else PROFILES[name]
    overrides = find_overrides(workspace, manifest.parent, CARGO_DEFAULTS | wanted)
    keys = {key: value for key, value in wanted.items() if not (key == "lto" and overrides.forbids_lto)}
    inside = [path for path in overrides.config_files if path.is_relative_to(root.path.parent)]
    return ProfilePlan(
        root=root,
        name="tuned" if is_kept else name,
        keys=keys,
        after=with_release_keys(root, keys, marks_tuned=is_kept),
        warnings=workspace.warnings + overrides.warnings,
        build_files=[member.path for member in workspace.members] + inside,
        flags_check_overflow=overrides.checks_overflow,
        overridden=frozenset(overrides.keys),
    )


def plan_tuned(plan: ProfilePlan, keys: ProfileKeys) -> ProfilePlan:
    return replace(plan, name="tuned", keys=keys, after=with_release_keys(plan.root, keys, marks_tuned=True))


def _present_keys(root: Document) -> ProfileKeys:
    """With Batuta's quoted `opt-level` as the number that it was meant to be."""
    values = {key: root.get("profile", "release", key) for key in CARGO_DEFAULTS}
    return {
        key: int(value) if isinstance(value, str) and value.isascii() and value.isdigit() else value
        for key, value in values.items()
        if isinstance(value, int | str)
    }
