"""Applies a choice of rules to one file. The same choice always gives the same text."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from stretto.kernels.vector import module
from stretto.model import rules
from stretto.rewrite.choice import Choice, Group, Site
from stretto.rewrite.signatures import Signatures
from stretto.rewrite.text import MAX_ROUNDS, Text, analysed_version
from stretto.rust import edits, syntax
from stretto.rust.edits import Replacement
from stretto.rust.exact.declarations import Declarations
from stretto.rust.exact.function import Function
from stretto.rust.exact.items import Item


@dataclass
class Draft:
    source: bytes
    made: list[Site] = field(default_factory=list)
    declined: dict[Site, str] = field(default_factory=dict)
    """What the rules saw in the result and left, with the reason."""
    kernels: list[str] = field(default_factory=list)
    """What the source calls, and does not hold yet."""
    hosts: list[int] = field(default_factory=list)
    """The functions that call them."""


class FileRewriter:
    def __init__(self, signatures: Signatures, name: str) -> None:
        self.name, self.signatures, self.package = name, signatures, signatures.package
        self.file, self.obstacle = self.package.files[name], signatures.obstacles[name]
        self.line_of = self.file.positions.line_of
        self._drafts: dict[Hashable, Draft] = {}
        self.unreadable: set[int] = set()
        """The functions that a draft has had to pass over."""

    @classmethod
    def alone(cls, package: Declarations, name: str) -> "FileRewriter":
        """Which leaves the package's other files as they are."""
        return cls(Signatures(package, {name: None}), name)

    def every_group(self) -> frozenset[Group]:
        return frozenset(
            Group(self.name, item.number, rule)
            for item in self.file.functions
            for rule in (rules.LOCAL if item.outer else rules.NAMES)
            if item.is_users
        )

    def draft(self, choice: Choice) -> Draft:
        resigned = self.signatures.after(choice)
        package, text = resigned.package, resigned.text_of(self.name)
        result, versions = Draft(b"", list(text.made), dict(text.declined)), {}
        for number, own in sorted(choice.by_function.get(self.name, {}).items()):
            item = package.files[self.name].functions[number]
            if (
                key := (item.source, own, frozenset(resigned.changed & syntax.words_in(item.node)))
            ) not in self._drafts:
                self._drafts[key] = self._rewritten(package, item, number, own, text)
            part = self._drafts[key]
            result.made += part.made
            result.declined |= part.declined
            result.kernels += part.kernels
            result.hosts += [number] if part.kernels else []
            versions[item] = part.source
        result.source = edits.applied(text.source, _outermost(versions))
        return result

    def needs_module(self, draft: Draft) -> bool:
        return bool(draft.kernels) and f"{module.name_in(self.file)}::".encode() in draft.source

    def _rewritten(self, package: Declarations, item: Item, number: int, choice: Choice, outer: Text) -> Draft:
        start = item.node.start_byte
        text = Text(item.source, lambda offset: outer.origin(start + offset), choice)
        if (function := analysed_version(package, item, text.source)) is None:
            self.unreadable.add(number)
        elif placed := sorted((each for each in choice.regions if each.fits(function)), key=lambda each: each.loop):
            text.kernels += [each.written(function) for each in placed]
            text.edit([own for each in placed for own in each.call(function)], item.file)
            function = analysed_version(package, item, text.source)
        for stage in rules.STAGES:
            allowed = [group for rule in stage if (group := Group(self.name, number, rule)) in choice.groups]
            for _ in range(MAX_ROUNDS):
                if function is None or not any(
                    text.apply(function, each, self._obstacle(function, each)) for each in allowed
                ):
                    break
                function = analysed_version(package, item, text.source)
        if function is not None and choice.stopwatches:
            outer_first = sorted(choice.stopwatches, key=lambda each: (-len(each.span), each.slot))
            text.edit([own for each in outer_first for own in each.around(function, text.origin)], item.file)
        if function is None and text.made:
            return Draft(item.source, [], dict.fromkeys(text.made, "the result could not be read again"))
        return Draft(text.source, text.made, text.declined, text.kernels)

    def _obstacle(self, function: Function, group: Group) -> str | None:
        return self.obstacle or (
            function.obstacle_to_reading if group.rule in rules.FOR_UNSAFE_CODE else function.obstacle
        )


def _outermost(versions: dict[Item, bytes]) -> Iterator[Replacement]:
    """Each function's new text, with that of the functions in it. Its own edits have left those as they were."""
    for item in reversed(list(versions)):
        holder = item.outer
        while holder is not None and holder not in versions:
            holder = holder.outer
        if holder is None:
            yield Replacement(item.node.start_byte, item.node.end_byte, versions[item].decode())
        elif versions[holder].count(item.source) == 1:
            versions[holder] = versions[holder].replace(item.source, versions[item])
