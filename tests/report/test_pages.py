"""The HTML reports, in a browser."""

import re
import shutil

import pytest
from services import browsed, needs_browser, texts_of
from support import EXAMPLE, FAST_PACKAGE, FIXTURES, ROOT, crate, stretto, write

from stretto.flows import order
from stretto.measure.profile_file import read_profile
from stretto.model.patterns import Pattern
from stretto.model.routing import Curve, Point
from stretto.model.settings import Options
from stretto.model.timings import Expert
from stretto.report import charts
from stretto.routing import curves
from stretto.tasks.direct import Executor

H100 = ROOT / "configs/machines/h100.json"
ODD = "<img src=x onerror=alert(1)> & co"


def foreign_parts(document):
    return re.findall(r"<(?:script|img|link|iframe)\b|url\(|@import", document)


@needs_browser
@pytest.mark.slow
def test_a_runs_page_leads_with_the_speedup_and_shows_code_as_text(tmp_path):
    source = (
        (FIXTURES / "rewrite/columns.rs")
        .read_text()
        .replace("4000) as usize];", "4000) as usize]; // </pre><script>", 1)
    )
    config = '[stretto.rewrite]\nskip_rules = ["slice_rows"]\n'
    project = write(crate(tmp_path / ODD, source, FAST_PACKAGE), {"batuta.toml": config})
    stretto("run", project, "--direct", "--rewrite", "--no-simd", "--profile=fast", "--machine", H100)
    document = browsed((project / ".stretto/report.html").as_uri(), tmp_path / "browser")
    assert (texts_of("h1", document), foreign_parts(document)) == ([ODD], [])
    assert re.match(r"[\d.,]+\N{MULTIPLICATION SIGN}\s+Faster: ", texts_of("section", document)[0])
    headings = [each for each in texts_of("h2", document) if each != "Declined"]
    assert headings == ["Changes", "Why each edit was kept", "Validation", "Hot spots", "Kernels", "Backend curves"]
    assert any("</pre><script>" in diff for diff in texts_of("details", document))
    assert "<polyline" in document


@needs_browser
def test_a_batchs_page_ranks_and_links_the_projects_and_gives_each_failures_cause(tmp_path):
    folders = crate(tmp_path / ODD, "fn main() { let v: Vec<u8> = 1; }"), crate(tmp_path / "fine")
    flags = ("--direct", "--no-benchmark", "--profile=fast", "--out", tmp_path / "out")
    assert "Cargo says: error[E0308]: mismatched types" in stretto("batch", *folders, *flags, status=1).stderr
    document = browsed((tmp_path / "out/batch.html").as_uri(), tmp_path / "browser")
    assert (texts_of("h2", document), foreign_parts(document)) == (["Projects", "Failures"], [])
    assert "expected `Vec<u8>`, found integer" in texts_of("pre", document)[0]
    assert str(tmp_path / ODD) in texts_of("small", document)
    links = re.findall(r'href="\./(.*?)"', document)
    assert [(tmp_path / "out" / link).exists() for link in set(links)] == [True, True]
    assert 'href="./batch.html"' in (tmp_path / "out/fine.run.html").read_text()
    crate(folders[0])
    shown = stretto("batch", *folders, *flags).stdout
    assert shown.startswith("0 of 2 projects gained.")
    assert re.findall(r"New: \S+ (.*?):", shown) == ["passes again"]


def test_optimize_alone_has_a_page_that_claims_no_speedup(tmp_path):
    project = shutil.copytree(EXAMPLE, tmp_path / "project")
    stretto("optimize", project, "--direct", "--machine", H100, "--enable-gpu")
    page = (project / ".stretto/report.html").read_text()
    assert re.match(
        r"Not checked\s+The Cargo profile was set, and the program was not run", texts_of("section", page)[0]
    )
    assert texts_of("summary", page)[0].startswith("rust-output/Cargo.toml")


def test_a_chart_names_where_each_backend_takes_the_lead():
    times = {Expert.SCALAR: (1, 9, 90), Expert.SIMD: (2, 3, 30), Expert.GPU: (9, 9, 10), Expert.NUMPY: (0.1,) * 3}
    own = [
        Curve(Pattern.DOT, "f32", expert, [Point(10**power, each, True) for power, each in enumerate(seconds, 2)])
        for expert, seconds in times.items()
    ]
    assert charts.crossovers(own) == "Fastest backend: Scalar at first, SIMD from 1,000, GPU from 10,000."


def test_a_chart_marks_a_target_of_its_own_type(tmp_path):
    source = "".join(f"fn of_{kind}(v: &[{kind}; 4096]) -> {kind} {{ v.iter().sum() }}\n" for kind in ("f32", "f64"))
    report = order.optimize(crate(tmp_path, source), Options(machine=str(H100), dry_run=True), Executor())
    marked = [repr(chart) for chart in charts.charts_of(report.curves, report.targets)]
    assert sorted(("of_f32" in each, "of_f64" in each) for each in marked) == [(False, True), (True, False)]


def test_every_point_of_a_real_profile_lies_inside_its_chart():
    (chart,) = charts.charts_of(curves.measured([(Pattern.MATMUL, "f32")], read_profile(H100).timings), [])
    left, right, top, bottom = chart.frame
    assert [line.name for line in chart.lines] == ["Scalar", "SIMD", "Threads", "NumPy", "GPU"]
    assert all(left <= mark.x <= right and top <= mark.y <= bottom for line in chart.lines for mark in line.marks)
