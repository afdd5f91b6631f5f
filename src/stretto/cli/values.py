"""Reads the values of flags: counts, times, sizes and shapes."""

import argparse
import re
import shlex
from contextlib import suppress
from functools import partial
from pathlib import Path

from stretto.model.proposals import ProposerCommand
from stretto.model.trade_offs import GIVES_UP


def count(text: str, least: int = 0, most: int = 2**63) -> int:
    if not (text.isascii() and text.isdigit() and least <= int(text) <= most):
        wanted = f"from {least} to {most}" if most < 2**63 else "of 0 or more"
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number {wanted}")
    return int(text)


positive, port = partial(count, least=1, most=65535), partial(count, most=65535)


def seconds(text: str) -> float:
    found = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?(s|m|min|h|d|)", text.strip().lower())
    if found is None or not 0 < float(found[1]) < 1e9:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time above 0, such as 90, 90s, 5m or 1h")
    return float(found[1]) * {"m": 60, "min": 60, "h": 3600, "d": 86400}.get(found[2], 1)


def size(text: str) -> int:
    """In MiB."""
    found = re.fullmatch(r"([0-9]{1,9}) ?(?:([mg])(?:i?b)?)?", text.strip().lower())
    if found is None or not int(found[1]):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size above 0, such as 512M or 2G")
    return int(found[1]) * (1024 if found[2] == "g" else 1)


def share(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number between 0 and 1, such as 1e-6")


def shape(text: str) -> list[int]:
    if not re.fullmatch(r"[(\[]? *(?:[0-9]{1,18}(?: *[x,] *[0-9]{1,18})*,?)? *[)\]]?", text.lower()):
        raise argparse.ArgumentTypeError(f"{text!r} is not a shape, such as 64x32, or '' for a scalar")
    return [int(size) for size in re.findall("[0-9]+", text)]


def proposer(text: str) -> ProposerCommand:
    with suppress(ValueError):
        if words := shlex.split(text):
            return ProposerCommand(tuple(words), str(Path.cwd()))
    raise argparse.ArgumentTypeError("that is no command. Quote its words as you would in a shell")


def trade_offs(text: str) -> list[str]:
    names = text.lower().replace(",", " ").split()
    if names != ["none"] and not (names and GIVES_UP.keys() >= set(names)):
        raise argparse.ArgumentTypeError(f"{text!r} is neither `none` nor a list of {', '.join(GIVES_UP)}")
    return [name for name in names if name != "none"]
