"""What a project's data costs when nothing reads it.

    python benchmarks/unread_data.py [--files 20000] [--kib 10]

A small crate reads one file in `data`. Each command runs on it as it is, and with further files in folders under
`data`, and with as many in `data` itself. The figures are ratios of CPU times, which include all child processes.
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


def make_project(folder: Path, files: int, kib: int, *, is_flat: bool) -> None:
    contents = {"Cargo.toml": MANIFEST.encode(), "src/main.rs": SOURCE.encode(), "data/input.txt": b"input"}
    inner = (f"{n}.bin" if is_flat else f"archive/{n // 500}/{n}.bin" for n in range(files))
    for name in (*contents, *(f"data/{each}" for each in inner)):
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
    print(f"| Command | Without | {options.files:,} files in folders | The same in one |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["STRETTO_HOME"] = f"{scratch}/home"
        folders = [Path(scratch, name) for name in ("without", "nested", "flat")]
        for folder in folders:
            files = options.files * (folder.name != "without")
            make_project(folder, files, options.kib, is_flat=folder.name == "flat")
        cpu_seconds(folders[0], "run")  # so that the first figure does not include compiling Python
        for name, command in COMMANDS.items():
            for folder in folders if "unchanged" not in name else ():
                shutil.rmtree(folder / ".stretto", ignore_errors=True)
                (folder / "Cargo.toml").write_text(MANIFEST)
            without, *others = (cpu_seconds(folder, command) for folder in folders)
            print(f"| {name} | {without:.1f} s | {others[0] / without:.2f} | {others[1] / without:.2f} |", flush=True)


if __name__ == "__main__":
    main()
