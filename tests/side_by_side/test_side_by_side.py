"""Two versions of a program, called side by side. The fixture's names say what should be found in each function."""

import re
import subprocess

import pytest
from support import FIXTURES, PACKAGE, write

from stretto.model.config import WorkloadConfig
from stretto.model.tolerance import Tolerance
from stretto.project.layout import open_project
from stretto.side_by_side import hunting, program
from stretto.side_by_side.building import HARNESS
from stretto.side_by_side.inquiry import Effort
from stretto.side_by_side.judging import compare_functions
from stretto.side_by_side.serving import Limits
from stretto.trials.testbed import open_testbed

BOTH = (FIXTURES / "side_by_side.rs").read_text()
# Only the counts end it, so what it finds does not depend on the machine's load.
EFFORT = Effort(rounds=3, calls=200, seconds=600, total_seconds=600, opt_level=0, recording_seconds=60)


def without(text, version):
    return "".join(line for line in text.splitlines(keepends=True) if not line.endswith(f"// {version}\n"))


def compared(folder, both, name="src/main.rs", manifest=PACKAGE, tolerance=None):
    write(folder, {"Cargo.toml": manifest, name: without(both, "new")})
    with open_testbed(open_project(folder), folder / "Cargo.toml") as testbed, pytest.MonkeyPatch.context() as patch:
        patch.setattr(hunting, "_TO_BE_SURE", Limits(5000, 5_000_000))
        testbed.plan([WorkloadConfig()], {})
        return compare_functions(testbed, {}, {folder / name: without(both, "old").encode()}, EFFORT, tolerance)


def statuses(beyond):
    return {each.function.rpartition("::")[2]: each.status for each in beyond.functions}


@pytest.fixture(scope="module")
def beyond(tmp_path_factory):
    return compared(tmp_path_factory.mktemp("both"), BOTH)


def test_each_wrong_function_differs_and_no_right_one(beyond):
    found, names = statuses(beyond), set(re.findall(r"fn ((?:wrong|right|untried)_\w+)", BOTH))
    expected = {"wrong": ("differs",), "right": ("same", "same_for_callers"), "untried": ("not_tried",)}
    assert found.keys() == names
    assert {name: status for name, status in found.items() if status not in expected[name.split("_")[0]]} == {}


@pytest.mark.parametrize(
    "summary",
    [
        "`wrong_count_below(&[0], 0)` gives 1, where it gave 0",
        "`wrong_by_constant(40001)` gives false, where it gave true",
        "`wrong_in_place(&mut vec![1])` leaves `items` as [], where it left `items` as [1]",
        "`wrong_endless(0)` does not end, or runs out of memory, where it gave 0",
        r'`wrong_printing(-1)` prints "1\n", where it printed "-1\n"',
        "`evens(&[1, 0])` gives 0, where it gave 1",
    ],
)
def test_the_input_is_the_smallest(beyond, summary):
    assert summary in [each.summary for each in beyond.differences]


def test_the_pasted_tests_pass_before_and_fail_after(beyond, tmp_path):
    tests = [each.test for each in beyond.differences if each.function not in ("wrong_endless", "wrong_printing")]
    tallies = []
    for dropped in ("new", "old"):
        (source := tmp_path / f"{dropped}.rs").write_text(without(BOTH, dropped) + "\n".join(tests))
        subprocess.run(
            ["rustc", "--edition=2021", "--test", "-Awarnings", "-o", tmp_path / dropped, source], check=True
        )
        printed = subprocess.run([tmp_path / dropped], capture_output=True, text=True).stdout
        tallies += re.findall(r"(\d+) passed; (\d+) failed", printed)
    assert tallies == [(str(len(tests)), "0"), ("0", str(len(tests)))]


def test_it_says_what_was_assumed_what_was_not_tried_and_which_lines_ran(beyond):
    details = {each.function: each.detail for each in beyond.functions}
    assert "`items` is never unsorted" in details["right_for_sorted"]
    assert "no caller was seen to be affected" in details["right_for_digits"]
    assert details["untried_save"] == "it uses files"
    assert "`&std::path::Path`, which cannot be built" in details["untried_and_unreached"]
    assert beyond.unreached == ["untried_and_unreached"]
    lines, (found,) = without(BOTH, "old").splitlines(), beyond.lines
    assert any("binary_search" in lines[each - 1] for each in found.by_workloads)
    assert any("text.len()" in lines[each - 1] for each in found.by_inputs)
    assert [lines[each - 1] for each in found.not_run if "is_relative" in lines[each - 1]]


def test_an_effect_that_the_source_does_not_show_stays_inside_the_process(tmp_path, monkeypatch):
    monkeypatch.setattr(program, "_EFFECTS", {})
    both = f"""
pub fn save(number: u8) -> bool {{
    std::fs::write(format!("{tmp_path}/written-{{}}", number), "").is_ok() // old
    !std::fs::write(format!("{tmp_path}/written-{{}}", number), "").is_err() // new
}}
"""
    found = compared(tmp_path / "project", both, "src/lib.rs")
    assert found.functions[0].inputs > 10
    assert list(tmp_path.glob("written-*")) == []


def test_a_library_of_2015_is_held_to_what_its_users_can_see(tmp_path):
    both = """
use std::collections::HashMap;

mod inner {
    pub fn right_half(even: u64) -> u64 {
        (even + 1) / 2 // old
        even / 2 // new
    }
}

pub fn triangle(n: u16) -> u64 {
    inner::right_half(u64::from(n) * (u64::from(n) + 1))
}

pub fn wrong_for_outsiders(a: &[i8], b: &[i8]) -> bool {
    (0..a.len()).all(|i| a[i] == b[i]) // old
    a.iter().zip(b).all(|(x, y)| x == y) // new
}

pub fn right_with_ties(counts: &HashMap<u8, u8>) -> Option<u8> {
    counts.iter().max_by_key(|each| each.1).map(|each| *each.0) // old
    counts.iter().max_by_key(|each| (each.1, each.0)).map(|each| *each.0) // new
}

pub struct Seen {
    items: Vec<u8>, // old
    flags: [bool; 256], // new
}

impl Seen {
    pub fn right_new() -> Seen {
        Seen { items: Vec::new() } // old
        Seen { flags: [false; 256] } // new
    }
    pub fn right_add(&mut self, item: u8) {
        self.items.push(item); // old
        self.flags[item as usize] = true; // new
    }
    pub fn right_has(&self, item: u8) -> bool {
        self.items.contains(&item) // old
        self.flags[item as usize] // new
    }
}
"""
    found = statuses(compared(tmp_path, both, "src/lib.rs", PACKAGE.replace("2021", "2015")))
    same = dict.fromkeys(("right_with_ties", "right_new", "right_add", "right_has"), "same")
    assert found == same | {"right_half": "same_for_callers", "wrong_for_outsiders": "differs"}


@pytest.mark.slow
@pytest.mark.parametrize(("tolerance", "status"), [(None, "differs"), (Tolerance.of(None, None), "same")])
def test_a_tolerance_allows_other_rounding_and_no_more(tmp_path, tolerance, status):
    both = """
pub fn thirds(items: &[f64]) -> f64 {
    items.iter().map(|each| each / 3.0).sum() // old
    items.iter().sum::<f64>() / 3.0 // new
}
pub fn skipping(items: &[f64]) -> f64 {
    items.iter().sum() // old
    items.chunks_exact(2).flatten().sum() // new
}
"""
    assert statuses(compared(tmp_path, both, "src/lib.rs", tolerance=tolerance)) == {
        "thirds": status,
        "skipping": "differs",
    }


def test_the_harness_passes_rustfmt_and_clippy(tmp_path):
    subprocess.run(["rustfmt", "--check", "--edition=2018", HARNESS], check=True)
    flags = ["--edition=2018", "--crate-type=lib", "--emit=metadata", "-Dwarnings", "--out-dir", tmp_path]
    subprocess.run(["clippy-driver", *flags, HARNESS], check=True)
