"""Expressions of a wanted type. Each gives an owned value, and can be an operand or a receiver as it stands."""

from differential import accesses
from differential.scope import COUNTERS, GROUPS, LISTS, MATRICES, NUMBERS, ROWS, Scope, Variable, item_of, key_of

_LITERALS = {
    "i32": ("1i32", "2i32", "3i32", "0i32", "7i32"),
    "f64": ("0.1f64", "2.5f64", "0.0f64", "(-0.0f64)"),
    "String": ('"a".to_string()', '"é".to_string()', '"".to_string()', '"ab".to_string()', '" ".to_string()'),
}


def value(scope: Scope, kind: str, size: int = 2) -> str:
    """`size` is how many more levels it may nest."""
    leaves, branches = _PRODUCTIONS.get(kind, _OF_COLLECTIONS)
    return scope.first_of(leaves | branches if size > 0 else leaves, kind, size - 1)


def short_text(scope: Scope, size: int = 1) -> str:
    text = value(scope, "String", size)
    if not scope.may_be_long(text):
        return text
    return _character(scope, "String", 0) or _literal(scope, "String", 0)


def condition(scope: Scope, size: int = 1) -> str:
    if size > 0 and scope.chance(0.12):
        return f"({condition(scope, 0)}) {scope.either('&&', '||')} ({condition(scope, 0)})"
    operator = scope.either("==", "!=", "<", ">=", ">", "==")
    if (text := scope.pick("String")) and scope.chance(0.6):
        left = scope.either(accesses.character(scope, text.name), value(scope, "String", size))
        if operator in ("==", "!=") and scope.chance(0.4):
            return f"{left} {operator} " + scope.either('"a"', '"é"', '""', '"ab"')
        return f"{left} {operator} {value(scope, 'String', 0)}"
    if scope.counters and scope.chance(0.25):
        return f"{scope.counters[-1].name} {operator} {scope.either(1, 2, 3)}"
    kind = scope.either(*NUMBERS)
    return f"{value(scope, kind, size)} {operator} {value(scope, kind, 0)}"


def _literal(scope, kind, size):
    if kind in _LITERALS:
        return scope.either(*_LITERALS[kind])
    items = [_literal(scope, item_of(kind), size) for _ in range(scope.either(2, 3, 8))]
    if scope.chance(0.3):
        return f"vec![{items[0]}].py_mul({scope.either('n', 'm - 4', '8')})"
    return f"vec![{', '.join(items)}]"


def _variable(scope, kind, size):
    if not (found := scope.pick(kind)):
        return None
    if kind in NUMBERS:
        return found.name
    if kind == "String":
        return f"{found.name}.to_string()" if found.reference or scope.chance(0.3) else f"{found.name}.clone()"
    return f"{found.name}.{scope.either('clone', 'clone', 'to_vec')}()"


def _element(scope, kind, size):
    if not (found := scope.pick(f"Vec<{kind}>", f"Vec<Vec<{kind}>>")):
        return None
    base = found.name
    if item_of(found.kind) != kind:
        base = accesses.element(scope, base, is_copy=False, is_row=True)
    return accesses.element(scope, base, is_copy=kind in NUMBERS, is_row=kind in ROWS, must_own=True)


def _arithmetic(scope, kind, size):
    left, right = value(scope, kind, size), value(scope, kind, size)
    if scope.chance(0.3):
        return f"(({left}).{scope.either('py_add', 'py_sub')}({right}) as {kind})"
    return f"({left} {scope.either('+', '+', '+', '-', '-', '*', '*', '/')} {right})"


def _conversion(scope, kind, size):
    return f"({value(scope, 'f64' if kind == 'i32' else 'i32', size)} as {kind})"


def _choice(scope, kind, size):
    return f"(if {condition(scope, 0)} {{ {value(scope, kind, size)} }} else {{ {value(scope, kind, 0)} }})"


def _read(scope: Scope, kind: str, size: int) -> str:
    """Something to call a reading method on: the variable itself, or a copy."""
    found = scope.pick(kind)
    return found.name if found and scope.chance(0.7) else value(scope, kind, size)


def _reduction(scope, kind, size):
    source, item = _read(scope, f"Vec<{kind}>", size), scope.fresh("v")
    step = value(scope.in_closure(Variable(item, kind)), kind, 1)
    return scope.either(
        f"{source}.iter().sum::<{kind}>()",
        f"{source}.iter().cloned().fold({_literal(scope, kind, 0)}, |best, {item}| best.max({step}))",
        f"{_collected(scope, f'Vec<{kind}>', size)}.iter().sum::<{kind}>()",
        f"{_collected(scope, f'Vec<{kind}>', size)}.into_iter().fold({_literal(scope, kind, 0)}, |a, b| b - a)",
    )


def _length(scope, kind, size):
    if not (found := scope.pick(*LISTS, *MATRICES, "String")):
        return None
    source = _read(scope, found.kind, size)
    if found.kind == "String":
        ending = scope.either(".len()", ".chars().count()", ".split(' ').collect::<Vec<_>>().len()")
        return f"({source}{ending} as i32)"
    return f"({source}.len() as i32)"


def _code_point(scope, kind, size):
    text = scope.pick("String")
    return text and f"({accesses.character(scope, text.name)}.chars().next().unwrap_or('?') as i32)"


def _lookup(scope, kind, size):
    if not (found := scope.pick(*COUNTERS) if kind == "i32" else kind == "Vec<i32>" and scope.pick(GROUPS)):
        return None
    return f"{found.name}.get(&{value(scope, key_of(found.kind), 0)}).cloned().unwrap_or_default()"


def _effect(scope, kind, size):
    return f"checked({value(scope, kind, size)})?" if scope.may_fail and scope.chance(0.6) else "tick()"


def _call(scope, kind, size):
    helpers = [each for each in scope.helpers if each.result == kind and (scope.may_fail or not each.may_fail)]
    if not helpers:
        return None
    helper = scope.dice.choice(helpers)
    argument = helper.parameter.reference + value(scope, helper.parameter.kind, size + 1)
    position = accesses.index(scope, is_row=True).as_type("i32")
    return f"{helper.name}({argument}, {position}){'?' if helper.may_fail else ''}"


def _character(scope, kind, size):
    text = scope.pick("String")
    return text and accesses.character(scope, text.name)


def _text(scope, kind, size):
    source = _read(scope, kind, size)
    return scope.either(
        accesses.substring(scope, text.name) if (text := scope.pick(kind)) else source + ".to_string()",
        f"{source}.to_uppercase()",
        f'format!("{{}}-{{}}", {source}, {value(scope, "i32", 0)})',
        f'{_read(scope, "Vec<String>", 0)}.join("")',
    )


def _part(scope, kind, size):
    found = scope.pick(kind)
    return found and accesses.part(scope, found.name)


def _collected(scope, kind, size):
    if kind == "Vec<String>" and scope.chance(0.5):
        return pieces(scope)
    name = scope.fresh("v")
    if (source := scope.pick(*LISTS, *MATRICES)) and scope.chance(0.7):
        items = f"{source.name}.iter().cloned(){'.take(9)' if source.may_be_long else ''}"
        inner = scope.in_closure(Variable(name, item_of(source.kind), may_be_long=source.may_be_long))
    else:
        items = scope.either("(0..n)", "(0..(m)).into_iter()", "(lo..hi)")
        inner = scope.in_closure().in_loop(Variable(name, "i32", is_index=True))
    if scope.chance(0.25):
        items += f".filter(|_| {condition(scope.in_closure(), 0)})"
    made = value(inner, item_of(kind), max(size, 0))
    return f"{items}.map(|{name}| {made}).collect::<{scope.either('Vec<_>', kind)}>()"


def pieces(scope: Scope) -> str:
    splitter = scope.either("split(',')", "split_whitespace()", 'split("a")')
    return f"{_read(scope, 'String', 0)}.{splitter}.map(|s| s.to_string()).collect::<Vec<String>>()"


_OF_NUMBERS = {_arithmetic: 7, _conversion: 1, _choice: 0.5, _reduction: 2, _call: 5}
_OF_COLLECTIONS = ({_literal: 0.2, _variable: 4, _element: 5}, {_part: 2, _collected: 2, _lookup: 2, _choice: 0.5})
_PRODUCTIONS = {
    "f64": ({_literal: 1, _variable: 2, _element: 8}, _OF_NUMBERS),
    "i32": (
        {_literal: 1, _variable: 2, _element: 8},
        _OF_NUMBERS | {_length: 2, _code_point: 2, _lookup: 2, _effect: 1},
    ),
    "String": ({_literal: 1.5, _variable: 2, _element: 3, _character: 4}, {_text: 3, _choice: 0.5, _call: 4}),
}
