"""Takes the edits that were kept one rule at a time, as versions that each build and behave as the original."""

from collections.abc import Iterator
from dataclasses import dataclass

from stretto.model import rules
from stretto.rewrite.choice import Choice
from stretto.search.confirmation import Kept
from stretto.search.judge import Judge, Passed
from stretto.search.sources import Sources
from stretto.trials.original import Original


@dataclass(frozen=True)
class RuleStep:
    rules: list[str]
    """Several, where the earlier ones do not stand alone."""
    trial: Passed


def rule_by_rule(original: Original, sources: Sources, kept: Kept) -> Iterator[RuleStep]:
    """In the order in which they are applied, since one's result may be another's pattern."""
    judge, groups = Judge(original, sources, kept.baseline.tolerance), kept.choice.groups
    names = [name for name in rules.NAMES if any(each.rule == name for each in groups)]
    done, last = 0, original.version.contents
    for count in range(1, len(names) + 1):
        choice = Choice(frozenset(each for each in groups if each.rule in names[:count]), kept.choice.barred)
        is_whole = choice == kept.choice
        trial = kept.trial if is_whole else judge.in_every_build(choice)
        if isinstance(trial, Passed) and trial.version.contents != last:
            yield RuleStep(names[done:count], trial)
            done, last = count, trial.version.contents
