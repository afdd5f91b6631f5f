"""Counts the verdicts that `stretto compare` gives on a busy machine, to a change that does nothing and to a slowdown.

    python benchmarks/noisy_verdicts.py [--runs 20] [--busy PROCESSES] [--threads 1] [--nightly]

The three versions are built once. Each run is then what `compare` does after its checks: a baseline, and the timing.
`--nightly` counts instead what `stretto run` flags as slower than the last run, for a slowdown of 20%.
The exit status is 1 if over 1 in 20 call the idle change faster or slower, or under 18 in 20 catch the slowdown.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from stretto.base import clock
from stretto.model.config import WorkloadConfig
from stretto.model.workloads import Speedup
from stretto.phases.validate import history
from stretto.project.layout import open_project
from stretto.trials import timing
from stretto.trials.baseline import Baseline
from stretto.trials.testbed import Build, Testbed, open_testbed

MANIFEST = '[package]\nname = "steady"\nversion = "0.1.0"\nedition = "2021"\n'
PROGRAM = """use std::{collections::BTreeMap, hint::black_box, thread};

fn distinct(seed: u64) -> usize {
    let mut numbers: Vec<u64> = (0..25_000).map(|i: u64| (i ^ seed).wrapping_mul(0x9e3779b97f4a7c15) >> 50).collect();
    let mut counts = BTreeMap::new();
    for each in &numbers {
        *counts.entry(each.to_string()).or_insert(0) += 1;
    }
    numbers.sort();
    counts.len() + numbers[100] as usize
}

fn main() {
    let threads: usize = std::env::args().nth(1).unwrap().parse().unwrap();
    let work = || (0..10).map(|_| distinct(black_box(7))).max();
    let others: Vec<_> = (1..threads).map(|_| thread::spawn(work)).collect();
    println!("{:?}", work().max(others.into_iter().flat_map(|each| each.join().unwrap()).max()));
}
"""
# In bursts, which disturb a timing more than a steady load does.
BUSY = """import random, time
while True:
    end = time.time() + random.random()
    while time.time() < end:
        sorted(random.random() for _ in range(20000))
    time.sleep(random.random() / 2)
"""


def as_compare_does(testbed: Testbed, before: Build, after: Build) -> Speedup:
    return timing.decide(Baseline.of(testbed, before), before, after)[0]


def as_run_does(testbed: Testbed, before: Build, after: Build) -> Speedup:
    found = history.timed_against(testbed, testbed.workloads, before, after)
    return replace(found.speedup, verdict="slower" if found.is_lost else "inconclusive")


def verdicts_of(folder: Path, runs: int, threads: int, *, is_nightly: bool) -> dict[str, Counter[str]]:
    (main := folder / "src/main.rs").parent.mkdir()
    main.write_text(PROGRAM)
    (manifest := folder / "Cargo.toml").write_text(MANIFEST)
    found, judge, tenths = {}, *((as_run_does, 2) if is_nightly else (as_compare_does, 1))
    changes = {
        "does nothing": PROGRAM.replace("distinct", "count_distinct"),
        f"takes {tenths}0% longer": PROGRAM.replace("0..10)", f"0..{10 + tenths})"),
    }
    with open_testbed(open_project(folder), manifest) as testbed:
        testbed.plan([WorkloadConfig(args=[str(threads)])], {})
        before = testbed.build({})
        for name, source in changes.items():
            after, start, speedups, loads = testbed.build({main: source.encode()}), clock.now(), [], []
            for _ in range(runs):
                speedups.append(judge(testbed, before, after))
                loads.append(os.getloadavg()[0])
            found[name] = Counter(each.verdict for each in speedups)
            ratios = sorted(each.ratio for each in speedups)
            print(
                f"A change that {name}: {dict(found[name])}. Ratios from {ratios[0]:.3f} to {ratios[-1]:.3f}, "
                f"{(clock.now() - start) / runs:.0f} s each, at a load of {statistics.mean(loads):.1f}.",
                flush=True,
            )
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--busy", type=int, default=os.cpu_count(), metavar="PROCESSES", help="to keep the cores busy")
    parser.add_argument("--threads", type=int, default=1, help="of the program that is timed")
    parser.add_argument("--nightly", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        for _ in range(arguments.busy):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", BUSY])).kill)
        found = verdicts_of(Path(folder).resolve(), arguments.runs, arguments.threads, is_nightly=arguments.nightly)
    idle, slowed = found.values()
    return int(idle["inconclusive"] < 0.95 * arguments.runs or slowed["slower"] < 0.9 * arguments.runs)


if __name__ == "__main__":
    sys.exit(main())
