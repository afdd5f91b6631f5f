"""The words of a comparison's report, and its Markdown for a pull request."""

from itertools import groupby

from stretto.base import controls
from stretto.base.units import counted, listed
from stretto.model.beyond import Beyond, ChangedLines
from stretto.model.comparison import CompareReport
from stretto.model.summary import Summary
from stretto.report import artifacts, wording

# GitHub takes 65,536 characters in a comment.
_MOST_ROWS, _MOST_TESTS, _LONGEST_TEST = 40, 5, 4000


def headline(report: CompareReport) -> str:
    return f"{(report.verdict or '').capitalize()}: {(report.reason or '').splitlines()[0].rstrip('.')}."


def summary(report: CompareReport) -> Summary:
    speedup = report.speedup
    if report.verdict in ("faster", "slower") and speedup is not None:
        times = speedup.ratio if report.verdict == "faster" else 1 / speedup.ratio
        said = " ".join(filter(None, (headline(report), report.error)))
        return Summary(report.verdict, f"{wording.ratio(times)}x {report.verdict}", said)
    if report.verdict != "same":
        return Summary("failed", report.verdict or "failed", headline(report))
    if report.changed_files and (speedup is None or speedup.may_hide_gain):
        return Summary("not_checked", "too noisy" if speedup else "not timed", headline(report))
    return Summary("unchanged", "no change", headline(report))


def tried(beyond: Beyond) -> str:
    count = sum(each.status != "not_tried" for each in beyond.functions)
    return f"{count} of {counted(len(beyond.functions), 'changed function')} could be tried side by side."


def function_rows(beyond: Beyond) -> list[dict[str, str]]:
    ordered = sorted(beyond.functions, key=lambda each: (each.status != "differs", each.status == "same"))
    return [
        {
            "Where": f"{each.file}:{each.line}",
            "Function": each.function,
            "Result": each.status.replace("_", " "),
            "Detail": each.detail,
        }
        for each in ordered
    ]


def reach(lines: ChangedLines) -> str:
    run = len(lines.by_workloads) + len(lines.by_inputs)
    text = f"{lines.file}: {run} of {counted(run + len(lines.not_run), 'changed line')} ran"
    text += f", {len(lines.by_inputs)} of them only side by side." if lines.by_inputs else "."
    return text + (f" Not run: {listed(_ranges(lines.not_run))}." if lines.not_run else "")


def markdown(report: CompareReport, *, is_narrow: bool = False) -> str:
    tests = [each for each in report.beyond.differences if len(each.test) <= _LONGEST_TEST][:_MOST_TESTS]
    helpers = {"fenced": artifacts.fenced, "headline": headline, "tried": tried, "reach": reach}
    page = artifacts.markdown_environment(is_narrow=is_narrow).get_template("comparison.md", globals=helpers)
    return controls.defused(page.render(found=report, rows=function_rows(report.beyond), tests=tests, most=_MOST_ROWS))


def _ranges(lines: list[int]) -> list[str]:
    runs = ([line for _, line in run] for _, run in groupby(enumerate(lines), lambda each: each[1] - each[0]))
    return [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
