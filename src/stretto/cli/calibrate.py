"""`stretto calibrate`."""

import os
from argparse import Namespace

from stretto.cli import terminal
from stretto.engine.calibration import calibrate_here
from stretto.engine.errors import UsageError, located
from stretto.engine.measure.profile_file import write_profile
from stretto.engine.units import counted, duration


def run(arguments: Namespace) -> None:
    out = arguments.out
    # Checked now, not after minutes of measuring.
    if out.is_dir() or not os.access(next(folder for folder in out.absolute().parents if folder.exists()), os.W_OK):
        raise UsageError(
            located(out, None, "cannot be written", "Give `--out` a file in a folder that you can write to.")
        )
    with terminal.showing_progress():
        if arguments.scheduler is None:
            measured = calibrate_here(quick=arguments.quick, gpu=arguments.gpu, trueno=arguments.trueno)
        else:
            from stretto.flows.launch import launch_calibrate

            measured = launch_calibrate(
                arguments.scheduler, quick=arguments.quick, gpu=arguments.gpu, trueno=arguments.trueno
            )
    profile, console = measured.profile, terminal.console()
    write_profile(out, profile)
    terminal.show_warnings(measured.warnings, arguments.verbose)
    if cpu := profile.cpu:
        console.print(
            terminal.plain(f"CPU: {cpu.model}, {counted(cpu.cores, 'core')}, {cpu.instruction_set or 'NumPy only'}")
        )
    gpu = profile.gpu
    console.print(terminal.plain(f"GPU: {gpu.name}, starts in {duration(gpu.startup_seconds)}" if gpu else "GPU: none"))
    console.print(
        terminal.plain(f"Wrote {counted(len(profile.timings), 'timing')} to {out}, for `--machine`."),
        soft_wrap=True,
    )
