"""Generates programs, rewrites them, has both versions run, and keeps the score."""

import random
import re
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from compiled import declarations_of
from support import kernels_of

from differential import execution, programs
from differential.execution import Pair, Verdict
from stretto.kernels.files import Limits
from stretto.model import rules
from stretto.rewrite.choice import Choice
from stretto.rewrite.draft import FileRewriter
from stretto.rust.exact.items import FileDeclarations

PROGRAMS_PER_SEED = 50
_SMALL = {"LANES": 2, "ROWS": 2, "MOST_HEIGHT": 3, "MOST_SLOTS": 12, "OPERATIONS_PER_THREAD": 20}
_SMALL |= {
    "TURN": 2,
    "DEPTH": 2,
    "PANELS_BYTES": 32,
    "OWN_ROW_BYTES": 32,
    "BAND_ROWS": 3,
    "MOST_IN_BAND": 24,
    "STEPS_PER_SPLIT": 0,
    "SUMS_AT_ONCE": 2,
    "MOST_SMALL_STEPS": 30,
    "PIECE": 3,
    "BATCH_SAMPLES": 2,
    "FEWEST_SAMPLES": 2,
}
# The harness has no output, library or `main` to edit, so these are compared as whole programs, by their own tests.
_OF_WHOLE_PROGRAMS = ("buffer_output", "split_ascii", "cache_patterns", "reserve_heap")
EXACT = tuple(name for name in rules.NAMES if name not in (*rules.RELAXED, *_OF_WHOLE_PROGRAMS))
PRELUDE = (execution.SOURCES / "prelude.rs").read_bytes()
_PRELUDE_FUNCTIONS = len(FileDeclarations(PRELUDE).functions)


@dataclass
class Score:
    seeds: int = 0
    programs: int = 0
    edits: Counter[str] = field(default_factory=Counter)
    """By rule, in the versions that ran."""
    versions: int = 0
    runs: int = 0
    panics: int = 0
    uncompiled: list[Verdict] = field(default_factory=list)
    mismatches: list[Verdict] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    """Exceptions in a rule, which the rewriter turns into a reason to decline."""

    def summary(self) -> str:
        return "\n".join(
            [
                f"seeds: {self.seeds}, functions: {self.programs}, rewritten versions: {self.versions}",
                f"edits: {', '.join(f'{rule} {self.edits[rule]}' for rule in rules.NAMES)}",
                f"runs compared: {self.runs}, of which panicked: {self.panics}",
                f"did not compile: {len(self.uncompiled)}, faults in rules: {len(self.faults)}",
                f"mismatches: {len(self.mismatches)}",
            ]
        )


def run_seed(
    score: Score,
    seed: int,
    *,
    themes: Sequence[str] = programs.EVERY_THEME,
    only: Sequence[str] = EXACT,
    count: int = PROGRAMS_PER_SEED,
) -> None:
    """One run of rustc. Odd seeds check for overflow. With a relaxed rule, floats may differ a little."""
    is_relaxed = not set(only).isdisjoint(rules.RELAXED)
    checks_overflow, made = seed % 2 == 1, {}
    for number in range(count):
        program_seed, theme = seed * 1000 + number, themes[number % len(themes)]
        original = programs.program(program_seed, theme)
        label = f"seed {seed}, program({program_seed}, {theme!r}), overflow checks {'on' if checks_overflow else 'off'}"
        for rewritten, applied, faults in _rewrites(original, program_seed, only, checks_overflow):
            score.faults += [f"{label}: {fault}" for fault in faults]
            if rewritten != original:
                made[Pair(f"{label}, after {', '.join(sorted(set(applied)))}", original, rewritten)] = applied
    score.seeds += 1
    score.programs += count
    score.versions += len(made)
    first = seed * execution.INPUTS
    for verdict in execution.verdicts(list(made), first, checks_overflow=checks_overflow, is_relaxed=is_relaxed):
        if verdict.compile_error:
            score.uncompiled.append(verdict)
            continue
        score.edits.update(made[verdict.pair])
        score.runs += execution.INPUTS
        score.panics += verdict.panics
        if verdict.difference:
            score.mismatches.append(verdict)


def _rewrites(
    original: str, seed: int, only: Sequence[str], checks_overflow: bool
) -> Iterator[tuple[str, list[str], list[str]]]:
    """With every group, then without some that fired: the product may keep any subset, and others then get a turn."""
    package = declarations_of(PRELUDE + original.encode(), "main.rs", checks_overflow=checks_overflow)
    rewriter = FileRewriter.alone(package, "main.rs")
    groups = [group for group in rewriter.every_group() if group.function >= _PRELUDE_FUNCTIONS and group.rule in only]
    choice = Choice(frozenset(groups))
    drafts = [rewriter.draft(choice)]
    if fired := sorted({site.group for site in drafts[0].made}):
        dice = random.Random(seed)
        drafts.append(rewriter.draft(choice.without(dice.sample(fired, dice.randint(1, (len(fired) + 1) // 2)))))
    for draft in drafts:
        faults = [f"{site.group.rule}: {why}" for site, why in draft.declined.items() if "fault in Stretto" in why]
        source = draft.source.removeprefix(PRELUDE).decode() + _scaled_down(
            kernels_of(rewriter, draft, Limits(0, 2)), is_wide=seed % 2 == 0
        )
        yield source, [site.group.rule for site in draft.made], faults


def _scaled_down(kernels: str, *, is_wide: bool) -> str:
    """So that inputs of a few elements fill vectors, overlap the last one, take several batches and start threads."""
    for name, value in _SMALL.items():
        kernels = re.sub(rf"(const {name}: usize = )(?!1;).*;", rf"\g<1>{value};", kernels)
    # The tiles of AVX-512 are plain Rust, so any processor can run them.
    kernels = kernels.replace("if const { N == WIDE }", "if false")
    return kernels.replace("if has_avx512() && self.plan", f"if {str(is_wide).lower()} && self.plan")


def described(verdict: Verdict) -> str:
    pair, difference = verdict.pair, verdict.difference
    lines = [f"==== {pair.label}", "-- original", _tidied(pair.original), "-- rewritten", _tidied(pair.rewritten)]
    if difference is None:
        return "\n".join([*lines, f"-- {verdict.compile_error}"])
    outcomes = [f"-- original {difference.expected}", f"-- rewritten {difference.found}"]
    return "\n".join([*lines, f"-- {difference.arguments}", *outcomes])


def _tidied(source: str) -> str:
    source = re.sub(r"(?s)//! SIMD kernels.*?(?=/// Does the work)", "", source)
    try:
        done = subprocess.run(["rustfmt", "--edition=2021"], input=source, capture_output=True, encoding="utf-8")
    except OSError:
        return source
    return done.stdout or source
