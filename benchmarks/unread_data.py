"""What a project's data costs when nothing reads it.

    python benchmarks/unread_data.py [--files 20000] [--kib 10]

A small crate reads one file in `data`. Each command runs on it as it is, and with an archive of further files beside
that one. The figure is the ratio of their CPU times, with those of all child processes.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

MANIFEST = '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n'
SOURCE = 'fn main() { println!("{}", std::fs::read_to_string("data/input.txt").unwrap().len()); }\n'
COMMANDS = {"`run`": "run", "`batch`": "batch", "`batch`, unchanged": "batch"}


def make_project(folder: Path, files: int, kib: int) -> None:
    contents = {"Cargo.toml": MANIFEST.encode(), "src/main.rs": SOURCE.encode(), "data/input.txt": b"input"}
    for name in (*contents, *(f"data/archive/{number // 500}/{number}.bin" for number in range(files))):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents.get(name) or os.urandom(kib * 1024))


def cpu_seconds(folder: Path, command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    words = [sys.executable, "-m", "stretto", command, folder, "--direct", "--no-benchmark", "--profile=fast"]
    subprocess.run(words, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--kib", type=int, default=10)
    options = parser.parse_args()
    print(f"| Command | Without | With {options.files:,} files | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["STRETTO_HOME"] = f"{scratch}/home"
        folders = Path(scratch, "without"), Path(scratch, "with")
        for folder, files in zip(folders, (0, options.files), strict=True):
            make_project(folder, files, options.kib)
        cpu_seconds(folders[0], "run")  # so that the first figure does not include compiling Python
        for name, command in COMMANDS.items():
            for folder in folders if "unchanged" not in name else ():
                shutil.rmtree(folder / ".stretto", ignore_errors=True)
                (folder / "Cargo.toml").write_text(MANIFEST)
            without, with_data = (cpu_seconds(folder, command) for folder in folders)
            print(f"| {name} | {without:.1f} s | {with_data:.1f} s | {with_data / without:.2f} |", flush=True)


if __name__ == "__main__":
    main()
