"""Reads and writes the file of a machine profile."""

from functools import cache
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from stretto.engine.documents import read_json
from stretto.engine.errors import UsageError
from stretto.engine.files import write_atomically
from stretto.engine.measure.timings import MachineProfile
from stretto.engine.stored import complaint_about


@cache
def _adapter() -> TypeAdapter[MachineProfile]:
    return TypeAdapter(MachineProfile)


def read_profile(path: Path) -> MachineProfile:
    mend = "Write a new profile with `stretto calibrate --out FILE`."
    document = read_json(path, mend, UsageError)
    version = document.get("schema")
    if isinstance(version, int) and version > 1:
        raise UsageError(
            document.complaint(("schema",), f"this profile is in format {version}", "Upgrade Stretto to read it.")
        )
    if version is None or document.get("timings") is None:
        raise UsageError(document.complaint((), "this is not a machine profile", mend))
    try:
        profile = _adapter().validate_python(document.data)
    except ValidationError as error:
        raise UsageError(complaint_about(error, document, mend)) from error
    for number, timing in enumerate(profile.timings):
        if not len(timing.candidate.shape) == len(timing.measured_shape) == timing.candidate.pattern.dimensions:
            problem = f"timing {number} does not have the shape of a {timing.candidate.pattern}"
            raise UsageError(document.complaint(("timings", number, "candidate"), problem, mend))
    return profile


def write_profile(path: Path, profile: MachineProfile) -> None:
    """One timing to a line, so that a profile in version control has a readable diff."""
    write_atomically(path, _adapter().dump_json(profile).replace(b'{"candidate"', b'\n{"candidate"') + b"\n")
