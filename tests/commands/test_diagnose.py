"""`stretto diagnose`, on real builds with real samplers. Shares are checked only loosely, as they are timings."""

import json
import subprocess

import jsonschema
import pytest
from services import browsed, needs_browser, texts_of
from support import FAST_PACKAGE, FIXTURES, crate, published, report_of, sleeping, sources_of, stretto, write

from stretto.base.errors import StrettoError
from stretto.commands import diagnose
from stretto.flows import order
from stretto.model.diagnosis import DiagnoseOptions
from stretto.model.reports import to_json
from stretto.search.diagnosis.causes import short_name
from stretto.tasks.direct import Executor
from stretto.trials.sampling import samplers

CAUSES = (FIXTURES / "causes.rs").read_text()
SPINNING = """fn spin(n: u64) -> u64 {
    (0..n).fold(1, |state, i| (state ^ i) * 31 % std::hint::black_box(1_000_003)) // </td><script>
}
fn main() {
    println!("{} {:?}", spin(20_000_000), std::time::Instant::now());
}
"""


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    monkeypatch.setattr(diagnose, "_SAMPLING_SECONDS", 0)


def diagnosis_of(project, **options):
    return order.diagnose(project, DiagnoseOptions(**{"sampler": "builtin", **options}), Executor())


@pytest.mark.parametrize("sampler", ["builtin", pytest.param("perf", marks=pytest.mark.slow)])
def test_each_cause_is_found_at_its_line_through_inlining_and_threads(tmp_path, sampler):
    if sampler == "perf" and (obstacle := samplers.why_no_perf()):
        pytest.skip(obstacle)
    project = crate(tmp_path / "a project's", CAUSES, FAST_PACKAGE + "strip = true\n")
    before = sources_of(project)
    report = diagnosis_of(project, sampler=sampler)
    marked = {number: line.partition("// ")[2] for number, line in enumerate(CAUSES.splitlines(), 1) if "; // " in line}
    spots = [each for each in report.hot_spots if each.function != "main"]
    assert {each.line: each.cause for each in spots} == marked
    assert (report.sampler, report.threads, sources_of(project)) == (sampler, 2, before)
    assert [each.share for each in spots] == sorted((each.share for each in spots), reverse=True)
    assert all(each.most_gain == pytest.approx(1 / (1 - each.share)) for each in spots)
    assert "`index_maps`" in next(each.advice for each in spots if each.function == "hashes")
    jsonschema.validate(json.loads(to_json(report)), published("diagnose"))

    profile = json.loads((project / ".stretto/profile.speedscope.json").read_text())
    frames, (sampled,) = profile["shared"]["frames"], profile["profiles"]
    in_copies = [any(frames[each]["name"] == "sample::copies" for each in stack) for stack in sampled["samples"]]
    seconds = sum(weight for weight, is_in in zip(sampled["weights"], in_copies, strict=True) if is_in)
    share = next(each.share for each in spots if each.function == "copies")
    assert seconds / sampled["endValue"] == pytest.approx(share, abs=0.02)


@pytest.mark.slow
@needs_browser
def test_the_page_has_a_flame_graph_and_shows_the_hot_line_as_text(tmp_path):
    """The program's output varies, it runs under a shell, and its file was saved on Windows."""
    source = b"\xef\xbb\xbf" + SPINNING.replace("\n", "\r\n").encode()
    config = "[[stretto.workloads]]\nshell = '\"$STRETTO_BINARY\" | cat'\n"
    project = write(crate(tmp_path / "project", source, FAST_PACKAGE), {"batuta.toml": config})
    diagnosis_of(project, out=str(tmp_path / "out"))
    document = browsed((tmp_path / "out/diagnosis.html").as_uri(), tmp_path / "browser")
    assert [each for each in texts_of("a", document) if each in ("main", "spin")][:2] == ["main", "spin"]
    assert SPINNING.splitlines()[1].strip() in texts_of("strong", document)
    assert "<script" not in document
    assert not (project / ".stretto").exists()


@pytest.mark.slow
def test_a_program_survives_samples_that_are_taken_while_it_unwinds(tmp_path):
    source = """fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    println!("{}", (0..400_000).filter(|_| std::panic::catch_unwind(|| panic!()).is_err()).count());
}
"""
    assert diagnosis_of(crate(tmp_path, source, FAST_PACKAGE)).samples > 0


def test_without_perf_the_builtin_sampler_is_used_unless_perf_was_asked_for(tmp_path, monkeypatch):
    refusing = write(tmp_path / "bin", {"perf": "#!/bin/sh\necho 'No permission to enable cpu-clock' >&2\nexit 255\n"})
    (refusing / "perf").chmod(0o755)
    monkeypatch.setenv("PATH", str(refusing), prepend=":")
    project = crate(tmp_path / "project", sleeping(400), FAST_PACKAGE)
    report = diagnosis_of(project, sampler=None)
    assert report.sampler == "builtin"
    assert "The rest is waiting" in report.warnings[0]
    assert "Leave out --sampler" in report_of("diagnose", project, "--sampler=perf", status=1)["error"]


@pytest.mark.parametrize(
    ("source", "message"),
    [("fn main() { 1 }", "does not build"), ('fn main() { panic!("no input") }', "ended with status 101, saying")],
)
def test_a_program_that_does_not_work_gets_an_error(tmp_path, source, message):
    project = crate(tmp_path, source, FAST_PACKAGE)
    with pytest.raises(StrettoError, match=message):
        diagnosis_of(project)
    assert not (project / ".stretto").exists()


@pytest.mark.slow
def test_a_rewrite_that_gains_nothing_ends_with_the_diagnosis(tmp_path):
    project = crate(tmp_path, SPINNING, FAST_PACKAGE)
    done = stretto("optimize", project, "--direct", "--no-benchmark", "--rewrite", "--profile=fast", "--json")
    first = json.loads(done.stdout)["diagnosis"]["hot_spots"][0]
    assert (first["function"], first["line"], first["cause"]) == ("spin", 2, "arithmetic")
    assert "spin, src/main.rs:2: arithmetic" in done.stderr
    assert "Flame graph" in texts_of("h2", (project / ".stretto/report.html").read_text())


@pytest.mark.slow
def test_it_runs_as_a_flow_on_a_librarys_tests(tmp_path):
    library = SPINNING.replace("fn main", "#[test]\nfn spins")
    project = write(tmp_path, {"Cargo.toml": FAST_PACKAGE, "src/lib.rs": library})
    first = report_of("diagnose", project, "--sampler=builtin")["hot_spots"][0]
    assert (first["file"], first["function"]) == ("src/lib.rs", "spin")


def test_the_sampler_passes_rustfmt_and_clippy(tmp_path):
    subprocess.run(["rustfmt", "--check", samplers.SOURCE], check=True)
    flags = ["--edition=2018", "--crate-type=lib", "--emit=metadata", "-Dwarnings", "--out-dir", tmp_path]
    subprocess.run(["clippy-driver", *flags, samplers.SOURCE], check=True)


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("<alloc::vec::Vec<T,A> as core::clone::Clone>::clone", "Vec::clone"),
        ("core::slice::<impl [T]>::contains", "[T]::contains"),
        ("std::f64::<impl f64>::powf", "f64::powf"),
        ("core::ptr::drop_in_place<alloc::boxed::Box<dyn Fn() -> u8>>", "ptr::drop_in_place"),
        ("<std[e28293b1aa0f68bd]::fs::File>::open::<&str>::{closure#0}", "File::open"),
    ],
)
def test_a_librarys_function_is_named_as_people_write_it(name, short):
    assert short_name(name) == short
