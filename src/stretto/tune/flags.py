"""The part of tuning that needs rustflags: the CPU level and PGO, as far as the project and the machine allow them."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp

from stretto.base.units import listed
from stretto.cargo.rustflags import FlagsBarredError, ProjectFlags
from stretto.model.changes import Change
from stretto.trials.testbed import Testbed
from stretto.tune import guidance
from stretto.tune.builds import CandidateBuilds
from stretto.tune.candidates import Candidate
from stretto.tune.guidance import NoGuidanceError


class FlagChoices:
    def __init__(self, testbed: Testbed, cpu_levels: Sequence[str], *, allows_pgo: bool) -> None:
        self._scratch, self._allows_pgo = testbed.scratch, allows_pgo
        self.warnings: list[str] = []
        """Of whatever was asked for and cannot be tried."""
        self.config: ProjectFlags | None = None
        self.cpu_levels: Sequence[str] = ()
        self.profdata: Path | None = None
        self._toolchain = toolchain = testbed.toolchain
        try:
            config = ProjectFlags(testbed.folder, toolchain)
            if not all(map(testbed.may_edit, config.before)):
                raise FlagsBarredError(f"{testbed.folder / '.cargo'} leads outside the project")
            self.config, self.cpu_levels = config, cpu_levels
            if allows_pgo:
                config.require_room_for_guidance()
                guidance.require_counts_would_fit(testbed)
                self.profdata = guidance.find_profdata(toolchain)
        except (FlagsBarredError, NoGuidanceError) as reason:
            lost = ["The CPU level"] * (self.cpu_levels != cpu_levels and bool(cpu_levels)) + ["PGO"] * allows_pgo
            self.warnings += [f"{each} was not tried, because {reason}." for each in lost]

    def as_found(self, plain: Candidate) -> tuple[Candidate, list[Change]]:
        """With the flags of an earlier run or, if this one does not allow them, the changes that take them out."""
        if (config := self.config) is None:
            return plain, []
        if config.target_cpu in (None, *self.cpu_levels) and (self._allows_pgo or not config.profile_data):
            return replace(plain, target_cpu=config.target_cpu, profile_data=config.profile_data), []
        self.warnings.append("The flags of an earlier --tune are taken out, since this run does not allow them.")
        return plain, self.changes_for(plain)

    def price_of(self, chosen: Candidate) -> list[str]:
        """As a warning, if it is for a named processor."""
        needed = self._toolchain.features_beyond_baseline(chosen.target_cpu) if chosen.target_cpu else []
        if not needed:
            return []
        whose = "the processor that builds it" if chosen.target_cpu == "native" else f"`{chosen.target_cpu}`"
        return [
            f"The program is now built for {whose}, and can crash with an illegal instruction on one that lacks any of "
            f"{listed(needed)}. For a portable build, run `stretto optimize --tune` without a target CPU."
        ]

    def changes_for(self, candidate: Candidate) -> list[Change]:
        if self.config is None:
            return []
        data = candidate.profile_data.read_bytes() if candidate.profile_data else None
        wanted, before = self.config.contents(candidate.target_cpu, data), self.config.before
        return [Change(path, before[path], after) for path, after in wanted.items() if after != before[path]]

    def guided(self, builds: CandidateBuilds, bases: list[Candidate]) -> list[Candidate]:
        """Each with the counts from its own runs."""
        assert self.profdata is not None
        guided, problems = [], []
        for base, build in zip(bases, builds.instrumented(bases), strict=True):
            try:
                if isinstance(build, str):
                    raise NoGuidanceError(f"with counters, {build}")
                data = guidance.train(builds.baseline, build, self.profdata, Path(mkdtemp(dir=self._scratch)))
                guided.append(replace(base, profile_data=data))
            except NoGuidanceError as reason:
                problems.append(f"PGO was not tried, because {reason}.")
        self.warnings += [] if guided else problems[:1]
        return guided
