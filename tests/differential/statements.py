"""Statements that hold no others. Each production gives a statement's text, or nothing if its variables are lacking."""

from differential import accesses
from differential.expressions import condition, short_text, value
from differential.scope import COUNTERS, GROUPS, LISTS, MATRICES, NUMBERS, ROWS, Scope, Variable, item_of, key_of


def _slot(scope: Scope, variable: Variable, *, is_row: bool) -> str:
    return f"{variable.name}[{accesses.index(scope, is_row=is_row).as_type('usize')}]"


def accumulate(scope):
    if target := scope.pick(*NUMBERS, mutable=True):
        if target.is_index:
            return f"{target.name} = ({target.name} + 1) % 5;"
        return _folded_into(scope, target, value(scope, target.kind))
    return None


def _folded_into(scope: Scope, target: Variable, term: str) -> str:
    name = target.name
    return scope.either(f"{name} += {term};", f"{name} = ({name}).py_add({term});", f"{name} = {term} - {name};")


def write_element(scope):
    if not (target := scope.pick(*ROWS, *MATRICES, mutable=True)):
        return None
    place, kind = _slot(scope, target, is_row=target.kind in MATRICES), item_of(target.kind)
    if target.kind in MATRICES:
        place, kind = f"{place}[{accesses.index(scope).as_type('usize')}]", item_of(kind)
    new = value(scope.declaring(target), kind, scope.either(0, 1, 1))
    return f"{place} {scope.either('=', '=', '+=', '-=')} {new};"


def reshape(scope):
    """Changes of length or order, which end what a rule may have worked out before."""
    if not (target := scope.pick(*LISTS, *MATRICES, "String", mutable=True)):
        return None
    name = target.name
    choices = [f"{name}.pop();"]
    if target.kind == "String":
        choices += [f"{name}.insert(0, 'é');", f"{name}.insert(0, 'b');", f"{target.place} = {short_text(scope)};"]
    else:
        choices += [f"{name}.reverse();", f"{target.place} = {value(scope, target.kind, 1)};"]
    if target.kind in MATRICES:
        row = _slot(scope, target, is_row=True)
        choices += [f"{row}.pop();", f"{row} = {value(scope, item_of(target.kind), 1)};", f"{name}.swap(2, 3);"]
    return scope.either(*choices)


def push(scope):
    if not (target := scope.pick(*LISTS, *MATRICES, mutable=True)):
        return None
    kind = item_of(target.kind)
    return f"{target.name}.push({short_text(scope) if kind == 'String' else value(scope, kind, 1)});"


def append(scope):
    if not (target := scope.pick("String", mutable=True)):
        return None
    name, piece = target.name, short_text(scope)
    second = scope.either(value(scope, "i32", 1), value(scope, "f64", 0), short_text(scope, 0), f"{name}.len()")
    return scope.either(
        f'{target.place} = format!("{{}}{{}}", {name}, {piece});',
        f'{target.place} = format!("{{}}{{}},{{}}", {name}, {piece}, {second});',
        f'{target.place} = format!("{{}}{{}}", format!("{{}}{{}}", {name}, {second}), {piece});',
        f'{target.place} = format!("{{}}{{}}", {piece}, {name});',
        f"{name}.push_str(&{piece});",
    )


def _with_keys(scope: Scope, kind: str) -> tuple[str, str, str]:
    """The declarations, the key to read, and the key to write, which is now and then another."""
    key, other = scope.fresh("key"), scope.fresh("key")
    declarations = f"let {key}: {kind} = {value(scope, kind, 0)};"
    if scope.chance(0.85):
        return declarations, key, key
    return f"{declarations} let {other}: {kind} = {value(scope, kind, 0)};", key, other


def update_count(scope):
    if not (target := scope.pick(*COUNTERS, mutable=True)):
        return None
    name, (declarations, key, written) = target.name, _with_keys(scope, key_of(target.kind))
    ending = scope.either("unwrap_or(0)", "unwrap_or(5)", "unwrap_or_default()", 'expect("KeyError")')
    old, step = f"{name}.get(&{key}).cloned().{ending}", scope.either("1i32", value(scope, "i32", 1))
    new = scope.either(f"{old} + {step}", f"({old}).py_add({step})", f"{step} - {old}", f"{old} * {old}")
    plain = f"{name}.insert({written}.clone(), {new});"
    update = scope.either(
        plain,
        f"{{ let _key = {written}.clone(); let _val = {new}; {name}.insert(_key, _val); }}",
        f"{{ let _key = {written}.clone(); let _old = {old}; {name}.insert(_key, _old + {step}); }}",
        f"if {name}.contains_key(&{key}) {{ {plain} }} else {{ {name}.insert({key}.clone(), 1); }}",
        f"if {name}.get(&{key}).is_some() {{ {plain} }}",
    )
    return f"{declarations}\n{update}"


def update_group(scope):
    if not (target := scope.pick(GROUPS, mutable=True)):
        return None
    name, group, (declarations, key, written) = target.name, scope.fresh("group"), _with_keys(scope, "i32")
    ending = scope.either("unwrap_or(vec![])", "unwrap_or_default()", "unwrap_or_default()", 'expect("KeyError")')
    between = scope.either("", "", "", leave(scope) or "", accumulate(scope) or "")
    return (
        f"{declarations}\nlet mut {group}: Vec<i32> = {name}.get(&{key}).cloned().{ending};\n"
        f"{group}.push({scope.either(key, value(scope, 'i32', 1))}); {between}\n"
        f"{name}.insert({written}.clone(), {group}{scope.either('', '.clone()')});"
    )


def leave(scope):
    exits = ["break;", "continue;"] * 2 + ['return Err("left".to_string());'] * scope.may_fail
    return f"if {condition(scope, 0)} {{ {scope.either(*exits)} }}" if scope.depth else None


SIMPLE = {
    accumulate: 5,
    write_element: 6,
    reshape: 1.2,
    push: 2,
    append: 4,
    update_count: 5,
    update_group: 5,
    leave: 0.8,
}
