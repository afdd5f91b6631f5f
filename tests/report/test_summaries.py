"""What reports come to, and that no figure in them misleads."""

import random
import re
import shlex
from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta

import pytest
from support import EXAMPLE, ROOT, crate

from stretto.cli import flags
from stretto.cli.arguments import build_parser
from stretto.fleet import trends
from stretto.flows import order
from stretto.model.flags import flags_of
from stretto.model.fleet import ProjectResult
from stretto.model.pipeline import PhaseResult
from stretto.model.reports import AppliedProfile, BatchReport, RunReport, ValidationReport
from stretto.model.rewrite import Edit, Rewrite
from stretto.model.settings import Options, RunOptions
from stretto.model.summary import Summary
from stretto.model.trade_offs import TradeOff
from stretto.model.tune import Tune
from stretto.model.validation import AgainstLast
from stretto.model.workloads import Speedup
from stretto.phases.optimize.usage import with_usage
from stretto.report import nights, wording
from stretto.report.summaries import of_project, summary
from stretto.search.rewritten import Rewritten
from stretto.tasks.direct import Executor
from stretto.trials.speedup import Round, estimate

EDIT = Edit("src/main.rs", 3, "total", "borrow_values", "kept", "it is faster")
SOURCE, MANIFEST = "src/main.rs", "Cargo.toml"


def timed(ratio, spread=1.02, before=1.0):
    verdict = "faster" if ratio > spread else "slower" if ratio < 1 / spread else "inconclusive"
    return Speedup(ratio, ratio / spread, ratio * spread, 1.01, verdict, before, before / ratio, 9)


def rewritten(ratio):
    return Rewrite("rewritten", verified=True, speedup=timed(ratio), edits=[EDIT], files=[SOURCE])


def ran(speedup, changed=(MANIFEST,), against=None, status="completed", **more):
    validation = ValidationReport(verdict="passed", speedup=speedup, changed_files=list(changed), against_last=against)
    return RunReport(project="/my app", phases=[PhaseResult("Validation", status)], validation=validation, **more)


def project(name, report, **more):
    speedup, against = report.validation.speedup, report.validation.against_last
    result = ProjectResult(path=name, name=name, speedup=speedup, against_last=against, **more)
    return replace(result, summary=of_project(result, report))


def failure(name):
    return ProjectResult(path=name, name=name, status="failed", error="It broke.")


SLOWER = AgainstLast(timed(0.5), True, "2027-01-01T02:00:00Z")
OUT_OF_BUDGET = Rewrite(reason="the budget ran out before any edit. Raise --budget")


def test_a_ratio_is_that_of_the_times_beside_it_however_the_rounds_were_disturbed():
    generator = random.Random(0)
    for count in (3, 4, 5, 7, 10, 15, 40):
        found = estimate([Round(*(0.3 * generator.choice((1, 1.01, 2, 3)) for _ in "ab"), 1.1) for _ in range(count)])
        assert found.before_seconds / found.after_seconds == pytest.approx(found.ratio)
    assert wording.gain(timed(243.9)) == "244x"


@pytest.mark.parametrize(
    ("report", "result", "start"),
    [
        (ran(timed(2)), "faster", "Faster: 2.00x (1 s before, 500 ms after), from the Cargo profile."),
        (ran(timed(1.01)), "unchanged", "Unchanged: no change in speed beyond the noise."),
        (ran(timed(1.14, 1.3)), "not_checked", "Not checked: no change shows"),
        (ran(timed(1.14, 1.3), changed=()), "unchanged", "Unchanged: no file differs"),
        (ran(None), "not_checked", "Not checked: no workload"),
        (ran(timed(1.0), rewrite=OUT_OF_BUDGET), "not_checked", "Not checked: the budget ran out before any edit."),
        (ran(timed(0.8)), "slower", "Slower: it takes 1.25x as long"),
        (ran(timed(4), against=SLOWER), "slower", "Slower than on 2027-01-01: it takes 2.00x as long"),
        (ran(timed(4), status="unchanged"), "unchanged", "Unchanged: nothing is new since the last run. It is still 4"),
        (ran(timed(4)).failed("Cargo says:\nerror[E0308]\nmore"), "failed", "Failed: Cargo says: error[E0308]"),
    ],
)
def test_each_outcome_is_told_apart(report, result, start):
    found = summary(report)
    assert (found.result, found.headline[: len(start)]) == (result, start)
    assert "1.14" not in found.headline + wording.speedup(timed(1.14, 1.3))


@pytest.mark.parametrize(
    ("total", "stages", "origin"),
    [
        (4, {"rewrite": rewritten(4)}, "1 edit"),
        (8, {"rewrite": rewritten(4)}, "1 edit (4.00x) and the Cargo profile"),
        (6, {"rewrite": rewritten(4), "tune": Tune("tuned", speedup=timed(1.5))}, "1 edit (4.00x) and tuning (1.50x)"),
        (
            8,
            {"rewrite": rewritten(4), "profile": AppliedProfile("fast", MANIFEST, {}, "")},
            "1 edit (4.00x) and earlier runs",
        ),
        (4, {"rewrite": Rewrite("already_searched")}, "earlier edits and the Cargo profile"),
    ],
)
def test_a_gain_says_where_it_came_from(total, stages, origin):
    assert summary(ran(timed(total), [SOURCE, MANIFEST], **stages)).headline.endswith(f", from {origin}.")


def test_a_batch_counts_who_gained_and_noise_adds_nothing():
    noisy = project("noisy", ran(timed(1.14, 1.3)))
    projects = [project("quick", ran(timed(250, before=2.0))), noisy, project("same", ran(timed(1.01))), failure("bad")]
    assert summary(BatchReport(projects=projects)) == Summary(
        "failed",
        "1 of 4 gained, 1 failed, 1 not checked",
        "1 of 4 projects gained, saving 1.99 s of the 4 s that the timed workloads took. "
        "Failed: bad. Not checked: noisy.",
        "Start with bad. Failed: It broke.",
    )
    assert summary(BatchReport(projects=[noisy])).headline == "0 of 1 project gained. Not checked: noisy."


def parsed(words):
    return flags.options(RunOptions, build_parser().parse_args(words))


def test_advice_repeats_every_flag_of_the_run():
    typed = (
        "--rewrite --tune --no-simd --enable-gpu --no-benchmark --workload=--width=9 --workload= --transpiler 'a b' "
    )
    typed += "--profile fast --gpu-threshold 0 --machine /m.json --bin b --threads 2 --float relaxed --tolerance 1e-7 "
    typed += "--target-cpu native --trueno auto --allow hasher,abort --propose-timeout 1.5 --budget 30d"
    options = parsed(["run", *shlex.split(typed)])
    left_out = [each.name for each in fields(options) if getattr(options, each.name) == each.default]
    assert left_out == ["dry_run", "propose", "branch", "in_commits", "force"]
    report = ran(timed(1), rewrite=OUT_OF_BUDGET, flags=flags_of(options), enough_budget_seconds=240, dry_run=True)
    _, *words = shlex.split(summary(report).next_step.split("`")[1])
    assert (words[1], parsed(words)) == ("/my app", replace(options, budget_seconds=240, dry_run=True))
    assert "secret" not in " ".join(flags_of(parsed(["run", "--rewrite", "--propose", "echo secret"])))


def test_a_run_that_is_out_of_budget_names_one_that_would_do(tmp_path):
    options = Options(rewrite=True, benchmark=False, budget_seconds=0.01, dry_run=True)
    found = summary(order.optimize(crate(tmp_path), options, Executor()))
    assert (found.result, found.brief) == ("not_checked", "out of budget")
    assert re.match(rf"`stretto optimize {tmp_path} --rewrite --no-benchmark --dry-run --budget=\d+m`", found.next_step)


def test_code_that_got_no_backend_has_no_figure_and_a_shared_reason_stands_once():
    options = Options(machine=str(ROOT / "configs/machines/h100.json"), dry_run=True)
    targets = order.optimize(EXAMPLE, options, Executor()).targets
    unapplied = [each for each in targets if each.timings and not each.applied]
    assert len(unapplied) > 1
    assert set(map(wording.time, unapplied)) == {""}
    own, shared = wording.target_notes(targets)
    assert all("standard kernel" in each for each in (*own, *shared) if " takes " in each)
    assert " ".join([*own, *shared]).count("only --rewrite changes the code") == 1
    (row,) = wording.edit_rows([replace(EDIT, function=f"f{number}") for number in range(7)])
    assert (row["Result"], row["Function"]) == ("kept (7)", "f0, f1, f2, f3, f4 and 2 more")


def test_a_gain_from_a_search_that_was_cut_short_is_first_to_be_reviewed():
    report = ran(timed(4), rewrite=rewritten(4), patch="a patch", enough_budget_seconds=240)
    assert re.fullmatch(r"Review the change\..* cut short: .*--budget=4m`.*", summary(report).next_step)


def test_a_noisy_run_is_told_the_command_that_times_it_again():
    for report in (ran(timed(1.14, 1.3), status="unchanged"), ran(timed(1), rewrite=Rewrite("too_noisy", "noise"))):
        assert summary(report).next_step.startswith("`stretto run '/my app' --force` times it again.")


@pytest.mark.parametrize("status", ["kept", "declined"])
def test_a_call_has_what_the_loop_in_its_callee_has(status):
    report = order.optimize(ROOT / "examples/matrix-product", Options(benchmark=False, dry_run=True), Executor())
    loop, call = (each for each in report.targets if each.pattern == "matmul")
    record = Rewrite("no_gain", edits=[Edit(loop.file, loop.line, loop.function, "vectorize_reductions", status, "so")])
    loop, call, *_ = with_usage(replace(report, rewrite=record), Rewritten(record, None)).targets
    assert (call.applied, call.usage) == (status == "kept", f"it calls `matrix_multiply`, where {loop.usage}")


def test_trade_offs_that_were_never_timed_share_their_reason():
    late = [TradeOff(name, "out_of_budget", "too late", "") for name in ("hasher", "abort")]
    rows = wording.trade_off_rows([TradeOff("allocator", "no_gain", "no faster", "", timed(1.01)), *late])
    assert [(row["Trade-off"], row["Speed-up"]) for row in rows] == [("allocator", "no change"), ("hasher, abort", "")]


def batches(folder, *fleets):
    start = datetime(2027, 1, 1, 2, tzinfo=UTC)
    for day, projects in enumerate(fleets):
        yield trends.with_earlier_nights(BatchReport(started_at=start + timedelta(day), projects=projects), folder)


def test_news_is_told_on_its_night_and_no_other(tmp_path):
    steady, slowed = project("a", ran(timed(4))), project("a", ran(timed(4), against=SLOWER))
    wobbling, lost = project("a", ran(timed(4.6, 1.2))), project("a", ran(timed(1)))
    story = [steady, wobbling, slowed, steady, failure("a"), failure("a"), steady, lost, lost, steady]
    told = [nights.news(each) for each in batches(tmp_path, *([own] for own in story))]
    assert told[0] is None
    assert {night: own[0].text for night, own in enumerate(told) if own} == {
        2: "has become 2.00x slower.",
        4: "has begun to fail.",
        6: "passes again: 4.00x faster.",
        7: "gains less: no change, down from 4.00x.",
        9: "now gains 4.00x, up from no change.",
    }


def test_the_history_is_bounded_and_outlasts_a_batch_that_left_a_project_out(tmp_path):
    one, other = project("a", ran(timed(4))), project("b", ran(timed(2)))
    *_, last = batches(tmp_path, *[[one, other]] * 35, [one], [one, other])
    assert [len(each.earlier) for each in last.projects] == [30, 30]
    (tmp_path / "batch-history.json").write_text("{")
    damaged, mended = batches(tmp_path, [one], [one])
    assert ("start afresh" in damaged.warnings[0], len(mended.projects[0].earlier)) == (True, 1)
