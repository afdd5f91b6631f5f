"""Blocks, and the statements that hold them: loops, conditionals, and declarations with the code that follows."""

from differential import accesses, statements
from differential.expressions import condition, pieces, short_text, value
from differential.scope import GROUPS, LISTS, MATRICES, NUMBERS, Scope, Variable, item_of

_MAX_DEPTH = 3


def block(scope: Scope, size: int) -> str:
    """About `size` simple statements."""
    lines = []
    while size > 0:
        share = scope.dice.randint(1, size)
        is_simple = share == 1 and scope.chance(0.75)
        lines.append(scope.first_of(statements.SIMPLE) if is_simple else scope.first_of(_COMPOUND, share))
        size -= share
    return "\n".join(lines)


def loop(scope: Scope, size: int) -> str | None:
    return scope.first_of(_LOOPS, size) if scope.depth < _MAX_DEPTH else None


def _range(scope: Scope) -> tuple[str, str]:
    """Its text, and the type of its counter."""
    sized = scope.pick(*LISTS, *MATRICES, "String")
    length = f"{sized.name}.len(){'.min(7)' if sized.may_be_long else ''}" if sized else "5usize"
    if scope.chance(0.12):
        return f"{scope.either(0, 1, 2)}..{length}", "usize"
    if scope.chance(0.2):
        return scope.either(("lo..hi", "i32"), ("lo..hi", "i32"), ("(lo as i64)..(hi as i64)", "i64"))
    start = scope.either("0", "0", "1", "(1)", "2", "2", "-1", "(m - 4)", "(n).py_sub(3i32)")
    end = scope.either("n", "(n)", "m", "(n + 1)", "(m).py_sub(1i32)", "5i32", f"({length} as i32)")
    return scope.either(*[f"{start}..{end}"] * 8, f"{start}..={end}", f"({start}..{end}).rev()"), "i32"


def _counted(scope, size):
    name, (counted, kind) = scope.fresh("i"), _range(scope)
    return f"for {name} in {counted} {{\n{block(scope.in_loop(Variable(name, kind, is_index=True)), size)}\n}}"


def _while(scope, size):
    """The counter steps first, so that `continue` cannot skip that."""
    name = scope.fresh("w")
    body = block(scope.in_loop(Variable(name, "i32", is_index=True)), size)
    limit = scope.either("n", "m", f"n && ({condition(scope.declaring(Variable(name, 'i32', is_index=True)), 0)})")
    return f"let mut {name}: i32 = {scope.either(-1, 0, 1)};\nwhile {name} < {limit} {{\n{name} += 1;\n{body}\n}}"


def _over_items(scope, size):
    if not (source := scope.pick(*LISTS, *MATRICES)):
        return None
    name, position = scope.fresh("item"), scope.fresh("i")
    is_lent = scope.chance(0.6)
    owner = source.name if is_lent else value(scope, source.kind)
    is_long = scope.may_be_long(owner)
    items = f"{owner}.iter().cloned()" if is_lent or scope.chance(0.3) else f"{owner}.into_iter()"
    items += ".take(7)" if is_long else scope.either("", "", "", ".rev()", ".skip(1)")
    item = Variable(name, item_of(source.kind), is_mutable=scope.chance(0.15), may_be_long=is_long)
    pattern, new = f"mut {name}" if item.is_mutable else name, [_growing(item)]
    if scope.chance(0.25):
        items, pattern = f"{items}.enumerate()", f"({position}, {pattern})"
        new.append(Variable(position, "usize", is_index=True))
    inner = (scope.lending(owner) if is_lent else scope).in_loop(*new)
    return f"for {pattern} in {items} {{\n{block(inner, size)}\n}}"


def _over_characters(scope, size):
    if not (text := scope.pick("String")):
        return None
    name = scope.fresh("ch")
    body = block(scope.lending(text.name).in_loop(Variable(name, "String")), size)
    items = f"{text.name}.chars(){'.take(7)' if text.may_be_long else ''}"
    return f"for letter in {items} {{\nlet {name} = letter.to_string();\n{body}\n}}"


def _over_collected(scope, size):
    kind, name, item = scope.either(*NUMBERS), scope.fresh("made"), scope.fresh("item")
    step = value(scope.in_closure().in_loop(Variable("k", "i32", is_index=True)), kind, 1)
    made, body = f"(0..n).map(|k| {step}).collect::<Vec<{kind}>>()", block(scope.in_loop(Variable(item, kind)), size)
    return scope.either(f"let {name} = {made};\nfor {item} in {name}", f"for {item} in {made}") + f" {{\n{body}\n}}"


def _growing(variable: Variable) -> Variable:
    may_be_long = variable.kind not in NUMBERS and (variable.may_be_long or variable.is_mutable)
    return Variable(variable.name, variable.kind, "", variable.is_mutable, variable.is_index, may_be_long)


def _conditional(scope, size):
    first = scope.dice.randint(1, size)
    otherwise = f" else {{\n{block(scope, size - first)}\n}}" if first < size else ""
    return f"if {condition(scope)} {{\n{block(scope, first)}\n}}{otherwise}"


def _observed(scope: Scope, variable: Variable) -> str:
    """A last use, which carries the variable's contents into the result."""
    name, kind = variable.name, variable.kind
    if (target := scope.pick(kind, mutable=True)) and kind not in NUMBERS and scope.chance(0.3):
        return f"{target.place} = {name}.clone();"
    if kind in NUMBERS:
        term = f"({name} as f64)"
    elif kind == "String":
        term = scope.either(f"({name}.len() as f64)", f'(({name} == "a") as i32 as f64)')
    elif kind == "Vec<String>":
        term = f"({accesses.element(scope, name, is_copy=False, must_own=True)}.len() as f64)"
    else:
        row = accesses.element(scope, name, is_copy=False, is_row=True) if kind in MATRICES else name
        term = f"({accesses.element(scope, row, is_copy=True)} as f64)"
    return f"total = total * 0.5 + {term};"


def _declared(scope, size):
    """A copy, which may be changed itself, and may be read after its source has changed."""
    like = scope.pick(*LISTS, *MATRICES, "String", "f64")
    kind = item_of(like.kind) if scope.chance(0.5) else like.kind
    made = pieces(scope) if kind == "Vec<String>" and scope.chance(0.5) else value(scope, kind, 1)
    variable = _growing(Variable(scope.fresh("copy"), kind, "", scope.chance(0.25), False, scope.may_be_long(made)))
    annotation = scope.either("", f": {kind}")
    opening = f"let {'mut ' if variable.is_mutable else ''}{variable.name}{annotation} = {made};"
    return f"{opening}\n{block(scope.declaring(variable), size - 1)}\n{_observed(scope, variable)}"


def _split(scope, size):
    name = scope.fresh("pieces")
    if not scope.pick("String"):
        return None
    made = pieces(scope)
    variable = Variable(name, "Vec<String>", may_be_long=scope.may_be_long(made))
    rest = block(scope.declaring(variable) if scope.chance(0.5) else scope, size - 1)
    return f"let {name}{scope.either('', ': Vec<String>')} = {made};\n{rest}\n{_observed(scope, variable)}"


def _aliased(scope, size):
    """Changes a variable, or one of its rows, under another name."""
    if not (source := scope.pick(*LISTS, *MATRICES, "String", mutable=True)):
        return None
    place, kind = source.place, source.kind
    if kind in MATRICES and scope.chance(0.7):
        place, kind = f"{source.name}[{accesses.index(scope, is_row=True).as_type('usize')}]", item_of(kind)
    alias = Variable(scope.fresh("alias"), kind, "&mut ", is_mutable=True, may_be_long=True)
    return f"let {alias.name} = &mut {place};\n{block(scope.without(source).declaring(alias), size)}"


def _shadowed(scope, size):
    """The same name for another row, which a rule must tell from the first."""
    name = scope.either("p", "q")
    position = accesses.index(scope, is_row=scope.chance(0.5)).as_type("i32")
    return f"let {name}: i32 = {position};\n{block(scope.declaring(Variable(name, 'i32', is_index=True)), size)}"


def _table(scope, size):
    kind = scope.either(*LISTS)
    bare = Scope(scope.dice, (), may_fail=False, numbers=scope.numbers)
    items = [value(scope if scope.chance(0.03) else bare, item_of(kind), 0) for _ in range(8)]
    variable = _growing(Variable(scope.fresh("known"), kind, "", scope.chance(0.2), False, kind == "Vec<String>"))
    opening = f"let {'mut ' if variable.is_mutable else ''}{variable.name}: {kind} = vec![{', '.join(items)}];"
    return f"{opening}\n{block(scope.declaring(variable), size - 1)}\n{_observed(scope, variable)}"


def _built(scope, size):
    """A list that starts empty and is filled by a counted loop."""
    if scope.depth >= _MAX_DEPTH:
        return None
    kind = item_of(like.kind) if (like := scope.pick(*LISTS)) else "i32"
    name, counter, (counted, counter_kind) = scope.fresh("built"), scope.fresh("i"), _range(scope)
    inner = scope.in_loop(Variable(counter, counter_kind, is_index=True))
    item = short_text(inner) if kind == "String" else value(inner, kind, 1)
    ending = _observed(scope, Variable(name, f"Vec<{kind}>"))
    if kind == "String" and (text := scope.pick("String", mutable=True)):
        separator, other_use = scope.either("", "", "", ","), ending if scope.chance(0.15) else ""
        ending = f'{text.place} = {name}.join("{separator}"); {other_use}'
    return (
        f"let mut {name}: Vec<{kind}> = {scope.either('vec![]', 'Vec::new()')};\n"
        f"for {counter} in {counted} {{\n{block(inner, size - 1)}\n{name}.push({item});\n}}\n{ending}"
    )


def _over_groups(scope, size):
    """A map has no order, so the body must not depend on one."""
    if not (groups := scope.pick(GROUPS)):
        return None
    pairs = f"{groups.name}.iter().map(|(k, v)| (k.clone(), v.clone()))"
    return f"for (owner, members) in {pairs} {{\ncount ^= owner ^ (members.len() as i32);\n}}"


_LOOPS = {_counted: 10, _while: 1.5, _over_items: 3, _over_characters: 2, _over_collected: 1}
_COMPOUND = {
    loop: 7,
    _split: 1.5,
    _aliased: 0.8,
    _conditional: 2,
    _declared: 4,
    _shadowed: 0.4,
    _table: 0.4,
    _built: 1.2,
    _over_groups: 0.5,
}
