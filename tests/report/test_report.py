import hashlib
import json
import os
import pty
import runpy
import subprocess
from contextlib import suppress

import jsonschema
from markdown_it import MarkdownIt
from support import BY_RULE, PACKAGE, ROOT, STRETTO, published, report_of, snapshot, stretto, write

from stretto.flows import order
from stretto.model.reports import FORMATS
from stretto.model.settings import Options
from stretto.report import artifacts
from stretto.tasks.direct import Executor

KERNEL = "fn f{number}(v: &[f32; {size}]) -> f32 {{ v.iter().sum() }}\n"


def test_the_generated_docs_are_current():
    pages = runpy.run_path(ROOT / "docs/generate.py")["pages"]()
    assert len(pages) == len(FORMATS) + 1
    assert [path.name for path, text in pages.items() if path.read_text() != text] == [], "run `make docs`"


def test_artifacts_follow_their_schemas_and_hash_what_gets_built(project):
    machine = ROOT / "configs/machines/h100.json"
    report = report_of("optimize", project, "--direct", "--machine", machine)
    files = snapshot(project)
    handoff = json.loads(files[".stretto/handoff.json"])
    documents = {"report": report, "scan": report_of("scan", project), "handoff": handoff}
    documents |= {"machine": json.loads(machine.read_text()), "undo": json.loads(files[".stretto/undo.json"])}
    for name, document in documents.items():
        jsonschema.validate(document, published(name))
    assert json.loads(files[".stretto/report.json"]) == report
    assert files[".stretto/profile.diff"].decode() == report["profile"]["diff"] != ""
    hashed = (".stretto/report.json", "rust-output/Cargo.toml", "rust-output/src/main.rs")
    assert handoff["sha256"] == {name: hashlib.sha256(files[name]).hexdigest() for name in hashed}
    assert [each["selected"] for each in handoff["decisions"]] == [each["selected"] for each in report["targets"]]


def test_five_thousand_targets_fit_a_screen_with_the_largest_first(tmp_path):
    source = "".join(KERNEL.format(number=number, size=100 * number + 1) for number in range(5000))
    write(tmp_path, {"Cargo.toml": PACKAGE, "src/lib.rs": source})
    lines = stretto("optimize", tmp_path, *BY_RULE).stdout.splitlines()
    assert len(lines) < 50
    assert next(line for line in lines if "reduction f32" in line).split()[0] == "f4999"
    assert any("4,985 more" in line for line in lines)
    assert len(json.loads((tmp_path / ".stretto/report.json").read_text())["targets"]) == 5000


def test_a_terminal_gets_progress_and_the_table(project):
    reader, writer = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80"}
    child = subprocess.Popen([*STRETTO, "optimize", project, *BY_RULE], stdout=writer, stderr=writer, env=environment)
    os.close(writer)
    screen = b""
    with suppress(OSError), os.fdopen(reader, "rb", 0) as stream:
        while chunk := stream.read(4096):
            screen += chunk
    assert child.wait() == 0
    assert all(part in screen.decode() for part in ("Scanning", "━", "compose", "matmul f64"))


def test_names_stay_text_everywhere(tmp_path):
    name = "[red]<img src=x>|*a*_`b`\x1b[2J.rs"
    write(tmp_path, {"Cargo.toml": "# ```\n" + PACKAGE[:10], name: KERNEL.format(number=0, size=9)})
    shown = stretto("scan", tmp_path).stdout
    assert name.replace("\x1b", "?") in shown
    report = order.optimize(tmp_path, Options(benchmark=False), Executor())
    pages = {each.name: each.data for each in artifacts.details(report) if each.kind == "markdown"}
    html = {title: MarkdownIt().enable("table").render(page) for title, page in pages.items()}
    assert " ([red]&lt;img src=x&gt;|*a*_`b`" in html["report"].replace("\N{ZERO WIDTH SPACE}", "")
    assert html["diff"].count("<pre>") == 1
    assert html["diff"].endswith("</pre>\n")
