"""One device's share of a request: it measures what the history lacks."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from stretto.base import progress, timing_lock
from stretto.base.capacity import free_memory_bytes
from stretto.measure import conditions, experts, telemetry
from stretto.measure.history import Entry, History
from stretto.measure.jobs import Job, Request
from stretto.measure.requests import BenchmarkRequest, Measured
from stretto.model.timings import Candidate, Expert, MachineProfile, Timing

_SHOWN_PROBLEMS = 5
_INSTRUCTION_SET = "instruction set"


class Session:
    def __init__(self, history: History, job: Job, request: BenchmarkRequest) -> None:
        self._history, self._job, self._request, self._listener = history, job, request, progress.current()
        self._stage = f"Benchmarking on the {job.device.upper()}"
        self._problems: list[str] = []
        self._result = Measured()

    def run(self, device: MachineProfile) -> Measured:
        request, result, total = self._request, self._result, len(self._request.candidates)
        if request.recalled or self._missing():
            self._listener(self._stage, 0, total)
            with timing_lock.alone_on_host():
                if request.recalled:
                    self._catch_up()
                # Whoever held the lock before us may have measured the same things.
                self._measure(self._missing())
        self._listener(self._stage, total, total)
        result.warnings += self._history.warnings + self._problems[:_SHOWN_PROBLEMS]
        if hidden := len(self._problems[_SHOWN_PROBLEMS:]):
            result.warnings.append(f"{hidden} more benchmarks failed.")
        known, ordered = self._known(), set(request.candidates)
        result.history = [each.timing for each in known if each.timing.candidate.pattern in request.recalled]
        usable = _latest(known).values() if request.use_cache else result.timed
        result.profile = replace(device, timings=[each for each in usable if each.candidate in ordered])
        if device.cpu is not None:
            with self._history.opened() as ledger:
                result.profile.cpu = replace(device.cpu, instruction_set=ledger.note(_INSTRUCTION_SET))
        return result

    def _catch_up(self) -> None:
        job = self._job
        self._measure([self._asking(conditions.SENTINEL, conditions.watched(job.experts))])
        with self._history.opened() as ledger:
            self._result.warnings += telemetry.take_in(ledger, job.device)
            self._result.warnings += conditions.forget_what_no_longer_holds(ledger, job.experts, job.threads)

    def _known(self) -> list[Entry]:
        with self._history.opened() as ledger:
            entries = [each for each in ledger.entries() if each.timing.expert in self._job.experts]
        return [each for each in entries if experts.holds_for(each.timing, self._job.threads)]

    def _asking(self, candidate: Candidate, wanted: Sequence[Expert]) -> Request:
        return Request(candidate, [each for each in wanted if experts.can_run(each, candidate, self._job.threads)])

    def _missing(self) -> list[Request]:
        present = _latest(self._known()) if self._request.use_cache else {}
        requests = (
            self._asking(candidate, [each for each in self._job.experts if (candidate, each) not in present])
            for candidate in self._request.candidates
        )
        return [request for request in requests if request.experts]

    def _measure(self, requests: list[Request]) -> None:
        if not any(request.experts for request in requests):
            return
        limits, total, done = self._request.limits, len(self._request.candidates), 0
        memory_bytes = min(limits.memory_mib * 2**20, free_memory_bytes() // 2)
        job = replace(self._job, requests=requests, call_seconds=limits.call_seconds, memory_bytes=memory_bytes)
        timed: list[Timing] = []
        with closing(job.replies()) as replies, ExitStack() as at_end:
            started = next(replies)
            if started.problem:
                self._problems.append(f"Nothing was timed on the {job.device.upper()}: {started.problem}")
                return
            at_end.callback(self._save, timed, started.instruction_set)  # an interrupted run's timings are kept too
            begin = time.monotonic()
            deadline = begin + limits.budget_seconds
            for request, reply in zip(requests, replies, strict=False):
                done += 1
                if reply.problem:
                    self._problems.append(f"The benchmark of {request.candidate} failed: {reply.problem}")
                timed += reply.timings
                self._listener(self._stage, max(0, total - len(requests) + done), total)
                if time.monotonic() > deadline:
                    break
        self._result.seconds += time.monotonic() - begin
        if done < len(requests) and time.monotonic() > deadline:
            self._result.warnings.append(
                f"{len(requests) - done} benchmarks on the {job.device.upper()} did not fit into "
                f"{limits.budget_seconds:g} s, so their times are estimated or left to the rules. "
                "The next run goes on with them, or raise `budget_seconds` under [stretto.benchmark], "
                "and any `--budget`."
            )

    def _save(self, timed: list[Timing], instruction_set: str | None) -> None:
        self._result.timed += timed
        with self._history.opened() as ledger:
            ledger.add(Entry(timing, time.time()) for timing in timed)
            if instruction_set is not None:
                ledger.set_note(_INSTRUCTION_SET, instruction_set)


def _latest(entries: list[Entry]) -> dict[tuple[Candidate, Expert], Timing]:
    return {(each.timing.candidate, each.timing.expert): each.timing for each in entries if not each.is_telemetry}
