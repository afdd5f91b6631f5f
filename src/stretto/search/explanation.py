"""Says of every place that a rule looked at whether it was edited, and why."""

from typing import Literal

from stretto.base.units import counted
from stretto.model import rules
from stretto.model.rewrite import Edit, HotSpot, Outcome, Rewrite
from stretto.rewrite.choice import Choice, Site
from stretto.search.bisection import Search
from stretto.search.sources import Sources
from stretto.trials import timing

_NOTABLE_SHARE = 0.2


def edits_of(
    sources: Sources, search: Search, best: list[Site], by_rules: dict[Site, str], outcome: Rewrite
) -> list[Edit]:
    """`by_rules` are the places that the rules themselves declined."""
    made, declined = best if outcome.verified else [], dict(by_rules)
    kept = {site.group for site in made}
    unjudged = "it builds on an edit that was not kept" if outcome.verified else outcome.reason
    for site in search.offered:
        if site.group not in kept or site in search.best.barred or not search.has_run(site):
            declined[site] = search.rejected.get(site) or search.rejected.get(site.group) or unjudged
    found = [_edit(sources, site, "kept", _why_kept(search, site)) for site in made]
    found += [_edit(sources, site, "declined", reason) for site, reason in declined.items()]
    return in_order(found)


def in_order(edits: list[Edit]) -> list[Edit]:
    return sorted(edits, key=lambda edit: (edit.status != "kept", edit.file, edit.line))


def why_nothing_is_kept(search: Search, *, has_budget: bool) -> tuple[Outcome, str]:
    if not any(map(search.has_run, search.offered)):
        return "no_candidates", "no rule applies to code that the workloads run"
    doubtful = max(
        (each for each in search.unproven.values() if each.may_hide_gain), key=lambda each: each.ratio, default=None
    )
    if doubtful is not None and (shortfall := timing.shortfall(doubtful, {}, has_budget=has_budget)):
        return shortfall[0], f"an edit {shortfall[1]}"
    return "no_gain", "no edit made the program faster beyond the noise"


def warnings_of(sources: Sources, search: Search, unread: int) -> list[str]:
    found = [
        f"An edit changed the program's behaviour, and was dropped. Please report it. {each}."
        for each in search.mismatches
    ]
    if unread:
        found.append(f"The budget ran out before {counted(unread, 'function')} that ran had been read. Raise --budget.")
    if any(group.rule == "remember_results" for group in search.best.groups):
        found.append("`remember_results` gains only where arguments repeat as often as they do in the workloads.")
    # No rule looked at these functions, so they have no declined edits.
    return found + [
        f"{name}:{file.rewriter.line_of(item.node.start_byte)}: `{item.name}` is not rewritten, "
        "as it is nested too deeply or has syntax that Stretto cannot read."
        for name, file in sources.files.items()
        for item in (file.declarations.functions[number] for number in sorted(file.rewriter.unreadable))
    ]


def passed_over(hot_spots: list[HotSpot], edits: list[Edit]) -> list[str]:
    """Of the functions that take much of the time, and in which no rule saw its pattern."""
    seen = {(edit.file, edit.function) for edit in edits}
    return [
        f"{each.file}:{each.line}: `{each.function}` takes {each.share:.0%} of the run, and no rule fits its code."
        for each in hot_spots
        if each.share >= _NOTABLE_SHARE and (each.file, each.function.rpartition("::")[2]) not in seen
    ]


def with_helpers(edits: list[Edit], sources: Sources, before: Choice, after: Choice) -> list[Edit]:
    """Those that an offload brings with it, which the search had declined."""
    earlier = set(sources.sites(before)[0])
    added = [
        _edit(sources, site, "kept", "its call to another backend needs it")
        for site in sources.sites(after)[0]
        if site not in earlier
    ]
    places = {(each.file, each.line, each.rule) for each in added}
    return [each for each in edits if (each.file, each.line, each.rule) not in places] + added


def _why_kept(search: Search, site: Site) -> str:
    if site.group.rule == rules.UNTIMED:
        return "the program starts threads only where it finds the cores and the work for them"
    if (gain := search.gains.get(site.group)) is None or gain.verdict != "faster":
        return "it is part of a result that is faster as a whole"
    when = "where the SIMD kernel cannot run, " if site.group in search.for_fallback else ""
    return f"{when}the program is {gain.ratio:.2f} times as fast with this rule's edits to the function as without"


def _edit(sources: Sources, site: Site, status: Literal["kept", "declined"], reason: str) -> Edit:
    file, group = sources.files[site.group.file], site.group
    name = file.declarations.functions[group.function].name
    return Edit(group.file, file.rewriter.line_of(site.offset), name, group.rule, status, reason)
