"""What Stretto's rules would do about a hot function, and what a person could try."""

import re
from collections.abc import Iterable, Mapping, Sequence

from stretto.base import cancellation, clock
from stretto.model import rules
from stretto.model.diagnosis import Cause, RuleNote, SourceLine
from stretto.model.rewrite import Edit
from stretto.rewrite.choice import Choice
from stretto.rewrite.rules import BY_NAME
from stretto.search.diagnosis.attribution import Function
from stretto.search.diagnosis.causes import FREEING
from stretto.search.sources import Sources

_DRAFTING_SECONDS = 15
_NAMED_RULES = 3
# A second cause is worth a sentence from this share of the function's time.
_NOTABLE_SHARE = 0.25
_BY_CAUSE: dict[Cause, str] = {
    "allocation": "Make the buffer once, outside the loop, and `clear()` it; size it with `with_capacity`; or use an "
    "array or an iterator in its place.",
    "cloning": "Borrow the value (`&T`, `&str`, `&[T]`), move it where this is its last use, or share it in an `Rc`.",
    "hashing": "Look each key up once with `entry`, and keep what a loop looks up again. Small integers can index a "
    "`Vec`. For keys that no attacker chooses, `--allow hasher` tries a faster hash function.",
    "sorting": "Sort once, outside the loop. `sort_unstable`, `sort_by_cached_key` for a costly key, and "
    "`select_nth_unstable` for the first few all do less work.",
    "formatting": "Append to one `String` with `push_str` or `write!`, and keep numbers and keys out of text until "
    "they are printed.",
    "system calls": "Read and write through a `BufReader` or a `BufWriter` (around `stdout().lock()` too), and open "
    "each file and start each thread once.",
    "arithmetic": "The time is in the work itself. Do less of it, by a better algorithm or by moving what stays the "
    "same out of the loop, and run over flat slices so that the compiler can vectorize it.",
}
# Advice that fits better than the cause's, by the library function that the line calls.
_BY_CALL = {
    r"::(nth|count)$": "This walks from the start each time. Collect the items once, or keep the iterator.",
    r"::(contains|position|find|any)$": "This searches item by item. Keep a `HashSet` or an index beside a list that "
    "is searched often, or sort it and use `binary_search`.",
    r"^Vec::(insert|remove)$": "This moves every later item. Use a `VecDeque`, `swap_remove` or `retain`.",
    r"^Regex::new$": "This compiles the pattern each time. Keep it in a `LazyLock`.",
    r"^f(32|64)::(powf|exp|ln|sin|cos|tanh)$": "This is a call of the maths library. Keep its results where the "
    "arguments repeat, and use `powi` or a product for a whole power.",
    r"^BTree(Map|Set)::": "This keeps the keys in order at every step. Use a `HashMap`, and sort once at the end.",
}


def offered_by_rules(
    sources: Sources, functions: Iterable[Function], skipped_rules: Sequence[str]
) -> dict[Function, list[RuleNote]]:
    """Nothing is built or timed, so an offer may yet gain nothing."""
    found: dict[Function, list[RuleNote]] = {}
    groups = [each for each in sources.every_group() if each.rule not in (*skipped_rules, *rules.VARYING)]
    with cancellation.until(clock.now() + _DRAFTING_SECONDS):
        for function in functions:
            own = frozenset(each for each in groups if each[:2] == (function.file, function.number))
            made, declined = sources.sites(Choice(own))
            line_of = {
                site: sources.files[site.group.file].rewriter.line_of(site.offset) for site in (*made, *declined)
            }
            found[function] = [
                *(RuleNote(each.group.rule, line_of[each], "offered", summary_of(each.group.rule)) for each in made),
                *(RuleNote(each.group.rule, line_of[each], "declined", why) for each, why in declined.items()),
            ]
    return found


def tried_by_search(edits: Sequence[Edit], functions: Iterable[Function]) -> dict[Function, list[RuleNote]]:
    return {
        function: [
            RuleNote(each.rule, each.line, each.status, each.reason)
            for each in edits
            if (each.file, each.function) == (function.file, function.name.rpartition("::")[2])
        ]
        for function in functions
    }


def summary_of(rule: str) -> str:
    return " ".join((BY_NAME[rule].__doc__ or "").split("\n\n")[0].split())


def advice_for(hottest: SourceLine, causes: Mapping[Cause, float], notes: Sequence[RuleNote]) -> str:
    """`causes` has the largest first."""
    first, *others = causes
    fitting = (text for pattern, text in _BY_CALL.items() if re.search(pattern, hottest.calls or ""))
    sentences = [next(fitting, _BY_CAUSE[first]) if first in ("arithmetic", "sorting") else _BY_CAUSE[first]]
    if hottest.calls == FREEING:
        sentences.insert(0, "This is where what was made before is freed.")
    for cause in others[:1]:
        if cause != "arithmetic" and (part := causes[cause] / sum(causes.values())) >= _NOTABLE_SHARE:
            sentences.append(f"Another {part:.0%} of it is {cause}. {_BY_CAUSE[cause]}")
    offered = list(dict.fromkeys(f"`{each.rule}`" for each in notes if each.status == "offered"))
    if offered:
        more = f" and {len(offered) - _NAMED_RULES} more" * (len(offered) > _NAMED_RULES)
        sentences.append(f"`stretto optimize --rewrite` would try {', '.join(offered[:_NAMED_RULES])}{more} here.")
    return " ".join(sentences)
