"""`--float relaxed`: the comparison of numbers, and a run from the flag to Phase 4."""

import math

import pytest
from support import BY_RULE, FAST_PACKAGE, report_of, sources_of, stretto, write

from stretto.model.tolerance import Tolerance
from stretto.trials.behaviour import Behaviour

TOLERANCE = Tolerance.of(1e-9, None)
# Each addition waits for the one before, so lanes are several times as fast.
SUMS = """fn total(xs: &[f32]) -> f32 {
    let mut sum = 0.0;
    for x in xs {
        sum += x;
    }
    sum
}

fn main() {
    let xs: Vec<f32> = (0..4000).map(|i| (i % 97) as f32 / 7.0).collect();
    let mut last = 0.0;
    for _ in 0..20_000 {
        last = std::hint::black_box(total(std::hint::black_box(&xs)));
    }
    println!("sum of {}: {last}", xs.len());
}
"""
RELAXED = (*BY_RULE, "--rewrite", "--profile=fast", "--float=Relaxed")


def printing(text):
    return Behaviour(0, text.encode(), b"", {})


@pytest.mark.parametrize(
    ("before", "after", "error"),
    [
        ("x = 2.000000001, y = 3\n", "x = 2.0, y = 3\n", 5e-10),
        ("1\n", "0.9999999999\n", 1e-10),
        ("1e-17 5", "-3e-17 5", 4e-15),
        ("0 0.000", "-0 -0.000", 0),
        ("[40000000000000000000]", "[40000000000010000000]", 2.5e-13),
    ],
)
def test_rounding_is_accepted_and_measured(before, after, error):
    assert printing(before).difference(printing(after), TOLERANCE) is None
    assert math.isclose(printing(before).largest_error(printing(after), TOLERANCE), error, rel_tol=1e-3)
    assert printing(before).difference(printing(after)) is not None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("2.00000001", "2.0"),
        ("1.5 a", "1.5 b"),
        ("1.5\n", "1.5\n1.5\n"),
        ("1.5\n", "1.5"),
        ("1.5", "-1.5"),
        ("1.5", "NaN"),
        ("1e308", "inf"),
        ("1e999", "2e999"),
        ("18446744073709551614", "18446744073709551615"),
        ("14695981039346656037", "14695981049346656037"),
        ("5000000000", "5000000004"),
        ("1.5 2.5", "2.5 1.5"),
    ],
)
def test_anything_more_is_a_difference(before, after):
    assert "stdout has" in printing(before).difference(printing(after), TOLERANCE)


def test_counts_must_be_equal_however_wide_the_tolerance():
    assert printing("100000").difference(printing("100001"), Tolerance.of(0.1, None)) is not None


def test_a_difference_names_the_line_that_is_past_the_tolerance():
    difference = printing("1.0000000001\n2.1\n").difference(printing("1.0\n2.0\n"), TOLERANCE)
    assert "in line 2" in difference
    assert "an error of 4.8e-02 against a tolerance of 1e-09" in difference


@pytest.mark.slow
def test_a_sum_is_reordered_only_within_the_tolerance_and_phase_4_holds_it_to_that(tmp_path):
    before = sources_of(write(tmp_path, {"Cargo.toml": FAST_PACKAGE, "src/main.rs": SUMS}))
    strict = report_of("optimize", tmp_path, *RELAXED, "--tolerance=1e-12")
    reasons = [edit["reason"] for edit in strict["rewrite"]["edits"] if edit["rule"] == "reorder_sums"]
    assert (sources_of(tmp_path), strict["warnings"]) == (before, [])
    assert any("against a tolerance of 1e-12" in reason for reason in reasons)

    rewrite = report_of("optimize", tmp_path, *RELAXED)["rewrite"]
    assert ("total", "reorder_sums", "kept") in [(e["function"], e["rule"], e["status"]) for e in rewrite["edits"]]
    assert 0 < rewrite["largest_error"] <= rewrite["tolerance"]["relative"] == 1e-4

    stretto("optimize", tmp_path, *BY_RULE, "--profile=fast")
    validation = report_of("validate", tmp_path, "--direct")
    assert (validation["verdict"], validation["largest_error"]) == ("passed", rewrite["largest_error"])


@pytest.mark.parametrize("flag", ["--tolerance=0", "--tolerance=nan", "--tolerance=2", "--float=fast"])
def test_a_wrong_flag_is_refused(project, flag):
    assert flag.partition("=")[0] in stretto("optimize", project, *BY_RULE, flag, status=2).stderr
