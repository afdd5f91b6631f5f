#!/bin/sh
# Starts a Dask worker that Stretto can place benchmarks on: worker.sh cpu|gpu SCHEDULER [DASK FLAGS]
# It listens on loopback unless the flags give another --host. See docs/orchestration.md.
set -eu

case "${1:-}:${2:-}" in
    cpu:?*) resource=CPU=1 ;;
    gpu:?*) resource=GPU=1 ;;
    *) echo "usage: $0 cpu|gpu SCHEDULER [DASK FLAGS]" >&2; exit 2 ;;
esac
scheduler=$2
shift 2

export DO_NOT_TRACK="${DO_NOT_TRACK:-1}"
export PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="${PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY:-false}"
export PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="${PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS:-false}"

# Dask would allow a worker with one thread only one core's share of the memory.
exec dask worker "$scheduler" --resources "$resource" --nthreads 1 --memory-limit 0 \
    --host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 "$@"
