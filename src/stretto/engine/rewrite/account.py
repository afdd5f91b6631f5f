"""Says of every place that a rule looked at whether it was edited, and why."""

from typing import Literal

from stretto.engine.rewrite.draft import Choice, Site
from stretto.engine.rewrite.records import Edit, Rewrite
from stretto.engine.rewrite.search import Search
from stretto.engine.rewrite.sources import Sources


def edits_of(sources: Sources, search: Search, everything: Choice, outcome: Rewrite) -> list[Edit]:
    made = sources.sites(search.best)[0] if outcome.verified else []
    kept = {site.group for site in made}
    # With every rule on, what one declines another may take, so only the places that none took are listed.
    declined = sources.sites(everything)[1]
    for site in search.offered:
        if site.group not in kept or site in search.best.barred:
            declined[site] = search.rejected.get(site) or search.rejected.get(site.group) or _why_unjudged(outcome)
    found = [_edit(sources, site, "kept", _why_kept(search, site)) for site in made]
    found += [_edit(sources, site, "declined", reason) for site, reason in declined.items()]
    return sorted(found, key=lambda edit: (edit.status != "kept", edit.file, edit.line))


def warnings_of_unread(sources: Sources) -> list[str]:
    """No rule looked at these functions, so they have no declined edits."""
    return [
        f"{name}:{file.rewriter.line_of(item.node.start_byte)}: `{item.name}` is not rewritten, "
        "as it is nested too deeply or has syntax that Stretto cannot read."
        for name, file in sources.files.items()
        for item in (file.declarations.functions[number] for number in sorted(file.rewriter.unreadable))
    ]


def add_helpers(record: Rewrite, sources: Sources, before: Choice, after: Choice) -> None:
    """Those that a route brings with it, which the search had declined."""
    earlier = set(sources.sites(before)[0])
    added = [
        _edit(sources, site, "kept", "its route needs it") for site in sources.sites(after)[0] if site not in earlier
    ]
    places = {(each.file, each.line, each.rule) for each in added}
    record.edits = [each for each in record.edits if (each.file, each.line, each.rule) not in places] + added


def _why_kept(search: Search, site: Site) -> str:
    if (gain := search.gains.get(site.group)) is None:
        return "it is part of a result that is faster as a whole"
    when = "where the SIMD kernel cannot run, " if site.group in search.for_fallback else ""
    return f"{when}the program is {gain.ratio:.2f} times as fast with this rule's edits to the function as without"


def _why_unjudged(outcome: Rewrite) -> str:
    return "it builds on an edit that was not kept" if outcome.verified else outcome.reason


def _edit(sources: Sources, site: Site, status: Literal["kept", "declined"], reason: str) -> Edit:
    file, group = sources.files[site.group.file], site.group
    name = file.declarations.functions[group.function].name
    return Edit(group.file, file.rewriter.line_of(site.offset), name, group.rule, status, reason)
