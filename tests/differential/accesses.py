"""Indices, elements, characters and slices, in each transpiler's spelling."""

from dataclasses import dataclass

from differential.scope import Scope

_EXPECT = '.expect("IndexError: list index out of range")'
_AS_STRING = ".map(|c| c.to_string()).unwrap_or_default()"


@dataclass(frozen=True)
class Index:
    text: str
    kind: str = "i32"

    def as_type(self, kind: str) -> str:
        return self.text if kind == self.kind else f"({self.text}) as {kind}"


def index(scope: Scope, *, is_row: bool = False) -> Index:
    """Elements mostly follow the innermost counter and rows mostly do not, as in real loops."""
    innermost = scope.counters[-1:]
    others = [each for each in scope.variables if each.is_index and each not in innermost]
    if scope.chance(0.07) or not others:
        return Index(scope.either("0", "1", "2", "-1i32"))
    follows_counter = innermost and scope.chance(0.1 if is_row else 0.8)
    variable = innermost[0] if follows_counter else scope.dice.choice(others)
    name, offset = variable.name, scope.either(*[0] * 9, -1, -1, 1, 1, -2, 2)
    if not offset:
        return Index(name, variable.kind)
    sign, method, size = ("+", "py_add", offset) if offset > 0 else ("-", "py_sub", -offset)
    spellings = [f"{name} {sign} {size}"]
    if variable.kind == "i32":
        spellings += [f"({name}) {sign} ({size}i32)", f"({name}).{method}({size}i32)"]
    return Index(scope.either(*spellings), variable.kind)


def from_either_end(base: str, at: Index, length: str, fetch: str) -> str:
    return (
        f"({{ let base = &{base}; let idx: i32 = {at.as_type('i32')}; "
        f"let actual_idx = if idx < 0 {{ base.{length}.saturating_sub(idx.abs() as usize) }} else {{ idx as usize }}; "
        f"base.{fetch} }})"
    )


def element(scope: Scope, base: str, *, is_copy: bool, is_row: bool = False, must_own: bool = False) -> str:
    at = index(scope, is_row=is_row)
    position = at.as_type("usize")
    # Counting from the end is what lets most functions with a negative offset finish.
    if scope.chance(0.6 if "-" in at.text else 0.12):
        return from_either_end(base, at, "len()", f"get(actual_idx).cloned(){_EXPECT}")
    if scope.chance(0.45):
        needs_clone = not is_copy and (must_own or scope.chance(0.3))
        return f"{base}[{position}]{'.clone()' if needs_clone else ''}"
    return f"{base}.get({position}).cloned(){scope.either(_EXPECT, _EXPECT, '.unwrap()', '.unwrap_or_default()')}"


def character(scope: Scope, base: str) -> str:
    """As a `String`, which is what Python makes of it."""
    at = index(scope)
    if scope.chance(0.4):
        return from_either_end(base, at, "chars().count()", f"chars().nth(actual_idx){_AS_STRING}")
    ending = scope.either(_AS_STRING, _AS_STRING, _AS_STRING, ".unwrap().to_string()")
    return f"{base}.chars().nth({at.as_type('usize')}){ending}"


def substring(scope: Scope, base: str) -> str:
    start = index(scope).as_type("usize")
    return scope.either(
        f"{base}.chars().skip({start}).take(2).collect::<String>()",
        f"{base}.chars().skip({start}).take(3).collect::<String>()",
        f"{base}[..({start}).min({base}.len())].to_string()",
    )


def part(scope: Scope, base: str) -> str:
    at = index(scope, is_row=True)
    opening = (
        f"let base = &{base}; let edge_idx = {at.as_type('isize')}; "
        "let edge = if edge_idx < 0 { (base.len() as isize + edge_idx).max(0) as usize } else { edge_idx as usize };"
    )
    return scope.either(
        f"{base}[{at.as_type('usize')}..].to_vec()",
        f"({{ {opening} base[..edge.min(base.len())].to_vec() }})",
        f"({{ {opening} if edge < base.len() {{ base[edge..].to_vec() }} else {{ Vec::new() }} }})",
    )
