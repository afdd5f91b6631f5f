"""The long run. From `tests/`: `python -m interruptions --points 200`."""

import argparse
import os
import random
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

from support import stretto

from interruptions.trial import SIGNALS, Trial, new_project, users_files

SEARCH = ("--no-benchmark", "--no-simd", "--rewrite", "--tune", "--budget=16s")
# The command, the number of projects, and its share of the points.
COMMANDS = {
    "optimize --direct": (("optimize", "--direct", *SEARCH), 1, 0.2),
    "optimize": (("optimize", *SEARCH), 1, 0.15),
    "revert": (("revert",), 1, 0.35),
    "batch --direct": (("batch", "--direct", "--no-benchmark", "--profile=fast"), 2, 0.15),
    "batch": (("batch", "--no-benchmark", "--profile=fast"), 2, 0.15),
}


def trials_in(scratch, names):
    """Each with an undisturbed run, which shows how many seconds and steps it has."""
    for name in names:
        words, projects, share = COMMANDS[name]
        start = scratch / f"start of {name}"
        (original, *_) = [users_files(new_project(start / f"project-{number}")) for number in range(projects)]
        if name == "revert":
            stretto("optimize", start / "project-0", "--direct", *SEARCH)
        trial = Trial(words, start, original)
        whole = trial.run(scratch / f"whole {name}")
        print(f"{name}: {whole.seconds:.1f} s, {whole.steps} steps, {whole.states} {whole.faults}", file=sys.stderr)
        yield name, trial, whole, share


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m interruptions", description=sys.modules["interruptions"].__doc__)
    parser.add_argument("--points", type=int, default=200, help="half at random times, and half at random steps")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=COMMANDS, action="append")
    options = parser.parse_args()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's commands would ignore it
    chance, faults = random.Random(options.seed), 0
    print("| Command | Points | Left the original | Left a result | Slowest exit | All processes gone | Faults |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["STRETTO_HOME"] = f"{folder}/home"
        # A first run builds the server's database, which would put most of its random times past a later run's end.
        stretto("optimize", new_project(Path(folder, "first")), "--no-benchmark")
        for name, trial, whole, share in trials_in(Path(folder).resolve(), options.only or COMMANDS):
            outcomes = []
            while len(outcomes) < round(share * options.points):
                how, place = SIGNALS[len(outcomes) % 3], Path(folder).resolve() / "place"
                by_step, by_time = (
                    {"step": chance.randint(1, whole.steps)},
                    {"after_seconds": chance.uniform(0, whole.seconds)},
                )
                outcome = trial.run(place, how, **(point := (by_step, by_time)[len(outcomes) % 2]))
                shutil.rmtree(place)
                outcomes += [outcome] * (outcome.was_signalled or bool(outcome.faults))
                for fault in outcome.faults:
                    print(f"{name}, {how.name}, {point}: {fault}", file=sys.stderr)
            states = Counter(state for each in outcomes for state in each.states)
            slowest = max(each.seconds for each in outcomes if each.was_signalled)
            quiet = max(each.seconds_to_quiet for each in outcomes)
            faults += (own := sum(bool(each.faults) for each in [whole, *outcomes]))
            cells = (len(outcomes), states["original"], states["optimized"], f"{slowest:.1f} s", f"{quiet:.1f} s", own)
            print(f"| `{name}` | {' | '.join(map(str, cells))} |", flush=True)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
