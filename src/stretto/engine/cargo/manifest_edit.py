"""Sets keys of `[profile.release]` in a manifest's text, and changes nothing else."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from stretto.engine.cargo.profiles import ProfileKeys
from stretto.engine.cargo.toml_text import add_keys, first_faithful, plain_text
from stretto.engine.documents import Document, parse_toml
from stretto.engine.errors import StrettoError

# It keeps a later run from putting a preset over the keys, in a clone too.
TUNED_MARK = "# Stretto chose the release profile by measurement, and keeps it unless given --profile or --tune."


def is_tuned(manifest: Document) -> bool:
    return TUNED_MARK in plain_text(manifest).split("\n")


def with_release_keys(manifest: Document, keys: ProfileKeys, *, marks_tuned: bool = False) -> str:
    present = manifest.get("profile", "release") or {}
    # Types are compared too, because `true == 1` in Python.
    wrong = {
        key: value for key, value in keys.items() if (type(present.get(key)), present.get(key)) != (type(value), value)
    }
    if not wrong and is_tuned(manifest) == marks_tuned:
        return manifest.text
    text = re.sub(rf"(?m)^{re.escape(TUNED_MARK)}(\n|$)", "", plain_text(manifest))
    expected = parse_toml(text)
    if wrong:
        expected.setdefault("profile", {}).setdefault("release", {}).update(keys)
    missing = {key: value for key, value in wrong.items() if key not in present}
    replaced = {key: value for key, value in wrong.items() if key in present}
    attempts = _attempts(text, replaced, missing)
    if marks_tuned:
        attempts = (marked for attempt in attempts for marked in _marked(attempt))
    if (edited := first_faithful(manifest, attempts, expected)) is not None:
        return edited
    problem = "the release profile cannot be edited without changing something else"
    mend = f"Set these under `[profile.release]` yourself: {', '.join(_assignments(keys))}."
    raise StrettoError(manifest.complaint(("profile", "release"), problem, mend))


def _marked(text: str) -> Iterator[str]:
    if header := re.search(r"(?m)^\[profile\.release\]", text):
        yield f"{text[: header.start()]}{TUNED_MARK}\n{text[header.start() :]}"
    yield "\n".join([text.removesuffix("\n"), TUNED_MARK, ""])


def _assignments(keys: ProfileKeys, prefix: str = "") -> list[str]:
    return [f"{prefix}{key} = {tomlkit.item(value).as_string()}" for key, value in keys.items()]


def _attempts(text: str, replaced: ProfileKeys, missing: ProfileKeys) -> Iterator[str]:
    adders: tuple[Callable[[str, ProfileKeys], str], ...] = (_add_in_place, _add_at_end, _add_dotted)
    for add in adders:
        try:
            document: Any = tomlkit.parse(text)
            for key, value in replaced.items():
                document["profile"]["release"][key] = value
            yield add(document.as_string(), missing) if missing else document.as_string()
        except (TOMLKitError, KeyError, ValueError):
            continue


def _add_in_place(text: str, keys: ProfileKeys) -> str:
    document: Any = tomlkit.parse(text)
    profiles = document["profile"]
    if isinstance(profiles, InlineTable) and "release" not in profiles:
        document["profile"] = _extended(profiles, [f"release = {{ {', '.join(_assignments(keys))} }}"])
        return str(document.as_string())
    release = profiles["release"]
    if isinstance(release, InlineTable):
        profiles["release"] = _extended(release, _assignments(keys))
        return str(document.as_string())
    add_keys(release, keys)
    return str(document.as_string())


def _extended(table: InlineTable, assignments: list[str]) -> Any:
    """The table with the assignments first, laid out like its other entries."""
    written = table.as_string()
    if opening := re.match(r"\{[ \t]*(?:#.*)?\n(?=([ \t]*))", written):
        added = "".join(f"{opening[1]}{assignment},\n" for assignment in assignments)
        return tomlkit.value(written[: opening.end()] + added + written[opening.end() :])
    return tomlkit.value(f"{{ {', '.join(assignments)}{',' if table else ''} {written[1:].lstrip(' ')}")


def _add_at_end(text: str, keys: ProfileKeys) -> str:
    gap = "" if text.endswith("\n\n") else "\n" if text.endswith("\n") else "\n\n"
    return text + gap + "\n".join(["[profile.release]", *_assignments(keys), ""])


def _add_dotted(text: str, keys: ProfileKeys) -> str:
    if header := re.search(r"""^[ \t]*\[\s*["']?profile["']?\s*\].*\n""", text, re.MULTILINE):
        return "\n".join([text[: header.end() - 1], *_assignments(keys, "release."), text[header.end() :]])
    return "\n".join([*_assignments(keys, "profile.release."), text])
