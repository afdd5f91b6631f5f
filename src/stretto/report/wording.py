"""The cells and sentences of reports, as both the terminal and the Prefect UI show them."""

from collections import Counter
from collections.abc import Sequence

from stretto.base.timing_lock import LockWait
from stretto.base.units import counted, duration, listed
from stretto.model.pipeline import Rephrasing
from stretto.model.profiles import described
from stretto.model.proposals import Proposal
from stretto.model.rewrite import AddedDependency, Edit, HotSpot, Rewrite
from stretto.model.routing import TIE, RoutedTarget, Threshold, in_words
from stretto.model.selector import Backend
from stretto.model.targets import Target
from stretto.model.timings import Expert
from stretto.model.tolerance import Tolerance
from stretto.model.trade_offs import TradeOff
from stretto.model.tune import Tried, Tune
from stretto.model.validation import Check, OverPython
from stretto.model.workloads import Speedup
from stretto.trials.speedup import LEAST_GAIN


def place(target: Target) -> str:
    return f"{target.file}:{target.line}"


def kernel(target: Target) -> str:
    return " ".join(filter(None, (target.pattern, target.element_type, "call" if target.form == "call" else "")))


def size(target: Target) -> str:
    if target.shape is None:
        return "size unknown"
    dimensions = "\N{MULTIPLICATION SIGN}".join(f"{extent:,}" for extent in target.shape)
    return dimensions if target.calls == 1 else f"{dimensions}, {target.calls:,} calls"


def time(target: RoutedTarget) -> str:
    """One call of the target itself on the backend that it got, with its gain over scalar code. `~` marks an estimate.

    A standard kernel's figures are left to the reason, which says what they are.
    """
    costs = {cost.expert: cost for cost in target.timings if cost.code == "own"}
    own, scalar = costs.get(target.expert) if target.expert else None, costs.get(Expert.SCALAR)
    if own is None or not target.applied:
        return ""
    text = ("" if own.source == "measured" else "~") + duration(own.seconds)
    if scalar is None or scalar is own:
        return text
    if 1 / TIE <= (figure := scalar.seconds / own.seconds) <= TIE:
        return f"{text}, no change"
    return f"{text}, {'' if scalar.source == own.source == 'measured' else '~'}{ratio(figure)}x"


def backend(target: RoutedTarget) -> str:
    return f"{target.selected}{', not applied' * (target.applied is False)}"


def _grounds(target: RoutedTarget) -> list[str]:
    is_told = target.usage is not None and target.selected is not Backend.SCALAR
    usage = f"{'Applied' if target.applied else 'Not applied'}: {target.usage}." if is_told else ""
    return list(filter(None, (_timed_code(target) + target.reason, usage)))


def target_notes(targets: Sequence[RoutedTarget]) -> tuple[list[str], list[str]]:
    """What is each target's own in its reason, and then what several share, once and with their count."""
    grounds = [_grounds(each) for each in targets]
    sharing: dict[str, list[str]] = {}
    for target, parts in zip(targets, grounds, strict=True):
        for part in parts:
            sharing.setdefault(part, []).append(target.function)
    own = [" ".join(part for part in parts if len(sharing[part]) == 1) for parts in grounds]
    shared = sorted((each for each in sharing.items() if each[1][1:]), key=lambda each: -len(each[1]))
    return own, [f"{_which(names, len(targets))}: {part}" for part, names in shared]


def _which(functions: list[str], total: int) -> str:
    if len(functions) == total:
        return f"All {counted(total, 'target')}"
    return f"{counted(len(functions), 'target')} ({listed(list(dict.fromkeys(functions)))})"


def _timed_code(target: RoutedTarget) -> str:
    """It leads a reason that gives times, so that those are never taken for the loop's own."""
    if not (given := [each for each in target.timings if duration(each.seconds) in target.reason]):
        return ""
    if len(own := [each.expert for each in given if each.code == "own"]) == len(given):
        return "Timed on this loop: "
    return f"Timed on a standard kernel{', and on this loop for ' + ' and '.join(own) if own else ''}: "


def threshold(found: Threshold) -> str:
    lead = f"Learned for {found.pattern} {found.element_type} over {counted(found.calls, 'call')}"
    return f"{lead}: {in_words(found.switch_points)}."


def headline(targets: Sequence[Target], files: int) -> str:
    found = f"{counted(len(targets), 'target')} in {counted(files, 'file')}"
    tally = Counter(target.selected if isinstance(target, RoutedTarget) else target.pattern for target in targets)
    unapplied = Counter[str](
        each.selected for each in targets if isinstance(each, RoutedTarget) and each.applied is False
    )
    parts = [
        f"{count:,} {name}" + f" ({unapplied[name]:,} not applied)" * (name in unapplied)
        for name, count in tally.most_common()
    ]
    return f"{found}: {', '.join(parts)}" if parts else found


def share(target: Target) -> str:
    observed = target.observed if isinstance(target, RoutedTarget) else None
    return f"{observed.share:.0%}" if observed else ""


def ratio(figure: float) -> str:
    return f"{figure:,.{_digits(figure)}f}"


def gain(found: Speedup) -> str:
    return "no change" if found.verdict == "inconclusive" else f"{ratio(found.ratio)}x"


def times(found: Speedup) -> str:
    return f"{duration(found.before_seconds)} before, {duration(found.after_seconds)} after"


def _digits(figure: float) -> int:
    """Three in all, as in the times beside it."""
    return 2 if figure < 9.995 else 1 if figure < 99.95 else 0


def rephrased(made: Sequence[Rephrasing]) -> str:
    rules = ", ".join(f"{rule} ({count})" for rule, count in Counter(each.rule for each in made).most_common())
    return f"Rephrased a copy of the Python in {counted(len(made), 'place')}: {rules}."


def over_python(found: OverPython) -> str:
    times = f"{duration(found.seconds)} against {duration(found.python_seconds)}"
    return f"{found.workload}: {ratio(found.ratio)}x the speed of {found.interpreter} ({times})."


def interval(found: Speedup) -> str:
    digits = _digits(found.ratio)
    return f"95% interval {found.low:,.{digits}f} to {found.high:,.{digits}f}"


def against_original(found: Speedup) -> str:
    told = speedup(found)
    return f"Against the original, {told[0].lower()}{told[1:]}"


def speedup(found: Speedup) -> str:
    if found.verdict == "inconclusive":
        lead = "No change that these noisy timings can show" if found.may_hide_gain else "No change beyond the noise"
    else:
        lead = f"Speed-up {gain(found)}"
    return f"{lead} ({interval(found)}): {times(found)}, {found.rounds} rounds."


def rewrite_headline(rewrite: Rewrite, is_dry_run: bool) -> str:
    if not rewrite.verified:
        return f"Nothing was rewritten: {rewrite.reason}."
    edits = counted(sum(edit.status == "kept" for edit in rewrite.edits), "edit")
    compared = counted(sum(each.status in ("timed", "too_short") for each in rewrite.workloads), "workload")
    files = counted(len(rewrite.files), "file")
    rounding = f", {within(rewrite.tolerance, rewrite.largest_error or 0)}" if rewrite.tolerance else ""
    return f"{'Would make' if is_dry_run else 'Made'} {edits} in {files}, verified on {compared}{rounding}."


def within(tolerance: Tolerance, largest_error: float) -> str:
    return f"with a largest error of {largest_error:.2g} against a tolerance of {tolerance.relative:g}"


def tune_headline(tune: Tune, is_dry_run: bool) -> str:
    if tune.outcome != "tuned":
        return f"Nothing was tuned: {tune.reason}."
    chosen, tried = settings(tune.candidates[0]), counted(len(tune.candidates), "build")
    return f"{'Would tune' if is_dry_run else 'Tuned'} the build to {chosen}, the best of {tried}."


def settings(tried: Tried) -> str:
    return described(tried.keys, tried.target_cpu, is_guided=tried.pgo)


def candidate_rows(candidates: Sequence[Tried]) -> list[dict[str, str]]:
    return [
        {
            "Settings": settings(each) + " (start)" * each.is_start,
            "Run": duration(each.run_seconds) if each.run_seconds else "",
            "Speed": _raced(each),
            "Build CPU": duration(each.build_seconds) if each.build_seconds else "",
            "Size": f"{each.size_bytes / 1024:,.0f} KiB" if each.size_bytes else "",
            "Result": "chosen" if each.status == "chosen" else each.reason,
        }
        for each in candidates
    ]


def _raced(tried: Tried) -> str:
    """A race has no interval, so its figure is an estimate."""
    if tried.ratio is None or tried.is_start:
        return ""
    return "no change" if 1 / LEAST_GAIN <= tried.ratio <= LEAST_GAIN else f"~{ratio(tried.ratio)}x"


def dependency(added: AddedDependency, is_dry_run: bool) -> str:
    return f"{added.manifest} {'would gain' if is_dry_run else 'gained'} a dependency on {added.name} {added.version}."


def hot_spot_rows(spots: Sequence[HotSpot]) -> list[dict[str, str]]:
    return [
        {
            "Where": f"{each.file}:{each.line}",
            "Function": each.function,
            "Time": duration(each.seconds),
            "Share": f"{each.share:.0%}",
        }
        for each in spots
    ]


def hot_spots(spots: Sequence[HotSpot]) -> str:
    return "Hot spots: " + ", ".join(f"{each.function} {each.share:.0%}" for each in spots) + "."


def lock_wait(wait: LockWait) -> str:
    holders = f", held by {listed(list(wait.holders))}" if wait.holders else ""
    return f"Waited {duration(wait.seconds)} for the timing lock{holders}. No budget was charged for that."


def edit_rows(edits: Sequence[Edit]) -> list[dict[str, str]]:
    """One row for the edits that had the same fate for the same reason."""
    alike: dict[tuple[str, str], list[Edit]] = {}
    for edit in edits:
        alike.setdefault((edit.status, edit.reason), []).append(edit)
    return [
        {
            "Where": f"{own[0].file}:{own[0].line}" + f" and {len(own) - 1:,} more" * bool(own[1:]),
            "Function": listed(list(dict.fromkeys(each.function for each in own))),
            "Rule": ", ".join(dict.fromkeys(each.rule for each in own)),
            "Result": f"{status} ({len(own):,})" if own[1:] else status,
            "Why": reason,
        }
        for (status, reason), own in alike.items()
    ]


def proposal_rows(proposals: Sequence[Proposal]) -> list[dict[str, str]]:
    return [
        {
            "Proposal": each.name,
            "Speed-up": gain(each.speedup) if each.speedup else "",
            "Result": f"{each.status}: {' '.join(each.reason.splitlines()[:2])}",
        }
        for each in proposals
    ]


def check_name(check: Check) -> str:
    lead = {"build": "build of the", "behaviour": "behaviour of", "python": "Python against", "tests": ""}[check.kind]
    return f"{lead} {check.subject}".strip()


def trade_off_rows(trade_offs: Sequence[TradeOff]) -> list[dict[str, str]]:
    """Those that went untimed for the same reason share a row."""
    alike: dict[tuple[str, ...], list[TradeOff]] = {}
    for each in trade_offs:
        alike.setdefault((each.name,) if each.speedup else (each.status, each.reason), []).append(each)
    return [
        {
            "Trade-off": ", ".join(each.name for each in (first, *others)),
            "Speed-up": gain(first.speedup) if first.speedup else "",
            "Result": f"{first.status.replace('_', ' ')}: {first.reason}",
            "Price": f"{first.gives_up}." if first.status in ("kept", "offered") else "",
        }
        for first, *others in alike.values()
    ]
