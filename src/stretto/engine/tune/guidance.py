"""Profile-guided optimization: finds the tool for it, and turns an instrumented build's runs into its data."""

import os
import re
import shutil
from pathlib import Path

from stretto.engine import processes
from stretto.engine.cargo.toolchain import Toolchain
from stretto.engine.cargo.workspace import folders_built_from
from stretto.engine.files import printable
from stretto.engine.processes import Command, Finished
from stretto.engine.workloads.baseline import Baseline, why_stopped
from stretto.engine.workloads.rig import Build, Rig

_TOOL_SECONDS, _TOOL_OUTPUT_BYTES = 600, 2**24


class NoGuidanceError(Exception):
    """The message says why, and what to do about it."""


def find_profdata(toolchain: Toolchain) -> Path:
    """The data's format changes with LLVM's major version, so another one's tool is of no use."""
    major = toolchain.llvm_major
    places = [
        os.environ.get("LLVM_PROFDATA") or str(toolchain.tools_folder / "llvm-profdata"),
        f"llvm-profdata-{major}",
        "llvm-profdata",
    ]
    for path in (Path(found).absolute() for place in places if (found := shutil.which(place))):
        answer = _run(path, "merge", "--version")
        if answer is not None and re.search(rf"LLVM version {major}\.".encode(), answer.stdout):
            return path
    raise NoGuidanceError(
        f"there is no `llvm-profdata` of rustc's LLVM {major}. Run `rustup component add llvm-tools`, "
        f"or install conda-forge's `llvm-tools={major}`"
    )


def require_counts_would_fit(rig: Rig) -> None:
    """Counts go by symbols' names. Were those others at home, the gain would be measured here and not be had there."""
    if all(workload.kind == "tests" for workload in rig.workloads):
        raise NoGuidanceError("tests are compiled apart from what you ship. Add a binary, an example or a bench")
    for folder in folders_built_from(rig.folder / "Cargo.toml"):
        if not folder.resolve().is_relative_to(rig.workspace_folder):
            raise NoGuidanceError(
                f"{printable(folder)} lies outside the workspace, so Cargo puts its absolute path into the symbols' "
                "names, and the counts would fit only Stretto's copy. Move it inside"
            )


def train(baseline: Baseline, instrumented: Build, profdata: Path, folder: Path) -> Path:
    """Runs every workload that can be compared, and gives the merged counts."""
    raw = folder / "raw"
    raw.mkdir(parents=True)
    for workload in baseline.behaviours:
        run = baseline.rig.run(instrumented, workload, environment={"LLVM_PROFILE_FILE": f"{raw}/%m.profraw"})
        if run.stopped:
            raise NoGuidanceError(f"`{workload.name}` is too slow with counters: {why_stopped(workload, run)}")
    if not any(path.stat().st_size for path in raw.iterdir()):
        raise NoGuidanceError("the program wrote no counts, as happens when it is ended by a signal")
    merged = folder / "merged.profdata"
    done = _run(profdata, "merge", f"--output={merged}", str(raw))
    if done is None or done.status != 0:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0] if done else "it cannot be started"
        raise NoGuidanceError(f"`llvm-profdata` failed: {said}")
    return merged


def _run(tool: Path, *arguments: str) -> Finished | None:
    try:
        return processes.run(Command([str(tool), *arguments], Path("/"), os.environ, _TOOL_SECONDS, _TOOL_OUTPUT_BYTES))
    except OSError:
        return None
