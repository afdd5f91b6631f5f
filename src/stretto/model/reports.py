"""The versioned files that Stretto writes for other tools. docs/report.md describes their fields."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from pydantic import AwareDatetime, TypeAdapter

from stretto._version import __version__
from stretto.base.stored import dump_record
from stretto.base.timing_lock import LockWait
from stretto.model.branches import Branch
from stretto.model.changes import Undo
from stretto.model.checkpoints import Checkpoints
from stretto.model.cleaning import CleanReport
from stretto.model.comparison import CompareReport
from stretto.model.contraction import Plan
from stretto.model.diagnosis import DiagnoseReport, Diagnosis
from stretto.model.fleet import ProjectResult
from stretto.model.gpu_paths import GpuPath
from stretto.model.outcome import Outcome
from stretto.model.pipeline import AlsoRead, Phase, PhaseResult, PhaseState, Transpiled
from stretto.model.profiles import PlannedName, ProfileKeys
from stretto.model.proposals import Request
from stretto.model.rewrite import Rewrite
from stretto.model.routing import Benchmarks, Curve, RoutedTarget, Threshold
from stretto.model.settings import Settings
from stretto.model.summary import Summary
from stretto.model.targets import Contraction, Target
from stretto.model.timings import Cpu, Gpu, MachineProfile
from stretto.model.tolerance import Tolerance
from stretto.model.trade_offs import TradeOff
from stretto.model.tune import Tune
from stretto.model.validation import AgainstLast, Check, OverPython, WorkloadSpeedup
from stretto.model.workloads import Speedup, WorkloadResult

RUN_PAGE, BATCH_PAGE = "report.html", "batch.html"

_ENTRIES_PER_CHUNK = 1000


@dataclass(frozen=True, kw_only=True)
class ScanReport(Outcome):
    """What `stretto scan --json` prints."""

    files_scanned: int = 0
    contractions: list[Contraction] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)


@dataclass(frozen=True)
class AppliedProfile:
    name: PlannedName
    manifest: str
    keys: ProfileKeys
    diff: str


@dataclass(frozen=True)
class Machine:
    cpu: Cpu | None = None
    gpu: Gpu | None = None


@dataclass(frozen=True, kw_only=True)
class Report(Outcome):
    """What `stretto optimize --json` prints, and `.stretto/report.json`."""

    files_scanned: int = 0
    project: str | None = None
    rust_folder: str | None = None
    dry_run: bool = False
    flags: list[str] = field(default_factory=list)
    enough_budget_seconds: int | None = None
    settings: Settings | None = None
    machine: Machine = Machine()
    profile: AppliedProfile | None = None
    rewrite: Rewrite | None = None
    diagnosis: Diagnosis | None = None
    trade_offs: list[TradeOff] = field(default_factory=list)
    tune: Tune | None = None
    patch: str = ""
    branch: Branch | None = None
    gpu_paths: list[GpuPath] = field(default_factory=list)
    benchmarks: Benchmarks = field(default_factory=Benchmarks)
    thresholds: list[Threshold] = field(default_factory=list)
    curves: list[Curve] = field(default_factory=list)
    contractions: list[Contraction] = field(default_factory=list)
    networks: list[Plan] = field(default_factory=list)
    targets: list[RoutedTarget] = field(default_factory=list)
    lock_wait: LockWait | None = None


@dataclass(frozen=True, kw_only=True)
class ValidationReport(Outcome):
    """What `stretto validate --json` prints, and `.stretto/validation.json`."""

    project: str | None = None
    verdict: Literal["passed", "failed", "incomplete"] = "incomplete"
    changed_files: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    workloads: list[WorkloadResult] = field(default_factory=list)
    speedup: Speedup | None = None
    speedups: list[WorkloadSpeedup] = field(default_factory=list)
    over_python: list[OverPython] = field(default_factory=list)
    tolerance: Tolerance | None = None
    largest_error: float | None = None
    against_last: AgainstLast | None = None
    wrong_files: list[str] = field(default_factory=list)
    also_read: AlsoRead = field(default_factory=AlsoRead)
    lock_wait: LockWait | None = None

    def checked(self, checks: Iterable[Check]) -> Self:
        return replace(self, checks=[*self.checks, *checks])


@dataclass(frozen=True, kw_only=True)
class RunReport(Report):
    """What `stretto run --json` prints, and `.stretto/run.json`."""

    host: str | None = None
    phases: list[PhaseResult] = field(default_factory=list)
    transpile: Transpiled | None = None
    validation: ValidationReport | None = None
    rolled_back: list[str] = field(default_factory=list)

    @property
    def failed_phase(self) -> Phase | None:
        return next((each.phase for each in self.phases if each.status == "failed"), None)

    @property
    def is_unchanged(self) -> bool:
        return {each.status for each in self.phases} == {"unchanged"}

    @property
    def slowdown(self) -> AgainstLast | None:
        against = self.validation.against_last if self.validation else None
        return against if against and against.is_slower else None


@dataclass(frozen=True, kw_only=True)
class BatchReport(Outcome):
    """What `stretto batch --json` prints, and `batch.json`."""

    folder: str | None = None
    dry_run: bool = False
    started_at: AwareDatetime | None = None
    seconds: float = 0.0
    projects: list[ProjectResult] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class StatusReport(Outcome):
    """What `stretto status --json` prints."""

    project: str | None = None
    phases: list[PhaseState] = field(default_factory=list)
    is_running: bool = False
    next_phase: Phase | None = None
    summary: Summary | None = None
    """The last run's, if nothing has changed since."""
    speedup: Speedup | None = None


@dataclass(frozen=True, kw_only=True)
class ContractReport(Plan, Outcome):
    """What `stretto contract --json` prints."""


@dataclass(frozen=True)
class Tool:
    name: str
    needed_for: str
    is_required: bool
    is_usable: bool
    detail: str
    """What was found, or what is wrong and how to mend it."""


@dataclass(frozen=True, kw_only=True)
class DoctorReport(Outcome):
    """What `stretto doctor --json` prints."""

    tools: list[Tool] = field(default_factory=list)


@dataclass(frozen=True)
class Decision:
    file: str
    line: int
    column: int
    function: str
    pattern: str
    selected: str
    basis: str


@dataclass(frozen=True, kw_only=True)
class Handoff:
    """`.stretto/handoff.json`: what Phase 4 needs, and the hashes by which it can tell that this is stale."""

    schema: Literal[1] = 1
    stretto: str = __version__
    rust_folder: str
    sha256: dict[str, str]
    profile: AppliedProfile | None
    workloads: list[str] = field(default_factory=list)
    binary: str | None = None
    searched: str | None = None
    tolerance: Tolerance | None = None
    gpu_paths: list[GpuPath] = field(default_factory=list)
    decisions: list[Decision]


# Each format that has a published schema, by the schema's name.
FORMATS: dict[str, type[Any]] = {
    "report": Report,
    "scan": ScanReport,
    "handoff": Handoff,
    "machine": MachineProfile,
    "validation": ValidationReport,
    "undo": Undo,
    "run": RunReport,
    "batch": BatchReport,
    "status": StatusReport,
    "pipeline": Checkpoints,
    "contract": ContractReport,
    "doctor": DoctorReport,
    "diagnose": DiagnoseReport,
    "proposer": Request,
    "compare": CompareReport,
    "clean": CleanReport,
}
Record = (
    ScanReport
    | Report
    | Handoff
    | ValidationReport
    | BatchReport
    | StatusReport
    | ContractReport
    | DoctorReport
    | DiagnoseReport
    | CompareReport
    | CleanReport
)


def json_chunks(record: Record) -> Iterator[bytes]:
    """The record's JSON in pieces, so that a scan with 300,000 targets never holds it all.

    The long list comes last, with one entry to a line.
    """
    if not isinstance(record, ScanReport | Report | Handoff):
        yield dump_record(record)
        return
    name, entries = ("decisions", record.decisions) if isinstance(record, Handoff) else ("targets", record.targets)
    head = TypeAdapter(type(record)).dump_json(record, indent=2, exclude={name})
    yield head.removesuffix(b"\n}") + f',\n  "{name}": ['.encode()
    if entries:
        dump = TypeAdapter(type(entries[0])).serializer.to_json
        for start in range(0, len(entries), _ENTRIES_PER_CHUNK):
            lines = map(dump, entries[start : start + _ENTRIES_PER_CHUNK])
            yield (b",\n    " if start else b"\n    ") + b",\n    ".join(lines)
    yield b"\n  ]\n}\n" if entries else b"]\n}\n"


def to_json(record: Record) -> bytes:
    return b"".join(json_chunks(record))
