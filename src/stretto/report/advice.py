"""The next step after a run, with the command that takes it."""

import shlex

from stretto.model.reports import Report, RunReport


def command(*words: str) -> str:
    return f"`{shlex.join(['stretto', *words])}`"


class Advice:
    def __init__(self, report: Report, *, is_clone: bool = False) -> None:
        """A clone is a batch's own, so no command can name its folder."""
        self._report, self._is_clone, self._project = report, is_clone, report.project or "."

    def after_failure(self) -> str:
        return f"Mend that, and run {'the batch again' if self._is_clone else self._again()}."

    def after_slowdown(self) -> str:
        return f"See what has changed since then. {self._other('diagnose')} shows where the time goes."

    def after_loss(self) -> str:
        if self._report.tune is None:
            return f"{self._again('--tune')} measures which build settings suit it."
        return "Do not take the patch." if self._is_clone else f"{self._other('revert')} undoes the change."

    def after_gain(self) -> str:
        report = self._report
        if report.branch is not None:
            return f"Review the branch {report.branch.name}."
        if report.dry_run:
            return f"Review the patch. {self._again(is_dry=False)} applies it."
        more = f" The search was cut short: {longer}" if (longer := self.more_time()) else ""
        if not report.patch:
            return f"There is no new change to review. {self._other('revert')} undoes the earlier ones.{more}"
        first = "Review the change" if isinstance(report, RunReport) else f"{self._other('validate')} checks the result"
        return f"{first}. {self._other('revert')} undoes it.{more}"

    def after_no_gain(self) -> str:
        report = self._report
        if offered := [each.name for each in report.trade_offs if each.status == "offered"]:
            allowed = [each.name for each in report.trade_offs if each.status == "kept"] + offered
            return f"{self._again('--allow=' + ','.join(allowed))} takes a trade-off that is faster."
        if report.rewrite is None:
            return f"{self._again('--rewrite')} looks for faster code, and measures it."
        if report.tune is None:
            return f"{self._again('--tune')} searches the build settings too."
        return f"{self._other('diagnose')} shows where the time goes, and what would help."

    def after_noise(self) -> str:
        """A run of the pipeline would skip what it has done."""
        again = self._again(*["--force"] * isinstance(self._report, RunReport))
        return f"{again} times it again. Use a quieter machine, or give it a steadier workload."

    def more_time(self) -> str | None:
        if (seconds := self._report.enough_budget_seconds) is None:
            return None
        return f"{self._again(f'--budget={seconds // 60}m')} should have time enough."

    def _other(self, name: str) -> str:
        return f"In a checkout, {command(name)}" if self._is_clone else command(name, self._project)

    def _again(self, *more: str, is_dry: bool = True) -> str:
        """This run's command, with these flags in place of its own of the same name."""
        report = self._report
        if self._is_clone:
            return f"The batch with `{' '.join(more)}`" if more else "The batch without `--dry-run`"
        more += (f"--branch={report.branch.name}-2",) if report.branch else ()
        replaced = {each.partition("=")[0] for each in more}
        flags = [each for each in report.flags if each.partition("=")[0] not in replaced]
        flags += ["--dry-run"] * (report.dry_run and is_dry)
        return command("run" if isinstance(report, RunReport) else "optimize", self._project, *flags, *more)
