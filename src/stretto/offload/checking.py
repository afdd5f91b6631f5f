"""Runs one build with its GPU paths barred and then forced, and learns from its telemetry which of them ran."""

from collections.abc import Mapping
from dataclasses import replace

from stretto.base.files import content_of
from stretto.base.timing_lock import alone_on_host
from stretto.measure import experts, telemetry
from stretto.model.gpu_paths import GpuPath
from stretto.model.timings import Expert
from stretto.model.tolerance import Tolerance
from stretto.search.confirmation import Kept
from stretto.trials.behaviour import Behaviour
from stretto.trials.evidence import flaw_of, why_stopped
from stretto.trials.runner import Run
from stretto.trials.testbed import Build, Testbed
from stretto.trials.workloads import Workload

SWITCH = "STRETTO_GPU"
_NOT_RUN = "no workload ran it on a GPU, perhaps because this machine has none"


def check(testbed: Testbed, build: Build, paths: list[GpuPath], tolerance: Tolerance | None) -> list[GpuPath]:
    """A path that does not run keeps what an earlier check found."""
    found = {path.mark: replace(path, detail=_NOT_RUN) if path.status == "unverified" else path for path in paths}
    failed: set[str] = set()
    with alone_on_host():
        for workload in build.executables:
            devices, difference, is_clear = _compare(testbed, build, workload, tolerance)
            for mark in (mark for mark in found if mark in (devices if is_clear else found) and mark not in failed):
                device = devices.get(mark)
                if difference is None and found[mark].uses_cublas and "cuBLAS" not in (device or ""):
                    detail = f"it ran on {device} without cuBLAS, which it calls where that is installed"
                    found[mark] = (
                        found[mark] if found[mark].status == "verified" else replace(found[mark], detail=detail)
                    )
                elif difference is None:
                    sameness = "the same output, within the tolerance," if tolerance else "the same output"
                    detail = f"`{workload.name}` gives {sameness} on {device} as on the CPU"
                    found[mark] = replace(found[mark], status="verified", detail=detail, device=device)
                else:
                    detail = f"`{workload.name}` behaves differently on {device or 'the GPU'}: {difference}"
                    found[mark] = replace(found[mark], status="failed", detail=detail, device=device)
                    failed.add(mark)
    return list(found.values())


def on_threads(kept: Kept) -> tuple[set[str], str | None]:
    """The marks of the regions that ran, and any difference.

    A region is the same program on threads as on the GPU, so much of it can be checked where there is none.
    """
    baseline, marks = kept.baseline, set[str]()
    with alone_on_host():
        for workload, expected in baseline.behaviours.items():
            run, lines = watched(baseline.testbed, kept.trial.build, workload, "threads")
            marks |= {each.mark for each in lines if each.backend is Expert.THREADS}
            if found := _difference(workload, expected, run, baseline.tolerance):
                return marks, f"`{workload.name}` behaves differently on threads: {found}"
    return marks, None


def watched(
    testbed: Testbed, build: Build, workload: Workload, setting: str, variables: Mapping[str, str] | None = None
) -> tuple[Run, list[telemetry.Line]]:
    """A run with this value of the switch, and its calls."""
    (file := testbed.scratch / "telemetry.jsonl").unlink(missing_ok=True)
    run = testbed.run(
        build, workload, environment={SWITCH: setting, telemetry.VARIABLE: str(file), **(variables or {})}
    )
    return run, [line for line in telemetry.lines_of(content_of(file) or b"") if line and line.operation != "start"]


def _compare(
    testbed: Testbed, build: Build, workload: Workload, tolerance: Tolerance | None
) -> tuple[dict[str, str], str | None, bool]:
    """The device by the mark of each path that ran, any difference, and whether those paths alone are to blame."""
    first, second = (testbed.run(build, workload, environment={SWITCH: "loop"}) for _ in range(2))
    if flaw_of(testbed, build, workload, first) or second.stopped or first.behaviour.difference(second.behaviour):
        return {}, None, True
    forced, lines = watched(testbed, build, workload, "always")
    devices = {line.mark: line.device or "a GPU" for line in lines if experts.is_on_gpu(line.backend)}
    difference = _difference(workload, first.behaviour, forced, tolerance)
    # A path that has crashed or hung has left no line.
    has_ended_alike = not forced.stopped and forced.behaviour.status == first.behaviour.status
    return devices, difference, difference is None or (has_ended_alike and bool(devices))


def _difference(workload: Workload, expected: Behaviour, run: Run, tolerance: Tolerance | None) -> str | None:
    return why_stopped(workload, run) if run.stopped else expected.difference(run.behaviour, tolerance)
