"""Reads and writes the versioned JSON files in `.stretto`."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from stretto.engine.documents import Document, read_json
from stretto.engine.errors import StrettoError

Record = TypeVar("Record")
_SCHEMA = 1


def dump_record(record: object) -> bytes:
    return TypeAdapter(type(record)).dump_json(record, indent=2) + b"\n"


def read_record(path: Path, kind: type[Record], mend: str) -> Record:
    document = read_json(path, mend, is_ours=True)
    if (version := document.get("schema")) != _SCHEMA:
        is_newer = isinstance(version, int) and version > _SCHEMA
        problem = f"it has format {version}, and this Stretto reads format {_SCHEMA}"
        raise StrettoError(document.complaint(("schema",), problem, "Upgrade Stretto." if is_newer else mend))
    try:
        return TypeAdapter(kind).validate_json(json.dumps(document.data))
    except ValidationError as error:
        raise StrettoError(complaint_about(error, document, mend)) from error


def complaint_about(error: ValidationError, document: Document, mend: str) -> str:
    first = error.errors()[0]
    return document.complaint(first["loc"], f"`{'.'.join(map(str, first['loc']))}`: {first['msg']}", mend)
