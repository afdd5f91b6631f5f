"""The programs of `benchmarks/whole`, optimized with the GPU, beside CuPy programs that keep their data on the card.

    python benchmarks/whole_programs.py build FOLDER [--machine PROFILE]    # needs Rust, and no GPU
    python benchmarks/whole_programs.py run FOLDER                          # needs a GPU and CuPy, and no Rust

Each is optimized at its small default size. Times are of whole processes. The backends take turns, and each one's least
time counts, of five runs or of as many as take a fifth of a second. Regret is the time of the program when left to
choose, over the least with any one backend forced. A published rule gets the faster of the two CPU backends. A forced
run is cut off at four times the program's own time, and then counts as that.
"""

import argparse
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path

from stretto import Backend, BackendSelector, OpComplexity

ROOT = Path(__file__).parents[1]
PROGRAMS = ROOT / "benchmarks/whole"
# The last of each is the size at which CuPy is timed.
SIZES = {
    "heat": [(128, 100), (512, 1000), (1024, 2000), (2048, 1000), (4096, 1000)],
    "gravity": [(256, 10), (2048, 20), (8192, 20), (16384, 20), (65536, 20)],
    "training": [(64, 20), (256, 50), (512, 50), (1024, 30), (2048, 100)],
    "life": [(64, 50), (512, 300), (1024, 500), (2048, 500), (8192, 1000)],
    "clusters": [(1000, 5), (20000, 10), (100000, 20), (300000, 30), (1000000, 30)],
}
# What the published rules go by, for one call of the hot nest: its complexity, elements, operations and bytes.
KERNELS = {
    "heat": lambda n: (OpComplexity.MEDIUM, n * n, 7 * n * n, 16 * n * n),
    "gravity": lambda n: (OpComplexity.HIGH, n * n, 20 * n * n, 56 * n),
    "training": lambda n: (OpComplexity.HIGH, n * n, 2 * n**3, 12 * n * n),
    "life": lambda n: (OpComplexity.MEDIUM, n * n, 12 * n * n, 2 * n * n),
    "clusters": lambda n: (OpComplexity.HIGH, 256 * n, 3 * 16 * 256 * n, 136 * n),
}
_CUT_OFF, _RUNS, _LEAST_SECONDS = 4, 5, 0.2


def build(folder: Path, machine: Path) -> None:
    for name in SIZES:
        (crate := folder / f"{name}-crate").joinpath("src").mkdir(parents=True)
        shutil.copy(PROGRAMS / f"{name}.rs", crate / "src/main.rs")
        (crate / "Cargo.toml").write_text(f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n')
        flags = ["--direct", "--rewrite", "--enable-gpu", "--machine", str(machine)]
        subprocess.run([sys.executable, "-m", "stretto", "optimize", crate, *flags], check=True)
        subprocess.run(["cargo", "build", "--release", "--target-dir=target"], cwd=crate, check=True)
        shutil.copy(crate / "target/release" / name, folder / name)


def timed(command: list[str], setting: str = "", limit: float = 3600) -> tuple[float, str | None]:
    """With its output, unless it was cut off."""
    start, variables = time.perf_counter(), os.environ | {"STRETTO_GPU": setting}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as child:
        # Waiting with a timeout would poll, and add up to 50 ms.
        (timer := threading.Timer(limit, child.kill)).start()
        printed = child.communicate()[0]
        timer.cancel()
    if child.returncode not in (0, -signal.SIGKILL):
        raise subprocess.CalledProcessError(child.returncode, command)
    return time.perf_counter() - start, None if child.returncode else printed


def raced(command: list[str]) -> list[tuple[float, str | None]]:
    """Left to choose, and then with its own loop, threads and the GPU forced. One that is far behind runs once."""
    runs = {"": [timed(command)], "always": [timed(command, "always")]}
    first = runs[""][0][0]
    runs |= {each: [timed(command, each, _CUT_OFF * first + 0.05)] for each in ("loop", "threads")}
    close = [each for each, own in runs.items() if own[0][0] < 2.5 * first]
    while len(runs[""]) < _RUNS or sum(seconds for seconds, _ in runs[""]) < _LEAST_SECONDS:
        for each in close:
            runs[each].append(timed(command, each))
    return [min(runs[each]) for each in ("", "loop", "threads", "always")]


def sides_taken(command: list[str]) -> str:
    with tempfile.NamedTemporaryFile("r") as file:
        variables = os.environ | {"STRETTO_TELEMETRY": file.name, "LD_DEBUG": "files"}
        loads = subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stderr
        sides = dict.fromkeys(json.loads(line)["backend"].replace("simd", "loop") for line in file)
    return ", ".join(sides) + " (no driver)" * ("libcuda" not in loads)


def by_published_rules(name: str, side: int) -> dict[str, Backend]:
    selector, (complexity, elements, flops, data_bytes) = BackendSelector(), KERNELS[name](side)
    return {
        "The published thresholds": selector.select_with_moe(complexity, elements),
        "The 5x rule": selector.select_backend(data_bytes, flops),
    }


def run(folder: Path) -> int:
    regrets, differences, races = defaultdict[str, list[float]](list), 0, []
    print("| Program | Size | Chose | Took | Own loop | Threads | GPU | Regret |\n" + "|---" * 8 + "|")
    for name, sizes in SIZES.items():
        for size in sizes:
            command = [str(folder / name), *(words := list(map(str, size)))]
            (own, printed), *forced = raced(command)
            differences += any(output not in (None, printed) for _, output in forced)
            *on_cpu, on_gpu = times = [seconds for seconds, _ in forced]
            regrets["Stretto"].append(own / min(times))
            for rule, backend in by_published_rules(name, size[0]).items():
                regrets[rule].append((on_gpu if backend is Backend.GPU else min(on_cpu)) / min(times))
            cells = [f"{'>' * (output is None)}{seconds:.3f}" for seconds, output in [(own, printed), *forced]]
            row = [name, " by ".join(words), sides_taken(command), *cells, f"{own / min(times):.2f}"]
            print(f"| {' | '.join(row)} |", flush=True)
        peer = min(timed([sys.executable, str(PROGRAMS / "in_cupy.py"), name, *words])[0] for _ in range(3))
        on_all_cores, expected = timed(command, "never")
        differences += expected != printed
        races.append(f"{name}: {own:.2f} s, CuPy {peer:.2f} s ({own / peer:.2f}), the CPU {on_all_cores:.1f} s")
    for rule, own_regrets in regrets.items():
        print(f"{rule}: regret {statistics.geometric_mean(own_regrets):.3f}, and {max(own_regrets):.2f} at worst.")
    print(*races, f"{differences} outputs differ.", sep="\n")
    return int(differences > 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=["build", "run"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--machine", type=Path, default=ROOT / "configs/machines/h100.json")
    arguments = parser.parse_args()
    if arguments.step == "run":
        return run(arguments.folder.resolve())
    build(arguments.folder.resolve(), arguments.machine.resolve())
    return 0


if __name__ == "__main__":
    sys.exit(main())
