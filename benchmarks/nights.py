"""Thirty nights of a fleet of ten git repositories, with commits between them.

    python benchmarks/nights.py [--nights 30] [--flow]

Each night one repository gets a commit, which changes its code without changing its speed and replaces 256 KiB of
noise. One of those commits makes a program three times as slow. One repository is rewritten, and one is pinned to a
release that moves every fifth night, which leaves a clone behind. A night passes by setting back the time of every
file in Stretto's folder, and the limits are a week, so that they come into play. `--flow` uses Prefect and Dask,
and sets back the times in Prefect's history too.

It fails unless disk use levels off, an unchanged repository costs under a second, and only the slowdown is flagged.
"""

import argparse
import json
import os
import random
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

REPOSITORIES, REWRITTEN, PINNED, SLOWED = 10, 0, 9, 3
KEEP_DAYS, NOISE_BYTES = 7, 2**18
LIMITS = ("STRETTO_KEEP_DAYS", "STRETTO_HISTORY_DAYS")
MANIFEST = '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n'
TIME_COLUMNS = """SELECT own.name, each.name FROM sqlite_master AS own, pragma_table_info(own.name) AS each
    WHERE own.type = 'table' AND each.type = 'DATETIME'"""
SOURCE = """fn mixed(seeds: Vec<u64>, round: u64) -> u64 {
    (seeds[0] ^ round).wrapping_mul(6364136223846793005).rotate_left(17)
}

fn main() {
    let mut seeds = vec![SEED_u64; 64];
    for round in 0..std::hint::black_box(ROUNDS_u64) {
        seeds[0] = mixed(COPY.clone(), round);
    }
    println!("{}", seeds[0]);
}
"""


def git(folder: Path, *words: str) -> None:
    identity = ["-c", "user.name=Night", "-c", "user.email=night@localhost"]
    subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True)


def commit(folder: Path, night: int, *, is_wasteful: bool, is_slow: bool) -> None:
    rounds = (2_000_000 if is_wasteful else 20_000_000) * (3 if is_slow else 1)
    source = SOURCE.replace("SEED", str(night)).replace("ROUNDS", str(rounds))
    if is_wasteful:
        source = source.replace("COPY", "seeds").replace("; 64]", "; std::hint::black_box(64)]")
    else:
        source = source.replace("COPY.clone()", "&seeds").replace("seeds: Vec<u64>", "seeds: &[u64]")
    (folder / "src").mkdir(parents=True, exist_ok=True)
    (folder / "Cargo.toml").write_text(MANIFEST)
    (folder / "src/main.rs").write_text(source)
    (folder / "noise").write_bytes(random.randbytes(NOISE_BYTES))
    for words in (["init"], ["add", "."], ["commit", "-m", f"Night {night}"], ["tag", f"v{night}"]):
        git(folder, *words)


def fleet_file(scratch: Path, release: int) -> Path:
    own = {REWRITTEN: "rewrite = true\n", PINNED: f'ref = "v{release}"\n'}
    entries = (f'[[repositories]]\nurl = "file://{scratch}/r{n}"\n{own.get(n, "")}' for n in range(REPOSITORIES))
    (path := scratch / "fleet.toml").write_text("\n".join(entries))
    return path


def let_a_day_pass(home: Path) -> None:
    """Not within a clone, where git would take it for an edit."""
    for path in home.rglob("*"):
        inner = path.relative_to(home).parts
        if not path.is_symlink() and (inner[0] != "clones" or len(inner) <= 3):
            os.utime(path, (then := path.stat().st_mtime - 86_400, then))
    for file in home.glob("prefect/prefect.db"):
        with closing(sqlite3.connect(file)) as database, database:
            for table, column in database.execute(TIME_COLUMNS).fetchall():
                earlier = f"datetime(substr({column}, 1, 19), '-1 day') || substr({column}, 20)"
                database.execute(f"UPDATE {table} SET {column} = {earlier}")


def mib_in(folder: Path) -> float:
    return sum(path.lstat().st_blocks for path in folder.rglob("*")) / 2048


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nights", type=int, default=30)
    parser.add_argument("--flow", action="store_true")
    options = parser.parse_args()
    slow_night = options.nights * 3 // 5 // 5 * 5 + 1
    sizes, unchanged, flagged = [], [], []
    print(
        "| Night | Ran | Flagged | Slowest unchanged | Clones | Results | Last builds | In all |\n" + "|---" * 8 + "|"
    )
    with tempfile.TemporaryDirectory() as temporary:
        home = (scratch := Path(temporary)) / "home"
        variables = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
        variables |= {"STRETTO_HOME": str(home), **dict.fromkeys(LIMITS, str(KEEP_DAYS))}
        others = [number for number in range(REPOSITORIES) if number != PINNED]
        for night in range(options.nights):
            number = PINNED if night % 5 == 0 else SLOWED if night == slow_night else others[night % 7]
            changed = [number] if night else list(range(REPOSITORIES))
            for each in changed:
                is_slow = each == SLOWED and night >= slow_night
                commit(scratch / f"r{each}", night, is_wasteful=each == REWRITTEN, is_slow=is_slow)
            command = [sys.executable, "-m", "stretto", "batch", "--from", fleet_file(scratch, night // 5 * 5)]
            command += ["--profile=fast", "--branch=faster", "--json", *["--direct"] * (not options.flow)]
            command += [] if night else ["--jobs=10"]
            done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
            projects = json.loads(done.stdout)["projects"]
            ran = sorted(each["name"] for each in projects if not each["unchanged"])
            if done.returncode or ran != [f"r{each}" for each in changed]:
                sys.exit(f"On night {night + 1}, {ran} ran after commits to {changed}:\n{done.stderr}")
            slower = [each["name"] for each in projects if (each["against_last"] or {}).get("is_slower")]
            flagged += [(night, name) for name in slower]
            seconds = [each["seconds"] for each in projects if each["unchanged"]]
            unchanged += seconds
            sizes.append(mib_in(home))
            parts = [*(mib_in(home / name) for name in ("clones", "results", "last-builds")), sizes[-1]]
            cells = [night + 1, " ".join(ran), " ".join(slower), f"{max(seconds, default=0):.2f} s"]
            print("|", " | ".join(map(str, [*cells, *(f"{each:.1f} MiB" for each in parts)])), "|", flush=True)
            let_a_day_pass(home)
    third = options.nights // 3
    growth = max(sizes[-third:]) / max(sizes[third:-third])
    print(f"\nThe peak of disk use in the last {third} nights is {growth:.2f} of that in the nights before.")
    print(f"An unchanged repository takes {statistics.median(unchanged):.2f} s, and {max(unchanged):.2f} s at most.")
    print(f"The slowdown came on night {slow_night + 1}. Flagged: {[(night + 1, name) for night, name in flagged]}.")
    sys.exit(growth > 1.05 or max(unchanged) >= 1 or flagged != [(slow_night, f"r{SLOWED}")])


if __name__ == "__main__":
    main()
