"""The process in which everything is timed, apart from the worker's threads, environment and memory."""

import os
import sys
from pathlib import Path

from stretto.engine.children import when_parent_lets_go
from stretto.engine.measure import rust_expert
from stretto.engine.measure.jobs import Job, Reply, job_adapter, reply_adapter
from stretto.engine.measure.operands import numpy_expert
from stretto.engine.measure.rust_build import Kernels
from stretto.engine.measure.sampling import Prepare, sample
from stretto.engine.measure.timings import Candidate, Expert


def _start(job: Job) -> tuple[Reply, dict[Expert, Prepare]]:
    if job.device == "gpu":
        from stretto.engine.measure import gpu_expert

        return Reply(gpu=gpu_expert.start()), {Expert.GPU: gpu_expert.gpu_expert}
    if job.kernel_folder is None:
        return Reply(), {Expert.NUMPY: numpy_expert}
    kernels = Kernels(Path(job.kernel_folder), "")
    widest = rust_expert.instruction_sets(kernels.library("simd"))[-1]
    return Reply(instruction_set=widest), {
        Expert.SCALAR: rust_expert.RustExpert(kernels.library("scalar")),
        Expert.SIMD: rust_expert.RustExpert(kernels.library("simd"), widest),
        Expert.NUMPY: numpy_expert,
    }


def _measure(job: Job, candidate: Candidate, experts: dict[Expert, Prepare]) -> Reply:
    memory_bytes = job.memory_bytes
    if job.device == "gpu":
        from stretto.engine.measure import gpu_expert

        memory_bytes = min(memory_bytes, gpu_expert.free_bytes())
    sampled = sample(candidate, experts, job.call_seconds, memory_bytes)
    problem = f"the result of {', '.join(sampled.wrong)} differs from NumPy's" if sampled.wrong else None
    return Reply(timings=sampled.timings, problem=problem)


def _failure(error: Exception) -> Reply:
    return Reply(problem=" ".join(f"{type(error).__name__}: {error}".split())[:300])


def main() -> None:
    job = job_adapter().validate_json(sys.stdin.buffer.readline())
    when_parent_lets_go(lambda: os._exit(0))
    # Whatever a library prints must not be taken for a reply.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def send(reply: Reply) -> None:
        replies.write(reply_adapter().dump_json(reply) + b"\n")
        replies.flush()

    try:
        started, experts = _start(job)
    except Exception as error:  # CuPy raises many kinds when there is no driver, library or device
        send(_failure(error))
        return
    send(started)
    for candidate in job.candidates:
        try:
            send(_measure(job, candidate, experts))
        except Exception as error:  # running out of memory, say, spoils only this candidate
            send(_failure(error))


if __name__ == "__main__":
    main()
