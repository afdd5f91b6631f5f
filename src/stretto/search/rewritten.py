"""What rewriting has come to: the search gives it, and offloads add to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from stretto.base.files import Contents
from stretto.cargo.dependencies import Dependency, with_dependencies
from stretto.kernels.regions.placement import Placement
from stretto.model.changes import Change
from stretto.model.gpu_paths import GpuPath
from stretto.model.proposals import Proposal
from stretto.model.reports import Report
from stretto.model.rewrite import Rewrite
from stretto.rewrite.choice import Choice
from stretto.search.confirmation import Kept
from stretto.search.judge import Passed
from stretto.search.sources import Sources
from stretto.trials.observed import KernelKey
from stretto.trials.original import Original


@dataclass(frozen=True, eq=False)
class PlacedRegion:
    placement: Placement
    span: range
    """The bytes of its loop in the file."""
    steps: int
    """In the workload where it does the most."""
    targets: frozenset[KernelKey]


@dataclass(frozen=True)
class Rewritten:
    record: Rewrite
    original: Original | None
    kept: Kept | None = None
    warnings: list[str] = field(default_factory=list)
    gpu_paths: list[GpuPath] = field(default_factory=list)
    dependencies: Mapping[Path, list[Dependency]] = field(default_factory=dict)
    """By manifest."""
    lock_changes: list[Change] = field(default_factory=list)
    regions: list[PlacedRegion] = field(default_factory=list)
    proposed: list[tuple[Proposal, Contents]] = field(default_factory=list)
    """The patches that were kept, each with the version that it gave."""
    by_rules: Kept | None = None
    """What had been kept before those."""
    keeps_own_profile: bool = False
    build_seconds: float = 0.0
    """Of one version. If none was timed, the time that was spent in trying."""
    exhausted: Sources | None = None
    """The sources, if another search of the result would find nothing new."""

    @property
    def changes(self) -> list[Change]:
        return self.kept.changes if self.kept else []

    @property
    def best(self) -> Kept:
        """What a later stage builds on: the kept version, or else the original."""
        assert self.original is not None
        baseline = self.original.baseline
        unedited = Passed(self.original.version, baseline.build, baseline.seconds)
        return self.kept or Kept(Choice(frozenset()), unedited, baseline, [])

    def region_around(self, target: KernelKey) -> PlacedRegion | None:
        return next((each for each in self.regions if target in each.targets), None)

    @property
    def is_conclusive(self) -> bool:
        return self.record.outcome in ("rewritten", "already_searched", "no_candidates", "no_gain")

    def added_to(self, report: Report) -> Report:
        failure = [] if self.is_conclusive else [f"Nothing was rewritten or verified: {self.record.reason}."]
        paths = report.gpu_paths + self.gpu_paths
        return replace(report.warned(self.warnings + failure), rewrite=self.record, gpu_paths=paths)

    def build_files(self, root: Change) -> list[Change]:
        """The change to the root manifest, with all that the offloads need of the manifests and the lock file."""
        changes = {root.path.resolve(): root}
        for path, needed in self.dependencies.items():
            own = changes.get(path.resolve()) or Change(path, content := path.read_bytes(), content)
            changes[path.resolve()] = Change(own.path, own.before, with_dependencies(own.after or b"", needed))
        return [*changes.values(), *self.lock_changes]
