"""Builds the library of Trueno's two experts. It takes minutes and Cargo's registry, so only those who ask wait."""

import os

from stretto.engine import processes, trueno
from stretto.engine.errors import StrettoError
from stretto.engine.files import write_atomically
from stretto.engine.folders import cache_folder
from stretto.engine.measure.rust_build import SOURCES, Kernels
from stretto.engine.processes import Command

_BUILD_SECONDS = 3600
_MOST_OUTPUT_BYTES = 2**24
_MANIFEST = f"""[package]
name = "experts"
edition = "2021"

[lib]
path = "trueno.rs"
crate-type = ["cdylib"]

[dependencies]
trueno = {{ version = "{trueno.VERSION}", features = ["gpu"] }}

[profile.release]
strip = true

[workspace]
"""


def build(kernels: Kernels) -> None:
    folder = cache_folder("trueno")
    write_atomically(folder / "Cargo.toml", _MANIFEST.encode())
    for source in (SOURCES / "trueno.rs", SOURCES / "harness.rs", trueno.ON_CPU, trueno.ON_GPU):
        write_atomically(folder / source.name, source.read_bytes())
    words = ["cargo", "build", "--release", "--target-dir", "target"]
    try:
        done = processes.run(Command(words, folder, dict(os.environ), _BUILD_SECONDS, _MOST_OUTPUT_BYTES))
    except OSError as error:
        raise StrettoError(f"Cannot run `cargo`: {error.strerror}.") from error
    built = [path for path in folder.glob("target/release/libexperts.*") if path.suffix != ".d"]
    if done.stopped or done.status != 0 or not built:
        said = done.stderr.decode(errors="replace").splitlines()
        cause = next((line for line in said if line.startswith("error")), "it gave no library")
        raise StrettoError(f"Cargo cannot build Trueno ({cause}).")
    write_atomically(kernels.library("trueno"), built[0].read_bytes())
