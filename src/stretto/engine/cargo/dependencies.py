"""Adds a dependency to a manifest's text, and changes nothing else."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from stretto.engine.cargo.toml_text import add_keys, first_faithful, plain_text
from stretto.engine.documents import Document, parse_toml
from stretto.engine.errors import StrettoError
from stretto.engine.files import BOM


@dataclass(frozen=True)
class Dependency:
    name: str
    version: str
    features: tuple[str, ...]
    default_features: bool = True

    @property
    def written(self) -> str:
        features = ", ".join(f'"{each}"' for each in self.features)
        keys = [f'version = "{self.version}"', *["default-features = false"] * (not self.default_features)]
        return f"{{ {', '.join([*keys, *[f'features = [{features}]'] * bool(features)])} }}"


class DependencyError(StrettoError):
    """The message says why it cannot be added."""


def with_dependencies(path: Path, content: bytes, wanted: Iterable[Dependency]) -> bytes:
    text = content.decode()
    for dependency in wanted:
        text = _with_one(Document(path, text, parse_toml(text.removeprefix(BOM)), parse_toml), dependency)
    return text.encode()


def _with_one(manifest: Document, dependency: Dependency) -> str:
    name, line = dependency.name, f"{dependency.name} = {dependency.written}\n"
    value, present = parse_toml(line)[name], manifest.get("dependencies", name)
    if present == value:
        return manifest.text
    if present is not None:
        raise DependencyError(f"the package already has `{name}`, and not as `{line.strip()}`")
    text = plain_text(manifest)
    expected = parse_toml(text)
    expected.setdefault("dependencies", {})[name] = value
    if (edited := first_faithful(manifest, _attempts(text, dependency), expected)) is None:
        raise DependencyError(f"`{line.strip()}` cannot be added to the manifest without changing something else")
    return edited


def _attempts(text: str, dependency: Dependency) -> Iterator[str]:
    with suppress(TOMLKitError, KeyError, ValueError):
        document: Any = tomlkit.parse(text)
        add_keys(document["dependencies"], {dependency.name: tomlkit.value(dependency.written)})
        yield document.as_string()
    line = f"{dependency.name} = {dependency.written}\n"
    yield f"{text.removesuffix(chr(10))}\n\n[dependencies]\n{line}"
    yield f"dependencies.{line}{text}"
