"""The rounds of asking and judging. They follow the rules' search, and build on what it kept."""

import math
from dataclasses import replace

from stretto.base import cancellation, clock, progress
from stretto.base.files import Contents, printable
from stretto.base.units import counted
from stretto.model.diagnosis import Diagnosis
from stretto.model.proposals import RULE, Proposal, ProposedPatch, Request
from stretto.model.rewrite import Edit
from stretto.phases.optimize.diagnosing import diagnosis_of
from stretto.phases.optimize.job import Job
from stretto.phases.optimize.proposals.asking import ask
from stretto.phases.optimize.proposals.judging import LostError, PatchJudge
from stretto.phases.optimize.scanning import Snapshot
from stretto.rust.exact.items import FileDeclarations
from stretto.search import explanation
from stretto.search.confirmation import timed_afresh, with_kept
from stretto.search.rewritten import Rewritten
from stretto.search.sources import Sources
from stretto.trials.baseline import DivergedError
from stretto.trials.original import Original

_ROUNDS, _MOST_PATCHES = 3, 8
_ANSWERING_SECONDS = 120.0


def with_proposals(job: Job, snapshot: Snapshot, sources: Sources, rewritten: Rewritten) -> Rewritten:
    original = rewritten.original
    if original is None or not original.baseline.timed:
        warning = "The proposer was not asked, since no patch could have been checked and timed."
        return replace(rewritten, warnings=[*rewritten.warnings, warning])
    rounds, deadline = _Rounds(job, snapshot, original, sources, rewritten), job.budget.proposing_deadline
    warnings = ["The budget ran out before the proposer had had its rounds. Raise --budget."]
    try:
        rounds.run(deadline)
        warnings = rounds.warnings
    except cancellation.CancelledError:
        cancellation.check()
    except DivergedError as error:
        return replace(rewritten, warnings=[*rewritten.warnings, f"No proposal was kept, as {error.conclusion[1]}."])
    return rounds.result(warnings)


class _Rounds:
    def __init__(self, job: Job, snapshot: Snapshot, original: Original, sources: Sources, so_far: Rewritten) -> None:
        self._job, self._snapshot, self._original, self._sources, self._so_far = (
            job,
            snapshot,
            original,
            sources,
            so_far,
        )
        self._best = so_far.best
        self._records: list[Proposal] = []
        self._kept: list[tuple[Proposal, Contents]] = []
        self._edits: list[Edit] = []
        self.warnings: list[str] = []

    def run(self, deadline: float | None) -> None:
        """Raises `CancelledError` at the deadline."""

        def is_late() -> bool:
            return deadline is not None and clock.now() > deadline

        seen: set[str] = set()
        for number in range(1, _ROUNDS + 1):
            with progress.stage(f"Asking the proposer, round {number}"):
                with cancellation.when(is_late):
                    request = self._request(number)
                    cancellation.check()
                answer = self._answer(request, deadline - clock.now() if deadline else math.inf)
            if not (new := list({each.patch: each for each in answer if each.patch not in seen}.values())):
                self.warnings += ["The proposer offered no patch."] * (number == 1)
                return
            with progress.stage(f"Judging its patches, round {number}"), cancellation.when(is_late):
                for patch in new[:_MOST_PATCHES]:
                    seen.add(patch.patch)
                    self._records.append(self._judged(patch, number))
        if left := len(new[_MOST_PATCHES:]):
            self.warnings.append(f"The last round took {_MOST_PATCHES} patches, and left {left} unjudged.")

    def result(self, warnings: list[str]) -> Rewritten:
        so_far, record = self._so_far, replace(self._so_far.record, proposals=self._records)
        if not self._kept:
            return replace(so_far, record=record, warnings=so_far.warnings + warnings)
        is_all = so_far.kept is None and len(self._kept) == 1
        total = self._kept[0][0].speedup if is_all else timed_afresh(self._original, self._best, None)[0]
        record = replace(record, speedup=total, edits=explanation.in_order([*record.edits, *self._edits]))
        caution = f"The result has {counted(len(self._kept), 'proposal')}: tested, not proven. Review the diff."
        return replace(
            so_far,
            record=with_kept(record, self._best),
            kept=self._best,
            by_rules=so_far.kept,
            proposed=self._kept,
            exhausted=None,
            warnings=[*so_far.warnings, *warnings, caution],
        )

    def _request(self, number: int) -> Request:
        testbed, version = self._sources.testbed, self._best.trial.version
        found = diagnosis_of(self._snapshot, self._so_far, version)
        diagnosis = replace(found.diagnosis, flame=[]) if found else Diagnosis()
        testbed.sandbox.edit(version.contents)
        folder = testbed.sandbox.inside(testbed.project.rust_folder)
        return Request(
            round=number,
            rounds=_ROUNDS,
            folder=printable(folder),
            workloads=[each.name for each in self._best.baseline.timed],
            diagnosis=diagnosis,
            sources={each.file: (folder / each.file).read_bytes().decode() for each in diagnosis.hot_spots},
            earlier=list(self._records),
        )

    def _answer(self, request: Request, seconds_left: float) -> list[ProposedPatch]:
        options, sandbox = self._job.options, self._sources.testbed.sandbox
        assert options.propose is not None
        own = options.propose_seconds or _ANSWERING_SECONDS
        try:
            return ask(options.propose, request, *min((own, "--propose-timeout"), (seconds_left, "--budget")))
        finally:
            sandbox.undo(sandbox.changes())

    def _judged(self, patch: ProposedPatch, number: int) -> Proposal:
        judge = PatchJudge(self._original, self._sources, self._best)
        record = Proposal(patch.name, number, "declined", "")
        try:
            edits = judge.edits_of(patch.patch)
            names = {name: file.path for name, file in self._sources.files.items() if file.path in edits}
            record = replace(record, files=list(names))
            new = judge.built(patch.name, edits)
            record = replace(record, speedup=judge.gain_of(new))
            record = replace(record, status="kept", reason=f"tested, not proven: {judge.evidence_for(new)}")
        except LostError as lost:
            return replace(record, reason=lost.reason, speedup=lost.speedup or record.speedup)
        for name, path in names.items():
            before = self._best.trial.version.contents.get(path) or self._sources.originals[path]
            self._edits.append(_first_edit(name, before, edits[path], f"`{patch.name}` is tested, not proven"))
        self._best = new
        self._kept.append((record, new.trial.version.contents))
        return record


def _first_edit(name: str, before: bytes, after: bytes, reason: str) -> Edit:
    offset = next((at for at, (old, new) in enumerate(zip(before, after, strict=False)) if old != new), 0)
    function = FileDeclarations(before).function_around(offset)
    return Edit(name, before.count(b"\n", 0, offset) + 1, function.name if function else "", RULE, "kept", reason)
