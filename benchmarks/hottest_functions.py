"""Checks that `stretto diagnose` names the same hottest function as `perf`, with each of its samplers.

    python benchmarks/hottest_functions.py PROJECT_FOLDER ...

Each folder is a Cargo project with one binary, which is run with no arguments. The reference is a plain
`cargo build --release` with debug information under `perf record`. It uses none of Stretto's code: `perf script` names
the frames, and a sample goes to the innermost one whose name lies in a crate of the workspace. If that is code from a
`derive`, which has no line to mend, the table also gives the hottest function without it. "Top symbol" is the first
row of `perf report --no-children`, which is often a library's function, or one with the hot one inlined.
The seconds are those of the whole command, less its build. The exit status is 1 if a name differs.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory


def output(*words: object, folder: Path, **variables: str) -> str:
    environment = {**os.environ, "DEBUGINFOD_URLS": "", **variables}
    done = subprocess.run(
        list(map(str, words)), cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, check=True
    )
    return done.stdout.decode(errors="replace")


def by_perf(project: Path, scratch: Path) -> tuple[dict[str, float], str]:
    """The share of the hottest function, and of the hottest that is not derived. And the top symbol."""
    copy = shutil.copytree(project, scratch / "copy", ignore=shutil.ignore_patterns("target"))
    built = output("cargo", "build", "--release", "--message-format=json", folder=copy, CARGO_PROFILE_RELEASE_DEBUG="2")
    own = [each for each in map(json.loads, built.splitlines()) if each.get("package_id", "").startswith("path+")]
    crates = "|".join(each["target"]["name"].replace("-", "_") for each in own if "target" in each)
    program = next(each["executable"] for each in own if each.get("executable"))
    record = ["perf", "record", "--no-buildid-cache", "--event=cpu-clock", "--freq=997", "--call-graph=dwarf"]
    output(*record, "--output=perf.data", "--", "sh", "-c", '"$0"; "$0"; "$0"', program, folder=copy)
    stacks = output("perf", "script", "--fields=ip,sym", "--inline", folder=copy).strip().split("\n\n")
    frame = re.compile(
        rf"^\s*\w+ <?(?:&|&mut )?((?:{crates})::.*?)(?:::\{{\{{closure\}}\}})*(?: \(inlined\))?$", re.MULTILINE
    )
    sources = "".join(each.read_text() for each in project.rglob("*.rs"))
    derived = [each for each in ("Clone", "Debug", "Hash", "PartialEq") if f"{each} for " not in sources]
    own_frames = [frame.findall(each) for each in stacks]
    written = [[name for name in names if not any(f"::{each}>" in name for each in derived)] for names in own_frames]
    hottest = (Counter(names[0] for names in each if names).most_common(1)[0] for each in (own_frames, written))
    table = output("perf", "report", "--no-children", "--sort=symbol", "--call-graph=none", "--quiet", folder=copy)
    return {name: count / len(stacks) for name, count in hottest}, table.split("] ", 1)[1].split("  ")[0].splitlines()[
        0
    ]


def by_stretto(project: Path, sampler: str, scratch: Path) -> tuple[str, float, float]:
    """The hottest function, its share, and the seconds beyond the build."""
    words = [sys.executable, "-m", "stretto", "diagnose", project, "--direct", "--sampler", sampler, "--out", scratch]
    start, stages = time.monotonic(), {}
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as child:
        for line in child.stderr or ():
            stages[line.split(" ")[0]] = time.monotonic()
    seconds = time.monotonic() - start - (stages["Sampling"] - stages["Building"])
    first = json.loads((scratch / "diagnosis.json").read_text())["hot_spots"][0]
    return first["function"], first["share"], seconds


def is_same(ours: str, perfs: str) -> bool:
    *owner, name = ours.split("::")
    return perfs.endswith(f"::{name}") and all(each in perfs for each in owner)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    print("| Project | Reference | With `perf` | With the built-in sampler | Top symbol |\n" + "|---" * 5 + "|")
    agreed = []
    for folder in (each.resolve() for each in parser.parse_args().folders):
        with TemporaryDirectory() as scratch:
            shares, top = by_perf(folder, Path(scratch))
            reference, cells = [*shares][-1], ["; ".join(f"`{name}` {share:.0%}" for name, share in shares.items())]
            for sampler in ("perf", "builtin"):
                name, share, seconds = by_stretto(folder, sampler, Path(scratch) / sampler)
                agreed.append(is_same(name, reference))
                cells.append(f"{'same' if agreed[-1] else f'`{name}`'}, {share:.0%}, {seconds:.0f} s")
        print(f"| {folder.name} | {' | '.join(cells)} | `{top}` |", flush=True)
    print(f"{sum(agreed)} of {len(agreed)} agree.")
    return int(not all(agreed))


if __name__ == "__main__":
    sys.exit(main())
