"""The parts of `batuta.toml` that Stretto reads. Other sections belong to other tools and are not checked."""

import difflib
import re
import shlex
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import ErrorDetails

from stretto.engine.cargo.profiles import ProfileName
from stretto.engine.documents import Document, KeyPath, read_toml
from stretto.engine.errors import UsageError

_AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_Count = Annotated[int, Field(ge=0)]
_Size = Annotated[int, Field(gt=0, lt=2**63)]
_Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
BackendName = Literal["gpu", "simd", "cpu"]
FloatMode = Literal["exact", "relaxed"]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)


class Trueno(_Section):
    backends: list[Annotated[BackendName, _AnyCase]] = ["simd", "cpu"]
    adaptive_thresholds: bool = False
    cpu_threshold: _Count = 500


class Optimization(_Section):
    profile: Annotated[ProfileName, _AnyCase] = "balanced"
    enable_simd: bool = True
    enable_gpu: bool = False
    gpu_threshold: _Count = 500
    use_moe_routing: bool = False
    trueno: Trueno = Field(default_factory=Trueno)


class Hint(_Section):
    """The size of the kernels in a function, or of the one at a line."""

    function: str | None = None
    file: str | None = None
    line: _Size | None = None
    shape: Annotated[list[_Size], Field(min_length=1, max_length=3)] | None = None
    elements: _Size | None = None
    calls: _Size | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.function is None and self.file is None:
            raise ValueError("a hint needs a `function` or a `file`")
        if self.shape and self.elements:
            raise ValueError("a hint takes a `shape` or `elements`, not both")
        if not (self.shape or self.elements or self.calls):
            raise ValueError("a hint needs a `shape`, `elements` or `calls`")
        return self


class Limits(_Section):
    budget_seconds: _Seconds = 120.0
    call_seconds: _Seconds = 0.25
    memory_mib: Annotated[int, Field(ge=16)] = 4096


def _as_words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it holds a NUL character")
    return text


def _inside_project(path: str) -> str:
    if not path or PurePosixPath(path).is_absolute() or ".." in PurePosixPath(path).parts:
        raise ValueError("write a path inside the project, without `..`")
    return path


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"it is no regular expression ({error})") from error
    return pattern


def _variable_name(name: str) -> str:
    if not name or "=" in name:
        raise ValueError("it is no name for an environment variable")
    return name


def _rule_name(name: str) -> str:
    from stretto.engine.rewrite.rules import NAMES  # only those who name a rule wait for the rules to load

    if name not in NAMES:
        raise ValueError(f"the rules are {', '.join(NAMES)}")
    return name


_Word = Annotated[str, AfterValidator(_without_nul)]
_InnerPath = Annotated[_Word, AfterValidator(_inside_project)]


class WorkloadConfig(_Section):
    """One way of running the program."""

    name: str | None = None
    binary: _Word | None = None
    example: _Word | None = None
    bench: _Word | None = None
    tests: bool = False
    package: _Word | None = None
    args: Annotated[list[_Word], BeforeValidator(_as_words)] = []
    shell: _Word | None = None
    directory: _InnerPath = "."
    env: dict[Annotated[_Word, AfterValidator(_variable_name)], _Word] = {}
    stdin: str = ""
    stdin_file: _Word | None = None
    outputs: list[_InnerPath] | None = None
    ignore: list[Annotated[str, AfterValidator(_regular_expression)]] = []
    timeout_seconds: _Seconds = 300.0
    max_output_mib: _Size = 64

    @property
    def names_a_target(self) -> bool:
        return bool(self.binary or self.example or self.bench or self.tests)

    @model_validator(mode="after")
    def _is_unambiguous(self) -> Self:
        for names in (("binary", "example", "bench", "tests"), ("args", "shell"), ("stdin", "stdin_file")):
            if len(given := [name for name in names if getattr(self, name)]) > 1:
                raise ValueError(f"a workload takes `{given[0]}` or `{given[1]}`, not both")
        return self


class TuneConfig(_Section):
    budget_seconds: _Seconds | None = None
    target_cpu: _Word | None = None
    pgo: bool = True


class RewriteConfig(_Section):
    floats: Annotated[FloatMode, _AnyCase] = "exact"
    tolerance: Annotated[float, Field(gt=0, lt=1)] | None = None
    absolute_tolerance: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    budget_seconds: _Seconds | None = None
    threads: Annotated[int, Field(gt=0, lt=2**16)] | None = None
    skip_rules: list[Annotated[str, AfterValidator(_rule_name)]] = []


class ValidationConfig(_Section):
    python: _Word | None = None
    interpreter: _Word = "python3"
    test_timeout_seconds: _Seconds = 1800.0


class StrettoSection(_Section):
    features: list[_Word] = []
    workloads: list[WorkloadConfig] = []
    rewrite: RewriteConfig = Field(default_factory=RewriteConfig)
    tune: TuneConfig = Field(default_factory=TuneConfig)
    validation: ValidationConfig = Field(default_factory=ValidationConfig)
    hints: list[Hint] = []
    benchmark: Limits = Field(default_factory=Limits)


class Transpilation(_Section):
    model_config = ConfigDict(extra="ignore")
    output_dir: str | None = None


class Config(_Section):
    model_config = ConfigDict(extra="ignore")
    transpilation: Transpilation = Field(default_factory=Transpilation)
    optimization: Optimization = Field(default_factory=Optimization)
    stretto: StrettoSection = Field(default_factory=StrettoSection)


_SECTIONS: dict[tuple[str, ...], type[_Section]] = {
    ("optimization",): Optimization,
    ("optimization", "trueno"): Trueno,
    ("stretto",): StrettoSection,
    ("stretto", "hints"): Hint,
    ("stretto", "benchmark"): Limits,
    ("stretto", "workloads"): WorkloadConfig,
    ("stretto", "rewrite"): RewriteConfig,
    ("stretto", "tune"): TuneConfig,
    ("stretto", "validation"): ValidationConfig,
}
_WANTED = {
    "bool_type": "Write `true` or `false`, without quotation marks.",
    "int_type": "Write a whole number, without quotation marks.",
    "float_type": "Write a number, without quotation marks.",
    "string_type": "Write text in quotation marks.",
    "list_type": "Write a list in square brackets.",
    "model_type": "Write it as a table.",
    "dict_type": "Write it as a table.",
}


def read_config(path: Path) -> tuple[Config, list[str]]:
    """The config, and warnings about it."""
    document = read_toml(path, UsageError)
    try:
        config = Config.model_validate(document.data)
    except ValidationError as error:
        raise UsageError("\n".join(_explain(document, details) for details in error.errors()[:10])) from error
    warnings = [
        document.complaint((*section, name), f"`{name}` is ignored", f"Did you mean `{close}`?")
        for section, known in (((), Config.model_fields), (("transpilation",), Transpilation.model_fields))
        for name in document.get(*section) or {}
        if name not in known and (close := _closest(name, list(known), 0.85))
    ]
    return config, warnings


def _closest(word: Any, choices: list[str], cutoff: float = 0.6) -> str | None:
    matches = difflib.get_close_matches(str(word).lower(), choices, 1, cutoff)
    return matches[0] if matches else None


def _explain(document: Document, details: ErrorDetails) -> str:
    keys: KeyPath = [key for key in details["loc"] if key != "[key]"]
    names = tuple(key for key in keys if isinstance(key, str))
    name, value = names[-1], details["input"]
    if details["type"] == "extra_forbidden":
        return document.complaint(keys, f"unknown key `{name}` in [{'.'.join(names[:-1])}]", _key_mend(names))
    if details["type"] == "literal_error":
        choices = list(get_args({"profile": ProfileName, "floats": FloatMode}.get(name, BackendName)))
        close = "cpu" if value == "scalar" and "cpu" in choices else _closest(value, choices)
        mend = (f'Did you mean "{close}"? ' if close else "") + f"The choices are {', '.join(choices)}."
        return document.complaint(keys, f"`{name}` cannot be {value!r}", mend)
    if details["type"] == "value_error":
        cause = details["msg"].removeprefix("Value error, ")
        if not isinstance(value, dict):
            return document.complaint(keys, f"`{name}` cannot be {value!r}", f"{cause[0].upper()}{cause[1:]}.")
        entry = name.removesuffix("s")
        problem = f"{entry} {int(keys[-1]) + 1}: {cause}"
        return document.complaint((*keys, next(iter(value), "")), problem, f"Correct the {entry} or remove it.")
    mend = _WANTED.get(details["type"], details["msg"].replace("Input", "It") + ".")
    return document.complaint(keys, f"`{name}` cannot be {value!r}", mend)


def _key_mend(names: tuple[str, ...]) -> str:
    *section, name = names
    if homes := [f"[{'.'.join(other)}]" for other, model in _SECTIONS.items() if name in model.model_fields]:
        return f"Did you mean `{name}` under {' or '.join(homes)}?"
    known = list(_SECTIONS[tuple(section)].model_fields)
    close = _closest(name, known)
    return f"Did you mean `{close}`?" if close else f"The keys there are {', '.join(known)}."
