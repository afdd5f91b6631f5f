"""The cells and sentences of reports, as both the terminal and the Prefect UI show them."""

from collections import Counter
from collections.abc import Sequence

from stretto.base.timing_lock import LockWait
from stretto.base.units import counted, duration
from stretto.model.pipeline import Rephrasing
from stretto.model.profiles import described
from stretto.model.proposals import Proposal
from stretto.model.rewrite import AddedDependency, Edit, HotSpot, Rewrite
from stretto.model.routing import NOT_REWRITTEN, RoutedTarget, Threshold, in_words
from stretto.model.selector import Backend
from stretto.model.targets import Target
from stretto.model.timings import Expert
from stretto.model.tolerance import Tolerance
from stretto.model.trade_offs import TradeOff
from stretto.model.tune import Tried, Tune
from stretto.model.validation import Check, OverPython
from stretto.model.workloads import Speedup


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
    """The selected backend's time for one call and its gain over scalar code. `~` marks an estimate."""
    costs = {cost.expert: cost for cost in target.timings}
    own, scalar = costs.get(target.expert) if target.expert else None, costs.get(Expert.SCALAR)
    if own is None:
        return ""
    text = ("" if own.source == "measured" else "~") + duration(own.seconds)
    if scalar is None or scalar is own:
        return text
    return f"{text}, {'' if scalar.source == own.source == 'measured' else '~'}{scalar.seconds / own.seconds:,.1f}x"


def backend(target: RoutedTarget) -> str:
    return f"{target.selected}{', not applied' * (target.applied is False)}"


def why(target: RoutedTarget) -> str:
    """Without --rewrite the last part would be the same for all."""
    is_told = target.usage not in (None, NOT_REWRITTEN) and target.selected is not Backend.SCALAR
    usage = f"{'Applied' if target.applied else 'Not applied'}: {target.usage}." if is_told else ""
    return " ".join(filter(None, (target.reason, _timed_code(target), usage)))


def _timed_code(target: RoutedTarget) -> str:
    own = [each.expert for each in target.timings if each.code == "own"]
    if len(own) == len(target.timings):
        return "The times are this loop's own." if own else ""
    exception = f", except on {' and '.join(own)}" if own else ""
    return f"A standard kernel stands in for this loop{exception}."


def threshold(found: Threshold) -> str:
    lead = f"Learned for {found.pattern} {found.element_type} over {counted(found.calls, 'call')}"
    return f"{lead}: {in_words(found.switch_points)}."


def headline(targets: Sequence[Target], files: int) -> str:
    found = f"{counted(len(targets), 'target')} in {counted(files, 'file')}"
    tally = Counter(target.selected if isinstance(target, RoutedTarget) else target.pattern for target in targets)
    return found + (": " + ", ".join(f"{count:,} {name}" for name, count in tally.most_common()) if tally else "")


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
    return 2 if figure < 10 else 1


def rephrased(made: Sequence[Rephrasing]) -> str:
    rules = ", ".join(f"{rule} ({count})" for rule, count in Counter(each.rule for each in made).most_common())
    return f"Rephrased a copy of the Python in {counted(len(made), 'place')}: {rules}."


def over_python(found: OverPython) -> str:
    times = f"{duration(found.seconds)} against {duration(found.python_seconds)}"
    return f"{found.workload}: {ratio(found.ratio)}x the speed of {found.interpreter} ({times})."


def speedup(found: Speedup) -> str:
    digits = _digits(found.ratio)
    middle, low, high = (f"{figure:,.{digits}f}" for figure in (found.ratio, found.low, found.high))
    doubt = ", which is within the noise" if found.verdict == "inconclusive" else ""
    doubt = ", which is too noisy to tell" if found.may_hide_gain else doubt
    return f"Speed-up {middle}x (95% interval {low} to {high}){doubt}: {times(found)}, {found.rounds} rounds."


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
            "Speed": f"{each.ratio:.2f}x" if each.ratio else "",
            "Build CPU": duration(each.build_seconds) if each.build_seconds else "",
            "Size": f"{each.size_bytes / 1024:,.0f} KiB" if each.size_bytes else "",
            "Result": {"chosen": "chosen", "dropped": f"{each.runs} runs", "failed": each.reason}[each.status],
        }
        for each in candidates
    ]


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
    holders = f", held by {' and '.join(wait.holders)}" if wait.holders else ""
    return f"Waited {duration(wait.seconds)} for the timing lock{holders}. No budget was charged for that."


def edit_rows(edits: Sequence[Edit]) -> list[dict[str, str]]:
    """One row for the edits of a rule in a function that had the same fate."""
    alike: dict[tuple[str, ...], list[int]] = {}
    for edit in edits:
        alike.setdefault((edit.file, edit.function, edit.rule, edit.status, edit.reason), []).append(edit.line)
    return [
        {
            "Where": f"{file}:{lines[0]}",
            "Function": function,
            "Rule": rule,
            "Result": status if len(lines) == 1 else f"{status} ({len(lines)})",
            "Why": reason,
        }
        for (file, function, rule, status, reason), lines in alike.items()
    ]


def proposal_rows(proposals: Sequence[Proposal]) -> list[dict[str, str]]:
    return [
        {
            "Proposal": each.name,
            "Speed-up": f"{ratio(each.speedup.ratio)}x" if each.speedup else "",
            "Result": f"{each.status}: {' '.join(each.reason.splitlines()[:2])}",
        }
        for each in proposals
    ]


def check_name(check: Check) -> str:
    lead = {"build": "build of the", "behaviour": "behaviour of", "python": "Python against", "tests": ""}[check.kind]
    return f"{lead} {check.subject}".strip()


def trade_off_rows(trade_offs: Sequence[TradeOff]) -> list[dict[str, str]]:
    return [
        {
            "Trade-off": each.name,
            "Speed-up": f"{ratio(each.speedup.ratio)}x" if each.speedup and each.speedup.verdict == "faster" else "",
            "Result": f"{each.status.replace('_', ' ')}: {each.reason}",
            "Price": f"{each.gives_up}." if each.status in ("kept", "offered") else "",
        }
        for each in trade_offs
    ]
