"""The rewrite rules change nothing that a caller can see. `python -m differential` runs the same test for longer."""

import re
import shutil
from functools import partial

import pytest
from differential import campaign, programs, regions

from stretto.kernels.contractions.lists import Building
from stretto.kernels.vector import in_place, sums, tiles
from stretto.model import rules
from stretto.rewrite.rules import slice_rows, take_entries
from stretto.rust.exact import effects, uses

pytestmark = pytest.mark.skipif(shutil.which("rustc") is None, reason="needs rustc")

# The first few nearly always do. The rest keep a change to the grammar from failing a test by bad luck.
SEEDS = range(16)
OF_REPEATS = ("pack_matrices", "batch_samples", "vectorize_tables")
# These have themes and tests of their own.
APART = {"vectorize_pointers", *OF_REPEATS}


@pytest.fixture(scope="module")
def score():
    score = campaign.Score()
    for seed in SEEDS:
        campaign.run_seed(score, seed)
        # Two at least, for overflow checks off and on.
        if score.seeds >= 2 and set(score.edits) >= set(campaign.EXACT) - APART:
            break
    return score


@pytest.mark.slow
def test_rewritten_functions_behave_as_the_originals(score):
    assert not score.mismatches, campaign.described(score.mismatches[0])


@pytest.mark.slow
def test_few_rewrites_fail_to_compile(score):
    assert len(score.uncompiled) <= 0.04 * score.versions, campaign.described(score.uncompiled[0])


@pytest.mark.slow
def test_no_rule_raises(score):
    assert score.faults == []


@pytest.mark.slow
def test_every_rule_fires(score):
    assert [rule for rule in campaign.EXACT if not score.edits[rule] and rule not in APART] == []


@pytest.mark.slow
def test_loops_over_pointers_behave_as_the_originals():
    campaign.run_seed(score := campaign.Score(), 0, themes=["pointers"], only=rules.FOR_UNSAFE_CODE, count=45)
    assert not score.mismatches, campaign.described(score.mismatches[0])
    assert (score.edits["vectorize_pointers"] > 20, score.faults, score.uncompiled) == (True, [], [])


@pytest.mark.slow
def test_lanes_that_read_far_apart_behave_as_the_originals():
    only = ("vectorize_reductions", "vectorize_updates", "narrow_tiles")
    campaign.run_seed(score := campaign.Score(), 0, themes=["strides"], only=only, count=12)
    assert not score.mismatches, campaign.described(score.mismatches[0])
    assert (score.edits["narrow_tiles"] > 2, score.faults, score.uncompiled) == (True, [], [])


@pytest.mark.slow
def test_tables_and_repeated_products_behave_as_the_originals():
    only = (*OF_REPEATS, "vectorize_reductions", "vectorize_updates", "use_threads")
    campaign.run_seed(score := campaign.Score(), 0, themes=["repeats"], only=only, count=20)
    assert not score.mismatches, campaign.described(score.mismatches[0])
    assert (set(score.edits) >= set(OF_REPEATS), score.faults, score.uncompiled) == (True, [], [])


@pytest.mark.slow
def test_loops_on_the_gpu_behave_as_the_originals(tmp_path):
    verdicts, finished = regions.run_seeds(range(1), tmp_path, count=60)
    assert [campaign.described(each) for each in verdicts if each.difference or each.compile_error] == []
    assert len(finished) > 5


@pytest.mark.slow
def test_relaxed_rules_change_nothing_but_rounding():
    score = campaign.Score()
    for seed in WRAPPING_SEEDS:
        campaign.run_seed(score, seed, themes=["nests"], only=rules.SIMD, count=30)
        if set(score.edits) >= {"reorder_sums", "fuse_multiply_add"}:
            break
    campaign.run_seed(score, 0, themes=["chains"], only=["reorder_contractions"], count=24)
    assert not score.mismatches, campaign.described(score.mismatches[0])
    assert (set(score.edits) >= set(rules.RELAXED), score.faults) == (True, [])


@pytest.mark.slow
def test_many_runs_finish_and_some_panic(score):
    assert 0.1 < score.panics / score.runs < 0.6


def test_a_seed_gives_one_program():
    assert programs.program(1, "mixed") == programs.program(1, "mixed") != programs.program(2, "mixed")


def assert_caught(rule, theme, seeds=SEEDS, also=()):
    score = campaign.Score()
    for seed in seeds:
        campaign.run_seed(score, seed, themes=[theme], only=[rule, *also], count=30)
        if score.mismatches:
            assert "-- rewritten" in campaign.described(score.mismatches[0])
            return
    pytest.fail(f"a broken {rule} went unnoticed:\n{score.summary()}")


def drop_tests(monkeypatch, producer, holding):
    """Takes conditions out of the guard that `slice_rows` writes."""
    whole = getattr(slice_rows, producer)
    monkeypatch.setattr(slice_rows, producer, lambda *given: [test for test in whole(*given) if holding not in test])


def test_it_catches_rows_of_unchecked_length(monkeypatch):
    monkeypatch.setattr(slice_rows, "_length_test", lambda *_: "true")
    assert_caught("slice_rows", "rows")


def test_it_catches_a_range_that_may_start_below_zero(monkeypatch):
    drop_tests(monkeypatch, "_range_tests", " >= ")
    assert_caught("slice_rows", "rows")


def test_it_catches_two_rows_that_may_be_one(monkeypatch):
    drop_tests(monkeypatch, "_guard", " != ")
    assert_caught("slice_rows", "rows")


@pytest.mark.parametrize(("rule", "theme"), [("decode_strings", "text"), ("hoist_invariants", "lists")])
def test_it_catches_hoisting_what_the_loop_changes(monkeypatch, rule, theme):
    monkeypatch.setattr(uses, "is_changed", lambda *_: False)
    assert_caught(rule, theme)


@pytest.mark.long
@pytest.mark.slow
def test_it_catches_an_entry_lost_in_a_panic(monkeypatch):
    monkeypatch.setattr(take_entries, "_dies_with_a_panic", lambda *_: True)
    assert_caught("take_entries", "maps")


def test_it_catches_reordered_effects(monkeypatch):
    monkeypatch.setattr(effects, "is_quiet", lambda *_: True)
    assert_caught("drop_collect", "lists")


# With overflow checks there are few kernels.
WRAPPING_SEEDS = range(0, 64, 2)


@pytest.mark.slow
def test_it_catches_a_kernel_that_skips_checks_whose_values_are_unused(monkeypatch):
    monkeypatch.setattr(tiles.Tiles, "_check", lambda *_: None)
    assert_caught("vectorize_reductions", "nests", WRAPPING_SEEDS)


@pytest.mark.slow
def test_it_catches_rows_that_overlap_in_a_flat_list(monkeypatch):
    whole = campaign._scaled_down
    monkeypatch.setattr(
        campaign, "_scaled_down", lambda text, **given: whole(text, **given).replace("ends(row - 1).1 < ", "0 <= ")
    )
    assert_caught("vectorize_updates", "products", WRAPPING_SEEDS)


@pytest.mark.slow
def test_it_catches_outputs_that_are_pushed_twice(monkeypatch):
    whole = campaign._scaled_down
    monkeypatch.setattr(
        campaign, "_scaled_down", lambda text, **given: whole(text, **given).replace("range.nth(last);", "")
    )
    assert_caught("vectorize_reductions", "products", WRAPPING_SEEDS, also=["block_products"])


@pytest.mark.long
@pytest.mark.slow
def test_it_catches_outputs_that_depend_on_each_other(monkeypatch):
    monkeypatch.setattr(in_place, "_is_one_element", lambda _: True)
    assert_caught("vectorize_updates", "nests", WRAPPING_SEEDS)


@pytest.mark.slow
def test_it_catches_a_sum_that_is_not_plain(monkeypatch):
    monkeypatch.setattr(sums, "are_plain", lambda *_: True)
    assert_caught("reorder_sums", "nests", WRAPPING_SEEDS)


@pytest.mark.long
@pytest.mark.slow
def test_it_catches_a_list_that_is_read_further_than_it_was_written(monkeypatch):
    monkeypatch.setattr(Building, "require", lambda *_: None)
    monkeypatch.setattr(campaign, "_scaled_down", partial(without_equalities, campaign._scaled_down))
    assert_caught("reorder_contractions", "chains", WRAPPING_SEEDS)


def without_equalities(scaled_down, text, **given):
    return re.sub(r"require\(\w+ == \w+\)\?;", "", scaled_down(text, **given))


@pytest.mark.slow
def test_it_catches_blocks_that_are_written_before_all_is_checked(monkeypatch):
    whole = campaign._scaled_down
    unchecked = "checks.hold_throughout(&blocks.plan)?;"
    monkeypatch.setattr(
        campaign, "_scaled_down", lambda text, **given: whole(text, **given).replace(unchecked, "drop(checks);")
    )
    assert_caught("block_products", "products", WRAPPING_SEEDS, also=["vectorize_updates"])
