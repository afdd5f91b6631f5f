"""How a function is called from outside itself: with concrete types for `Self` and for its generics."""

import re
from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node

from stretto.rust import syntax
from stretto.rust.syntax import parts, text
from stretto.side_by_side.items import Item, outermost_name
from stretto.side_by_side.program import Program

UNCALLABLE = "has types or bounds with which no call of it compiled"
_LIST, _TEXT = "stretto_probe::Vec", "stretto_probe::String"
_FOR_BOUND = {
    r"\b(?:AsRef|Borrow|Into)<(?:str|String|Cow<.*)>|\b(?:ToString|Pattern)\b(?!.*\+)": ["&'static str", _TEXT],
    r"\bAsRef<\[(.*)\]>": [_LIST + r"<\1>"],
    r"\bIntoIterator<Item ?= ?(.*?)>(?: ?\+.*)?$": [_LIST + r"<\1>"],
    r"\b\w*Iterator<Item ?= ?(.*?)>(?: ?\+.*)?$": [r"stretto_probe::IntoIter<\1>"],
    r"^Into<(.*?)>(?: ?\+.*)?$": [r"\1"],
    r"\b(?:Float|Real)\b|\bFrom<f(?:32|64)>": ["f64"],
    r"\bWrite\b": [_LIST + "<u8>", _TEXT],
    r"\b(?:Buf)?Read\b": ["&'static [u8]"],
    r"\bBuildHasher\b": ["std::collections::hash_map::RandomState"],
}
_FOR_ANY = ["i64", "f64", _TEXT]
_ITERATOR = re.compile(r"(?:impl |Box<dyn )(?:\w+::)*(?:DoubleEnded|ExactSize)?Iterator\b")
_FALLIBLE = re.compile(r"(?:\w+::)*(Option|\w*Result)<")
# Types that are written out alike have the same words without these.
_OF_FORM = re.compile(r"'\w+|\b(?:mut|impl|dyn|Item|Vec|VecDeque|Box|Rc|Arc|Cow|Iterator|\w+(?=::))\b")


class UncallableError(Exception):
    """The message says why, as the end of a sentence about the function."""


@dataclass(frozen=True)
class Signature:
    path: str
    names: tuple[str, ...]
    types: tuple[str, ...]
    result: str
    made: str
    """Its result without an `Option` or a `Result` around it."""
    unwrapping: Literal["", "Option", "Result"]

    @property
    def changed(self) -> list[int]:
        """The places of the arguments that it may change."""
        return [place for place, each in enumerate(self.types) if re.match(r"&(?:'\w+ )?mut ", each)]

    @property
    def gives_iterator(self) -> bool:
        return _ITERATOR.match(self.result) is not None

    @property
    def gist_of_result(self) -> list[str]:
        """Equal for results that can be compared, such as a `String` and a `&str`."""
        words = re.findall(r"\w+", _OF_FORM.sub("", self.result))
        return [re.sub(r"^[iu](\d+|size)$", "int", re.sub(r"^(Hash|BTree)|ing$", "", each)).lower() for each in words]


def signature_of(function: Item, program: Program, attempt: int) -> Signature:
    """Each attempt takes other types for the generics. Raises `UncallableError`."""
    _require_callable(function)
    node, choices = function.node, _Choices(function, program, attempt)
    own = choices.concrete(_field(function.impl, "type"))
    names, types = zip(*parameters_of(function), strict=True) if parameters_of(function) else ((), ())
    trait = function.key.trait and choices.concrete(_field(function.impl, "trait"))
    if outermost_name(trait) == "Display":
        return Signature("stretto_probe::shown", names[:1], (f"&{own}",), "String", "", "")
    holder = f"<{own} as {trait}>::" if trait else f"{own.replace('<', '::<', 1)}::" if own else ""
    generics = ", ".join(choices.concrete(name) for name, _ in generics_of(node))
    path = f"{holder}{function.name}{f'::<{generics}>' if generics else ''}"
    given = tuple(choices.concrete(choices.without_impls(each)) for each in types)
    if attempt >= choices.count:
        raise UncallableError(UNCALLABLE)
    result = choices.concrete(_field(node, "return_type"))
    if (wrapper := _FALLIBLE.match(result)) is None:
        return Signature(path, names, given, result, result, "")
    inner = _first_argument(result[wrapper.end() :])
    return Signature(path, names, given, result, inner, "Option" if wrapper[1] == "Option" else "Result")


def parameters_of(function: Item) -> list[tuple[str, str]]:
    """Each one's pattern and type."""
    found = []
    for each in parts(syntax.field(function.node, "parameters")):
        if each.type == "self_parameter":
            found.append(("self", f"{'&mut ' if 'mut' in text(each) else '&'}Self" if "&" in text(each) else "Self"))
        elif each.type == "parameter":
            found.append((_field(each, "pattern").removeprefix("mut "), _field(each, "type")))
    return found


def generics_of(node: Node | None) -> list[tuple[str, str | None]]:
    """Each one's name, with its bounds, or None for a constant. Lifetimes are left out."""
    listed = node and node.child_by_field_name("type_parameters")
    if node is None or listed is None:
        return []
    return [
        (_field(each, "name"), _field(each, "bounds").lstrip(": ") if each.type == "type_parameter" else None)
        for each in parts(listed)
        if each.type in ("type_parameter", "const_parameter")
    ]


def predicates_of(node: Node | None) -> list[Node]:
    clauses = [each for each in node.children if each.type == "where_clause"] if node else []
    return [each for clause in clauses for each in parts(clause)]


class _Choices:
    def __init__(self, function: Item, program: Program, attempt: int) -> None:
        self._program, self._attempt = program, attempt
        self.count = 1
        """Of the attempts that differ."""
        predicates = predicates_of(function.impl) + predicates_of(function.node)
        self._types: dict[str, str] = {}
        for name, bounds in generics_of(function.impl) + generics_of(function.node):
            more = [_field(each, "bounds").lstrip(": ") for each in predicates if _field(each, "left") == name]
            self._types[name] = "3" if bounds is None else self._chosen(" + ".join(filter(None, [bounds, *more])))
        for each in parts(syntax.field(function.impl, "body")) if function.impl else ():
            if each.type == "type_item":
                self._types[f"Self::{_field(each, 'name')}"] = _field(each, "type")
        self._types["Self"] = _field(function.impl, "type")

    def concrete(self, written: str) -> str:
        for _ in range(4):  # one choice may name another generic
            written = re.sub(r"(?<![\w:'])(?:Self::)?\w+", lambda word: self._types.get(word[0], word[0]), written)
        return re.sub(r"'(?!static\b)\w+", "'_", written).replace("&'_ ", "&")

    def without_impls(self, written: str) -> str:
        found = re.fullmatch(r"(&(?:'\w+ )?(?:mut )?|)\(?(?:impl (.*?)|dyn ((?:\w+::)*Write))\)?", written)
        return found[1] + self._chosen(found[2] or found[3]) if found else written

    def _chosen(self, bounds: str) -> str:
        if re.search(r"\bFn(?:Mut|Once)?\b", bounds):
            raise UncallableError("takes a closure")
        traits = set(re.findall(r"\w+", bounds))
        own = [each for each in self._program.functions if each.impl and outermost_name(each.key.trait) in traits]
        declared = {each.key.owner for each in self._program.functions if each.impl and each.impl.type == "trait_item"}
        candidates = next(
            (
                list(map(found.expand, kinds))
                for form, kinds in _FOR_BOUND.items()
                if (found := re.search(form, bounds))
            ),
            None,
        )
        if candidates is None:
            is_own = any(outermost_name(each.key.trait) in declared or not _is_standard(each.key.trait) for each in own)
            plain_first = sorted(own, key=lambda each: bool(generics_of(each.impl)))
            implementers = list(filter(None, (_implementer(each, bounds) for each in plain_first))) if is_own else []
            candidates = [*dict.fromkeys(implementers), *_FOR_ANY][: len(_FOR_ANY)]
        self.count = max(self.count, len(candidates))
        return candidates[min(self._attempt, len(candidates) - 1)]


def _implementer(method: Item, bounds: str) -> str:
    """Its type, with the generics that the bound asks for. Empty if it is implemented for any type."""
    trait, written = _field(method.impl, "trait"), _field(method.impl, "type")
    types = {name: "3" if own is None else _FOR_ANY[0] for name, own in generics_of(method.impl)}
    if outermost_name(written) in types:
        return ""
    if asked := re.search(rf"\b{re.escape(outermost_name(trait))}<(.*)", bounds):
        name = _first_argument(trait.partition("<")[2])
        types |= {name: _first_argument(asked[1])} if name in types else {}
    return re.sub(r"\w+", lambda word: types.get(word[0], word[0]), written)


def _is_standard(trait: str) -> bool:
    known = "Add Sub Mul Div Rem Neg Clone Default Display Debug Eq Ord PartialEq PartialOrd Hash From Sum Zero One"
    return outermost_name(trait).removesuffix("Assign") in known.split()


def _require_callable(function: Item) -> None:
    if function.node.has_error:
        raise UncallableError("has syntax that Stretto cannot read")
    if function.impl is not None and function.impl.type == "trait_item":
        raise UncallableError("is a trait's default method")
    if function.title == "main":
        raise UncallableError("is the whole program")
    if found := {"unsafe", "async"}.intersection(function.modifiers):
        raise UncallableError(f"is `{min(found)}`")


def _field(node: Node | None, name: str) -> str:
    """On one line."""
    child = node.child_by_field_name(name) if node else None
    return " ".join(text(child).split()) if child else ""


def _first_argument(listed: str) -> str:
    depth = 0
    for place, each in enumerate(listed):
        if not depth and each in ",>":
            return listed[:place]
        depth += (each in "<([") - (each in ">)]")
    return listed
