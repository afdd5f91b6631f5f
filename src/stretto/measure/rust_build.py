"""Builds the experts' libraries, once for each compiler and source."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from stretto import runtime
from stretto.base import processes
from stretto.base.errors import StrettoError
from stretto.base.files import hashed, write_atomically
from stretto.base.folders import cache_folder, mark_as_used, scratch_folder
from stretto.base.processes import Command
from stretto.runtime import selection

SOURCES = Path(__file__).parent / "kernels"
_FLAGS = ("--edition=2021", "--crate-type=cdylib", "-Copt-level=3", "-Ccodegen-units=4", "-Cstrip=symbols")
_LIBRARY_FLAGS = {"scalar": ("-Cno-vectorize-loops", "-Cno-vectorize-slp"), "simd": ()}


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
    paths = sorted([*SOURCES.glob("*.rs"), *SOURCES.parent.glob("*.py")])
    return hashed(selection.whole(), [path.read_bytes() for path in paths])[:16]


def find_kernels() -> Kernels | None:
    """Where the libraries are or will be. None without Rust, unless `STRETTO_KERNELS` names a copy of them."""
    if carried := os.environ.get("STRETTO_KERNELS"):
        mark_as_used(Path(carried))
        try:
            return Kernels(Path(carried).absolute(), (Path(carried) / "rustc.txt").read_text().strip())
        except OSError as error:
            mend = "Copy a folder from `kernels` in Stretto's cache on a machine with Rust."
            raise StrettoError(f"STRETTO_KERNELS={carried} holds no kernels. {mend}") from error
    try:
        version = _output_of("rustc", "--version")
    except StrettoError:
        return None
    folder = cache_folder("kernels") / hashed(version, os.uname().machine, source_hash())[:16]
    mark_as_used(folder)
    return Kernels(folder, version)


def write_sources(folder: Path, library: str) -> None:
    """With the same runtime that `--rewrite` would give a program that had this library's kernels."""
    for source in SOURCES.glob("*.rs"):
        write_atomically(folder / source.name, source.read_bytes())
    write_atomically(folder / "runtime.rs", selection.used_by((SOURCES / f"{library}.rs").read_text()).encode())


def build(kernels: Kernels) -> None:
    with scratch_folder() as scratch:
        write_sources(scratch, "simd")
        for name, flags in _LIBRARY_FLAGS.items():
            _output_of("rustc", *_FLAGS, *flags, "-o", scratch / name, scratch / f"{name}.rs", TMPDIR=str(scratch))
            write_atomically(kernels.library(name), (scratch / name).read_bytes())
    write_atomically(kernels.folder / "rustc.txt", f"{kernels.rustc}\n".encode())


def build_trueno(kernels: Kernels) -> None:
    """It takes minutes and Cargo's registry, so only those who ask wait."""
    folder = cache_folder("trueno")
    text = (SOURCES / "trueno.toml").read_text().replace("VERSION", runtime.dependency("trueno")["version"])
    write_atomically(manifest := folder / "Cargo.toml", text.encode())
    write_sources(folder, "trueno")
    _output_of("cargo", "build", "--release", "--manifest-path", manifest, "--target-dir", folder / "target")
    built = next(path for path in folder.glob("target/**/release/libexperts.*") if path.suffix != ".d")
    write_atomically(kernels.library("trueno"), built.read_bytes())


def _output_of(*words: str | Path, **variables: str) -> str:
    # Run elsewhere than in the project, whose `rust-toolchain.toml` could make rustup fetch or run anything.
    done = processes.run(Command(list(map(str, words)), cache_folder("kernels"), os.environ | variables))
    if not done.has_succeeded:
        cause = next((line for line in done.said.splitlines() if line.startswith("error")), done.said)
        raise StrettoError(f"`{words[0]}` cannot build the kernels ({cause}).")
    return done.stdout.decode(errors="replace").strip()
