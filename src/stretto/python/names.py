"""Which names a piece of Python binds and uses."""

import ast
import builtins
import keyword
from collections.abc import Iterable, Iterator

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, *COMPREHENSIONS)


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """In the order of the text. It yields the scopes inside, but nothing of what they hold."""
    for child in ast.iter_child_nodes(scope):
        yield child
        if not isinstance(child, SCOPES):
            yield from own_nodes(child)


def declared_outer(scope: ast.AST) -> set[str]:
    return {name for node in own_nodes(scope) if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}


def bindings(scope: ast.AST) -> list[str]:
    """Once for each time that a name is bound."""
    found = []
    for node in own_nodes(scope):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name) | ast.ExceptHandler(name=str(name)):
                found.append(name)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                found.append(name)
    return found


def local(scope: ast.AST) -> set[str]:
    return set(bindings(scope)) - declared_outer(scope)


def free(scope: ast.AST) -> set[str]:
    """Those that it, or a scope in it, takes from outside."""
    nodes = list(own_nodes(scope))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    inner = {name for node in nodes if isinstance(node, SCOPES) for name in free(node)}
    return (used - local(scope)) | (inner if isinstance(scope, ast.ClassDef) else inner - local(scope))


def mentioned(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def is_literal(node: ast.expr) -> bool:
    """Whether it names nothing and cannot change, so that it means the same wherever it is written."""
    parts = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.Tuple, ast.operator, ast.unaryop, ast.Load)
    return all(isinstance(each, parts) for each in ast.walk(node))


class FreshNames:
    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {*taken, *keyword.kwlist, *dir(builtins)}

    def like(self, stem: str) -> str:
        name, number = stem, 1
        while name in self._taken:
            name = f"{stem}_{(number := number + 1)}"
        self._taken.add(name)
        return name
