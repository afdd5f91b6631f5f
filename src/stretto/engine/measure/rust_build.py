"""Builds the scalar and SIMD kernel libraries with rustc, once for each compiler and source."""

import hashlib
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from stretto.engine import trueno
from stretto.engine.errors import StrettoError
from stretto.engine.folders import cache_folder

SOURCES = Path(__file__).parent / "kernels"
_FLAGS = ("--edition=2021", "--crate-type=cdylib", "-Copt-level=3", "-Ccodegen-units=1", "-Cstrip=symbols")
_LIBRARY_FLAGS = {"scalar": ("-Cno-vectorize-loops", "-Cno-vectorize-slp"), "simd": ("-Cno-vectorize-loops",)}
_FIRST_WITH_AVX512 = 89
_BUILD_SECONDS = 300


@dataclass(frozen=True)
class Kernels:
    folder: Path
    rustc: str

    @property
    def is_built(self) -> bool:
        return (self.folder / "rustc.txt").exists()

    def library(self, name: str) -> Path:
        return self.folder / f"{name}.so"


@cache
def source_hash() -> str:
    """Of everything that decides a timing: the kernels and the code that measures."""
    digest = hashlib.sha256()
    for path in sorted([*SOURCES.glob("*.rs"), *SOURCES.parent.glob("*.py"), trueno.ON_CPU, trueno.ON_GPU]):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def find_kernels() -> Kernels | None:
    """Where the libraries are or will be. None without Rust, unless `STRETTO_KERNELS` names a copy of them."""
    if carried := os.environ.get("STRETTO_KERNELS"):
        try:
            return Kernels(Path(carried).absolute(), (Path(carried) / "rustc.txt").read_text().strip())
        except OSError as error:
            mend = "Copy a folder from `kernels` in Stretto's cache on a machine with Rust."
            raise StrettoError(f"STRETTO_KERNELS={carried} holds no kernels. {mend}") from error
    try:
        done = _rustc("--version", timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return None
    if done.returncode != 0:
        return None
    version = done.stdout.strip()
    name = hashlib.sha256(f"{version} {os.uname().machine} {source_hash()}".encode()).hexdigest()[:16]
    return Kernels(cache_folder("kernels") / name, version)


def build(kernels: Kernels) -> None:
    minor = re.search(r" 1\.(\d+)", kernels.rustc)
    features = ("--cfg=has_avx512",) if minor and int(minor[1]) >= _FIRST_WITH_AVX512 else ()
    kernels.folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kernels.folder) as scratch:
        for name, flags in _LIBRARY_FLAGS.items():
            output = Path(scratch, f"{name}.so")
            try:
                done = _rustc(*_FLAGS, *flags, *features, "-o", output, SOURCES / f"{name}.rs", timeout=_BUILD_SECONDS)
            except subprocess.TimeoutExpired as error:
                raise StrettoError(f"{kernels.rustc} took over {_BUILD_SECONDS} s to build the kernels.") from error
            if done.returncode != 0:
                cause = next((line for line in done.stderr.splitlines() if line.startswith("error")), done.stderr)
                raise StrettoError(f"{kernels.rustc} cannot build the kernels ({cause.strip()}).")
            output.replace(kernels.library(name))
    (kernels.folder / "rustc.txt").write_text(kernels.rustc + "\n")


def _rustc(*arguments: str | Path, timeout: float) -> "subprocess.CompletedProcess[str]":
    # Run elsewhere than in the project, whose `rust-toolchain.toml` could make rustup fetch or run anything.
    return subprocess.run(
        ["rustc", *arguments],
        cwd=cache_folder("kernels"),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=timeout,
        check=False,
    )
