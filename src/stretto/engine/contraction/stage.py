"""From a network to its plan. The command, the flow, the pipeline and the Python API all call this."""

from dataclasses import replace

import psutil

from stretto.engine import progress
from stretto.engine.contraction import memory, searching, target, tuning
from stretto.engine.contraction.jobs import Bench
from stretto.engine.contraction.network import Network
from stretto.engine.contraction.records import ELEMENT_BYTES, ContractOptions, Plan
from stretto.engine.contraction.searching import Found
from stretto.engine.contraction.workplace import Workplace
from stretto.engine.units import byte_size, duration

_PLANNING_SECONDS, _TUNING_SECONDS = 60.0, 600.0
# The search, the timings and the check each get a third.
_STEPS_OF_TUNING = 3
# The check runs the order once, and then in double precision with more slices.
_COST_OF_CHECK = 4


class Contracting:
    """Making it checks the options, and raises `NetworkError`."""

    def __init__(self, network: Network, options: ContractOptions, name: str | None = None) -> None:
        options.require_valid()
        searching.planners_for(options.planner, network)
        if options.gpu_memory is not None:
            memory.described(options.gpu_memory)
        self.network, self.options = network, options
        self.plan = Plan(name=name, tensors=len(network.inputs), dtype=options.dtype)
        self.warnings: list[str] = []
        budget = options.budget_seconds
        self._step_seconds = (
            (budget or _TUNING_SECONDS) / _STEPS_OF_TUNING if options.tune else budget or _PLANNING_SECONDS
        )

    def run(self, workplace: Workplace) -> Plan:
        plan, aim = self.plan, target.target_for(self.options, workplace)
        objective = aim.objective
        self.warnings += aim.warnings
        plan.device, plan.sc_target, plan.rw_weight_source = aim.device, objective.sc_target, aim.rw_weight_source
        plan.memory_limit_bytes = None if objective.peak_limit is None else memory.usable_bytes(aim.device)

        is_tuned = self.options.tune and self._has_room_for_tensors()
        weights = dict.fromkeys([objective.rw_weight, *(tuning.RW_WEIGHTS if is_tuned else ())])
        objectives = [replace(objective, rw_weight=weight) for weight in weights if weight or objective.tc_weight]
        with progress.stage("Planning the order"):
            found, warnings = searching.search(self.network, objectives, self.options, self._step_seconds, workplace)
        self.warnings += warnings
        self._adopt(min(found, key=lambda each: (objective.score(each.cost), each.cost.peak)))
        plan.rw_weight = objective.rw_weight
        if is_tuned:
            self._tune(aim, found, workplace)
        elif plan.peak_bytes and plan.peak_bytes > aim.device.memory_bytes:
            self.warnings.append(
                f"The plan needs {byte_size(plan.peak_bytes)} at its peak, and {aim.device.name} has "
                f"{byte_size(aim.device.memory_bytes)} free. Leave out the sc_target to have it fit."
            )
        return plan

    def _adopt(self, found: Found) -> None:
        plan, cost = self.plan, found.cost
        plan.planner, plan.rw_weight, plan.path = found.planner, found.rw_weight, list(found.order.path)
        plan.sliced, plan.slices = [self.network.labels[index] for index in found.order.sliced], cost.slices
        plan.tc, plan.sc, plan.rw = cost.in_log2
        plan.peak_bytes = cost.peak * ELEMENT_BYTES[plan.dtype]

    def _has_room_for_tensors(self) -> bool:
        """The host holds the inputs, and the output in both precisions."""
        network = self.network
        elements = sum(map(network.elements, network.inputs)) + 3 * network.elements(network.output)
        needed, free = elements * ELEMENT_BYTES[self.options.dtype], psutil.virtual_memory().available
        if needed > free // 2:
            problem = f"its inputs and output take {byte_size(needed)}, and the host has {byte_size(free)} free"
            self.warnings.append(f"Nothing was timed, because {problem}.")
        return needed <= free // 2

    def _tune(self, aim: target.Target, found: list[Found], workplace: Workplace) -> None:
        plan, on_gpu = self.plan, aim.present is not None and aim.present.kind == "gpu"
        bench = Bench(self.network, plan.dtype, on_gpu, aim.device.memory_bytes, self.options.seed)
        with progress.stage("Timing the finalists"):
            finalists = tuning.finalists_among(found, on_gpu=on_gpu)
            timed_on, rows = tuning.race(bench, finalists, self._step_seconds, workplace)
        plan.finalists, (winner, row) = [row for _, row in rows], rows[0]
        if timed_on is None or row.seconds is None:
            self.warnings.append(f"No finalist could be timed ({row.problem}), so the plan is by its score alone.")
            return
        self._adopt(winner)
        plan.seconds, plan.rw_weight_source = row.seconds, "measured"
        if aim.device.fingerprint is not None:
            plan.device = replace(timed_on, memory_bytes=aim.device.memory_bytes)
        if plan.slices > 1 and _COST_OF_CHECK * row.seconds > self._step_seconds * aim.workers:
            self.warnings.append(
                f"All the slices would take {duration(row.seconds)}, so only the first was checked. Raise --budget."
            )
            bench = tuning.first_slice(bench, winner.order)
        with progress.stage("Checking the fastest"):
            plan.checked = tuning.check(bench, winner.order, aim.workers, workplace)
        # A network on which the weights all gave one order says nothing about them.
        if len({each.rw_weight for each in found}) > 1:
            target.remember(timed_on, plan.dtype, winner.rw_weight)
