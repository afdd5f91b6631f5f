"""Builds the scalar and SIMD kernel libraries with rustc, once for each compiler and source."""

import hashlib
import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from stretto.engine import processes, trueno
from stretto.engine.errors import StrettoError
from stretto.engine.files import write_atomically
from stretto.engine.folders import cache_folder, scratch_folder
from stretto.engine.processes import Command, Finished

SOURCES = Path(__file__).parent / "kernels"
_FLAGS = ("--edition=2021", "--crate-type=cdylib", "-Copt-level=3", "-Ccodegen-units=1", "-Cstrip=symbols")
_LIBRARY_FLAGS = {"scalar": ("-Cno-vectorize-loops", "-Cno-vectorize-slp"), "simd": ("-Cno-vectorize-loops",)}
_FIRST_WITH_AVX512 = 89
_BUILD_SECONDS = 300
_MAX_OUTPUT_BYTES = 16 * 2**20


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
    except OSError:
        return None
    if done.status != 0:
        return None
    version = done.stdout.decode(errors="replace").strip()
    name = hashlib.sha256(f"{version} {os.uname().machine} {source_hash()}".encode()).hexdigest()[:16]
    return Kernels(cache_folder("kernels") / name, version)


def build(kernels: Kernels) -> None:
    minor = re.search(r" 1\.(\d+)", kernels.rustc)
    features = ("--cfg=has_avx512",) if minor and int(minor[1]) >= _FIRST_WITH_AVX512 else ()
    with scratch_folder() as scratch:
        for name, flags in _LIBRARY_FLAGS.items():
            output = scratch / f"{name}.so"
            words = (*_FLAGS, *flags, *features, "-o", output, SOURCES / f"{name}.rs")
            done = _rustc(*words, timeout=_BUILD_SECONDS, TMPDIR=str(scratch))
            if done.stopped:
                raise StrettoError(f"{kernels.rustc} took over {_BUILD_SECONDS} s to build the kernels.")
            if done.status != 0:
                said = done.stderr.decode(errors="replace")
                cause = next((line for line in said.splitlines() if line.startswith("error")), said)
                raise StrettoError(f"{kernels.rustc} cannot build the kernels ({cause.strip()}).")
            write_atomically(kernels.library(name), output.read_bytes())
    write_atomically(kernels.folder / "rustc.txt", f"{kernels.rustc}\n".encode())


def _rustc(*arguments: str | Path, timeout: float, **variables: str) -> Finished:
    # Run elsewhere than in the project, whose `rust-toolchain.toml` could make rustup fetch or run anything.
    words = ["rustc", *map(str, arguments)]
    return processes.run(Command(words, cache_folder("kernels"), os.environ | variables, timeout, _MAX_OUTPUT_BYTES))
