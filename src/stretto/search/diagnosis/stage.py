"""From sampled stacks to a diagnosis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from stretto.base.files import Contents
from stretto.base.units import counted, duration
from stretto.model.diagnosis import Diagnosis, RuleNote, SamplerName
from stretto.search.diagnosis import findings
from stretto.search.diagnosis.attribution import Attribution, Function
from stretto.trials.sampling.stacks import Stacks
from stretto.trials.testbed import Testbed

Notes = Callable[[list[Function]], Mapping[Function, list[RuleNote]]]
# With fewer, a share of one half is uncertain by over ten points.
_FEW_SAMPLES = 100
# A busy machine alone seldom makes a program wait this much longer than it works.
_WAITING_FACTOR = 4


@dataclass(frozen=True)
class Diagnosed:
    diagnosis: Diagnosis
    stacks: Stacks
    warnings: list[str]


def diagnosed(
    testbed: Testbed, files: Mapping[str, Path], contents: Contents, sampler: SamplerName, stacks: Stacks, notes: Notes
) -> Diagnosed:
    """`contents` has the files in which the sampled version differs from the project."""
    attribution = Attribution(files, lambda path: contents.get(path) or testbed.sandbox.original(path) or b"")
    blamed = attribution.blamed(stacks.counts)
    hot, total = findings.hot_functions(blamed), blamed.total()
    known = notes(hot) if hot else {}
    diagnosis = Diagnosis(
        sampler=sampler,
        samples=total,
        cpu_seconds=stacks.cpu_seconds,
        threads=stacks.threads,
        causes=findings.shares_by_cause(blamed, total),
        hot_spots=[
            findings.finding_for(each, blamed, attribution.lines_of(each.file), known.get(each, [])) for each in hot
        ],
        flame=findings.flame_of(blamed),
    )
    outside = sum(count for blame, count in blamed.items() if not blame.path)
    return Diagnosed(diagnosis, stacks, _doubts(stacks, total, outside))


def _doubts(stacks: Stacks, samples: int, outside: int) -> list[str]:
    found = []
    if stacks.seconds > _WAITING_FACTOR * stacks.cpu_seconds + 0.05:
        times = f"{duration(stacks.cpu_seconds)} of their {duration(stacks.seconds)}"
        found.append(f"The workloads use the processor for {times}. The rest is waiting, which no sample shows.")
    if samples < _FEW_SAMPLES:
        found.append(f"The shares rest on {counted(samples, 'sample')}. Give the program more to do with --workload.")
    elif outside > samples / 2:
        found.append(f"{outside / samples:.0%} of the time is in code that no line of the project was seen to call.")
    return found
