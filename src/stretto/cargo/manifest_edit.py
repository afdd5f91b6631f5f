"""Sets keys of `[profile.release]` in a manifest's text, and changes nothing else."""

import re

import tomli

from stretto.base.documents import Document
from stretto.base.errors import StrettoError
from stretto.cargo import toml_edit
from stretto.model.profiles import ProfileKeys

# It keeps a later run from putting a preset over the keys, in a clone too.
TUNED_MARK = "# Stretto chose the release profile by measurement, and keeps it unless given --profile or --tune."

_RELEASE = ("profile", "release")


def is_tuned(manifest: Document) -> bool:
    return TUNED_MARK in toml_edit.plain(manifest.text).split("\n")


def repairs_for(manifest: Document) -> ProfileKeys:
    """Batuta puts quotes around every value, and Cargo rejects them around a number, `true` and `false`."""
    level, lto = (manifest.get(*_RELEASE, key) for key in ("opt-level", "lto"))
    repairs: ProfileKeys = {"opt-level": int(level)} if level in ("0", "1", "2", "3") else {}
    return repairs | ({"lto": lto == "true"} if lto in ("true", "false") else {})


def with_release_keys(manifest: Document, keys: ProfileKeys, *, marks_tuned: bool = False) -> str:
    """What Batuta has quoted is repaired, among these keys or not."""
    keys = keys | {key: value for key, value in repairs_for(manifest).items() if key not in keys}
    wrong = {key: value for key, value in keys.items() if repr(manifest.get(*_RELEASE, key)) != repr(value)}
    if not wrong and is_tuned(manifest) == marks_tuned:
        return manifest.text
    text = re.sub(rf"(?m)^{re.escape(TUNED_MARK)}(\n|$)", "", toml_edit.plain(manifest.text))
    if (edited := toml_edit.with_keys(text, _RELEASE, wrong) if wrong else text) is None:
        problem = "the release profile cannot be edited without changing something else"
        mend = f"Set these under `[profile.release]` yourself: {', '.join(toml_edit.assignments(keys))}."
        raise StrettoError(manifest.complaint(_RELEASE, problem, mend))
    return toml_edit.as_saved(manifest.text, _marked(edited) if marks_tuned else edited)


def _marked(text: str) -> str:
    """Above the table's header, unless it has none or that is only a line of a string."""
    marked = re.sub(r"(?m)^(?=\[profile\.release\])", f"{TUNED_MARK}\n", text, count=1)
    is_above = marked != text and toml_edit.is_meant(marked, tomli.loads(text))
    return marked if is_above else "\n".join([text.removesuffix("\n"), TUNED_MARK, ""])
