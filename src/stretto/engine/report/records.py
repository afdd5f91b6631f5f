"""The versioned files that Stretto writes for other tools. docs/report.md describes their fields."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic import TypeAdapter

from stretto._version import __version__
from stretto.engine.cargo.profiles import ProfileKeys, ProfileName
from stretto.engine.measure.timings import Cpu, Gpu
from stretto.engine.project.settings import Settings
from stretto.engine.routing.router import RoutedTarget
from stretto.engine.scan.targets import Target


@dataclass(kw_only=True)
class _Outcome:
    schema: Literal[1] = 1
    stretto: str = __version__
    status: Literal["ok", "failed"] = "ok"
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    files_scanned: int = 0


@dataclass(kw_only=True)
class ScanReport(_Outcome):
    """What `stretto scan --json` prints."""

    targets: list[Target] = field(default_factory=list)


@dataclass(frozen=True)
class AppliedProfile:
    name: ProfileName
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

    project: str | None = None
    rust_folder: str | None = None
    dry_run: bool = False
    settings: Settings | None = None
    machine: Machine = Machine()
    profile: AppliedProfile | None = None
    targets: list[RoutedTarget] = field(default_factory=list)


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
    decisions: list[Decision]


def to_json(record: ScanReport | Report | Handoff) -> bytes:
    return TypeAdapter(type(record)).dump_json(record, indent=2) + b"\n"


def json_schema(record_type: type[Any]) -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **TypeAdapter(record_type).json_schema()}
