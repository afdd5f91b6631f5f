"""`stretto batch`, with Cargo and git, and without Prefect or Dask."""

import base64
import json
import os
import signal
import subprocess
import threading
import uuid
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import jsonschema
import pytest
from services import running, wait_for
from support import (
    BY_RULE,
    PACKAGE,
    ROOT,
    STRETTO,
    as_python,
    committed,
    crate,
    git,
    printing,
    processes_marked,
    published,
    python_project,
    report_of,
    sleeping,
    snapshot,
    stretto,
    write,
)

from stretto.base import machine, progress, urls
from stretto.base.errors import StrettoError, UsageError
from stretto.fleet import isolation
from stretto.fleet.batching import Batch, BatchOptions
from stretto.fleet.repositories import Limits, repositories_of
from stretto.flows import order
from stretto.flows.order import Phases
from stretto.model.changes import Change
from stretto.model.settings import RunOptions
from stretto.phases.pipeline.running import Pipeline
from stretto.project import archive, journal, locking, undo
from stretto.project.archive import Archive
from stretto.project.layout import open_project

pytestmark = pytest.mark.usefixtures("without_lto")
GREEDY = "fn main() { let held = std::hint::black_box(vec![1_u8; 900 << 20]); loop { std::hint::black_box(&held); } }"
PASSWORD = "s3cr@t-word"


def by_name(report):
    return {each["name"]: each for each in report["projects"]}


@contextmanager
def git_server(root):
    """Git's own HTTP backend on loopback, behind a password."""

    class Handler(BaseHTTPRequestHandler):
        def serve(self):
            if self.headers["Authorization"] != f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}":
                self.send_response(401)
                self.send_header("WWW-Authenticate", "Basic")
                return self.end_headers()
            path, _, query = self.path.partition("?")
            request = {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": self.command}
            request |= {"CONTENT_TYPE": self.headers["Content-Type"] or "", "GIT_PROJECT_ROOT": str(root)}
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            environment = os.environ | request | {"GIT_HTTP_EXPORT_ALL": "1"}
            reply = subprocess.run(["git", "http-backend"], input=body, env=environment, capture_output=True).stdout
            self.send_response(404 if reply.startswith(b"Status: 404") else 200)
            self.flush_headers()
            return self.wfile.write(reply)

        do_GET = do_POST = serve

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.slow
def test_each_bad_repository_fails_alone_and_a_rerun_skips_the_good(tmp_path):
    python_project(tmp_path / "good")
    crate(tmp_path / "other/good")
    crate(tmp_path / "broken", "fn main() { nothing() }")
    crate(tmp_path / "hanging", sleeping(10**7))
    crate(tmp_path / "greedy", GREEDY)
    write(crate(tmp_path / "huge"), {"data": b"0" * 2**21})
    write(tmp_path / "misconfigured", {"batuta.toml": "[optimization]\nprofile = 3"})
    entries = {"hanging": "timeout_seconds = 4", "greedy": "max_memory_mib = 700", "huge": "max_size_mib = 1"}
    entries |= {"other/good": 'profile = "fast"', "broken": "", "misconfigured": "", "missing": ""}
    fleet = "".join(f'[[repositories]]\npath = "{path}"\n{own}\n' for path, own in entries.items())
    write(tmp_path, {"fleet.toml": fleet})
    mark, flags = uuid.uuid4().hex, (*BY_RULE, "--profile=aggressive", "--out", tmp_path / "out", "--jobs=2")
    report = report_of(
        "batch", tmp_path / "good", "--from", tmp_path / "fleet.toml", *flags, status=1, env={"TEST_MARK": mark}
    )
    assert processes_marked(mark) == []
    jsonschema.validate(report, published("batch"))
    assert report == json.loads((tmp_path / "out/batch.json").read_text())
    causes = {
        "broken": "cannot find function `nothing`",
        "greedy": "more than 700 MiB of memory",
        "hanging": "stopped after 4 s",
        "huge": "more than 1 MiB of files",
        "misconfigured": "batuta.toml:2",
        "missing": "no such folder",
    }
    assert list(by_name(report)) == ["good", "good-2", *causes]
    assert {name: cause for name, cause in causes.items() if cause in by_name(report)[name]["error"]} == causes
    assert (tmp_path / "hanging/Cargo.toml").read_text() == PACKAGE
    assert 'lto = "fat"' in (tmp_path / "good/rust-output/Cargo.toml").read_text()
    assert 'lto = "off"' in (tmp_path / "other/good/Cargo.toml").read_text()

    # What came back is the project's own: it names the real folder, and the other commands take it.
    assert json.loads((tmp_path / "good/.stretto/report.json").read_text())["project"] == str(tmp_path / "good")
    stretto("validate", tmp_path / "good", "--direct")
    crate(tmp_path / "broken")
    again = by_name(report_of("batch", tmp_path / "good", tmp_path / "broken", *flags))
    assert {name: each["unchanged"] for name, each in again.items()} == {"good": True, "broken": False}
    stretto("revert", tmp_path / "other/good")
    assert (tmp_path / "other/good/Cargo.toml").read_text() == PACKAGE


@pytest.mark.slow
def test_an_interrupted_batch_leaves_nothing_running_and_resumes(tmp_path):
    folders, mark = [crate(tmp_path / "first"), crate(tmp_path / "second", sleeping(10**7))], uuid.uuid4().hex
    flags = (*BY_RULE, "--jobs=1", "--out", tmp_path / "out")
    with running(*STRETTO, "batch", *folders, *flags, env={"TEST_MARK": mark}) as child:
        wait_for((tmp_path / "first/.stretto/run.json").exists)
        wait_for(lambda: any(each.info["cmdline"] == ["sample"] for each in processes_marked(mark)))
        child.send_signal(signal.SIGINT)
        assert child.wait(20) == 130
    assert processes_marked(mark) == []
    assert json.loads((tmp_path / "out/batch.json").read_text())["error"] == "Interrupted after 1 of 2."
    assert snapshot(tmp_path / "second").keys() == {"Cargo.toml", "src/main.rs"}
    crate(tmp_path / "second")
    assert [each["unchanged"] for each in report_of("batch", *folders, *flags)["projects"]] == [True, False]


@pytest.mark.slow
def test_a_git_url_gives_a_patch_and_a_branch_and_its_password_is_nowhere(tmp_path):
    origin = committed(write(python_project(tmp_path / "served/app"), {".gitignore": "rust-output\n"}))
    git(origin, "tag", "first")
    committed(write(origin, {"source/app.py": as_python(printing(2), "print(2)")}))
    home, before = tmp_path / "home", snapshot(origin)
    with git_server(tmp_path / "served") as place:
        url = f"http://me:{PASSWORD.replace('@', '%40')}@{place}"
        wanted = [f"{url}/app", f"{url}/app#first", f"{url}/app#no-such-ref", f"http://me:wrong-word@{place}/other"]
        flags = (*BY_RULE, "--out", tmp_path / "out", "--branch", "faster/now", "--json", "-v")
        done = stretto("batch", *wanted, *flags, status=1, env={"STRETTO_HOME": str(home)})
        again = stretto("batch", wanted[0], *flags, env={"STRETTO_HOME": str(home)})
        assert snapshot(origin) == before
        committed(write(origin, {"source/app.py": as_python(printing(3), "print(3)")}))
        newer = stretto("batch", wanted[0], *BY_RULE, "--json", env={"STRETTO_HOME": str(home)})
    found = by_name(json.loads(done.stdout))
    assert [each["status"] for each in found.values()] == ["ok", "ok", "failed", "failed"]
    assert (found["app-2"]["path"], "no-such-ref" in found["app-3"]["error"]) == (f"http://{place}/app#first", True)
    assert [json.loads(each.stdout)["projects"][0]["unchanged"] for each in (again, newer)] == [True, False]
    everything = [
        done.stdout.encode(),
        done.stderr.encode(),
        *snapshot(home).values(),
        *snapshot(tmp_path / "out").values(),
    ]
    assert not any(secret in text for text in everything for secret in (b"s3cr", b"wrong-word"))

    git(origin, "checkout", "first")
    git(origin, "apply", tmp_path / "out" / found["app-2"]["patch"])
    assert (origin / "rust-output/src/main.rs").read_text() == printing(1)
    assert git(found["app-2"]["clone"], "diff", "--name-only", "HEAD", "faster/now").split() == [
        "rust-output/Cargo.toml",
        "rust-output/src/main.rs",
    ]


@pytest.mark.slow
def test_a_submodules_changes_are_in_the_patch(tmp_path):
    inner, origin = committed(crate(tmp_path / "served/inner")), committed(write(tmp_path / "served/app", {"a": ""}))
    git(origin, "-c", "protocol.file.allow=always", "submodule", "add", inner, "in side")
    git(origin, "config", "--file=.gitmodules", "submodule.in side.url", "../inner")
    committed(origin)
    with git_server(tmp_path / "served") as place:
        url = f"http://me:{PASSWORD.replace('@', '%40')}@{place}/app"
        write(tmp_path, {"fleet.toml": f'[[repositories]]\nurl = "{url}"\ndirectory = "in side"\n'})
        flags = ("--from", tmp_path / "fleet.toml", "--out", tmp_path / "out", "--branch=faster")
        (result,) = report_of("batch", *flags, *BY_RULE)["projects"]
    git(origin, "apply", tmp_path / "out" / result["patch"])
    assert 'lto = "thin"' in (origin / "in side/Cargo.toml").read_text()
    assert (result["branch"], "a submodule changed" in result["warnings"][-1]) == (None, True)


@pytest.mark.slow
def test_a_repository_that_hangs_does_not_use_up_its_neighbours_time(tmp_path):
    slow_to_build = {"build.rs": sleeping(1500)}
    folders = crate(tmp_path / "hanging", sleeping(10**7)), write(crate(tmp_path / "patient"), slow_to_build)
    write(tmp_path, {"fleet.toml": '[[repositories]]\npath = "hanging"\ntimeout_seconds = 16\n'})
    flags = ("--from", tmp_path / "fleet.toml", "--timeout=15", "--jobs=2")
    found = by_name(report_of("batch", *folders, *flags, *BY_RULE, status=1))
    assert (found["patient"]["status"], found["hanging"]["status"]) == ("ok", "failed")


@pytest.mark.slow
def test_reports_inside_a_project_are_no_change_to_it_and_a_linked_source_stays_a_link(tmp_path):
    project = write(tmp_path / "app", {"Cargo.toml": PACKAGE, "src/other.rs": ""})
    (project / "src/main.rs").symlink_to(crate(tmp_path / "shared") / "src/main.rs")
    flags = (*BY_RULE, "--rewrite", "--out", project / "results")
    first, second = (report_of("batch", project, *flags)["projects"][0] for _ in range(2))
    assert any("is a link to a file outside the project" in warning for warning in first["warnings"])
    assert (first["unchanged"], second["unchanged"]) == (False, True)


@pytest.mark.parametrize("answer", [True, False])
def test_what_ran_on_another_machine_is_left_for_a_worker_to_judge(tmp_path, monkeypatch, answer):
    options, own, worked_on = RunOptions(benchmark=False), machine.identity(), []
    order.run_phases(Pipeline(project := crate(tmp_path / "app"), options), Phases())
    monkeypatch.setattr(machine, "identity", lambda: "another")
    batch = Batch([str(project)], None, options, BatchOptions(out=str(tmp_path / "out")))
    batch.run(lambda job, _: worked_on.append(job), 1, ask=lambda _, last_machine: last_machine == own and answer)
    assert len(worked_on) == (not answer)


def test_a_clone_cannot_reach_outside_itself(tmp_path):
    outside = crate(tmp_path / "outside")
    committed(write(tmp_path / "points", {"batuta.toml": f'transpilation.output_dir = "{outside}"'}))
    write(tmp_path / "links", {"src/main.rs": printing(1)}).joinpath("Cargo.toml").symlink_to(outside / "Cargo.toml")
    committed(tmp_path / "links")
    report = report_of("batch", *(f"file://{tmp_path}/{name}" for name in ("points", "links")), *BY_RULE, status=1)
    assert [each["status"] for each in report["projects"]] == ["failed", "failed"]
    assert "not in the repository" in by_name(report)["points"]["error"]
    assert snapshot(outside) == {"Cargo.toml": PACKAGE.encode(), "src/main.rs": printing(1).encode()}


def test_a_dry_run_of_a_batch_gives_patches_and_writes_nothing(tmp_path):
    before = snapshot(project := crate(tmp_path / "app"))
    (result,) = report_of("batch", project, *BY_RULE, "--dry-run", "--out", tmp_path / "out")["projects"]
    assert snapshot(project) == before
    assert '+lto = "thin"' in (tmp_path / "out" / result["patch"]).read_text()


def test_a_parcel_holds_all_that_a_build_needs_and_a_file_edited_meanwhile_is_kept(tmp_path):
    home = tmp_path / "home"
    manifest = PACKAGE + '[dependencies]\nhelp = { path = "../help" }\n'
    project = crate(home / "app", 'fn main() { println!("{} {}", help::N, env!("FROM_ABOVE")); }', manifest)
    write(home, {"help/Cargo.toml": PACKAGE.replace("sample", "help"), "help/src/lib.rs": "pub const N: u8 = 1;"})
    write(home, {".cargo/config.toml": '[env]\nFROM_ABOVE = "yes"\n'})
    parcel = Archive(open_project(project), RunOptions(benchmark=False))
    home.rename(tmp_path / "away")
    outcome = isolation.run(parcel, None, Limits())
    (tmp_path / "away").rename(home)
    assert json.loads(outcome.report)["error"] is None
    assert project / "Cargo.toml" in [change.path for change in archive.as_changes(outcome.returned)]
    write(project, {"Cargo.toml": manifest + "# newer\n"})
    with pytest.raises(StrettoError, match="edited while"):
        archive.as_changes(outcome.returned)


def test_a_process_that_is_killed_gets_one_more_try(tmp_path):
    def kill_once(stage, *_):
        stages.append(stage)
        if len(stages) == 1:
            (victim,) = [
                each for each in processes_marked(mark) if "pipeline_process" in " ".join(each.info["cmdline"])
            ]
            victim.kill()

    stages, mark = [], uuid.uuid4().hex
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEST_MARK", mark)
        parcel = Archive(open_project(crate(tmp_path / "app")), RunOptions(benchmark=False))
        with progress.listening(kill_once):
            outcome = isolation.run(parcel, None, Limits())
    assert (json.loads(outcome.report)["status"], "Its process was killed. Trying again" in stages) == ("ok", True)


def test_a_delivery_that_was_cut_short_is_finished_by_the_next_command(tmp_path, monkeypatch):
    def put_one(path, content):
        if path.name != "a":
            os._exit(0)
        path.write_bytes(content)

    project = open_project(crate(tmp_path))
    if (child := os.fork()) == 0:
        monkeypatch.setattr(journal, "put", put_one)
        journal.carry_out(project, [Change(tmp_path / name, None, b"\xff") for name in "ab"])
    os.waitpid(child, 0)
    assert not (tmp_path / "b").exists()
    with locking.lock_project(project):
        assert [(tmp_path / name).read_bytes() for name in "ab"] == [b"\xff"] * 2
    assert undo.reversal(project) == ([], [])


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("https://me:pass-one@host.test/a.git", "https://host.test/a.git"),
        ("https://token-two@host.test:8443/a", "https://host.test:8443/a"),
        ("https://me:pass/th@ree@host.test/a", "https://host.test/a"),
        ("https://host.test/a?private_token=pass-four", "https://host.test/a"),
        ("ssh://me:pass-five@host.test/a", "ssh://host.test/a"),
        ("ssh://git@host.test:22/a", "ssh://git@host.test:22/a"),
        ("git@host.test:team/a.git", "git@host.test:team/a.git"),
        ("https://host.test:8443/@team/a", "https://host.test:8443/@team/a"),
    ],
)
def test_credentials_are_split_off(url, public):
    assert urls.public_form(url) == public
    assert not any(word in urls.redacted(f"cannot reach '{url}': no") for word in ("pass", "token-two"))


def test_settings_come_from_the_entry_then_the_flags_then_the_defaults(tmp_path):
    text = '[defaults]\nprofile = "Fast"\nrewrite = true\nthreads = 1\n[[repositories]]\npath = "a"\nthreads = 3\n'
    text += '[[repositories]]\nurl = "https://host.test/b.git"\nref = "v1"\ndirectory = "rs/"\n'
    write(tmp_path, {"fleet.toml": text, "list.txt": "\ufeff# nightly\r\na\r\n\r\nhttps://host.test/b.git#v1\r\na"})
    first, second = repositories_of([], tmp_path / "fleet.toml", RunOptions(threads=2), {})
    assert (first.options, second.options.threads) == (RunOptions(profile="fast", rewrite=True, threads=3), 2)
    assert (first.location, second.path) == (str(tmp_path / "a"), "https://host.test/b.git#v1 rs")
    listed = repositories_of([], tmp_path / "list.txt", RunOptions(), {})
    assert [each.path for each in listed] == [first.path, "https://host.test/b.git#v1"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "There is nothing to work on"),
        (
            '[[repositories]]\npath = "a"\nrewrit = true',
            "fleet.toml:3: unknown key `rewrit` in [repositories]. Did you",
        ),
        ('[[repositories]]\nname = "a"', "repository 1: it takes either a `path` or a `url`"),
        ('[[repositories]]\nurl = ["https://me:hidden@host.test/a"]', "`url` cannot be this list"),
        ('[[repositories]]\npath = "a"\ndirectory = "../b"', "inside the project"),
        ('repositories = [{ path = "a", tune = true }, { path = "a", threads = 1 }]', "twice, with different settings"),
        ('[[repositories]]\nurl = "a"\nref = ""', "fleet.toml:3: `ref` cannot be ''. Name a branch"),
        ("```toml\nversion = 1\n```", "Remove the Markdown fence"),
        ("version = 2", "`version` cannot be 2"),
    ],
)
def test_a_wrong_fleet_file_is_refused_with_its_line(tmp_path, text, said):
    with pytest.raises(UsageError) as refusal:
        repositories_of([], write(tmp_path, {"fleet.toml": text}) / "fleet.toml", RunOptions(), {})
    assert said in str(refusal.value)


def test_the_example_fleet_loads():
    repositories = repositories_of([], ROOT / "configs/fleets/nightly.toml", RunOptions(), {})
    assert [Path(each.location).is_dir() for each in repositories] == [True, True]
