"""What the flags and the config ask of a search."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from stretto.kernels.files import Limits
from stretto.model import rules
from stretto.model.config import Config
from stretto.model.settings import Options, Settings
from stretto.model.tolerance import Tolerance


@dataclass(frozen=True)
class SearchSettings:
    """Its `repr` holds all that could make a second search end differently."""

    skipped_rules: tuple[str, ...]
    limits: Limits
    insists_on_profile: bool
    """Whether the user named it."""
    tolerance: float | None
    absolute_tolerance: float | None
    deadline: float | None = field(repr=False)
    """On the budgets' clock."""

    @classmethod
    def of(cls, config: Config, options: Options, settings: Settings, deadline: float | None) -> "SearchSettings":
        own = config.stretto.rewrite
        threads = settings.threads
        skipped = {
            *own.skip_rules,
            *(() if settings.prefers_simd else rules.NEED_SIMD),
            *["use_threads"] * (threads == 1),
            # It changes how much memory the process holds, which nobody expects of an edit.
            *[rules.HEAP] * (not options.tune),
        }
        skipped |= set(() if settings.floats == "relaxed" else rules.RELAXED)
        return cls(
            skipped_rules=tuple(sorted(skipped)),
            limits=Limits(min(settings.cpu_threshold, 2**31), threads),
            insists_on_profile=options.names_profile(config.optimization),
            tolerance=options.tolerance or own.tolerance,
            absolute_tolerance=own.absolute_tolerance,
            deadline=deadline,
        )

    def tolerance_for(self, kernels: Sequence[str]) -> Tolerance | None:
        """`kernels` are those that round in another way than their loops."""
        has_f32 = any(re.search(r"(\b|_)f32\b", each) for each in kernels)
        return Tolerance.of(self.tolerance, self.absolute_tolerance, has_f32=has_f32) if kernels else None
