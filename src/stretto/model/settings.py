"""What one run does: flags over the project's config over the defaults."""

from collections.abc import Collection
from dataclasses import dataclass, fields

from stretto.base.errors import UsageError
from stretto.model.config import Config, FloatMode, Optimization, TruenoUse
from stretto.model.profiles import ProfileName
from stretto.model.proposals import ProposerCommand
from stretto.model.selector import Backend
from stretto.model.trade_offs import TradeOffName


@dataclass(frozen=True)
class Options:
    """The flags of a run. None leaves the choice to the project's config."""

    profile: ProfileName | None = None
    enable_simd: bool | None = None
    enable_gpu: bool | None = None
    gpu_threshold: int | None = None
    benchmark: bool = True
    machine: str | None = None
    dry_run: bool = False
    rewrite: bool = False
    workloads: tuple[str, ...] = ()
    binary: str | None = None
    budget_seconds: float | None = None
    threads: int | None = None
    floats: FloatMode | None = None
    tolerance: float | None = None
    tune: bool = False
    target_cpu: str | None = None
    trueno: TruenoUse | None = None
    allow: tuple[TradeOffName, ...] | None = None
    propose: ProposerCommand | None = None
    """No config can give it, since a config may come with a repository."""
    propose_seconds: float | None = None
    branch: str | None = None
    in_commits: bool = False
    """Whether Phase 3 also leaves its changes as a series. It is set for the copy that a branch is made from."""

    @property
    def runs_code(self) -> bool:
        return self.rewrite or self.tune

    def require_consistent(self) -> None:
        if self.target_cpu is not None and not self.tune:
            raise UsageError("--target-cpu needs --tune, which keeps it only if the program is faster with it.")
        if self.propose is not None and not self.rewrite:
            raise UsageError("--propose needs --rewrite, which judges its patches.")

    def allowed(self, config: Config) -> Collection[TradeOffName]:
        return config.stretto.allow if self.allow is None else self.allow

    def names_profile(self, config: Optimization) -> bool:
        return self.profile is not None or "profile" in config.model_fields_set


@dataclass(frozen=True)
class RunOptions(Options):
    """The flags of Phases 2 to 4 together."""

    transpiler: str | None = None
    force: bool = False

    @property
    def for_optimizing(self) -> Options:
        return Options(**{each.name: getattr(self, each.name) for each in fields(Options)})


@dataclass(frozen=True)
class ValidationOptions:
    """Without these, Phase 4 uses the flags that Phase 3 had, or else the project's config."""

    workloads: tuple[str, ...] = ()
    binary: str | None = None
    history: str | None = None
    """The name under which the project's last build is kept, if the result is to be timed against the last run's."""


@dataclass(frozen=True)
class Settings:
    profile: ProfileName
    enable_simd: bool
    enable_gpu: bool
    gpu_threshold: int
    cpu_threshold: int
    backends: tuple[Backend, ...]
    use_moe_routing: bool
    adaptive_thresholds: bool
    benchmark: bool
    threads: int | None = None
    floats: FloatMode = "exact"
    trueno: TruenoUse = "off"

    @property
    def learns(self) -> bool:
        return self.benchmark and (self.use_moe_routing or self.adaptive_thresholds)

    @property
    def prefers_simd(self) -> bool:
        """Whether SIMD is allowed, and comes before scalar code."""
        on_cpu = [backend for backend in self.backends if backend is not Backend.GPU]
        return self.enable_simd and on_cpu[:1] == [Backend.SIMD]

    @classmethod
    def of(cls, whole: Config, options: Options) -> "Settings":
        config, own = whole.optimization, whole.stretto
        floats, trueno = options.floats or own.rewrite.floats, options.trueno or own.trueno
        if trueno != "off" and options.rewrite and floats == "exact":
            raise UsageError("Trueno rounds in another way than your loops. Add --float relaxed, or --trueno off.")
        enable_gpu = config.enable_gpu if options.enable_gpu is None else options.enable_gpu
        backends = [Backend.SCALAR if name == "cpu" else Backend(name) for name in config.trueno.backends]
        if enable_gpu and Backend.GPU not in backends:
            backends.insert(0, Backend.GPU)
        return cls(
            profile=options.profile or config.profile,
            enable_simd=config.enable_simd if options.enable_simd is None else options.enable_simd,
            enable_gpu=enable_gpu,
            gpu_threshold=config.gpu_threshold if options.gpu_threshold is None else options.gpu_threshold,
            cpu_threshold=config.trueno.cpu_threshold,
            backends=tuple(dict.fromkeys(backends)),
            use_moe_routing=config.use_moe_routing,
            adaptive_thresholds=config.trueno.adaptive_thresholds,
            benchmark=options.benchmark,
            threads=1 if "use_threads" in own.rewrite.skip_rules else options.threads or own.rewrite.threads,
            floats=floats,
            trueno=trueno,
        )
