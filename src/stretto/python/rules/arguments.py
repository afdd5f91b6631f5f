"""Gives each call of the project's own functions all of its arguments, by position.

A default must be a literal that cannot change, since Python would share a list or a dict between the calls.
"""

import ast

import libcst as cst

from stretto.python import names
from stretto.python.rules.base import Rule, code, commas, has_star, keywords, positional
from stretto.python.source import Source

PER_CALL = "__made_for_each_call__"
_BUILT_IN_METHODS = {name for kind in (str, list, dict, set) for name in dir(kind)}
_Parameters = tuple[tuple[str, str | None], ...]


class Arguments(Rule):
    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self._known: dict[str, set[_Parameters]] = {}
        """By the function's name, and by a dot and the name for a method."""
        for owner in ast.walk(source.tree):
            for each in ast.iter_child_nodes(owner):
                if isinstance(each, ast.FunctionDef) and isinstance(owner, ast.ClassDef):
                    is_static = "staticmethod" in map(ast.unparse, each.decorator_list)
                    name = owner.name if each.name == "__init__" else f".{each.name}"
                    self._known.setdefault(name, set()).add(_parameters(each)[not is_static :])
                elif isinstance(each, ast.FunctionDef):
                    self._known.setdefault(each.name, set()).add(_parameters(each))

    def rephrase(self, node: cst.CSTNode) -> str | None:
        if isinstance(node, cst.FunctionDef):
            return self._without_defaults(node)
        if not isinstance(node, cst.Call) or has_star(node):
            return None
        name = f".{node.func.attr.value}" if isinstance(node.func, cst.Attribute) else code(node.func)
        if name.startswith(".") and name[1:] in _BUILT_IN_METHODS and code(node.func) != f"self{name}":
            return None
        if len(known := self._known.get(name, set())) != 1:
            return None
        given, named = [*map(code, positional(node))], keywords(node)
        if not (missing := next(iter(known))[len(given) :]):
            return None
        for parameter, default in missing:
            if parameter not in named and default is None:
                problem = f"`{code(node.func)}` gets no `{parameter}`, which has no default that is a literal"
                raise self.unsupported(problem, "Pass it.")
            given.append(code(named[parameter]) if parameter in named else str(default))
        return f"{code(node.func)}({commas(given)})"

    @staticmethod
    def _without_defaults(node: cst.FunctionDef) -> str | None:
        old = node.params
        listed = [*old.posonly_params, *old.params, *old.kwonly_params]
        if isinstance(old.star_arg, cst.Param) or old.star_kwarg:
            return None
        if len(listed) == len(old.params) and not any(each.default for each in listed):
            return None
        plain = (each.with_changes(default=None, equal=cst.MaybeSentinel.DEFAULT) for each in listed)
        return code(node.with_changes(params=cst.Parameters(list(plain))))


def _parameters(function: ast.FunctionDef) -> _Parameters:
    arguments = function.args
    listed = [*arguments.posonlyargs, *arguments.args]
    defaults = [*[None] * (len(listed) - len(arguments.defaults)), *arguments.defaults, *arguments.kw_defaults]
    return tuple(
        (each.arg, _repeatable(default))
        for each, default in zip([*listed, *arguments.kwonlyargs], defaults, strict=True)
    )


def _repeatable(default: ast.expr | None) -> str | None:
    if isinstance(default, ast.Call) and ast.unparse(default.func) == PER_CALL:
        return f"{ast.unparse(default.args[0])}()"
    return ast.unparse(default) if default and names.is_literal(default) else None
