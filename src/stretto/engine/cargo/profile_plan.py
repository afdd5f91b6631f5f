"""Works out the change to the root manifest."""

from dataclasses import dataclass
from pathlib import Path

from stretto.engine.cargo.manifest_edit import with_release_keys
from stretto.engine.cargo.overrides import find_overrides
from stretto.engine.cargo.profiles import PROFILES, ProfileKeys, ProfileName
from stretto.engine.cargo.workspace import find_workspace


@dataclass(frozen=True)
class ProfilePlan:
    manifest: Path
    keys: ProfileKeys
    before: str
    after: str
    warnings: list[str]
    build_files: list[Path]
    """The manifests and Cargo config files that were read."""
    flags_check_overflow: bool
    """Whether the rustflags turn overflow checks on, which Cargo's messages do not show."""


def plan_profile(manifest: Path, name: ProfileName) -> ProfilePlan:
    workspace = find_workspace(manifest)
    overrides = find_overrides(workspace, manifest.parent, PROFILES[name])
    keys = {key: value for key, value in PROFILES[name].items() if not (key == "lto" and overrides.forbids_lto)}
    root = workspace.root
    inside = [path for path in overrides.config_files if path.is_relative_to(root.path.parent)]
    return ProfilePlan(
        manifest=root.path,
        keys=keys,
        before=root.text,
        after=with_release_keys(root, keys),
        warnings=workspace.warnings + overrides.warnings,
        build_files=[member.path for member in workspace.members] + inside,
        flags_check_overflow=overrides.checks_overflow,
    )
