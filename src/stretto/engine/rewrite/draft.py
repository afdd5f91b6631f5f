"""Applies a choice of rules to one file. The same choice always gives the same text."""

import re
import sys
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from stretto.engine.rewrite import edits, rules
from stretto.engine.rewrite.edits import DeclinedError, Replacement
from stretto.engine.rewrite.routes.route import Route
from stretto.engine.rewrite.rules import Rule
from stretto.engine.rewrite.vector import module
from stretto.engine.rust import syntax
from stretto.engine.rust.exact import tree
from stretto.engine.rust.exact.declarations import Declarations, Item
from stretto.engine.rust.exact.function import Function
from stretto.engine.rust.exact.tree import Syntax

_RECURSION_LIMIT = 10_000
# Every edit removes its own pattern, so only a fault in a rule could reach this.
_MAX_ROUNDS = 400
_COMMENT = re.compile(rb"//|/\*")
# What a program could see of an edit, although it computes the same.
_SEES_LINES = re.compile(rb"\b(?:line|column|dbg)\s*!\s*\(|\bLocation\s*::\s*caller|\.\s*location\s*\(\s*\)")
_SEES_MEMORY = (
    rb"\.\s*capacity\s*\(\s*\)|\bglobal_allocator\b|\bptr\s*::\s*(?:eq|addr_eq)\b|\{\w*:#?p\}"
    rb"|\*\s*(?:const|mut)\b|\bas_(?:mut_)?ptr\b"
)


class Group(NamedTuple):
    """The edits of one rule in one function, which are timed together."""

    file: str
    function: int
    """Its place among the file's functions."""
    rule: str


class Site(NamedTuple):
    group: Group
    offset: int
    """In the original file."""


@dataclass(frozen=True)
class Choice:
    groups: frozenset[Group]
    barred: frozenset[Site] = frozenset()
    routes: frozenset[Route] = frozenset()

    def without(self, groups: Iterable[Group]) -> "Choice":
        return self.within(self.groups - set(groups))

    def within(self, groups: Set[Group]) -> "Choice":
        functions = {group[:2] for group in groups} if self.routes else set()
        routes = frozenset(each for each in self.routes if (each.file, each.function) in functions)
        return Choice(self.groups & groups, frozenset(site for site in self.barred if site.group in groups), routes)


@dataclass
class Draft:
    source: bytes
    made: list[Site] = field(default_factory=list)
    declined: dict[Site, str] = field(default_factory=dict)
    """What the rules saw in the result and left, with the reason."""
    kernels: list[str] = field(default_factory=list)
    """What the source calls, and does not hold yet."""


class FileRewriter:
    def __init__(self, package: Declarations, name: str) -> None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
        self.name, self._package = name, package
        self.file = package.files[name]
        self._drafts: dict[tuple[bytes, Choice], Draft] = {}
        self._signatures: dict[Choice, tuple[Declarations, _Text]] = {}
        self.obstacle = self._find_obstacle()
        self.unreadable: set[int] = set()
        """The functions that a draft has had to pass over."""

    def every_group(self) -> frozenset[Group]:
        numbers = [number for number, item in enumerate(self.file.functions) if item.is_users]
        return frozenset(Group(self.name, number, rule) for number in numbers for rule in rules.NAMES)

    def line_of(self, offset: int) -> int:
        return self.file.source.count(b"\n", 0, offset) + 1

    def draft(self, choice: Choice) -> Draft:
        in_file = [group for group in choice.groups if group.file == self.name]
        outer = choice.within({group for group in in_file if group.rule in rules.CROSSING})
        if outer not in self._signatures:
            self._signatures[outer] = self._with_signatures(outer)
        package, text = self._signatures[outer]
        result, replaced = Draft(b"", list(text.made), dict(text.declined)), []
        chosen = {group.function for group in in_file}
        for number, item in enumerate(package.files[self.name].functions):
            if number in chosen:
                own = choice.within({Group(self.name, number, rule) for rule in rules.NAMES})
                if (text.source, own) not in self._drafts:
                    self._drafts[text.source, own] = self._rewritten(package, item, number, own, text)
                part = self._drafts[text.source, own]
                result.made += part.made
                result.declined |= part.declined
                result.kernels += part.kernels
                replaced.append(Replacement(item.node.start_byte, item.node.end_byte, part.source.decode()))
        result.source = edits.applied(text.source, replaced)
        return result

    def kernel_module(self, draft: Draft, limits: module.Limits) -> str:
        """The text to put after the draft's source."""
        name = module.name_in(self.file)
        is_needed = draft.kernels and f"{name}::".encode() in draft.source
        return module.text(name, [f"{kernel}\n" for kernel in draft.kernels], limits) if is_needed else ""

    def _find_obstacle(self) -> str | None:
        if self.file.has_errors:
            return "the file has syntax that Stretto cannot parse"
        if _SEES_LINES.search(self.file.source):
            return "the file reads its own line numbers, which an edit would move"
        if self._package.mentions(_SEES_MEMORY):
            return "the package looks at capacities, addresses or allocations, which an edit would change"
        return None

    def _with_signatures(self, choice: Choice) -> tuple[Declarations, "_Text"]:
        package, text = self._package, _Text(self.file.source, lambda offset: offset, choice)
        pending = sorted(choice.groups)
        for group in pending:
            rule = next(rule for rule in rules.ACROSS_FUNCTIONS if rules.name_of(rule) == group.rule)
            function = _analysed(package, package.files[self.name].functions[group.function])
            if function and text.apply(function, rule, group, self.obstacle or function.obstacle, one_at_a_time=True):
                package = package.with_file(self.name, text.source)
                # Its callers may now only read what they used to hand over.
                pending += sorted(choice.groups) if len(text.made) < _MAX_ROUNDS else []
        return package, text

    def _rewritten(self, package: Declarations, item: Item, number: int, choice: Choice, outer: "_Text") -> Draft:
        start = item.node.start_byte
        text = _Text(item.node.text or b"", lambda offset: outer.origin(start + offset), choice)
        if (function := _analysed(package, item, text.source)) is None:
            self.unreadable.add(number)
        for stage in rules.STAGES:
            groups = [(rule, Group(self.name, number, rules.name_of(rule))) for rule in stage]
            allowed = [(rule, group) for rule, group in groups if group in choice.groups]
            for _ in range(_MAX_ROUNDS):
                obstacle = self.obstacle or (function.obstacle if function else None)
                if function is None or not any(text.apply(function, rule, group, obstacle) for rule, group in allowed):
                    break
                function = _analysed(package, item, text.source)
        if function is None and text.made:
            return Draft(item.node.text or b"", [], dict.fromkeys(text.made, "the result could not be read again"))
        return Draft(text.source, text.made, text.declined, text.kernels)


class _Text:
    """Source under edit, which can tell where each of its offsets came from."""

    def __init__(self, source: bytes, first_origin: Callable[[int], int], choice: Choice) -> None:
        self.source, self._first_origin, self._choice = source, first_origin, choice
        self._history: list[list[Replacement]] = []
        self.made: list[Site] = []
        self.declined: dict[Site, str] = {}
        self.kernels: list[str] = []

    def origin(self, offset: int) -> int:
        for replacements in reversed(self._history):
            offset = edits.offset_before(offset, replacements)
        return self._first_origin(offset)

    def apply(
        self, function: Function, rule: Rule, group: Group, obstacle: str | None = None, *, one_at_a_time: bool = False
    ) -> bool:
        """Make as many of the rule's edits as lie in different statements. The rest wait for a fresh analysis."""
        self.declined = {site: reason for site, reason in self.declined.items() if site.group != group}
        accepted: list[Replacement] = []
        taken: list[tuple[int, int]] = []
        for node in self._sites(function, rule, group):
            site, statement = Site(group, self.origin(_anchor(node))), tree.statement_of(node)
            if site in self._choice.barred or _overlaps(taken, statement.start, statement.end):
                continue
            replacements = self._replacements(function, rule, node, site, obstacle)
            start = min([statement.start, *(each.start for each in replacements)])
            end = max([statement.end, *(each.end for each in replacements)])
            if replacements and not _overlaps(taken, start, end) and not (one_at_a_time and taken):
                accepted += replacements
                taken.append((start, end))
                self.made.append(site)
                if forms := next((each.kernel for each in replacements if each.kernel), None):
                    self._add_kernel(forms, site)
                    break  # the next kernel's name depends on this one's
        if accepted:
            newline = "\r\n" if b"\r\n" in function.item.file.source else "\n"
            accepted = [each._replace(text=re.sub(r"\r?\n", newline, each.text)) for each in accepted]
            self.source = edits.applied(self.source, accepted)
            self._history.append(accepted)
        return bool(accepted)

    def _add_kernel(self, forms: Mapping[frozenset[str], str], site: Site) -> None:
        varied = {name: site._replace(group=site.group._replace(rule=name)) for name in rules.VARYING}
        allowed = {
            n for n, own in varied.items() if own.group in self._choice.groups and own not in self._choice.barred
        }
        routes = {each.form: each for each in self._choice.routes}
        chosen = max((needed for needed in forms if needed <= allowed | routes.keys()), key=len)
        taken = next((each for form, each in routes.items() if form in chosen), None)
        self.kernels.append(taken.written_into(forms[chosen]) if taken else forms[chosen])
        self.made += [own for name, own in varied.items() if name in chosen]

    def _sites(self, function: Function, rule: Rule, group: Group) -> list[Syntax]:
        try:
            return list(rule.sites(function))
        except Exception as error:  # code that does not compile can have any shape
            self.declined[Site(group, self.origin(function.root.start))] = _fault(error)
            return []

    def _replacements(
        self, function: Function, rule: Rule, node: Syntax, site: Site, obstacle: str | None
    ) -> list[Replacement]:
        try:
            replacements = rule.rewrite(function, node)
            if replacements and obstacle:
                raise DeclinedError(obstacle)
            if len(_COMMENT.findall(edits.applied(self.source, replacements))) < len(_COMMENT.findall(self.source)):
                raise DeclinedError("a comment would be lost")
        except DeclinedError as reason:
            self.declined[site] = str(reason)
        except Exception as error:  # leaving the code alone is always right
            self.declined[site] = _fault(error)
        else:
            return replacements
        return []


def _anchor(node: Syntax) -> int:
    """Chained calls all start at one place, so each is known by where its method is named."""
    return edits.rename_method(node, "").start if node.kind == "method_call" else node.start


def _overlaps(spans: list[tuple[int, int]], start: int, end: int) -> bool:
    return any(start < other_end and other_start < end for other_start, other_end in spans)


def _fault(error: Exception) -> str:
    return (
        "the code is nested too deeply" if isinstance(error, RecursionError) else f"of a fault in Stretto ({error!r})"
    )


def _analysed(package: Declarations, item: Item, source: bytes | None = None) -> Function | None:
    node = item.node if source is None else syntax.parse(source).children[0]
    if node.has_error or node.type != "function_item" or (source is not None and node.end_byte != len(source)):
        return None
    try:
        return Function(package, item, node)
    except (RecursionError, StopIteration, IndexError, ValueError):
        return None
