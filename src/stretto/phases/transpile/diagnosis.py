"""Says where in the Python the Rust that was made of it fails to build, stops, hangs or gives another answer."""

import operator
import re
from importlib.resources import files
from itertools import takewhile

from stretto.cargo.build import BuildError
from stretto.phases.transpile.python_trial import Mismatch, PythonTrial, Traces
from stretto.python.masking import Masked
from stretto.python.mending import is_comparable
from stretto.python.source import Source

_MARKER = re.compile(r"diagnosis::at\((\d+)\)")
_NOTE = re.compile(r"^(\w+) (\d+) (.*)$", re.MULTILINE)
_SUGGESTIONS = {
    "bits": "Work modulo a number, or with floats, if the result allows.",
    "stack": "Write the recursion as a loop.",
    "stopped": "Look for a generator without an end: here it runs to its end when it is made.",
}
_OTHERWISE = "docs/python.md lists where the Rust may differ. Write it without those."


def explained(
    trial: PythonTrial, source: Source, masked: Masked, traces: Traces, rust: str, mismatch: Mismatch | BuildError
) -> str:
    """`rust` is the instrumented program."""
    more, notes = {"src/diagnosis.rs": files("stretto.python").joinpath("diagnosis.rs").read_bytes()}, trial.notes
    try:
        program = trial.built(rust, more)
    except BuildError as error:
        above = next((rust.split("\n")[:line] for file, line in error.places if file == "src/main.rs"), [])
        place = _place(source, [0, *map(int, _MARKER.findall("\n".join(above)))][-1])
        return f"{place}the Rust for it does not build ({error.headline}). Write it in a plainer way."
    if isinstance(mismatch, BuildError):
        return str(mismatch.for_user("The Rust"))
    seconds, found = trial.patience(mismatch.workload), mismatch.run.behaviour
    same_bytes = sum(takewhile(bool, map(operator.eq, mismatch.python.stdout, found.stdout)))
    settings = {"STRETTO_NOTES": str(notes), "STRETTO_SECONDS": str(seconds), "STRETTO_SAME_BYTES": str(same_bytes)}
    notes.write_bytes(b"")
    trial.run(program, mismatch.workload, 2 * seconds, settings)
    noted = [(kind, int(line), detail) for kind, line, detail in _NOTE.findall(notes.read_text("utf-8"))]
    suggestion = next((each for word, each in _SUGGESTIONS.items() if word in mismatch.detail), _OTHERWISE)
    if parting := _first_parting(masked, traces.results[mismatch.workload], noted):
        line, detail = parting
        return f"{_place(source, line)}{detail}, the first result to differ. Then, {mismatch}. {suggestion}"
    line = next((line for kind, line, _ in noted if kind in ("printed", "ended")), 0)
    return f"{_place(source, line)}the Rust parts from the Python here: {mismatch}. {suggestion}"


def _first_parting(
    masked: Masked, python: list[tuple[int, str]], noted: list[tuple[str, int, str]]
) -> tuple[int, str] | None:
    """Leaves out special methods, which the two languages' sorts and dicts call in orders of their own."""
    functions = (each.function for each in masked.signatures if is_comparable(each.result))
    lines = {each.first_line for each in functions if not each.node.name.startswith("__")}
    rust = ((line, result) for kind, line, result in noted if kind == "returned" and line in lines)
    for (line, expected), (other, found) in zip((each for each in python if each[0] in lines), rust, strict=False):
        if line != other:
            return None
        if expected and expected != found:
            return line, f"it gives {found} where Python gives {expected}"
    return None


def _place(source: Source, line: int) -> str:
    origin = source.origin_of(line)
    return f"{origin}: " if origin else ""
