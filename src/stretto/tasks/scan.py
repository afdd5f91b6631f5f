"""The scan's share of work for a Dask worker."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from stretto.engine.scan.scanner import Shard, summarize_shard
from stretto.engine.scan.summaries import FileSummary


@task(name="scan", cache_policy=NO_CACHE, persist_result=False)
def scan_shard(shard: Shard) -> list[FileSummary]:
    return summarize_shard(shard)
