"""One repository of a batch: packed here, run on a worker, and delivered here."""

from distributed import get_worker
from prefect import get_run_logger, task
from prefect.cache_policies import NO_CACHE

from stretto.engine.fleet import isolation
from stretto.engine.fleet.isolation import Outcome
from stretto.engine.fleet.parcels import Parcel
from stretto.engine.fleet.repositories import Limits
from stretto.engine.fleet.visit import Visit
from stretto.tasks import publishing
from stretto.tasks.abandonment import cancelled_when_abandoned


@task(name="pack", cache_policy=NO_CACHE, persist_result=False)
def pack(visit: Visit) -> Parcel:
    return visit.pack()


# It changes nothing but its own copy, so Dask can run it again if its worker is lost.
@task(name="run-phases", cache_policy=NO_CACHE, persist_result=False)
def run_phases(parcel: Parcel, origin: str, limits: Limits) -> Outcome:
    logger = get_run_logger()
    logger.info("On the worker at %s.", get_worker().address)
    with cancelled_when_abandoned():
        return isolation.run(parcel, origin, limits, lambda stage: logger.info("%s...", stage))


@task(name="deliver", cache_policy=NO_CACHE, persist_result=False)
def deliver(visit: Visit, outcome: Outcome) -> None:
    try:
        visit.deliver(outcome)
    finally:
        if (report := visit.report) is not None:
            publishing.warnings(report.warnings)
            publishing.verdict(report)
            if report.phases[1:] and report.phases[1].status == "completed":
                publishing.optimization(report, None)
