"""Batuta's `.batuta-state.json`. Keys that we do not know are kept."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, get_args

from stretto.engine.documents import Document, read_json
from stretto.engine.errors import StrettoError
from stretto.engine.files import write_atomically

PHASES = ("Analysis", "Transpilation", "Optimization", "Validation", "Deployment")
Status = Literal["NotStarted", "InProgress", "Completed", "Failed"]
_STATUSES = get_args(Status)
_MEND = "Correct it, or delete the file: existing Rust output then counts as Phase 2 done."


def require_transpiled(path: Path) -> None:
    if not path.exists():
        return
    state = _read(path)
    status = state.get("phases", "Transpilation", "status") or "NotStarted"
    if status != "Completed":
        cause = f" ({error})" if (error := state.get("phases", "Transpilation", "error")) else ""
        problem = f"Phase 2 (Transpilation) is not completed: it is {status}{cause}"
        raise StrettoError(
            state.complaint(("phases", "Transpilation", "status"), problem, "Run `batuta transpile` first.")
        )


def record_optimization(path: Path, status: Status, error: str | None = None) -> None:
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    if path.exists():
        state = _read(path).data
    else:
        # Or the file that we write would make the next run refuse.
        transpiled = _not_started("Transpilation") | {"status": "Completed", "completed_at": now}
        state = {"current_phase": None, "phases": {name: _not_started(name) for name in PHASES}}
        state["phases"]["Transpilation"] = transpiled
    phase = _not_started("Optimization") | state["phases"].get("Optimization", {})
    times = {"started_at": now, "completed_at": None} if status == "InProgress" else {"completed_at": now}
    state["phases"]["Optimization"] = phase | times | {"status": status, "error": error}
    state["current_phase"] = "Validation" if status == "Completed" else "Optimization"
    write_atomically(path, (json.dumps(state, indent=2) + "\n").encode())


def _not_started(phase: str) -> dict[str, Any]:
    return {"phase": phase, "status": "NotStarted", "started_at": None, "completed_at": None, "error": None}


def _read(path: Path) -> Document:
    state = read_json(path, _MEND)
    if not isinstance(state.get("phases"), dict):
        raise StrettoError(state.complaint(("phases",), "`phases` must be an object, keyed by phase", _MEND))
    for name in PHASES:
        if name in state.data["phases"] and state.get("phases", name, "status") not in _STATUSES:
            problem = f"the `status` of {name} must be one of {', '.join(_STATUSES)}"
            raise StrettoError(state.complaint(("phases", name, "status"), problem, _MEND))
    return state
