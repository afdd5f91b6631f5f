"""What several test modules share."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import psutil

from stretto.kernels import files
from stretto.kernels.files import Limits
from stretto.kernels.vector import module
from stretto.model.changes import Change
from stretto.project import locking, undo
from stretto.project.layout import open_project
from stretto.rewrite.choice import Choice
from stretto.scan.crate_index import CrateIndex
from stretto.scan.size_solver import SizeSolver
from stretto.scan.sources import find_sources
from stretto.scan.summaries import summarize
from stretto.scan.targets import targets_of_crate
from stretto.search.sources import Sources
from stretto.trials.other_builds import OtherBuilds
from stretto.trials.testbed import open_testbed

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "tests/fixtures"
VERSION_1 = FIXTURES / "version-1"
EXAMPLE = ROOT / "examples/matrix-chain"
STRETTO = [sys.executable, "-m", "stretto"]
PACKAGE = '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n'
# Without LTO a build takes a third of the time.
FAST_PACKAGE = PACKAGE + '[profile.release]\nopt-level = 2\nlto = "off"\ncodegen-units = 16\n'
# Any other profile is several times as fast on this program, so no noise can hide the gain.
UNOPTIMIZED_PACKAGE = PACKAGE + "[profile.release]\nopt-level = 0\noverflow-checks = true\n"
COUNTING = """fn main() {
    let end = std::hint::black_box(6_000_000_u64);
    println!("{}", (0..end).filter(|n| n % 7 == 3).map(|n| n ^ 5).sum::<u64>());
}
"""
LEARNING_CONFIG = "[optimization]\nuse_moe_routing = true\ntrueno.adaptive_thresholds = true\n"
TETRAHEDRON = "abce,cdeh,bfgh,dagf->"
BY_RULE = ("--direct", "--no-benchmark")


# A transpiler for the tests: the docstring of a Python file is its Rust.
TRANSPILER = """import ast, pathlib, sys
sys.excepthook = lambda kind, error, _: print(kind.__name__, error, file=sys.stderr)
source, output = map(pathlib.Path, sys.argv[1:])
(output / source.with_suffix(".rs").name).write_text(ast.get_docstring(ast.parse(source.read_text())) + "\\n")
"""
TRANSPILING = f"""[stretto.transpile]
command = [{json.dumps(sys.executable)}, "tools/transpile.py", "{{source}}", "{{output}}"]
sources = "source/*.py"
"""


def printing(text):
    return f'fn main() {{ println!("{text}"); }}\n'


def sleeping(milliseconds):
    return f'fn main() {{ std::thread::sleep(std::time::Duration::from_millis({milliseconds})); println!("up"); }}\n'


def crate(folder, source=None, manifest=PACKAGE):
    return write(folder, {"Cargo.toml": manifest, "src/main.rs": source or printing(1)})


def as_python(rust, python="print(1)"):
    return f"{rust!r}\n{python}\n"


def python_project(folder, rust=None, config="", python="print(1)"):
    own = {"batuta.toml": TRANSPILING + config, "tools/transpile.py": TRANSPILER}
    return write(folder, own | {"source/app.py": as_python(rust or printing(1), python)})


def stored_by_version_1(name, folder):
    project = shutil.copytree(VERSION_1 / name, folder / name)
    (project / "stored").rename(project / ".stretto")  # which git ignores
    return project


def outcomes(report):
    return [each["status"] for each in report["phases"]]


def stretto(*arguments, status=0, env=None):
    done = subprocess.run(
        [*STRETTO, *map(str, arguments)], capture_output=True, text=True, env=os.environ | (env or {}), timeout=300
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def report_of(*arguments, **options):
    return json.loads(stretto(*arguments, "--json", **options).stdout)


def published(name):
    return json.loads((ROOT / f"docs/schemas/{name}.json").read_text())


def phases(project):
    state = json.loads((project / ".batuta-state.json").read_text())
    return {name: phase["status"] for name, phase in state["phases"].items()} | {"current": state["current_phase"]}


def sources_of(folder):
    """What is the user's own in a project."""
    return {name: content for name, content in snapshot(folder).items() if not name.startswith(".")}


def write(folder, contents):
    for name, content in contents.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    return subprocess.run(["git", *identity, *words], cwd=folder, capture_output=True, text=True, check=True).stdout


def committed(folder):
    for words in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--allow-empty", "-m", "Change"]):
        git(folder, *words)
    return folder


def snapshot(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def targets_in(source, **other_files):
    summaries = [summarize(f"{name}.rs", text.encode()) for name, text in {"main": source, **other_files}.items()]
    assert [warning for file in summaries for warning in file.warnings] == []
    index = CrateIndex(summaries)
    return list(targets_of_crate(index, SizeSolver(index)))


def processes_marked(mark):
    """The living processes that inherited `TEST_MARK=mark`."""
    return [
        process
        for process in psutil.process_iter(["environ", "status", "cmdline"])
        if (process.info["environ"] or {}).get("TEST_MARK") == mark and process.info["status"] != psutil.STATUS_ZOMBIE
    ]


@cache
def why_no_gpu():
    probe = "import cupy; cupy.zeros(1)"
    done = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    return "no GPU: " + done.stderr.strip().splitlines()[-1] if done.returncode else ""


def kernel_module(name, source, kernels, limits=None):
    """The two files of kernels as one module without a guard, for programs that are a single file."""
    text = files.kernels_text(kernels, name, source, "const ARE_ON: bool = true;", "self::runtime")
    runtime = files.runtime_text([text], limits or files.Limits())
    return f"\nmod {name} {{\n{text}\nmod runtime {{\n{runtime}}}\n}}\n"


def kernels_of(rewriter, draft, limits=None):
    name = module.name_in(rewriter.file)
    return kernel_module(name, draft.source, draft.kernels, limits) if rewriter.needs_module(draft) else ""


def with_edits(folder, rules):
    """Applies the rules everywhere, untimed, and gives what stands in the way of other builds."""
    project = open_project(folder)
    with locking.lock_project(project), open_testbed(project, folder / "Cargo.toml") as testbed:
        testbed.plan([], {})
        scanned = {each.name: folder / each.name for each in find_sources(folder).files}
        sources = Sources(testbed, scanned, Limits(), checks_overflow=False, compiled={})
        contents = sources.contents(Choice(frozenset(each for each in sources.every_group() if each.rule in rules)))
        broken = (
            OtherBuilds(testbed, {}).broken_by(contents) if "include" in (folder / "Cargo.toml").read_text() else None
        )
        undo.apply(project, [Change.to(path, content) for path, content in contents.items()])
    return broken
