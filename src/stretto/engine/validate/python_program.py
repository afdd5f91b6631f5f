"""Compares the optimized program with the Python that it was transpiled from."""

from dataclasses import replace
from pathlib import Path

from stretto.engine.project.config import ValidationConfig
from stretto.engine.validate.records import Check, Status
from stretto.engine.workloads.baseline import Baseline, why_stopped
from stretto.engine.workloads.behaviour import Behaviour
from stretto.engine.workloads.plan import Workload


def check_python(
    baseline: Baseline, workload: Workload, optimized: Behaviour | None, config: ValidationConfig, folder: Path
) -> Check:
    status, detail = _verdict(baseline, workload, optimized, config, folder)
    return Check("python", workload.name, status, detail)


def _verdict(
    baseline: Baseline, workload: Workload, optimized: Behaviour | None, config: ValidationConfig, folder: Path
) -> tuple[Status, str]:
    assert config.python is not None
    rig, script = baseline.rig, (folder / config.python).resolve()
    if optimized is None:
        return "not_run", "the Rust gave nothing to compare with"
    if not script.exists():
        return "not_run", f"there is no {script}. Correct `python` under [stretto.validation]"
    interpreter = str(folder / config.interpreter) if "/" in config.interpreter else config.interpreter
    program = [interpreter, str(rig.sandbox.inside(script) if rig.sandbox.holds(script) else script)]
    try:
        run = rig.run_instead(workload, program, {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUTF8": "1"})
    except OSError as error:
        return "not_run", f"`{config.interpreter}` cannot be started: {error.strerror}"
    if run.stopped:
        return "not_run", f"for Python, {why_stopped(workload, run)}"
    difference = _across_languages(run.behaviour).difference(_across_languages(optimized), baseline.tolerance)
    if difference is None:
        return "passed", "the same stdout and files, and both succeed or both fail"
    is_older = baseline.behaviours[workload].difference(optimized, baseline.tolerance) is None
    cause = ". The Rust did so before Phase 3 too, so the transpiler is the cause" if is_older else ""
    return "failed", f"against Python, {difference}{cause}"


def _across_languages(behaviour: Behaviour) -> Behaviour:
    """A traceback is no panic message, and the two languages fail with different numbers."""
    return replace(behaviour, status=int(behaviour.status != 0), stderr=b"")
