"""Counts the verdicts that `stretto compare` gives on a busy machine, to a change that does nothing and to a slowdown.

    python benchmarks/noisy_verdicts.py [--runs 20] [--busy PROCESSES] [--threads 1]

The three versions are built once. Each run is then what `compare` does after its checks: a baseline, and the timing.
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
from pathlib import Path

from stretto.base import clock
from stretto.model.config import WorkloadConfig
from stretto.project.layout import open_project
from stretto.trials import timing
from stretto.trials.baseline import Baseline
from stretto.trials.testbed import open_testbed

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
CHANGES = {
    "does nothing": PROGRAM.replace("distinct", "count_distinct"),
    "takes 10% longer": PROGRAM.replace("0..10)", "0..11)"),
}
# In bursts, which disturb a timing more than a steady load does.
BUSY = """import random, time
while True:
    end = time.time() + random.random()
    while time.time() < end:
        sorted(random.random() for _ in range(20000))
    time.sleep(random.random() / 2)
"""


def verdicts_of(folder: Path, runs: int, threads: int) -> dict[str, Counter[str]]:
    (main := folder / "src/main.rs").parent.mkdir()
    main.write_text(PROGRAM)
    (manifest := folder / "Cargo.toml").write_text(MANIFEST)
    found = {}
    with open_testbed(open_project(folder), manifest) as testbed:
        testbed.plan([WorkloadConfig(args=[str(threads)])], {})
        before = testbed.build({})
        for name, source in CHANGES.items():
            after, start, speedups, loads = testbed.build({main: source.encode()}), clock.now(), [], []
            for _ in range(runs):
                speedups.append(timing.decide(Baseline.of(testbed, before), before, after)[0])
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
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        for _ in range(arguments.busy):
            stack.callback(stack.enter_context(subprocess.Popen([sys.executable, "-c", BUSY])).kill)
        idle, slowed = verdicts_of(Path(folder).resolve(), arguments.runs, arguments.threads).values()
    return int(idle["inconclusive"] < 0.95 * arguments.runs or slowed["slower"] < 0.9 * arguments.runs)


if __name__ == "__main__":
    sys.exit(main())
