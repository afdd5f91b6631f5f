"""How large a cluster Stretto starts for itself."""

from dataclasses import dataclass

from stretto.engine.cargo.jobs import builds_at_once
from stretto.engine.cores import usable_cores
from stretto.engine.optimization import Optimization
from stretto.engine.scan.scanner import SHARD_BYTES

# A worker process takes as long to start as two shards take to scan.
_SHARDS_PER_PROCESS = 3
_MAX_PROCESSES = 8


@dataclass(frozen=True)
class ClusterSize:
    processes: int = 0
    gpu: bool = False
    threads: int = 1


def size_for(run: Optimization) -> ClusterSize:
    processes = min(run.scan.total_bytes // (SHARD_BYTES * _SHARDS_PER_PROCESS), usable_cores(), _MAX_PROCESSES)
    threads = builds_at_once() if run.options.tune else 1
    return ClusterSize(processes if processes > 1 else 0, run.settings.enable_gpu, threads)
