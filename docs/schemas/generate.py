"""Writes the JSON Schemas beside this file from the records that Stretto serializes."""

import json
from pathlib import Path

from stretto.engine.report.records import FORMATS, json_schema

for name, record in FORMATS.items():
    Path(__file__).with_name(f"{name}.json").write_text(json.dumps(json_schema(record), indent=2) + "\n")
