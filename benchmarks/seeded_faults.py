"""Has `stretto compare` judge 30 patches to crates from the registry, of which 15 have a seeded fault.

    python benchmarks/seeded_faults.py [--patches FILE] [--keep FOLDER] [CRATE ...]

Cargo fetches each crate. A copy gets its driver from `drivers/` as the workload, and loses its dev-dependencies.
The last column says what showed a difference: only those found side by side count.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

import tomlkit

from stretto.base import diffs
from stretto.rust import syntax
from stretto.side_by_side.items import File

HERE = Path(__file__).parent
_SHARE_OF_USUAL_SIZE = 5


def fetched(name: str, version: str, folder: Path) -> Path:
    (folder / "src").mkdir(parents=True)
    (folder / "src/lib.rs").touch()
    package = '[package]\nname = "fetch"\nversion = "0.1.0"\nedition = "2021"\n'
    (folder / "Cargo.toml").write_text(f'{package}[dependencies]\n{name} = "={version}"\n')
    listed = subprocess.run(["cargo", "metadata", "--format-version=1"], cwd=folder, capture_output=True, check=True)
    return next(
        Path(each["manifest_path"]).parent for each in json.loads(listed.stdout)["packages"] if each["name"] == name
    )


def project_for(name: str, top: Path) -> tuple[Path, str]:
    """A workspace of the crate and its driver, and the workload's arguments."""
    driver, project = (HERE / f"drivers/{name}.rs").read_text(), top / name
    if not project.exists():
        source = fetched(name, driver.split()[2], top / f"{name}-fetch")
        shutil.copytree(source, project / "crate", ignore=shutil.ignore_patterns("benches", "examples", "Cargo.lock"))
        manifest = tomlkit.parse((project / "crate/Cargo.toml").read_text())
        for key in ("dev-dependencies", "bench", "example", "workspace"):
            manifest.pop(key, None)
        (project / "crate/Cargo.toml").write_text(tomlkit.dumps(manifest))
        (project / "src").mkdir()
        (project / "src/main.rs").write_text(driver)
        shutil.copy(HERE / "drivers/common.rs", project / "src")
        package = '[package]\nname = "driver"\nversion = "0.1.0"\nedition = "2021"\n[workspace]\n'
        (project / "Cargo.toml").write_text(f'{package}[dependencies]\n{name} = {{ path = "crate" }}\n')
    usual = int(re.findall(r"Bench::new\(([\d_]+)\)", driver)[0])
    return project, f"1 {max(1, usual // _SHARE_OF_USUAL_SIZE)}"


def as_diff(patch: dict[str, Any], project: Path) -> str:
    files = (File(path, path.read_bytes(), is_library=True) for path in sorted(project.glob("crate/src/**/*.rs")))
    named = [item for file in files for item in file.items if (item.key.kind, item.name) == ("fn", patch["function"])]
    item = named[patch.get("which", 0)]
    source, (start, end) = item.file.source, syntax.field(item.node, "body").byte_range
    if "body" in patch:
        body = f"{{\n{patch['body']}\n}}".encode()
    else:
        assert patch["old"].encode() in source[start:end], patch
        body = source[start:end].replace(patch["old"].encode(), patch["new"].encode(), 1)
    return diffs.patch(str(item.key.path.relative_to(project)), source, source[:start] + body + source[end:])


def judge(number: int, patch: dict[str, Any], top: Path, totals: Counter[str]) -> None:
    project, words = project_for(patch["crate"], top)
    (file := top / f"{number}.patch").write_bytes(as_diff(patch, project).encode())
    command = [
        sys.executable,
        "-m",
        "stretto",
        "compare",
        project,
        "--patch",
        file,
        "--workload",
        words,
        "--direct",
        "--json",
    ]
    start, printed = time.monotonic(), subprocess.run(command, capture_output=True).stdout
    (top / f"{number}.json").write_bytes(printed)
    report, kind = json.loads(printed), "faulty" if "fault" in patch else "right"
    functions = report["beyond"]["functions"]
    tried = sum(each["status"] != "not_tried" for each in functions)
    shown_by = ["side by side"] * bool(report["beyond"]["differences"])
    shown_by += [each["kind"] for each in report["checks"] if each["status"] == "failed"]
    totals.update([kind, f"{kind}: {report['verdict']}", *(f"{kind}: shown by {each}" for each in shown_by)])
    totals.update({"functions": len(functions), "functions tried": tried})
    cells = [patch["crate"], patch["function"], kind, report["verdict"], f"{tried} of {len(functions)}"]
    print(f"| {' | '.join(map(str, cells))} | {time.monotonic() - start:.0f} s | {', '.join(shown_by)} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("crates", nargs="*")
    parser.add_argument("--patches", type=Path, default=HERE / "patches.toml")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="for the projects, the patches and the reports")
    arguments, totals = parser.parse_args(), Counter[str]()
    print("| Crate | Function | Patch | Verdict | Tried | Time | Shown by |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as temporary:
        for number, patch in enumerate(tomllib.loads(arguments.patches.read_text())["patch"]):
            if patch["crate"] in (arguments.crates or [patch["crate"]]):
                judge(number, patch, (arguments.keep or Path(temporary)).resolve(), totals)
    print(dict(sorted(totals.items())))
    return int(totals["right: differs"] > 0 or totals["faulty: shown by side by side"] < 0.8 * totals["faulty"])


if __name__ == "__main__":
    sys.exit(main())
