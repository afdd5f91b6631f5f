"""A diagnosis in words."""

from stretto.base.units import counted, duration
from stretto.model.diagnosis import Diagnosis, Finding, RuleNote

# Beyond this, the figure says more about the number of samples than about the program.
_MOST_GAIN = 100


def headline(found: Diagnosis) -> str:
    if not found.hot_spots:
        return "No function of the project takes a share of the time that shows."
    first = found.hot_spots[0]
    return f"{first.function} takes {first.share:.0%} of the time, most of all for {first.cause}."


def method(found: Diagnosis) -> str:
    sampler = "perf" if found.sampler == "perf" else "Stretto's own sampler"
    threads = f" on {found.threads} threads" * (found.threads > 1)
    return f"{duration(found.cpu_seconds)} of processor time{threads}; {counted(found.samples, 'sample')} by {sampler}."


def causes(found: Diagnosis | Finding) -> str:
    return ", ".join(f"{cause} {share:.0%}" for cause, share in found.causes.items() if share >= 0.005)


def most_gain(spot: Finding) -> str:
    return f"at most {spot.most_gain:.2f}x" if spot.most_gain < _MOST_GAIN else f"over {_MOST_GAIN}x"


def rule_note(note: RuleNote) -> str:
    lead = {"offered": "would be tried", "kept": "was kept", "declined": "is declined"}[note.status]
    return f"`{note.rule}` {lead} at line {note.line}: {note.detail.rstrip('.')}."


def rows(found: Diagnosis) -> list[dict[str, str]]:
    return [
        {
            "Function": each.function,
            "Where": f"{each.file}:{each.line}",
            "Share": f"{each.share:.0%}",
            "Cause": each.cause,
            "Gain": most_gain(each),
            "Advice": each.advice,
        }
        for each in found.hot_spots
    ]
