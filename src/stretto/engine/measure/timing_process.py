"""The process in which everything is timed, apart from the worker's threads, environment and memory."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from stretto.engine.children import own_replies, when_parent_lets_go
from stretto.engine.measure import rust_expert
from stretto.engine.measure.experts import BACKENDS, TRUENO, threads_of
from stretto.engine.measure.jobs import Job, Reply, Request, job_adapter, reply_adapter
from stretto.engine.measure.operands import numpy_expert
from stretto.engine.measure.rust_build import Kernels
from stretto.engine.measure.sampling import Prepare, sample
from stretto.engine.measure.timings import Expert
from stretto.engine.measure.trueno_expert import TruenoExpert


def _start(job: Job) -> tuple[Reply, dict[Expert, Prepare]]:
    started, kernels = Reply(), Kernels(Path(job.kernel_folder or ""), "")
    experts: dict[Expert, Prepare] = {Expert.NUMPY: numpy_expert}
    for expert in set(job.experts) & set(TRUENO):
        experts[expert] = trueno = TruenoExpert(kernels.library("trueno"), BACKENDS[expert])
        started = Reply(gpu=trueno.start_gpu()) if expert is Expert.TRUENO_GPU else started
    if Expert.GPU in job.experts:
        from stretto.engine.measure import gpu_expert

        started, experts[Expert.GPU] = Reply(gpu=gpu_expert.start()), gpu_expert.gpu_expert
    if Expert.SIMD in job.experts:
        widest = rust_expert.instruction_sets(kernels.library("simd"))[-1]
        started = Reply(instruction_set=widest)
        experts[Expert.SCALAR] = rust_expert.RustExpert(kernels.library("scalar"))
        experts[Expert.SIMD] = rust_expert.RustExpert(kernels.library("simd"), widest)
        experts[Expert.THREADS] = rust_expert.RustExpert(kernels.library("simd"), widest, job.threads)
    return started, experts


def _measure(job: Job, request: Request, experts: dict[Expert, Prepare]) -> Reply:
    memory_bytes = job.memory_bytes
    if Expert.GPU in job.experts:
        from stretto.engine.measure import gpu_expert

        memory_bytes = min(memory_bytes, gpu_expert.free_bytes())
    candidate = request.candidate
    sampled = sample(candidate, {each: experts[each] for each in request.experts}, job.call_seconds, memory_bytes)
    problem = f"the result of {', '.join(sampled.wrong)} differs from NumPy's" if sampled.wrong else None
    timings = [
        replace(each, threads=threads_of(each.expert, candidate.with_shape(each.measured_shape), job.threads))
        for each in sampled.timings
    ]
    return Reply(timings=timings, problem=problem)


def _failure(error: Exception) -> Reply:
    return Reply(problem=" ".join(f"{type(error).__name__}: {error}".split())[:300])


def main() -> None:
    job = job_adapter().validate_json(sys.stdin.buffer.readline())
    when_parent_lets_go(lambda: os._exit(0))
    replies = own_replies()

    def send(reply: Reply) -> None:
        replies.write(reply_adapter().dump_json(reply) + b"\n")
        replies.flush()

    try:
        started, experts = _start(job)
    except Exception as error:  # CuPy raises many kinds when there is no driver, library or device
        send(_failure(error))
        return
    send(started)
    for request in job.requests:
        try:
            send(_measure(job, request, experts))
        except Exception as error:  # running out of memory, say, spoils only this candidate
            send(_failure(error))


if __name__ == "__main__":
    main()
