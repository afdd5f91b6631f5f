"""The versioned files that Stretto writes for other tools. docs/report.md describes their fields."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

from stretto._version import __version__
from stretto.engine.cargo.profile_plan import PlannedName
from stretto.engine.cargo.profiles import ProfileKeys
from stretto.engine.measure.timings import Cpu, Gpu, MachineProfile
from stretto.engine.project.changes import Undo
from stretto.engine.project.settings import Settings
from stretto.engine.rewrite.records import Rewrite
from stretto.engine.routing.router import RoutedTarget
from stretto.engine.scan.targets import Target
from stretto.engine.stored import dump_record
from stretto.engine.tune.records import Tune
from stretto.engine.validate.records import Check, WorkloadSpeedup
from stretto.engine.workloads.records import Speedup, WorkloadResult
from stretto.engine.workloads.tolerance import Tolerance

_ENTRIES_PER_CHUNK = 1000


@dataclass(kw_only=True)
class _Outcome:
    schema: Literal[1] = 1
    stretto: str = __version__
    status: Literal["ok", "failed"] = "ok"
    error: str | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(kw_only=True)
class ScanReport(_Outcome):
    """What `stretto scan --json` prints."""

    files_scanned: int = 0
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


@dataclass(kw_only=True)
class Report(_Outcome):
    """What `stretto optimize --json` prints, and `.stretto/report.json`."""

    files_scanned: int = 0
    project: str | None = None
    rust_folder: str | None = None
    dry_run: bool = False
    settings: Settings | None = None
    machine: Machine = Machine()
    profile: AppliedProfile | None = None
    rewrite: Rewrite | None = None
    tune: Tune | None = None
    patch: str = ""
    targets: list[RoutedTarget] = field(default_factory=list)


@dataclass(kw_only=True)
class ValidationReport(_Outcome):
    """What `stretto validate --json` prints, and `.stretto/validation.json`."""

    project: str | None = None
    verdict: Literal["passed", "failed", "incomplete"] = "incomplete"
    changed_files: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    workloads: list[WorkloadResult] = field(default_factory=list)
    speedup: Speedup | None = None
    speedups: list[WorkloadSpeedup] = field(default_factory=list)
    tolerance: Tolerance | None = None
    largest_error: float | None = None


@dataclass(frozen=True)
class Decision:
    file: str
    line: int
    column: int
    function: str
    pattern: str
    selected: str
    basis: str


@dataclass(kw_only=True)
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
    decisions: list[Decision]


# Each format that has a published schema, by the schema's name.
FORMATS = {
    "report": Report,
    "scan": ScanReport,
    "handoff": Handoff,
    "machine": MachineProfile,
    "validation": ValidationReport,
    "undo": Undo,
}
Record = ScanReport | Report | Handoff | ValidationReport


def json_chunks(record: Record) -> Iterator[bytes]:
    """The record's JSON in pieces, so that a scan with 300,000 targets never holds it all.

    The long list comes last, with one entry to a line.
    """
    if isinstance(record, ValidationReport):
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


def json_schema(record_type: type[Any]) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **TypeAdapter(record_type).json_schema()}
