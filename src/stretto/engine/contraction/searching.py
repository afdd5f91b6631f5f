"""Sets the planners to work, and gathers their orders."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.util import find_spec

from stretto.engine.contraction import exact
from stretto.engine.contraction.cost import Cost, Objective, Order, cost_of
from stretto.engine.contraction.jobs import Done, Search
from stretto.engine.contraction.network import Network, NetworkError
from stretto.engine.contraction.records import ContractOptions, Planner, PlannerChoice
from stretto.engine.contraction.workplace import Workplace
from stretto.engine.errors import StrettoError

# For a lone weight, and for each of several. One of omeco's restarts is itself the best of ten.
_RESTARTS: dict[Planner, tuple[int, int]] = {"omeco": (2, 2), "cotengra": (16, 4), "greedy": (2, 2)}
_JOBS_OF_LONE_WEIGHT = 2


@dataclass(frozen=True)
class Found:
    planner: Planner
    rw_weight: float
    order: Order
    cost: Cost


def planners_for(choice: PlannerChoice, network: Network) -> list[Planner]:
    has_omeco = find_spec("omeco") is not None
    if choice == "omeco" and not has_omeco:
        raise NetworkError("omeco is not installed", "Install `stretto[omeco]`, which may need Rust to build it.")
    count = len(network.inputs)
    if count < 3 or (choice == "auto" and count <= exact.MOST_TENSORS):
        return ["exact"]
    return [choice] if choice != "auto" else ["omeco", "cotengra"] if has_omeco else ["cotengra"]


def search(
    network: Network, objectives: Sequence[Objective], options: ContractOptions, seconds: float, workplace: Workplace
) -> tuple[list[Found], list[str]]:
    """The distinct orders, and warnings."""
    planners = planners_for(options.planner, network)
    if planners == ["exact"]:  # sooner done than a process is started
        jobs = [Search("exact", network, each, range(1), None) for each in objectives]
        return _distinct(jobs, [Done([exact.best_order(network, job.objective)]) for job in jobs]), []
    jobs = [job for each in objectives for job in _jobs(network, each, planners, options.seed, len(objectives) == 1)]
    jobs = [replace(job, end=time.time() + seconds) for job in jobs]
    answers = workplace.perform(jobs)
    problems = {job.planner: done.problem for job, done in zip(jobs, answers, strict=True) if done.problem}
    warnings = [f"The planner {planner} failed: {problem}" for planner, problem in problems.items()]
    if any(len(done.results) < len(job.seeds) and not done.problem for job, done in zip(jobs, answers, strict=True)):
        warnings.append("The budget ran out before every restart of the search had ended. Raise --budget.")
    if not any(done.results for done in answers):
        jobs = [Search("greedy", network, objectives[0], range(1), None)]
        if not (answers := workplace.perform(jobs))[0].results:
            raise StrettoError(f"No order was found: {answers[0].problem}")
    return _distinct(jobs, answers), warnings


def _jobs(network: Network, objective: Objective, planners: list[Planner], seed: int, is_lone: bool) -> list[Search]:
    jobs, shares = [], _JOBS_OF_LONE_WEIGHT if is_lone else 1
    for planner in planners:
        restarts = _RESTARTS[planner][not is_lone] // (len(planners) if planner == "cotengra" else 1)
        seeds = range(seed * restarts, (seed + 1) * restarts)
        jobs += [Search(planner, network, objective, seeds[first::shares], None) for first in range(shares)]
    return jobs


def _distinct(jobs: Sequence[Search], answers: Sequence[Done]) -> list[Found]:
    found: dict[Order, Found] = {}
    for job, done in zip(jobs, answers, strict=True):
        for order in done.results:
            found.setdefault(order, Found(job.planner, job.objective.rw_weight, order, cost_of(job.network, order)))
    return list(found.values())
