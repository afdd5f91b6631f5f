"""What one run of the pipeline leaves for the next."""

from dataclasses import dataclass, field
from typing import Literal

from stretto._version import __version__
from stretto.engine.project.changes import Change
from stretto.engine.project.layout import Project
from stretto.engine.project.settings import RunOptions
from stretto.engine.stored import dump_record, read_record
from stretto.engine.workloads.tolerance import Tolerance

_NAME = "pipeline.json"


@dataclass(frozen=True)
class Tools:
    """The versions that a machine had."""

    host: str
    compiler: str
    transpiler: str


@dataclass(frozen=True)
class EarlierEdit:
    original_sha256: str
    base64: str | None


@dataclass(frozen=True)
class Unvalidated:
    """What Stretto had already done to the project when Phase 3 began."""

    edits: dict[str, EarlierEdit]
    tolerance: Tolerance | None


@dataclass(frozen=True, kw_only=True)
class Checkpoints:
    """`.stretto/pipeline.json`. Each phase has the hash of its inputs as they were when it last completed."""

    schema: Literal[1] = 1
    stretto: str = __version__
    options: RunOptions | None = None
    tools: Tools | None = None
    transpilation: str | None = None
    optimization: str | None = None
    validation: str | None = None
    generated: dict[str, str] = field(default_factory=dict)
    """The hash of each file that the transpiler wrote, by its path in the project."""
    unvalidated: Unvalidated | None = None
    """From the start of Phase 3 until Phase 4 ends."""

    def generated_in(self, project: Project) -> dict[str, str]:
        """By path in the Rust's folder, which may have been another."""
        prefix = f"{project.relative(project.rust_folder)}/"
        return {name.removeprefix(prefix): each for name, each in self.generated.items() if name.startswith(prefix)}


def read(project: Project) -> Checkpoints:
    path = project.artifacts / _NAME
    return read_record(path, Checkpoints, "Delete it to run every phase again.") if path.exists() else Checkpoints()


def write(project: Project, checkpoints: Checkpoints) -> None:
    project.write_artifact(_NAME, dump_record(checkpoints))


def as_change(project: Project, checkpoints: Checkpoints) -> Change:
    """For writing them in one step with the files that they describe."""
    return Change.to(project.artifacts / _NAME, dump_record(checkpoints))
