"""The order of `stretto compare`. Like `order.py`, it imports no Prefect."""

from stretto.model.comparison import CompareReport
from stretto.phases.compare import stages
from stretto.phases.compare.job import Job, blank_report
from stretto.phases.compare.verdict import give_verdict
from stretto.tasks.direct import Executor
from stretto.trials.testbed import open_testbed


def compare(job: Job, executor: Executor) -> CompareReport:
    """It holds no lock on the project and writes nothing to it, not even under `.stretto`."""
    stage, report = executor.stage, blank_report(job)
    if not report.changed_files:
        return stage(give_verdict, job, [], report)
    with open_testbed(job.project, job.manifest) as testbed:
        versions = stage(stages.build_both, job, testbed, executor, report)
        report = versions.report
        if versions.builds is not None:
            report = stage(stages.cargo_test, testbed, versions, report)
            baseline, report = stage(stages.compare_behaviour, testbed, versions, report)
            if testbed.workloads:
                report = stage(stages.try_functions, testbed, versions, report)
                report = stage(stages.measure_speedup, versions, baseline, report)
        return stage(give_verdict, job, testbed.watch.changed(), report)
