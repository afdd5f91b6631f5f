"""Whole programs: a function `subject` with the signature that the harness calls, and the helpers that it uses."""

import random
from dataclasses import replace

from differential import blocks, chains, everyday, nests, sweeps
from differential.expressions import value
from differential.scope import GROUPS, Helper, Scope, Variable


def _changing(name: str, kind: str, reference: str = "") -> Variable:
    return Variable(name, kind, reference, is_mutable=True, may_be_long=True)


_PARAMETERS = (
    *(Variable(name, "i32") for name in ("n", "m", "lo", "hi")),
    *(Variable(name, "i32", is_index=True) for name in ("p", "q")),
    Variable("x", "f64"),
    Variable("xs", "Vec<f64>", "&"),
    Variable("ks", "Vec<i32>", "&"),
    Variable("grid", "Vec<Vec<f64>>", "&"),
    Variable("table", "Vec<Vec<i32>>", "&"),
    Variable("text", "String", "&"),
    Variable("words", "Vec<String>", "&"),
    _changing("out", "Vec<f64>", "&mut "),
    _changing("sheet", "Vec<Vec<f64>>", "&mut "),
    _changing("board", "Vec<Vec<i32>>", "&mut "),
    _changing("log", "String", "&mut "),
    _changing("counts", "HashMap<String, i32>", "&mut "),
    _changing("tally", "HashMap<i32, i32>", "&mut "),
    _changing("groups", GROUPS, "&mut "),
)
_FIELDS = (
    _changing("state.cells", "Vec<Vec<i32>>"),
    _changing("state.name", "String"),
    Variable("state.row", "i32", is_mutable=True, is_index=True),
)
_TOTAL, _COUNT = Variable("total", "f64", is_mutable=True), Variable("count", "i32", is_mutable=True)
_CURSOR = Variable("cursor", "i32", is_mutable=True, is_index=True)
# With their first values, in the order of `Returned`.
_RETURNED = {
    _TOTAL: "0.0",
    _COUNT: "0",
    _changing("line", "String"): "text.to_string()",
    _changing("floats", "Vec<f64>"): "xs.clone()",
    _changing("ints", "Vec<i32>"): "ks.clone()",
    _changing("names", "Vec<String>"): "words.clone()",
    _changing("work", "Vec<Vec<i32>>"): "table.clone()",
    _changing("seen", "HashMap<String, i32>"): "counts.clone()",
    _changing("buckets", GROUPS): "groups.clone()",
}
# A program takes one variable from each group of its theme. With so few, reads and writes meet on the same ones.
THEMES = {
    "rows": ("sheet board work state.cells", "grid table xs ks out floats ints"),
    "lists": ("out floats ints", "xs ks grid table", "sheet board work ks"),
    "text": ("line log state.name", "text", "words names"),
    "maps": ("counts tally seen", "groups buckets buckets", "ks words text"),
    "mixed": ("out ints names", "board work grid", "line log", "text words", "xs ks seen tally buckets"),
}
EVERY_THEME = (*THEMES, "nests", "products", "everyday")


def program(seed: int, theme: str) -> str:
    dice = random.Random(seed)
    if theme == "everyday":
        return _nest_program(*everyday.program(dice), everyday.RESULTS)
    if theme == "pointers":
        return _nest_program(*everyday.of_c(dice), ("count", "floats"))
    if theme == "strides":
        return _nest_program(*everyday.from_template(dice, theme), ("floats",))
    if theme == "repeats":
        return _nest_program(*everyday.of_repeats(dice))
    if theme == "sweeps":
        return _nest_program(*sweeps.program(dice), ("count", "floats"))
    if theme == "chains":
        return _nest_program(*chains.chain(dice))
    if theme in ("nests", "products"):
        return _nest_program(*nests.nest(dice, is_product=theme == "products"))
    names = {"p", "q", "x", "total", "count", *(dice.choice(group.split()) for group in THEMES[theme])}
    names.add(dice.choice(("cursor", "state.row", "", "", "")))
    variables = tuple(each for each in (*_PARAMETERS, *_FIELDS, *_RETURNED, _CURSOR) if each.name in names)
    scope = Scope(dice, variables)
    helper, helper_text = _helper(scope)
    scope = replace(scope, helpers=(helper,) * scope.chance(0.5))
    body = blocks.loop(scope, dice.randint(1, 4)) + "\n" + blocks.block(scope, dice.randint(0, 2))
    declared = {each: first for each, first in (_RETURNED | {_CURSOR: "p"}).items() if each.name in names}
    lines = [
        _heading(),
        *(f"let mut {each.name}: {each.kind} = {first};" for each, first in declared.items()),
        body,
        f"Ok(({', '.join(each.name if each in declared else 'Default::default()' for each in _RETURNED)}))",
        "}\n",
    ]
    return (helper_text if f"{helper.name}(" in body else "") + "\n".join(lines)


def _nest_program(helpers: str, body: str, results=nests.RESULTS) -> str:
    declared = [
        f"let mut {each.name}: {each.kind} = {first};" for each, first in _RETURNED.items() if each.name in results
    ]
    returned = ", ".join(each.name if each.name in results else "Default::default()" for each in _RETURNED)
    return "\n".join([helpers, _heading(), *declared, body, f"Ok(({returned}))", "}\n"])


def _heading() -> str:
    return (
        f"pub fn subject({', '.join(map(_parameter, _PARAMETERS))}, state: &mut State) -> Result<Returned, String> {{"
    )


def _parameter(variable: Variable) -> str:
    kind = "str" if (variable.reference, variable.kind) == ("&", "String") else variable.kind
    is_declared_mutable = variable.is_mutable and not variable.reference
    return f"{'mut ' if is_declared_mutable else ''}{variable.name}: {variable.reference}{kind}"


def _helper(caller: Scope) -> tuple[Helper, str]:
    kinds = [each.kind for each in caller.variables if each.kind.startswith(("Vec", "String"))]
    kind, reference = caller.either(*kinds), caller.either("", "", "", "&")
    given = Variable("given", kind, reference, not reference and caller.chance(0.2), may_be_long=True)
    helper = Helper("helper", given, caller.either("f64", "i32"), may_fail=caller.chance(0.3))
    positions = (Variable(name, "i32", is_index=True) for name in ("p", "q"))
    scope = Scope(caller.dice, (*positions, _TOTAL, _COUNT, given), may_fail=helper.may_fail)
    body = blocks.block(scope, 1)
    result = f"(total as {helper.result}) + (count as {helper.result}) + {value(scope, helper.result, 1)}"
    returned = f"Result<{helper.result}, String>" if helper.may_fail else helper.result
    lines = [
        f"fn helper({_parameter(given)}, p: i32) -> {returned} {{",
        "let (n, m, lo, hi, q): (i32, i32, i32, i32, i32) = (3, 2, 0, 2, 1);",
        "let mut total: f64 = 0.0;\nlet mut count: i32 = 0;",
        body,
        f"let result = {result};",
        "Ok(result)" if helper.may_fail else "result",
        "}\n",
    ]
    return helper, "\n".join(lines)
