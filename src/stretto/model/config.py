"""The parts of `batuta.toml` that Stretto reads. Other sections belong to other tools and are not checked."""

import re
import shlex
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from stretto.base import capacity
from stretto.base.documents import read_toml
from stretto.base.errors import UsageError
from stretto.model import rules
from stretto.model.cargo_flags import CargoFlags
from stretto.model.config_faults import Section, checked, closest, requiring
from stretto.model.contraction import ElementType, PlannerChoice
from stretto.model.patterns import Operand
from stretto.model.profiles import ProfileName
from stretto.model.timings import Seconds
from stretto.model.trade_offs import TradeOffName

AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Count = Annotated[int, Field(ge=0)]
_Size = Annotated[int, Field(gt=0, lt=2**63)]
BackendName = Literal["gpu", "simd", "cpu"]
FloatMode = Literal["exact", "relaxed"]
TruenoUse = Literal["off", "auto", "always"]
OutputKind = Literal["stdout", "stderr", "files"]
ToolName = Literal["depyler", "py2many", "auto"]


class Trueno(Section):
    backends: list[Annotated[BackendName, AnyCase]] = ["simd", "cpu"]
    adaptive_thresholds: bool = False
    cpu_threshold: Count = 500


class Optimization(Section):
    profile: Annotated[ProfileName, AnyCase] = "balanced"
    enable_simd: bool = True
    enable_gpu: bool = False
    gpu_threshold: Count = 500
    use_moe_routing: bool = False
    trueno: Trueno = Field(default_factory=Trueno)


class Hint(Section):
    """The size of the kernels in a function, or of the one at a line."""

    function: str | None = None
    file: str | None = None
    line: _Size | None = None
    shape: Annotated[list[_Size], Field(min_length=1, max_length=3)] | None = None
    elements: _Size | None = None
    calls: _Size | None = None
    on_device: list[Annotated[Operand, AnyCase]] = []
    rivals = (("shape", "elements"),)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.function is None and self.file is None:
            raise ValueError("a hint needs a `function` or a `file`")
        if not (self.shape or self.elements or self.calls or self.on_device):
            raise ValueError("a hint needs a `shape`, `elements`, `calls` or `on_device`")
        return self


class Limits(Section):
    budget_seconds: Seconds = 120.0
    call_seconds: Seconds = 0.25
    memory_mib: Annotated[int, Field(ge=16)] = 4096


def _as_words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _all_or_listed(kinds: object) -> object:
    if not isinstance(kinds, bool | list):
        raise ValueError('write `true`, or a list of "stdout", "stderr" and "files"')
    return list(get_args(OutputKind)) * kinds if isinstance(kinds, bool) else kinds


def _is_inner(path: str) -> bool:
    return path[:1] not in ("", "/") and ".." not in path.split("/")


def _named_or_off(python: object) -> object:
    if python is True:
        raise ValueError("write the script's path, or `false` to leave Python out")
    return "" if python is False else python


@cache
def _half_of_memory_mib() -> int:
    return capacity.memory_bytes() // 2**21


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"it is no regular expression ({error})") from error
    return pattern


Word = Annotated[str, requiring(lambda text: "\0" not in text, "it holds a NUL character")]
InnerPath = Annotated[Word, requiring(_is_inner, "write a path inside the project, without `..`")]
RelativePath = Annotated[Word, requiring(lambda path: path[:1] not in ("", "/"), "write a relative path")]
_Variable = Annotated[Word, requiring(re.compile("[^=]+").fullmatch, "it is no name for an environment variable")]


class WorkloadConfig(Section):
    """One way of running the program."""

    name: str | None = None
    binary: Word | None = None
    example: Word | None = None
    bench: Word | None = None
    tests: bool = False
    package: Word | None = None
    args: Annotated[list[Word], BeforeValidator(_as_words)] = []
    shell: Word | None = None
    directory: InnerPath = "."
    env: dict[_Variable, Word] = {}
    stdin: str = ""
    stdin_file: Word | None = None
    status: Annotated[int, Field(ge=-64, le=255)] = 0
    outputs: list[RelativePath] | None = None
    ignore: list[Annotated[str, AfterValidator(_regular_expression)]] = []
    any_order: Annotated[list[Annotated[OutputKind, AnyCase]], BeforeValidator(_all_or_listed)] = []
    timeout_seconds: Seconds = 300.0
    max_output_mib: _Size = 64
    max_memory_mib: _Size | None = None
    max_written_mib: _Size = 1024

    @property
    def memory_limit_mib(self) -> int:
        return self.max_memory_mib or _half_of_memory_mib()

    @property
    def names_a_target(self) -> bool:
        return bool(self.binary or self.example or self.bench or self.tests)

    rivals = (("binary", "example", "bench", "tests"), ("args", "shell"), ("stdin", "stdin_file"))


class TuneConfig(Section):
    budget_seconds: Seconds | None = None
    target_cpu: Word | None = None
    pgo: bool = True
    trade_offs: bool = True


class RewriteConfig(Section):
    floats: Annotated[FloatMode, AnyCase] = "exact"
    tolerance: Annotated[float, Field(gt=0, lt=1)] | None = None
    absolute_tolerance: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    budget_seconds: Seconds | None = None
    threads: Annotated[int, Field(gt=0, lt=2**16)] | None = None
    skip_rules: list[Literal[*rules.NAMES, rules.REGION]] = []  # type: ignore[valid-type]


class ValidationConfig(Section):
    python: Annotated[Word | None, BeforeValidator(_named_or_off)] = None
    """Empty for none at all. Without it, the one that Phase 2 transpiled."""
    interpreter: Word = "python3"
    test_timeout_seconds: Seconds = 1800.0


class TranspileConfig(Section):
    """Phase 2. With neither a `tool` nor a `command`, the Rust is taken as it is."""

    tool: Annotated[ToolName, AnyCase] | None = None
    command: Annotated[list[Word], BeforeValidator(_as_words), Field(min_length=1)] | None = None
    sources: Annotated[list[Word], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)] = []
    timeout_seconds: Seconds = 600.0
    rephrase: bool = True

    rivals = (("tool", "command"),)


class NetworkConfig(Section):
    """A tensor network to plan, with the options of `stretto contract`."""

    name: str | None = None
    file: InnerPath | None = None
    einsum: str | None = None
    shapes: list[list[int]] | None = None
    dtype: Annotated[ElementType, AnyCase] = "f32"
    gpu_memory: Annotated[str | None, BeforeValidator(str)] = None
    sc_target: float | None = None
    tc_weight: float = 1.0
    sc_weight: float = 1.0
    rw_weight: float | None = None
    planner: Annotated[PlannerChoice, AnyCase] = "auto"
    tune: bool = False
    budget_seconds: Seconds | None = None

    @model_validator(mode="after")
    def _is_one_network(self) -> Self:
        if (self.file is None) == (self.einsum is None) or (self.einsum is None) != (self.shapes is None):
            raise ValueError("a network takes a `file`, or else an `einsum` and its `shapes`")
        return self


class StrettoSection(Section):
    transpile: TranspileConfig = Field(default_factory=TranspileConfig)
    features: list[Word] = []
    linked: list[RelativePath] = []
    allow: list[Annotated[TradeOffName, AnyCase]] = []
    trueno: Annotated[TruenoUse, AnyCase] = "off"
    workloads: list[WorkloadConfig] = []
    rewrite: RewriteConfig = Field(default_factory=RewriteConfig)
    tune: TuneConfig = Field(default_factory=TuneConfig)
    validation: ValidationConfig = Field(default_factory=ValidationConfig)
    hints: list[Hint] = []
    networks: list[NetworkConfig] = []
    benchmark: Limits = Field(default_factory=Limits)


class Transpilation(Section):
    model_config = ConfigDict(extra="ignore")
    output_dir: str | None = None


class Source(Section):
    model_config = ConfigDict(extra="ignore")
    path: Word = "."
    exclude: list[Word] = []


class Build(Section):
    """Batuta's own `build` reads no other key of this."""

    model_config = ConfigDict(extra="ignore")
    cargo_flags: Annotated[list[Word], BeforeValidator(_as_words)] = []


class Config(Section):
    model_config = ConfigDict(extra="ignore")
    source: Source = Field(default_factory=Source)
    transpilation: Transpilation = Field(default_factory=Transpilation)
    optimization: Optimization = Field(default_factory=Optimization)
    build: Build = Field(default_factory=Build)
    stretto: StrettoSection = Field(default_factory=StrettoSection)

    @property
    def features(self) -> list[str]:
        return list(dict.fromkeys([*self.stretto.features, *CargoFlags.of(self.build.cargo_flags).features]))

    @property
    def feature_flags(self) -> list[str]:
        """For each call of Cargo that builds the project."""
        named = [f"--features={','.join(self.features)}"] if self.features else []
        return [*named, *dict.fromkeys(CargoFlags.of(self.build.cargo_flags).switches)]


def read_config(path: Path) -> tuple[Config, list[str]]:
    """The config, and warnings about it."""
    document = read_toml(path, UsageError)
    config = checked(document, Config)
    own = [name for name in Config.model_fields if name != "source"]
    tables = (((), own), (("transpilation",), Transpilation.model_fields), (("build",), Build.model_fields))
    warnings = [
        document.complaint((*section, name), f"`{name}` is ignored", f"Did you mean `{close}`?")
        for section, known in tables
        for name in document.get(*section) or {}
        if name not in known and (close := closest(name, list(known), 0.85))
    ]
    for flag in CargoFlags.of(config.build.cargo_flags).left_out:
        problem = f"Stretto builds without `{flag}`, so `batuta build` may make another program than it checks"
        mend = "Say the same in Cargo.toml or .cargo/config.toml."
        warnings.append(document.complaint(("build", "cargo_flags"), problem, mend))
    return config, warnings
