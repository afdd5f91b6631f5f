"""Runs builds that have stopwatches in them, on the worker whose speed is in question."""

import shutil
from collections import defaultdict
from collections.abc import Mapping

from pydantic import TypeAdapter

from stretto.base import machine
from stretto.base.timing_lock import alone_on_host
from stretto.measure import experts, host
from stretto.measure.history import History
from stretto.model.timings import Expert
from stretto.offload import checking
from stretto.trials import profile
from stretto.trials.evidence import flaw_of
from stretto.trials.testbed import Build, Testbed

Samples = dict[Expert, dict[int, list[float]]]
"""By slot, the seconds of each run. Of several workloads and processes, the longest counts."""
_SETTINGS = {Expert.SCALAR: "loop", Expert.SIMD: "loop", Expert.THREADS: "threads", Expert.GPU: "always"}
_MOST_SAMPLES = 9
_STORED = TypeAdapter(dict[int, list[float]])


def timed(testbed: Testbed, *builds: Build, codes: Mapping[Expert, str], rounds: int) -> Samples:
    """`codes` has a name for each build's code. The history's samples of the same code join the new ones."""
    found: Samples = {expert: defaultdict(list) for expert in codes}
    devices = dict.fromkeys(codes, "")
    with alone_on_host():
        for expert, build in [*zip(codes, builds, strict=True)] * rounds:
            seconds, devices[expert] = _of_one_round(testbed, build, expert)
            for slot, own in seconds.items():
                found[expert][slot].append(own)
    for expert, code in codes.items():
        place = machine.fingerprint("own code", host.describe_cpu(None).fingerprint, devices[expert])
        with History(place, code).opened() as ledger:
            earlier = _STORED.validate_json(ledger.note(expert) or "{}")
            found[expert] = {
                slot: [*earlier.get(slot, ()), *own][-_MOST_SAMPLES:] for slot, own in found[expert].items()
            }
            ledger.set_note(expert, _STORED.dump_json(found[expert]).decode())
    return found


def _of_one_round(testbed: Testbed, build: Build, expert: Expert) -> tuple[dict[int, float], str]:
    """With the GPU's name. A run that was meant for it, and did not get there, counts for nothing."""
    seconds, device, folder = dict[int, float](), "", testbed.scratch / "stopwatches"
    for workload in build.executables:
        folder.mkdir()
        try:
            run, lines = checking.watched(testbed, build, workload, _SETTINGS[expert], {profile.VARIABLE: str(folder)})
            rows = [row for process in profile.rows_in(folder) for row in process]
        finally:
            shutil.rmtree(folder)
        devices = [each.device for each in lines if experts.is_on_gpu(each.backend)]
        if not flaw_of(testbed, build, workload, run) and (devices or expert is not Expert.GPU):
            device = devices[0] if devices else device
            seconds |= {slot: max(own / 1e9, seconds.get(slot, 0.0)) for slot, own, *_ in rows if own}
    return seconds, device
