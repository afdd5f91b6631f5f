"""Runs the proposer, and reads its answer."""

import shlex
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from stretto.base import processes
from stretto.base.errors import StrettoError
from stretto.base.processes import Command
from stretto.base.stored import dump_record
from stretto.base.units import duration
from stretto.model.proposals import Answer, ProposedPatch, ProposerCommand, Request

_MOST_OUTPUT_MIB, _SHOWN_LINES, _SHOWN_CHARACTERS, _LONGEST_NAME = 8, 5, 60, 200
_FORM = 'It must print {"patches": [{"name": "...", "patch": "..."}]}, one unified diff, or nothing.'


def ask(proposer: ProposerCommand, request: Request, seconds: float, limit: str) -> list[ProposedPatch]:
    """`limit` is the flag that gives it more time."""
    mend = "Nothing was changed. Correct --propose."
    command = Command(
        proposer.words,
        Path(proposer.folder),
        timeout_seconds=seconds,
        max_output_bytes=_MOST_OUTPUT_MIB * 2**20,
        stdin=dump_record(request),
        how_to_get=mend,
    )
    done = processes.run(command)

    def failure(problem: str, mend: str) -> StrettoError:
        # Its arguments may hold a key.
        return StrettoError(
            f"The proposer `{shlex.quote(proposer.words[0])}` {problem}, so nothing was changed. {mend}"
        )

    if done.stopped == "timed_out":
        raise failure(f"did not answer in {duration(seconds)}", f"Mend it, or raise {limit}.")
    if done.stopped:
        raise failure(f"printed over {_MOST_OUTPUT_MIB} MiB", _FORM)
    if done.status:
        said = "\n".join(line[:300] for line in done.said.splitlines()[-_SHOWN_LINES:])
        raise failure(f"ended with status {done.status}", f"It says:\n{said}" if said else "It gave no reason.")
    text = done.stdout.decode("utf-8-sig", "replace")
    try:
        return patches_in(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = f"`{'.'.join(map(str, first['loc']))}`: " * bool(first["loc"])
        raise failure(f"printed {text[:_SHOWN_CHARACTERS]!r} ({place}{first['msg']})", _FORM) from error


def patches_in(text: str) -> list[ProposedPatch]:
    if not text.strip():
        return []
    if text.startswith(("diff ", "--- ")):
        return [ProposedPatch("a patch", text)]
    patches = TypeAdapter(Answer).validate_json(text).patches
    return [ProposedPatch(" ".join(each.name.split())[:_LONGEST_NAME] or "a patch", each.patch) for each in patches]
