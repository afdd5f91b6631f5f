"""The file that lists a fleet's repositories, with their own settings and a schedule."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from stretto.base import urls
from stretto.base.documents import read_toml
from stretto.base.errors import UsageError
from stretto.base.files import BOM, read_text
from stretto.model.config import AnyCase, Count, FloatMode, InnerPath, Word
from stretto.model.config_faults import Section, checked, requiring
from stretto.model.profiles import ProfileName
from stretto.model.timings import Seconds
from stretto.model.trade_offs import TradeOffName


class Overrides(Section):
    """The flags of `stretto run`, and the limits of a batch."""

    transpiler: Word | None = None
    profile: Annotated[ProfileName, AnyCase] | None = None
    enable_simd: bool | None = None
    enable_gpu: bool | None = None
    gpu_threshold: Count | None = None
    benchmark: bool | None = None
    machine: Word | None = None
    rewrite: bool | None = None
    floats: Annotated[FloatMode, AnyCase] | None = None
    tolerance: Annotated[float, Field(gt=0, lt=1)] | None = None
    threads: Annotated[int, Field(gt=0, lt=2**16)] | None = None
    tune: bool | None = None
    target_cpu: Word | None = None
    allow: list[Annotated[TradeOffName, AnyCase]] | None = None
    workloads: list[Word] | None = None
    binary: Word | None = None
    budget_seconds: Seconds | None = None
    timeout_seconds: Seconds | None = None
    max_size_mib: Annotated[int, Field(gt=0)] | None = None
    max_memory_mib: Annotated[int, Field(gt=0)] | None = None

    def given(self, folder: Path) -> dict[str, Any]:
        """`folder` is the fleet file's."""
        values = {name: getattr(self, name) for name in Overrides.model_fields if name in self.model_fields_set}
        if self.machine is not None:
            values["machine"] = str(folder / self.machine)
        return {name: tuple(each) if isinstance(each, list) else each for name, each in values.items()}


class Entry(Overrides):
    path: Annotated[Word, Field(min_length=1)] | None = None
    url: Annotated[Word, Field(min_length=1)] | None = None
    ref: Annotated[Word, requiring(str.strip, "name a branch, a tag or a commit, or leave the key out")] | None = None
    directory: InnerPath = "."
    name: Word | None = None

    @model_validator(mode="after")
    def _is_one_place(self) -> Self:
        if (self.path is None) == (self.url is None):
            raise ValueError("it takes either a `path` or a `url`")
        if self.ref is not None and self.path is not None and not urls.is_url(self.path):
            raise ValueError("a `ref` needs a `url`, which may be that of a folder")
        return self


class Schedule(Section):
    cron: Word | None = None
    interval_seconds: Seconds | None = None
    timezone: Word | None = None

    rivals = (("cron", "interval_seconds"),)


class FleetFile(Section):
    version: Literal[1] = 1
    defaults: Overrides = Field(default_factory=Overrides)
    schedule: Schedule = Field(default_factory=Schedule)
    repositories: list[Entry] = []


def read_fleet(path: Path) -> FleetFile:
    """TOML, or else a folder or a URL on each line."""
    try:
        lines = [line.strip() for line in read_text(path, UsageError).removeprefix(BOM).splitlines()]
        if path.suffix.lower() == ".toml" or "[[repositories]]" in lines:
            return checked(read_toml(path, UsageError), FleetFile)
        if any("\0" in line for line in lines):
            raise UsageError(f"{path}: this is not UTF-8 text. Save the file as UTF-8.")
        return FleetFile(repositories=[Entry(path=line) for line in lines if line and not line.startswith("#")])
    except UsageError as error:
        raise UsageError(urls.redacted(str(error))) from None
