"""Limits that users set in the environment."""

import os

from stretto.base.errors import UsageError


def whole_number(variable: str, unit: str, least: int = 1) -> int | None:
    """None if it is not set."""
    if not (given := os.environ.get(variable, "").strip()):
        return None
    if not given.isdecimal() or int(given) < least:
        raise UsageError(f"{variable} cannot be {given!r}. Write a whole number of {unit}, from {least}.")
    return int(given)
