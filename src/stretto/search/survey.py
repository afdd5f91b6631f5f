"""What is learned about a program before any edit is tried: what runs, what the rules offer, and where time goes."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from stretto.base import cancellation, clock
from stretto.model import rules
from stretto.model.rewrite import HotSpot
from stretto.rewrite.choice import Choice, Group, Site
from stretto.rust import syntax
from stretto.rust.exact.items import Item
from stretto.search.sources import Sources
from stretto.trials.observed import Coverage, FunctionKey, KernelKey, Profile
from stretto.trials.original import Original
from stretto.trials.profile import Profiler

# Of the time that is left, for reading functions. The hottest come first.
_DRAFTING_SHARE = 0.3
_FIRST_FUNCTIONS = 16
# Functions that never run are read only so that the report can say what a workload would gain.
_MOST_IDLE_FUNCTIONS = 100
_MOST_HOT_SPOTS, _LEAST_SHARE = 20, 0.01
# Twice those of starting a process.
_FEWEST_PAGE_FAULTS = 160


@dataclass(frozen=True)
class Offer:
    everything: Choice = field(default_factory=lambda: Choice(frozenset()))
    """Every rule, in every function that there was time to read."""
    declined: dict[Site, str] = field(default_factory=dict)
    """With every rule on, what one declines another may take. These are the places that none took."""
    unread: int = 0
    """How many functions run, and were not read."""


@dataclass(frozen=True)
class Survey:
    sources: Sources
    coverage: Coverage
    offer: Offer
    profile: Profile

    def hot_spots(self) -> list[HotSpot]:
        spots = []
        for key, seconds in self.profile.functions.items():
            if seconds and (share := min(1.0, seconds / self.profile.seconds)) >= _LEAST_SHARE:
                item = self.sources.item(key)
                name = f"{item.owner}::{item.name}" if item.owner else item.name
                spots.append(HotSpot(key[0], item.node.start_point.row + 1, name, seconds, share))
        return sorted(spots, key=lambda each: -each.seconds)[:_MOST_HOT_SPOTS]


def survey(
    original: Original,
    sources: Sources,
    kernels: Collection[KernelKey],
    skipped_rules: Collection[str],
    end: Callable[[], float],
) -> Survey:
    """`end` gives that of the search which will follow, which a slow build moves. Raises `ProfileError`."""
    profiler = Profiler(
        original, {name: (file.path, file.declarations) for name, file in sources.files.items()}, sources.originals
    )
    coverage = profiler.coverage()
    if original.baseline.page_faults < _FEWEST_PAGE_FAULTS:
        skipped_rules = (*skipped_rules, rules.HEAP)
    offer = _offer(sources, coverage, skipped_rules, end()) if original.baseline.timed else Offer()
    # A small function takes no probe, which would cost more than it does. Its time is its caller's.
    with_edits = {site.group[:2] for site in sources.sites(offer.everything)[0]}
    ran = [key for key, seconds in coverage.functions.items() if seconds is not None]
    probed = {key for key in ran if key in with_edits or _may_be_hot(sources.item(key))}
    return Survey(sources, coverage, offer, profiler.profile(probed, kernels))


def _offer(sources: Sources, coverage: Coverage, skipped_rules: Collection[str], end: float) -> Offer:
    groups: dict[FunctionKey, list[Group]] = defaultdict(list)
    for group in sources.every_group():
        groups[group[:2]] += [group] if group.rule not in skipped_rules else []
    seconds = coverage.functions
    ran = sorted((key for key in groups if seconds.get(key) is not None), key=lambda key: (-(seconds[key] or 0), key))
    ordered = ran + sorted(groups.keys() - set(ran))[:_MOST_IDLE_FUNCTIONS]
    count, offer = 0, Offer(unread=len(ran))
    with cancellation.until(clock.now() + _DRAFTING_SHARE * (end - clock.now())):
        while count < len(ordered):
            count = max(_FIRST_FUNCTIONS, 2 * count)
            choice = Choice(frozenset(group for key in ordered[:count] for group in groups[key]))
            offer = Offer(choice, sources.sites(choice)[1], max(0, len(ran) - count))
    return offer


def _may_be_hot(item: Item) -> bool:
    """It loops, copies or calls itself."""
    words = syntax.words_in(item.node)
    repeats = not words.isdisjoint(("for", "while", "loop", "iter", "into_iter", "chars", "collect", "clone"))
    return repeats or item.name == "main" or (item.node.text or b"").count(f"{item.name}(".encode()) > 1
