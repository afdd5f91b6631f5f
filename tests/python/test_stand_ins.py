"""Every line of the table, on awkward values, against what Python gives."""

import ast
import bisect
import collections
import contextlib
import heapq
import io
import itertools
import math
import random
import re
import subprocess
import sys
from importlib.resources import files

import pytest
import tomli
from support import write
from transpiled import compiled, outcome, tools_on_path  # noqa: F401

from stretto.python.library import PAST_A_LIMIT, library_files

TABLE = tomli.loads(files("stretto.python").joinpath("stand_ins.toml").read_text())
MODULES = {each.__name__: each for each in (bisect, collections, heapq, itertools, math)}
SIGNS = {"truediv": "/", "floordiv": "//", "mod": "%", "lshift": "<<", "rshift": ">>", "and_": "&", "or_": "|"}
SIGNS |= {"xor": "^", "add": "+", "sub": "-", "mul": "*", "is_": "is"}
STATEMENTS = {
    **{f"i{name.rstrip('_')}": f"a {sign}= b" for name, sign in SIGNS.items()},
    "setitem": "a[b] = c",
    "delitem": "del a[b]",
    "setitem_twice": "a[b][c] = d",
    "setslice": "a[b:c:d] = e",
    "delslice": "del a[b:c]",
}
EXPRESSIONS = {
    **{name: f"a {sign} b" for name, sign in SIGNS.items()},
    "invert": "~a",
    "getitem": "a[b]",
    "getitem_twice": "a[b][c]",
    "getslice": "a[b:c:d]",
    "contains": "b in a",
    "transposed": "zip(*a)",
    "zip_strictly": "zip(a, b, strict=True)",
}
TRIED_IN_PROGRAMS = (
    "not_none",
    "some",
    "empty_with_default",
    "len(Iterator",
    "kept",
    "frozenset",
    "process",
    "values",
    "files",
)
TEXTS = [
    "",
    "a",
    "ab, cd,,e ",
    " 42\n",
    "-1_000",
    "+7",
    "é日本 x",
    "It's",
    'a"\\\t',
    "x" * 22,
    "one two\r\nTHREE " * 3,
    "1e-3",
]
SAMPLES = {
    "int": [0, 1, -1, 2, 3, -3, 5, -7, 10, 16, 65, 2**53 + 1, -(2**60)],
    "float": [0.0, -0.0, 0.5, 1.5, 2.5, -2.675, 3.0, 1e-7, 1e16, -123456.789],
    "number": [0, 3, -7, 2.5, -0.5, 4.0],
    "bool": [True, False],
    "str": TEXTS,
    "optional[int]": [None, 0, 1, -2, 9, -9],
}
SPECS = [
    "",
    "8",
    "<6",
    "^7",
    "*>9",
    "+",
    "08",
    ",",
    "_",
    "x",
    "#X",
    "#b",
    "010.3f",
    ",.2f",
    ".0f",
    ".3e",
    "g",
    ".2g",
    ".1%",
]
AS_PYTHON = {
    "Iterator": "iter({})",
    "iterator": "iter({})",
    "vartuple": "tuple({})",
    "set": "set({})",
    "deque": "collections.deque({})",
    "Counter": "collections.Counter({})",
    "defaultdict": "with_default({})",
}
SHOWN = dict.fromkeys(("Iterator", "iterator"), "list(itertools.islice({}, 40))")
SHOWN |= dict.fromkeys(("Counter", "defaultdict"), "dict({})")
HELPERS = """def with_default(plain):
    made = collections.defaultdict(int)
    for key in plain:
        made[key] = plain[key]
    return made
"""


def sample(node, chance):
    name, _, inner = ast.unparse(node).partition("[")
    name = {"T": "int", "V": "int", "K": "str", "U": "str"}.get(name, name)
    if name in SAMPLES or name == "optional":
        return chance.choice(
            SAMPLES[name if name in SAMPLES else "optional[int]"][: 6 if chance.random() < 0.5 else None]
        )
    parts = (node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]) if inner else [ast.Name("int")]
    if name == "tuple":
        return tuple(sample(each, chance) for each in parts)
    rows = [[sample(each, chance) for each in parts] for _ in range(chance.choice([0, 1, 3, 4, 5]))]
    items = [row[0] for row in rows]
    return dict(rows) if len(parts) == 2 else items


def function_for(number, name, call, result):
    """It prints the result, and what has become of the first argument."""
    kinds = [ast.unparse(each).partition("[")[0] for each in (*call.args, *(each.value for each in call.keywords))]
    letters, names = "abcde"[: len(kinds)], [*[None] * len(call.args), *(each.arg for each in call.keywords)]
    given = [f"{name}={letter}" if name else letter for name, letter in zip(names, letters, strict=True)]
    written = f"a{name}({', '.join(given[1:])})" if name[0] == "." else f"{name}({', '.join(given)})"
    shown = SHOWN.get(result.partition("[")[0], "{}").format(EXPRESSIONS.get(name, written))
    lines = [
        f"{each} = {AS_PYTHON.get(kind, '{}').format(each + '0')}" for each, kind in zip(letters, kinds, strict=True)
    ]
    lines = [lines[0].replace("a0", "iter(a0)"), *lines[1:]] if name == "next" else lines
    lines.append(STATEMENTS.get(name, f"print({number}, repr({shown}))"))
    lines += [f"print(repr({SHOWN.get(kind, '{}').format('a')}))" for kind in kinds[:1] if name != "next"]
    return f"def case_{number}({', '.join(each + '0' for each in letters)}):\n" + "".join(
        f"    {each}\n" for each in lines
    )


def case(number, signature):
    """A function that tries it, and calls of that for which Python neither raises nor needs wider numbers."""
    signature = signature.replace("set[K]", "set[T]").replace("set(dict[K", "set(dict[T")  # texts have no fixed order
    name, listed, result = re.findall(r"^([\w.]+)(.*) -> (.*)", signature)[0]
    call = ast.parse(f"f{listed}").body[0].value
    types = [*call.args, *(each.value for each in call.keywords)]
    function, scope, chance, kept = (
        function_for(number, name, call, result),
        dict(MODULES),
        random.Random(signature),
        [],
    )
    exec(HELPERS + function, scope)
    for _ in range(400):
        values = [sample(each, chance) for each in types]
        values[1:] = [chance.choice(SPECS)] if name == "format" else values[1:]
        is_costly = re.search("pow|shift|mul|just|center|zfill|round|fact|comb|perm|prod|range|rotate", name)
        if len(kept) < 30 and repr(values) not in kept and not (is_costly and re.search(r"\d{9}|65", repr(values))):
            with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()) as printed:
                scope[f"case_{number}"](*ast.literal_eval(repr(values)))
                if not past_a_limit(name, values, printed.getvalue()):
                    kept.append(repr(values))
    assert kept, signature
    rows = ", ".join(f"({each[1:-1]},)" for each in kept)
    calls = f"for row_{number} in [{rows}]:\n    case_{number}(*row_{number})" if types else f"case_{number}()"
    return f"{function}{calls}\n"


def past_a_limit(name, values, printed):
    is_refused = name in ("pow", "round") and any(isinstance(each, int) and each < 0 for each in values[1:])
    is_refused |= name == "int" and values[1:] == [0]
    is_large_sum = name in ("sum", "itertools.accumulate") and str(2**60) in repr(values)
    return is_refused or is_large_sum or re.search(r"(?<![.\d])\d{19}|\dj", printed.split("\n")[0].replace(",", ""))


def program_for(sections):
    signatures = [each for section in sections for each in TABLE[section] if not each.startswith(TRIED_IN_PROGRAMS)]
    cases = (case(number, each) for number, each in enumerate(signatures))
    return signatures, f"import {', '.join(MODULES)}\n{HELPERS}{''.join(cases)}"


@pytest.mark.parametrize("section", [each for each in TABLE if each not in TRIED_IN_PROGRAMS])
@pytest.mark.long
@pytest.mark.slow
def test_stand_ins_give_what_python_gives(tmp_path, section):
    signatures, program = program_for([section])
    script = write(tmp_path, {"table.py": program}) / "table.py"
    (_, expected), (status, found) = outcome(sys.executable, script), outcome(compiled(script, tmp_path, "py2many"))
    wrong = [(one, other) for one, other in zip(expected, found, strict=False) if one != other]
    assert (wrong[:5], status, len(found)) == ([], 0, len(expected)), (dict(enumerate(signatures)), found[-3:])


STOPS = {
    "[1, 2][n]": 1,
    "[1, 2][-n - 1]": 1,
    "'ab'[n]": 1,
    "{1: 2}[n]": 1,
    "n // (n - 2)": 1,
    "n % (n - 2)": 1,
    "1.5 / (n - 2)": 1,
    "int('x' * n)": 1,
    "math.sqrt(-n)": 1,
    "max([0] * (n - 2))": 1,
    "{1: 2}.get(n) + 1": 1,
    "1 << -n": 1,
    "late": 1,
    "next(iter([0] * (n - 2)))": 1,
    "n**63": PAST_A_LIMIT,
    "n << 62": PAST_A_LIMIT,
    "(n << 61) * n": PAST_A_LIMIT,
    "(n << 61) + (n << 61)": PAST_A_LIMIT,
    "sum([1 << 62] * n)": PAST_A_LIMIT,
    "math.factorial(11 * n)": PAST_A_LIMIT,
    "int(1e19 * n)": PAST_A_LIMIT,
    "int('9' * 10 * n)": PAST_A_LIMIT,
    "n**-n": PAST_A_LIMIT,
    "(-n) ** 0.5": PAST_A_LIMIT,
}


def test_a_program_stops_where_python_raises_or_would_give_what_rust_cannot_hold(tmp_path):
    branches = "".join(f"if which == {number}:\n    print({each})\n" for number, each in enumerate(STOPS))
    start = "import math, sys\nwhich, n = int(sys.argv[1]), len(sys.argv)\nprint('so far')\nif n > 2:\n    late = 1\n"
    script = write(tmp_path, {"stops.py": start + branches}) / "stops.py"
    program = compiled(script, tmp_path, "py2many")
    for number, (expression, status) in enumerate(STOPS.items()):
        assert outcome(program, str(number)) == (status, ["so far", ""]), expression
        assert outcome(sys.executable, script, str(number))[0] == (status == 1), expression


@pytest.mark.parametrize("bits", [64, 128])
def test_the_library_passes_rustfmt_and_clippy(tmp_path, bits):
    main = f"mod stretto_python;\ntype Int = i{bits};\nfn main() {{}}\n"
    write(tmp_path, {"main.rs": main, **library_files()})
    for words in (["rustfmt", "--check"], ["clippy-driver", "-Dwarnings", "--emit=metadata"]):
        done = subprocess.run([*words, "--edition=2021", "main.rs"], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
