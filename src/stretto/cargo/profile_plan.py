"""Works out the change to the root manifest."""

from dataclasses import dataclass, replace
from pathlib import Path

from stretto.base.documents import Document
from stretto.cargo.configs import config_files, values_of
from stretto.cargo.manifest_edit import is_tuned, repairs_for, with_release_keys
from stretto.cargo.overrides import find_overrides
from stretto.cargo.workspace import find_workspace
from stretto.model.profiles import CARGO_DEFAULTS, PROFILES, PlannedName, ProfileKeys, ProfileName


@dataclass(frozen=True)
class ProfilePlan:
    root: Document
    name: PlannedName
    keys: ProfileKeys
    after: str
    warnings: list[str]
    build_files: list[Path]
    """The manifests and Cargo config files that were read."""
    may_check_overflow: bool
    """Whether rustflags or another profile turn on overflow checks, without the debug assertions that code can see."""
    overridden: frozenset[str]

    @property
    def manifest(self) -> Path:
        return self.root.path

    @property
    def before(self) -> str:
        return self.root.text


def plan_profile(manifest: Path, name: ProfileName, *, keeps_tuned: bool = False, is_named: bool = True) -> ProfilePlan:
    """One that nobody has named weakens no key."""
    workspace = find_workspace(manifest)
    root = workspace.root
    is_kept = keeps_tuned and is_tuned(root)
    wanted = (
        present_keys(root) if is_kept else PROFILES[name] | ({} if is_named else _stronger_than(PROFILES[name], root))
    )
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
        may_check_overflow=overrides.checks_overflow or _has_checking_profile(root, manifest.parent),
        overridden=frozenset(overrides.keys),
    )


def plan_tuned(plan: ProfilePlan, keys: ProfileKeys) -> ProfilePlan:
    return replace(plan, name="tuned", keys=keys, after=with_release_keys(plan.root, keys, marks_tuned=True))


def _stronger_than(keys: ProfileKeys, root: Document) -> ProfileKeys:
    present, stronger = present_keys(root), ProfileKeys()
    if present.get("lto") in (True, "fat"):
        stronger["lto"] = present["lto"]
    if isinstance(units := present.get("codegen-units"), int) and 0 < units < int(keys["codegen-units"]):
        stronger["codegen-units"] = units
    return stronger


def _has_checking_profile(root: Document, folder: Path) -> bool:
    def checks(table: object, is_debug: bool) -> bool:
        if not isinstance(table, dict):
            return False
        is_debug = is_debug or table.get("inherits") in ("dev", "test")
        is_unseen = table.get("overflow-checks", is_debug) and not table.get("debug-assertions", is_debug)
        return is_unseen or any(checks(each, is_debug) for each in values_of(table.get("package")))

    tables = (each.get("profile") for each in (root, *config_files(folder)))
    return any(
        checks(table, name in ("dev", "test"))
        for each in tables
        if isinstance(each, dict)
        for name, table in each.items()
    )


def present_keys(root: Document) -> ProfileKeys:
    """With what Batuta has quoted as it was meant."""
    values = {key: root.get("profile", "release", key) for key in CARGO_DEFAULTS}
    return {key: value for key, value in values.items() if isinstance(value, int | str)} | repairs_for(root)
