"""One interrupted command, and the promises that must hold after it."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from support import BY_RULE, FAST_PACKAGE, FIXTURES, STRETTO, processes_marked, stretto, write

from stretto.base.files import content_of, digest

SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
MOST_SECONDS = 5
_COLUMNS = (FIXTURES / "rewrite/columns.rs").read_text()
_TOTAL = _COLUMNS[_COLUMNS.index("fn total") : _COLUMNS.index("fn scratch")]
# Two files have waste, so that one can be rewritten without the other.
_FILES = {
    "batuta.toml": '[stretto.rewrite]\nskip_rules = ["slice_rows"]\n',
    "rust-output/manifest.toml": FAST_PACKAGE.replace("opt-level = 2", "opt-level = 0"),
    "rust-output/src/other.rs": f"pub {_TOTAL}",
    "rust-output/src/main.rs": f"""mod other;

{_TOTAL}fn main() {{
    let grid: Vec<Vec<i64>> = (0..50).map(|i| (i..i + 4000).collect()).collect();
    println!("{{}} {{}}", total(&grid, 1000), other::total(&grid, 1000));
}}
""",
}


def new_project(folder):
    write(folder, _FILES)
    (folder / "rust-output/Cargo.toml").symlink_to("manifest.toml")
    (folder / "rust-output/src/other.rs").chmod(0o640)
    return folder


def users_files(project):
    """With their modes and links."""
    paths = (path for path in project.rglob("*") if ".stretto" not in path.parts and path.name != ".batuta-state.json")
    return {
        path.relative_to(project).as_posix(): path.readlink()
        if path.is_symlink()
        else (path.stat().st_mode, content_of(path))
        for path in paths
    }


@dataclass
class Outcome:
    was_signalled: bool = False
    steps: int = 0
    seconds: float = 0.0
    """From the signal, or else from the start, until the command ended."""
    seconds_to_quiet: float = 0.0
    """From then until all that it had started had ended too."""
    states: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


@dataclass
class Trial:
    words: tuple[str, ...]
    """The command, but for its projects."""
    start: Path
    """A folder of projects."""
    original: dict
    """The files of each before Stretto first ran."""

    def run(self, place, how=signal.SIGKILL, *, step=0, after_seconds=None):
        """In a copy at `place`. With neither a step nor a time, it runs to its end."""
        shutil.copytree(self.start, folder := place / "projects", symlinks=True)
        projects, mark, outcome = sorted(folder.iterdir()), uuid.uuid4().hex, Outcome()
        (elsewhere := place / "elsewhere").mkdir()
        environment = os.environ | {"TEST_MARK": mark, "TMPDIR": str(elsewhere)}
        program = (
            STRETTO
            if after_seconds
            else [sys.executable, Path(__file__).with_name("signalled.py"), folder, step, int(how)]
        )
        command = list(map(str, [*program, *self.words, *projects]))
        with (log := place / "log").open("wb") as stream:
            child = subprocess.Popen(
                command, stdout=stream, stderr=stream, env=environment, cwd=elsewhere, process_group=0
            )
        outcome.seconds, outcome.was_signalled = _interrupt(child, how, after_seconds, log)
        said = log.read_text()
        outcome.steps = int(found[1]) if (found := re.search(r"steps: (\d+)", said)) else 0
        outcome.seconds_to_quiet, left = _wait_for_quiet(mark)
        # Ctrl-C while Python is still starting gets its traceback, which no program can prevent.
        is_early = (after_seconds or 1) < 1 and said.rstrip().endswith("KeyboardInterrupt") and ", in main" not in said
        faults = {
            f"it took {outcome.seconds:.1f} s to end": outcome.was_signalled and outcome.seconds > MOST_SECONDS,
            f"it failed by itself: {said[-800:]}": not outcome.was_signalled and child.returncode != 0,
            f"it printed a traceback: {said[-1500:]}": "Traceback" in said and not is_early,
            f"it left these running: {left}": left,
            f"it wrote {(strays := sorted(elsewhere.iterdir()))}": strays,
            "it made something beside the projects": sorted(folder.iterdir()) != projects,
        }
        outcome.faults = [fault for fault, is_there in faults.items() if is_there]
        for project in projects:
            self._examine(project, outcome)
        return outcome

    def _examine(self, project, outcome):
        stretto("status", project)  # the least that a next command can be
        files, state = users_files(project), project / ".batuta-state.json"
        if files == self.original:
            outcome.states.append("original")
        elif files == users_files(self.start / project.name) or _is_as_handed_off(project, files, self.original):
            outcome.states.append("optimized")
        else:
            changed = [name for name in files | self.original if files.get(name) != self.original.get(name)]
            outcome.faults.append(f"it is neither the original nor a finished result: {changed}")
        if state.exists() and "InProgress" in state.read_text():
            outcome.faults.append("the state is stuck")
        stretto("optimize", project, *BY_RULE)
        stretto("revert", project)
        if users_files(project) != self.original or list(project.rglob("*.stretto-tmp")):
            outcome.faults.append("`revert` does not give back the original")


def _is_as_handed_off(project, files, original):
    """The hand-off has the hash of every file as a finished run leaves it."""
    if (text := content_of(project / ".stretto/handoff.json")) is None:
        return False
    hashes = json.loads(text)["sha256"]
    del hashes[".stretto/report.json"]
    is_whole = all(digest(content_of(project / name)) == wanted for name, wanted in hashes.items())
    kinds = [
        {name: own[0] if isinstance(own, tuple) else own for name, own in each.items()} for each in (original, files)
    ]
    return is_whole and kinds[0].items() <= kinds[1].items()


def _interrupt(child, how, after_seconds, log):
    since, was_signalled = time.monotonic(), False
    while child.poll() is None:
        if not was_signalled and after_seconds and time.monotonic() - since > after_seconds:
            # A terminal sends Ctrl-C to the whole group, and a supervisor its signal to one process.
            (os.killpg if how == signal.SIGINT else os.kill)(child.pid, how)
            since, was_signalled = time.monotonic(), True
        elif not was_signalled and "signalled" in log.read_text():
            since, was_signalled = time.monotonic(), True
        elif time.monotonic() - since > (60 if was_signalled else 600):
            child.kill()
        time.sleep(0.01)
    if not was_signalled and "signalled" in log.read_text():
        return 0.0, True
    return time.monotonic() - since, was_signalled


def _wait_for_quiet(mark):
    since = time.monotonic()
    while (left := processes_marked(mark)) and time.monotonic() - since < 3 * MOST_SECONDS:
        time.sleep(0.05)
    for each in left:
        with suppress(Exception):
            each.kill()
    return time.monotonic() - since, [" ".join(each.info["cmdline"] or ())[-100:] for each in left]
