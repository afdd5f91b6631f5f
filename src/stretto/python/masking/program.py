"""The functions and classes of a rephrased program, and the types that have been found for its variables."""

import ast
import re
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from stretto.python import names
from stretto.python.masking import scopes
from stretto.python.masking.values import NoStandInError, NotYetTypedError
from stretto.python.types import INT, UNKNOWN, MixedTypesError, Type, merged, parsed

_DEEPEST_TYPE, _MOST_COPIES = 40, 12
_RESERVED = re.compile(
    "abstract|become|box|const|crate|do|dyn|enum|extern|final|fn|gen|impl|let|loop|macro|match|mod|move|mut|override"
    "|priv|pub|ref|Self|static|struct|super|trait|true|false|type|typeof|unsafe|unsized|use|virtual|where|"
    "|Some|Ok|Err|main|new|clone|default|eq|ne|lt|le|gt|ge|into|deref|hashed|repr|borrow|drop"
)


@dataclass(frozen=True, eq=False)
class Function:
    node: ast.FunctionDef
    owner: "Class | None" = None
    copy: int = 0
    """One that is called with values of several types is written out for each."""

    @property
    def decorators(self) -> list[str]:
        return [ast.unparse(each) for each in self.node.decorator_list]

    @property
    def has_self(self) -> bool:
        return self.owner is not None and "staticmethod" not in self.decorators

    @property
    def parameters(self) -> list[str]:
        return [each.arg for each in self.node.args.args]

    @property
    def first_line(self) -> int:
        """As Python's frames count it."""
        return min([self.node.lineno, *(each.lineno for each in self.node.decorator_list)])

    @property
    def in_rust(self) -> str:
        name = self.node.name + f"_as_{self.copy + 1}" * bool(self.copy)
        return f"py_{name.strip('_')}" if self.owner and name.startswith("__") else name_in_rust(name)

    @property
    def lacks_annotations(self) -> bool:
        return any(each.annotation is None for each in self.node.args.args[self.has_self :])

    @cached_property
    def reassigned(self) -> set[str]:
        return {name for name, count in Counter(names.bindings(self.node)).items() if count > 1}


@dataclass(eq=False)
class Class:
    node: ast.ClassDef
    methods: dict[str, Function] = field(default_factory=dict)

    @property
    def type(self) -> Type:
        return Type(self.node.name)

    @property
    def record_options(self) -> str:
        """Empty unless it is a dataclass."""
        return "".join(each for each in map(ast.unparse, self.node.decorator_list) if each.startswith("dataclasses."))

    @property
    def declared_fields(self) -> list[str]:
        return [ast.unparse(each.target) for each in self.node.body if isinstance(each, ast.AnnAssign)]

    def constant(self, name: str) -> ast.expr | None:
        """What the body of the class assigns to it, if that is a literal that cannot change."""
        for statement in self.node.body:
            match statement:
                case ast.Assign([ast.Name(own)], value) | ast.AnnAssign(ast.Name(own), value=ast.expr() as value):
                    if own == name and names.is_literal(value):
                        return value
        return None


class Program:
    """A type is kept by a place: a function or a class, a name, and for a variable the statement that declares it."""

    def __init__(self, tree: ast.Module, seen: Mapping[str, Sequence[str]], *, compensates_sums: bool) -> None:
        self.compensates_sums = compensates_sums
        self.freezes_sets = "frozenset" in names.mentioned(tree)
        """A frozen set has the type of any other."""
        self.functions = {each.name: Function(each) for each in tree.body if isinstance(each, ast.FunctionDef)}
        self.classes = {each.name: Class(each) for each in tree.body if isinstance(each, ast.ClassDef)}
        for owner in self.classes.values():
            methods = (each for each in owner.node.body if isinstance(each, ast.FunctionDef))
            owner.methods = {each.name: Function(each, owner) for each in methods}
        self.entry = self.functions[ast.unparse(tree.body[-1]).removesuffix("()")]
        self.reached = [self.entry]
        self.shown: set[Class] = set()
        self.types: dict[tuple[Function | Class, str, Hashable], Type] = {}
        self._seen, self._is_settled = seen, False

    def reach(self, function: Function) -> None:
        arguments = function.node.args
        if arguments.vararg or arguments.kwarg or {*function.decorators} - {"staticmethod", "property"}:
            problem = f"`{function.node.name}` has a decorator, or a parameter with `*`"
            raise NoStandInError(problem, "Write it as a plain function of plain parameters.")
        self.reached += [function] * (function not in self.reached)

    def copy_for(self, function: Function, given: Sequence[Type]) -> Function:
        copies = [each for each in self.reached if each.node is function.node]
        if len(copies) > 1 and any(UNKNOWN in each.parts() for each in given) and not self._is_settled:
            raise NotYetTypedError
        for each in copies:
            with suppress(MixedTypesError):
                for name, own in zip(each.parameters, given, strict=False):
                    merged(self.types.get((each, name, None), UNKNOWN), own)
                return each
        return replace(function, copy=len(copies)) if 0 < len(copies) < _MOST_COPIES else function

    def type_of(self, owner: Function | Class, name: str, site: Hashable = None) -> Type:
        if (found := self.widen(owner, name, site, UNKNOWN)) == UNKNOWN:
            raise NotYetTypedError
        return found

    def widen(self, owner: Function | Class, name: str, site: Hashable, more: Type) -> Type:
        known = self.types.get((owner, name, site)) or self._seen_in_runs(owner, name)
        try:
            both = merged(known, more)
        except MixedTypesError as error:
            subject = f"`{owner.node.name}` returns" if name == "return" else f"`{name}` in `{owner.node.name}` holds"
            suggestion = "Keep each variable, and each function, to one type."
            raise NoStandInError(f"{subject} both {known} and {more}", suggestion) from error
        if len([*both.parts()]) > _DEEPEST_TYPE:
            raise NoStandInError(f"`{name}` holds values of its own type", "Give the nesting a class.")
        self.types[owner, name, site] = both
        return both

    def fields_of(self, owner: Class) -> dict[str, Type]:
        return {name: each for (holder, name, _), each in self.types.items() if holder is owner}

    def settle(self) -> None:
        """Any type will do for the items of a list that never gets one."""
        self._is_settled = True
        self.types = {place: each.substituted({"_": INT}) for place, each in self.types.items()}

    def _seen_in_runs(self, owner: Function | Class, name: str) -> Type:
        """Not for a name that is declared in several places, since a run does not tell them apart."""
        if isinstance(owner, Function) and (
            len(scopes.declarations(owner.node, name) or ()) > 1 or self._varies(owner)
        ):
            return UNKNOWN
        key = f"{owner.first_line if isinstance(owner, Function) else owner.node.name}.{name}"
        with suppress(MixedTypesError):  # the statement that mixes them will say so
            return merged(
                *(self._usable(parsed(ast.parse(each, mode="eval").body)) for each in self._seen.get(key, ()))
            )
        return UNKNOWN

    def _varies(self, function: Function) -> bool:
        """Whether the runs may have called it with values of several types."""
        seen = (self._seen.get(f"{function.first_line}.{name}", ()) for name in function.parameters)
        try:
            for own in seen:
                merged(*(parsed(ast.parse(each, mode="eval").body) for each in own))
        except MixedTypesError:
            return True
        return function.copy > 0

    def _usable(self, seen: Type) -> Type:
        is_held = seen.is_built_in or seen.name in self.classes
        return replace(seen, arguments=tuple(map(self._usable, seen.arguments))) if is_held else UNKNOWN


def name_in_rust(name: str) -> str:
    return f"{name}_" if _RESERVED.fullmatch(name.rstrip("_")) else name
