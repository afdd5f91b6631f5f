"""What is installed here, what is missing, and how to get it."""

import os
import re
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from importlib import metadata
from pathlib import Path

from stretto.base import folders, processes
from stretto.base.errors import StrettoError
from stretto.base.processes import Command
from stretto.base.units import byte_size
from stretto.cargo.toolchain import Toolchain
from stretto.contraction.process import JobRunner
from stretto.model.reports import Tool
from stretto.phases.transpile.transpiler import HOW_TO_GET
from stretto.tune.guidance import NoGuidanceError, find_profdata

# The kernels use AVX-512's target features.
_RUST_FOR_KERNELS = (1, 89)
_GET_RUST = "Install Rust with rustup, and put it on PATH."


def tools_here() -> Iterator[Tool]:
    """Rust's are those that rustup chooses in the current folder."""
    toolchain = Toolchain(Path.cwd())
    required: list[tuple[str, str, Callable[[], str]]] = [
        ("home", "history and caches", _home),
        ("cargo", "building your code", partial(_version_of, "cargo", _GET_RUST)),
        ("rustc", "building your code, and benchmarks", lambda: toolchain.version.partition(" ")[0]),
    ]
    optional: list[tuple[str, str, Callable[[], str]]] = [
        ("rustc 1.89", "SIMD kernels", partial(_recent_rust, toolchain)),
        ("rustfmt", "formatting edits", partial(_version_of, "rustfmt", "Run `rustup component add rustfmt`.")),
        ("llvm-profdata", "PGO in --tune", lambda: str(find_profdata(toolchain))),
        ("addr2line", "diagnose", partial(_place_of, "addr2line", "Install binutils.")),
        ("git", "git URLs in a batch", partial(_version_of, "git", "Install git.")),
        *((name, "Phase 2", partial(_place_of, name, mend)) for name, mend in HOW_TO_GET.items()),
        ("gpu", "benchmarks and contractions on a GPU", _gpu),
        ("omeco", "a second planner of contractions", _omeco),
    ]
    for is_required, checks in ((True, required), (False, optional)):
        for name, needed_for, check in checks:
            try:
                yield Tool(name, needed_for, is_required, True, check())
            except (StrettoError, NoGuidanceError) as error:
                problem = " ".join(str(error).split()).rstrip(".")
                yield Tool(name, needed_for, is_required, False, f"{problem[0].upper()}{problem[1:]}.")


def _home() -> str:
    own = folders.data_folder("timings").parent, folders.cache_folder("work").parent
    if locked := [folder for folder in own if not os.access(folder, os.W_OK)]:
        raise StrettoError(f"{locked[0]} is read-only. Set STRETTO_HOME to a folder that you can write to.")
    return " and ".join(dict.fromkeys(map(str, own)))


def _place_of(program: str, mend: str) -> str:
    if (found := shutil.which(program)) is None:
        raise StrettoError(f"It is not on PATH. {mend}")
    return found


def _version_of(program: str, mend: str) -> str:
    """It has to run, since rustup has a stand-in on PATH for each component that is not installed."""
    done = processes.run(Command([_place_of(program, mend), "--version"], Path.cwd(), how_to_get=mend))
    if not done.has_succeeded:
        raise StrettoError(f"`{program} --version` fails. {mend}")
    return done.stdout.decode(errors="replace").strip()


def _recent_rust(toolchain: Toolchain) -> str:
    release = toolchain.version.partition(" ")[0]
    if tuple(map(int, re.findall(r"\d+", release)[:2])) < _RUST_FOR_KERNELS:
        raise StrettoError(f"This is Rust {release}. Run `rustup update`.")
    return release


def _gpu() -> str:
    if not (answers := JobRunner().probe(on_gpu=True)):
        raise StrettoError("CuPy is not installed. Install `stretto[gpu]` for CUDA 12, or `stretto[gpu-cuda13]`.")
    if not answers[0].results:
        mend = "Check the driver with `nvidia-smi`. CuPy needs the CUDA Toolkit too, or its own extra `[ctk]`."
        raise StrettoError(f"CuPy cannot use a device ({answers[0].problem}). {mend}")
    device = answers[0].results[0]
    return f"{device.name}, {byte_size(device.memory_bytes)} free"


def _omeco() -> str:
    try:
        return metadata.version("omeco")
    except metadata.PackageNotFoundError:
        raise StrettoError("It is not installed. Install `stretto[omeco]`, which may need Rust to build it.") from None
