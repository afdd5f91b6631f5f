"""What each commit of a branch does and gains, in words."""

import textwrap
from collections.abc import Sequence

from stretto.base import controls
from stretto.model.branches import Commit
from stretto.model.proposals import RULE, Proposal
from stretto.model.reports import Report
from stretto.model.workloads import Speedup
from stretto.report import wording
from stretto.search.diagnosis.advice import summary_of

_WIDTH, _MOST_PLACES = 72, 20
TRANSPILED = Commit("Add the transpiled Rust", "It is the transpiler's output, before any optimization.")


def for_rules(names: Sequence[str], report: Report, gain: Speedup | None) -> Commit:
    edits = report.rewrite.edits if report.rewrite else []
    places = dict.fromkeys(f"- {e.function}, in {e.file}" for e in edits if e.status == "kept" and e.rule in names)
    rest = [f"- and {len(places) - _MOST_PLACES} more"] * (len(places) > _MOST_PLACES)
    lead = summary_of(names[0]).removeprefix("With `--float relaxed`, ").split(", where")[0].split(":")[0].rstrip(".")
    is_apt = len(names) == 1 and len(lead) <= _WIDTH
    return _commit(
        lead[0].upper() + lead[1:] if is_apt else textwrap.shorten(f"Apply {', '.join(names)}", _WIDTH),
        [
            *(f"Stretto's rule `{name}`: {summary_of(name)}" for name in names),
            "\n".join([*list(places)[:_MOST_PLACES], *rest]),
            _gain(gain),
        ],
        gain,
        names,
    )


def for_proposal(proposal: Proposal) -> Commit:
    subject = controls.defused(textwrap.shorten(f"Apply the proposal: {proposal.name}", _WIDTH))
    return _commit(subject, [f"It is {proposal.reason}.", _gain(proposal.speedup)], proposal.speedup, [RULE])


def for_profile(report: Report) -> Commit:
    keys = ", ".join(f"{key} = {value}" for key, value in report.profile.keys.items()) if report.profile else ""
    is_tuned = report.tune is not None and report.tune.outcome == "tuned"
    what = "The edits that follow were timed with it." if is_tuned or not keys else f"It sets {keys}."
    return _commit("Set the Cargo release profile", [what, "Its gain was not timed by itself."])


def for_offloads(report: Report) -> Commit:
    paths = [f"{each}." for each in report.gpu_paths]
    return _commit("Send kernels to other backends", paths or ["They call the backends that the router chose."])


def for_trade_offs(report: Report) -> Commit:
    kept = [each for each in report.trade_offs if each.status == "kept"]
    return _commit(
        f"Take the trade-offs: {', '.join(each.name for each in kept)}",
        [f"`{each.name}`. {each.gives_up}. {_gain(each.speedup)}" for each in kept],
        kept[0].speedup if len(kept) == 1 else None,
    )


def for_tuning(report: Report) -> Commit:
    if (tune := report.tune) is None or tune.outcome != "tuned":
        return for_profile(report)
    return _commit("Tune the build settings", [wording.tune_headline(tune, False), _gain(tune.speedup)], tune.speedup)


def _gain(gain: Speedup | None) -> str:
    return wording.speedup(gain) if gain else "It was not timed by itself."


def _commit(subject: str, paragraphs: Sequence[str], gain: Speedup | None = None, rules: Sequence[str] = ()) -> Commit:
    filled = (each if each.startswith("- ") else textwrap.fill(each, _WIDTH) for each in filter(None, paragraphs))
    return Commit(subject, controls.defused("\n\n".join(filled)), list(rules), gain)
