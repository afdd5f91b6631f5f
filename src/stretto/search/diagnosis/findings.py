"""Sums the samples up by function, line and cause."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import TypeVar

from stretto.model.diagnosis import Cause, Finding, FlameBox, RuleNote, SourceLine
from stretto.search.diagnosis.advice import advice_for
from stretto.search.diagnosis.attribution import Blame, Function

Key = TypeVar("Key", bound=Hashable)
_Call = tuple[str, Cause | None]
_Row = tuple[_Call, ...]
_MOST_FUNCTIONS, _LEAST_SHARE = 10, 0.01
_MOST_LINES, _CONTEXT_LINES, _LONGEST_LINE = 6, 2, 300
_MOST_DEPTH, _NARROWEST_BOX = 24, 0.004
_OUTSIDE = "outside the project"


def tally(blamed: Mapping[Blame, int], key: Callable[[Blame], Key]) -> dict[Key, int]:
    """The largest first."""
    found = Counter[Key]()
    for blame, count in blamed.items():
        found[key(blame)] += count
    return dict(found.most_common())


def hot_functions(blamed: Counter[Blame]) -> list[Function]:
    counts = tally(blamed, lambda each: each.path[-1:])
    hot = [path[0] for path, count in counts.items() if path and count >= _LEAST_SHARE * blamed.total()]
    return hot[:_MOST_FUNCTIONS]


def shares_by_cause(blamed: Mapping[Blame, int], total: int) -> dict[Cause, float]:
    return {cause: count / total for cause, count in tally(blamed, lambda each: each.cause).items()}


def finding_for(function: Function, blamed: Counter[Blame], source: Sequence[str], notes: list[RuleNote]) -> Finding:
    own, total = {each: count for each, count in blamed.items() if each.path[-1:] == (function,)}, blamed.total()
    causes, by_line = shares_by_cause(own, total), tally(own, lambda each: each.line)
    cause = next(iter(causes))
    of_cause = {each: count for each, count in own.items() if each.cause == cause}
    hottest = next(filter(None, tally(of_cause, lambda each: each.line)), function.first_line)

    def described(line: int, among: Mapping[Blame, int]) -> SourceLine:
        here, text = {each: n for each, n in among.items() if each.line == line}, source[line - 1][:_LONGEST_LINE]
        main = next(iter(tally(here, lambda each: (each.cause, each.calls))), (None, None))
        return SourceLine(line, text, by_line.get(line, 0) / total, *main)

    hot = [hottest, *(line for line in list(by_line)[:_MOST_LINES] if line and by_line[line] >= _LEAST_SHARE * total)]
    near = {line + step for line in hot for step in range(-_CONTEXT_LINES, _CONTEXT_LINES + 1)}
    shown = sorted(line for line in {function.first_line, *near} if function.first_line <= line <= function.last_line)
    notes = [each for each in notes if each.status != "declined" or each.line in near]
    notes = sorted(dict.fromkeys(notes), key=lambda each: (each.status == "declined", abs(each.line - hottest)))
    samples = sum(own.values())
    return Finding(
        file=function.file,
        line=hottest,
        function=function.name,
        share=samples / total,
        cause=cause,
        advice=advice_for(described(hottest, of_cause), causes, notes),
        most_gain=total / max(1, total - samples),  # Amdahl's law, as far as the samples can resolve it
        causes=causes,
        rules=notes,
        lines=[described(line, own) for line in shown],
    )


def flame_of(blamed: Counter[Blame]) -> list[FlameBox]:
    """The project's functions, and under each the library functions that it calls."""
    rows = Counter[_Row]()
    for blame, count in blamed.items():
        own = [(each.name, None) for each in (*blame.path[:-1][: _MOST_DEPTH - 2], *blame.path[-1:])]
        called = blame.calls if blame.path else _OUTSIDE
        rows[(*own, *([(called, blame.cause)] if called else []))] += count
    return list(_boxes(rows, 0, 0, blamed.total()))


def _boxes(rows: Mapping[_Row, int], depth: int, start: int, total: int) -> Iterator[FlameBox]:
    below = defaultdict[_Call, Counter[_Row]](Counter)
    for row, count in rows.items():
        if row:
            below[row[0]][row[1:]] += count
    for (name, cause), inner in sorted(below.items(), key=lambda each: -each[1].total()):
        if inner.total() >= _NARROWEST_BOX * total:
            yield FlameBox(name, depth, start / total, inner.total() / total, cause)
            yield from _boxes(inner, depth + 1, start, total)
        start += inner.total()
