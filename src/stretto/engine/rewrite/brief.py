"""What the flags and the config ask of a search."""

from dataclasses import dataclass, field

from stretto.engine.project.config import Config
from stretto.engine.project.settings import Options, Settings
from stretto.engine.rewrite import rules
from stretto.engine.rewrite.vector.module import Limits


@dataclass(frozen=True)
class Brief:
    """Its `repr` holds all that could make a second search end differently."""

    skipped_rules: tuple[str, ...]
    limits: Limits
    insists_on_profile: bool
    """Whether the user named it."""
    deadline: float | None = field(repr=False)
    """On the monotonic clock."""

    @classmethod
    def of(cls, config: Config, options: Options, settings: Settings, deadline: float | None) -> "Brief":
        own = config.stretto.rewrite
        threads = options.threads or own.threads
        skipped = {*own.skip_rules, *(() if settings.prefers_simd else rules.SIMD), *["use_threads"] * (threads == 1)}
        is_named = options.profile is not None or "profile" in config.optimization.model_fields_set
        return cls(tuple(sorted(skipped)), Limits(min(settings.cpu_threshold, 2**31), threads), is_named, deadline)
