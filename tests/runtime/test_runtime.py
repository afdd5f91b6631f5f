"""The runtime as a crate, and the part of it that a program gets."""

import platform
import re
import shutil
import subprocess

import pytest

from stretto import runtime
from stretto.base import processes
from stretto.base.processes import Command
from stretto.runtime import selection


@pytest.fixture(scope="module")
def crate(tmp_path_factory):
    """A copy, since Cargo writes a lock file."""
    return shutil.copytree(runtime.FOLDER, tmp_path_factory.mktemp("runtime") / "crate")


@pytest.mark.parametrize("command", ["fmt --check", "clippy --all-targets --features=cuda -- -Dwarnings", "test"])
def test_the_crate_passes_its_own_checks(crate, command):
    done = subprocess.run(["cargo", *command.split()], cwd=crate, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def functions_for(code, *earlier):
    return set(re.findall(r"\bfn (\w+)", selection.used_by(f"fn kernel() {{ {code} }}", *earlier)))


def test_a_program_gets_only_what_it_calls_directly_or_not():
    assert functions_for("window(a, 0, 3)") == {"window", "run", "require"}
    assert {"side_by_side", "drop"} <= functions_for("complete(plan, job)")
    assert "visit_values" in functions_for("complete(plan, job)?.visit_values(f)") - functions_for(
        "complete(plan, job)"
    )


def test_a_variable_or_a_field_is_no_use_of_its_namesake():
    assert functions_for("let front = 1; let f = |run| run + front + x.pack;") == set()


@pytest.mark.parametrize("module", ["super", "super::layer", "crate::layer", "::library"])
def test_a_users_type_does_not_bring_in_its_namesake(module):
    assert "struct Dense" in selection.used_by("fn kernel(_: crate::stretto_runtime::Dense) {}")
    assert "struct Dense" not in selection.used_by(f"fn kernel(_: &[{module}::Dense]) {{}}")


def test_an_earlier_selection_can_be_narrowed():
    earlier = selection.used_by("fn kernel() { window(a, 0, 3); pack(p, 1); }")
    assert functions_for("pack(p, 1); grown(list, 1)", earlier) == {"pack", "require"}


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_a_reserved_heap_keeps_the_pages_that_are_freed(tmp_path):
    main = """fn main() {
        if std::env::args().len() > 1 { reserve_heap(); }
        for _ in 0..20 { std::hint::black_box(vec![vec![1_u8; 4096]; 1000]); }
    }"""
    (tmp_path / "main.rs").write_text(main + selection.used_by(main, selection.whole("src/support/mod.rs")))
    subprocess.run(["rustc", "--edition=2021", "main.rs"], cwd=tmp_path, check=True)
    plain, reserved = (processes.run(Command([str(tmp_path / "main"), *words], tmp_path)) for words in ([], ["on"]))
    assert reserved.has_succeeded
    assert reserved.page_faults < plain.page_faults / 10
