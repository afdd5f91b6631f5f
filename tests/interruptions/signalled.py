"""`python signalled.py FOLDER STEP SIGNAL COMMAND...` runs Stretto, and signals it just before one of its steps.

A step makes, renames or removes something in the folder. A signal at a random time would hardly ever fall among them.
"""

import os
import signal
import sys
from itertools import count

from stretto.cli.main import main

folder, last_step, number, *words = sys.argv[1:]
steps = count(1)


def watch(event, arguments):
    is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if not (is_write or event in ("os.rename", "os.remove", "os.mkdir")) or not str(arguments[0]).startswith(folder):
        return
    is_idle = event == ("os.mkdir" if os.path.lexists(arguments[0]) else "os.remove")
    if not is_idle and next(steps) == int(last_step):
        os.write(2, b"signalled\n")
        signal.raise_signal(int(number))


if __name__ == "__main__":
    sys.addaudithook(watch)
    status = main(words)
    print(f"steps: {next(steps) - 1}", file=sys.stderr)
    sys.exit(status)
