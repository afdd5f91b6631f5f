"""A run's options as the flags that give them, so that advice can name the whole command."""

from stretto.model.settings import Options, RunOptions


def flags_of(options: Options) -> list[str]:
    """Without those that say where the result goes. A proposer's command may hold a key, so a word stands for it."""
    switches = {
        "--rewrite": options.rewrite,
        "--tune": options.tune,
        "--enable-simd": options.enable_simd is True,
        "--no-simd": options.enable_simd is False,
        "--enable-gpu": options.enable_gpu is True,
        "--no-gpu": options.enable_gpu is False,
        "--no-benchmark": not options.benchmark,
    }
    values = {
        "--transpiler": options.transpiler if isinstance(options, RunOptions) else None,
        "--profile": options.profile,
        "--gpu-threshold": options.gpu_threshold,
        "--machine": options.machine,
        "--bin": options.binary,
        "--threads": options.threads,
        "--float": options.floats,
        "--tolerance": options.tolerance,
        "--target-cpu": options.target_cpu,
        "--trueno": options.trueno,
        "--allow": None if options.allow is None else ",".join(options.allow) or "none",
        "--propose": options.propose and "COMMAND",
        "--propose-timeout": options.propose_seconds and f"{options.propose_seconds:.10g}",
        "--budget": options.budget_seconds and f"{options.budget_seconds:.10g}",
    }
    return [
        *(flag for flag, is_given in switches.items() if is_given),
        *(f"--workload={each}" for each in options.workloads),
        *(f"{flag}={value}" for flag, value in values.items() if value is not None),
    ]
