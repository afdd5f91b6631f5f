"""Numeric loop nests: ones whose outputs are independent, and ones that only look so."""

import random
import re
from dataclasses import dataclass, field

from differential.accesses import Index, from_either_end

RESULTS = ("total", "count", "floats", "ints", "work")
_DATA = {
    "f64": {"list": ("xs",), "matrix": ("grid",), "written list": ("out", "floats"), "written matrix": ("sheet",)},
    "i32": {
        "list": ("ks",),
        "matrix": ("table",),
        "written list": ("ints",),
        "written matrix": ("board", "work", "state.cells"),
    },
}


def nest(dice: random.Random, *, is_product: bool = False) -> tuple[str, str]:
    """The helpers, and the statements."""
    maker = _Maker(dice, dice.choice(("f64", "f64", "i32")))
    kinds = (maker.chain, maker.product, *(maker.reduction, maker.update, maker.single) * 2)
    body = maker.product() if is_product else dice.choice(kinds)()
    return "\n".join(maker.helpers), body


@dataclass
class _Maker:
    dice: random.Random
    kind: str
    helpers: list[str] = field(default_factory=list)

    def __post_init__(self):
        data = {role: self.either(*names) for role, names in _DATA[self.kind].items()}
        self.list, self.matrix, self.written_list, self.written_matrix = data.values()
        self.results, self.running = ("floats", "total") if self.kind == "f64" else ("ints", "count")
        self.zero = "0.0" if self.kind == "f64" else "0"
        self.is_plain = self.chance(0.5)

    def either(self, *choices):
        return self.dice.choice(choices)

    def chance(self, probability):
        return self.dice.random() < probability

    def counted(self, outer=()):
        """A range of `i32`."""
        usual = self.either("0..n", "0..m", "0..n", "1..m", "0..3", "0..=n", f"0..{self.list}.len() as i32")
        if self.chance(0.75):
            return usual
        odd = ["lo..hi", "lo..=hi", "(0..n).rev()", "(0..m).step_by(2)", "(0..n).skip(1)", "(1..9).take(4)"]
        odd += [f"0..{self.written_list}.len().min(6) as i32", f"0..{self.matrix}[0].len() as i32"]
        odd += [
            each for name in outer for each in (f"0..{name}.min(5)", f"0..{self.matrix}[{name} as usize].len() as i32")
        ]
        return self.either(*odd)

    def loop(self, name, counted, body):
        """As a `for`, or now and then as a `while` that counts, or nearly."""
        bounds = re.fullmatch(r"(\w+)\.\.(=?)([^)].*)", counted)
        if bounds is None or "continue" in body or f"let {name} " in body or "hi" in counted or self.chance(0.75):
            return f"for {name} in {counted} {{ {body} }}"
        step = self.either(*[f"{name} += 1;"] * 4, f"{name} = {name}.py_add(1i32);", f"{name} += 2;")
        step = self.either(*[step] * 8, f"if {name} == q {{ {name} += 1; }} {step}")
        after = f"count ^= {name};" * self.chance(0.15)
        return f"let mut {name}: i32 = {bounds[1]}; while {name} <{bounds[2]} ({bounds[3]}) {{ {body} {step} }} {after}"

    def index(self, names):
        first, second = self.either(*names), self.either(*names)
        if self.chance(0.7):
            return first
        sums = (f"{first} + {second}", f"{first} + 1", f"{first} - 1", f"{first} - {second}", f"{first} * 2 + {second}")
        return self.either(*sums, *sums, "p", "1", f"ks[{first} as usize]", f"({first} + {second}) % m")

    def at(self, base, index, *, is_row=False):
        if self.is_plain or self.chance(0.4):
            return f"{base}[({index}) as usize]"
        if self.chance(0.3):
            return from_either_end(base, Index(index), "len()", 'get(actual_idx).cloned().expect("missing")')
        ending = self.either('.expect("missing")', ".unwrap()", ".unwrap_or_default()")
        return f"{base}.get(({index}) as usize){'' if is_row and 'default' not in ending else '.cloned()'}{ending}"

    def element(self, names):
        is_changed = self.chance(0.07)
        if self.chance(0.35):
            return self.at(self.written_list if is_changed else self.list, self.index(names))
        row = self.at(self.written_matrix if is_changed else self.matrix, self.index(names), is_row=True)
        return self.at(row, self.index(names))

    def term(self, names, values=(), depth=2):
        if depth == 0 or self.chance(0.15):
            others = (*values, *values, f"({self.either(*names)} as {self.kind})", f"(x as {self.kind})")
            if self.chance(0.03):
                return self.either(self.running, f"(tick() as {self.kind})")
            return self.element(names) if self.chance(0.75) else self.either(*others)
        left, right = (self.term(names, values, depth - 1) for _ in range(2))
        usual = self.either(
            f"({left} * {right})", f"({left} - {right})", f"({left} * {right})", f"({left}).py_add({right})"
        )
        odd = (f"({left} / {right})", f"(-{left})", f"(if {self.test(names, values)} {{ {left} }} else {{ {right} }})")
        return usual if self.chance(0.8) else self.either(*odd, f"{self.kind}::abs({left})")

    def test(self, names, values=()):
        first, second = self.either(*names), self.either(*names)
        compared = f"{self.term(names, values, 0)} > {self.term(names, values, 0)}"
        return self.either(f"{first} != {second}", f"{first} >= 1", compared, f"{first} > 0 && {compared}")

    def step(self, target, names, values=()):
        term = self.term(names, values)
        usual = self.either(f"{target} += {term};", f"{target} = {target} * {term} + {self.term(names, values, 0)};")
        odd = (
            f"if {self.test(names, values)} {{ {usual} }}",
            f"if {self.test(names)} {{ continue; }} {usual}",
            f"let d: {self.kind} = {term}; if d < {target} {{ {target} = d; }} else {{ {target} -= d; }}",
            f"if {self.test(names)} {{ {self.either('break', 'return Err(String::new())', 'panic!()')}; }} {usual}",
            f"let _ = {self.element(names)}; {usual}",
            f"assert_ne!({self.either(*names)}, q + 2); {usual}",
        )
        return usual if self.chance(0.65) else self.either(*odd)

    def inner_loop(self, outer):
        """Leaves its result in `t`."""
        names, first = (*outer, "k", "k"), self.either(self.zero, self.zero, self.term(outer, depth=0))
        opening = f"let mut t: {self.kind} = {first};"
        if self.chance(0.2):
            opening += " " + self.either(
                f"t += {self.term(outer, depth=1)};",
                f"if {self.test(outer)} {{ t = {self.element(outer)}; }}",
                f"let mut bump = || t += {self.term(outer, depth=0)}; bump();",
                f"let r = &mut t; *r += {self.term(outer, depth=0)};",
            )
        body = self.step("t", names)
        if self.chance(0.25):
            body = (
                f"for l in {self.counted(('k',))} {{ {self.step('t', (*names, 'l', 'l'))} }} {body * self.chance(0.3)}"
            )
        elif self.chance(0.2):
            own = self.at(self.at(self.matrix, outer[-1], is_row=True), self.either("l", "l + 1", "l + k"))
            body = f"for l in {self.counted()} {{ t += {own} * {self.element(('k', 'l'))}; }} {body}"
        if self.chance(0.3):
            second = self.either(
                "u = t;",
                f"t += u; u = {self.element(names)};",
                "(t, u) = (u, t);",
                "let old = u; u = t; t = old;",
                self.step("u", names, ["t"]),
            )
            body = self.either(f"{second} {body}", f"{body} {second}")
            opening += f" let mut u = {self.either('t', self.zero)};"
            return f"{opening} for k in {self.counted(outer)} {{ {body} }} t -= u;"
        return f"{opening} {self.loop('k', self.counted(outer), body)}"

    def summed(self, outer):
        """An expression."""
        row, total = f"{self.matrix}[{self.either(*outer)} as usize]", f"sum::<{self.kind}>()"
        mapped = f"({self.counted(outer)}).map(|k: i32| {self.term((*outer, 'k', 'k'))})"
        other = self.either(self.list, f"{self.matrix}[{outer[0]} as usize]", f"{self.list}[1..]")
        choices = (
            f"{mapped}.{total}",
            f"{mapped}.collect::<Vec<_>>().iter().{total}",
            f"{mapped}.filter(|v| *v > {self.zero}).{total}",
            f"{mapped}.zip({row}.iter()).map(|(a, b)| a * b).{total}",
            f"{row}.iter().zip({other}.iter()).map(|(a, b)| a * b).{total}",
            f"{row}.iter().rev().skip(1).fold({self.zero}, |s: {self.kind}, &v| s * v + {self.term(outer, depth=0)})",
            f"{row}.iter().enumerate().map(|(k, v)| v * {self.list}[k]).product::<{self.kind}>()",
            f"{self.list}[{outer[-1]} as usize..{outer[-1]} as usize + 3].iter().{total}",
            f"{self.list}[{outer[-1]} as usize..].iter().{total}",
            f"{row}.{self.either('windows', 'chunks', 'chunks_exact')}(2).map(|w| w[0] * w[w.len() - 1]).{total}",
        )
        return self.either(*choices) if self.chance(0.75) else self.helper_call(row, other)

    def helper_call(self, row, other):
        may_fail = self.chance(0.5)
        returned = f"Result<{self.kind}, String>" if may_fail else self.kind
        early = self.either(
            "", "", "assert_eq!(a.len(), b.len());", "if a[0] > b[1] { return Err(String::new()); }" * may_fail
        )
        name = f"helper{len(self.helpers)}"
        self.helpers.append(
            f"fn {name}(a: &Vec<{self.kind}>, b: &[{self.kind}]) -> {returned} {{ {early} let mut s = {self.zero};"
            f" for k in 0..a.len() {{ let d = a[k] - b[k]; s += d * d; }} {'Ok(s)' if may_fail else 's'} }}"
        )
        return f"{name}(&{row}{'.clone()' * self.chance(0.3)}, &{other}){'.unwrap()' * may_fail}"

    def use_of_t(self, outer):
        kept = self.either(
            f"{self.results}.push(t);",
            f"{self.written_list}[{outer[-1]} as usize] = t;",
            f"{self.written_matrix}[{outer[0]} as usize][{outer[-1]} as usize] += t;",
            f"{self.running} = {self.running} * t + t;",
        )
        return kept + self.either("", "", "", "", " checked(j + p)?;", " if j == q { break; }", " n2 += 1;")

    def reduction(self):
        outer = self.either(("j",), ("i", "j"), ("i", "j"))
        inner = self.inner_loop(outer) if self.chance(0.6) else f"let t: {self.kind} = {self.summed(outer)};"
        body = f"{inner} {self.use_of_t(outer)}"
        if self.chance(0.25):
            body = self.either(
                f"if {self.test(outer)} {{ {body} }}", f"if j == p {{ continue; }} {body}", f"let j = j + n2; {body}"
            )
        loop = self.loop("j", self.counted(outer[:-1]), body)
        if len(outer) == 2:
            before = self.either("", "", "", "if i == q { continue; }", "let i = i / 2;", "n2 = i;", "tick();")
            loop = self.loop("i", self.counted(), f"{before} {loop}")
        return f"let mut n2 = 0; {loop}"

    def chain(self):
        outer = self.either(("j",), ("i", "j"))
        body = (
            self.summed(outer)
            if self.chance(0.7)
            else f"{{ {self.inner_loop(outer).replace('return Err(String::new())', 'break')} t }}"
        )
        ending = self.either("", "", "", ".skip(1)", ".take(3)", ".collect::<Vec<_>>().into_iter().rev()")
        made = f"({self.counted(outer[:-1])}).map(|j: i32| {body}){ending}.collect::<Vec<{self.kind}>>()"
        if self.chance(0.15):
            made = f"(0..n).map(|j: i32| {body}).rev().collect::<Vec<{self.kind}>>()"
        if self.chance(0.2):
            made = f"std::array::from_fn(|j| {{ let j = j as i32; {body} }})"
            kind, is_nested = f"[{self.kind}; 3]", len(outer) == 2
            made = f"std::array::from_fn(|i| {{ let i = i as i32; {made} }})" if is_nested else made
            kind, flattened = (f"[{kind}; 4]", "made.concat()") if is_nested else (kind, "made")
            return f"let made: {kind} = {made}; {self.results}.extend({flattened});"
        if len(outer) == 2:
            made = f"({self.counted()}).map(|i: i32| {made}).collect::<Vec<_>>().concat()"
        return f"let made = {made}; {self.results}.extend(made);"

    def update(self):
        outer = self.either(("j",), ("i", "j"), ("i", "j"))
        row = self.either("i", "i", "i + 1") if len(outer) == 2 else "p"
        flat = (
            self.either("i * m + j", "i * 3 + j", "i * p + j", "i + j", "j", "j - i * 3 + 6") if "i" in outer else "j"
        )
        odd = (self.written_matrix, self.index((*outer, "k")), self.index((*outer, "k")))
        base, *indices = self.either(*[(self.written_matrix, row, "j")] * 3, *[(self.written_list, flat)] * 2, odd)
        if self.chance(0.1):
            base, *indices = self.written_matrix, "j", self.either("0", "1")
        target = base + "".join(f"[({index}) as usize]" for index in indices)
        names, ranges = [*outer, "k"], {name: self.counted() for name in (*outer, "k")}
        body = self.step(target, (*names, "k"))
        if self.chance(0.15):
            body += " " + self.either(
                self.step(self.running, names),
                f"{self.written_list}[j as usize] += {self.term(names)};",
                f"{self.written_matrix}[j as usize][1] += {self.written_matrix}[{self.either(*names)} as usize][0];",
                f"{self.written_matrix}[k as usize][j as usize] -= {self.term(names)};",
            )
        self.dice.shuffle(names)
        for name in reversed(names):
            body = self.loop(name, ranges[name], body)
            if name == "k" and names[0] != "k" and "k" not in "".join(indices) and self.chance(0.5):
                body = self.fused(target, names[names.index("k") + 1 :], ranges, outer) + body
            elif name == "j" and "i" in names[: names.index("j")] and self.chance(0.15):
                copied = f"let old = {self.written_matrix}[i as usize].clone();"
                body = copied + body.replace("] += ", "] += old[j as usize] + ", 1)
        return body

    def product(self):
        """One operand for the row and one for the column, or nearly."""
        left, right = (self.either(self.element(own), self.term(own, depth=1)) for own in (("i", "k"), ("k", "j")))
        if self.chance(0.6):
            left, right = (self.at(self.at(self.matrix, a, is_row=True), b) for a, b in ("ik", self.either("kj", "jk")))
        ranges = {name: self.counted() for name in "ijk"}
        flat = f"{self.written_list}[({self.either('i * 3 + j', 'i * m + j', 'i * p + j')}) as usize]"
        nested = (
            f"{self.written_matrix}[({self.either('i', 'i + 1')}) as usize][({self.either('j', 'j + i')}) as usize]"
        )
        target = self.either("t", "t", flat, nested, nested)
        usual = f"{target} {self.either('+=', '+=', '-=')} {left} * {right};"
        body = self.either(
            *[usual] * 4,
            f"let d: {self.kind} = {left} - {right}; {target} += d * d;",
            f"{target} = {target} * (x as {self.kind}) + {left} * {right};",
            f"let l: {self.kind} = {left}; if l > {self.zero} {{ {target} += l * {right}; }}",
            f"let _ = {self.element(self.either('ik', 'kj', 'ij', 'ijk'))}; {usual}",
        )
        if target != "t" and self.chance(0.5):
            for name in self.dice.sample("ijk", 3):
                body = self.loop(name, ranges[name], body)
            return body
        first = self.either(self.zero, self.term(("i", "j"), depth=1))
        before = (
            f"let mut t: {self.kind} = {first};" if target == "t" else f"{target} {self.either('=', '*=')} {first};"
        )
        last = self.either("", f"{target} *= {self.term(('i', 'j'), depth=0)};", f"assert!({target} != {self.zero});")
        after = self.use_of_t(("i", "j")) if target == "t" else last
        if target == "t" and self.chance(0.4):
            before, after = f"let mut t: {self.kind} = {self.zero};", f"{self.results}.push(t);"
        inner = self.loop("j", ranges["j"], f"{before} {self.loop('k', ranges['k'], body)} {after}")
        return f"let mut n2 = 0; {self.loop('i', ranges['i'], inner)}"

    def single(self):
        """One loop, with nothing but its counter and `p` to index by."""
        names, counted = ("j", "j", "j", "j", "p"), self.counted()
        target = self.either(f"{self.written_list}[j as usize]", f"{self.written_matrix}[p as usize][(j + 1) as usize]")
        first, second = (f"{self.results}.push({self.term(names)});" for _ in range(2))
        bodies = (
            self.step(target, names),
            f"{target} = {self.term(names)};",
            f"{target} += {target.replace('j', '(j - 1)')} * {self.term(names, depth=0)};",
            f"{self.step(target, names)} {self.step(self.running, names)}",
            self.step(self.running, names),
            f"let old = {self.running}; {self.step(self.running, names, ['old'])}",
            first,
            f"if {self.test(names)} {{ {first} }} else {{ let d = {self.term(names, depth=1)}; {second} }}",
            f"if {self.test(names)} {{ continue; }} {first}",
            f"{first} {second}",
            f"{self.results}.push({self.results}.len() as {self.kind} + {self.term(names, depth=1)});",
        )
        if self.chance(0.7):
            return self.loop("j", counted, self.either(*bodies))
        mapped = f"({counted}).map(|j: i32| {self.term(names)})"
        zipped = f"{self.list}.iter().zip(&{self.matrix}[p as usize]).map(|(a, b)| a * b - a)"
        return self.either(
            f"let made: Vec<_> = {self.either(mapped, zipped)}.collect(); {self.results}.extend(made);",
            f"let sum: {self.kind} = {self.either(mapped, zipped)}.sum(); {self.running} = sum;",
            f"count = {mapped}.filter(|v| *v > {self.zero}).count() as i32;",
            f"for (o, v) in {self.written_list}.iter_mut().zip({self.list}.iter().skip(1)) {{ *o = *o * v - v; }}",
        )

    def fused(self, target, inner, ranges, outer):
        """A loop of its own over the same outputs, or over nearly the same."""
        first = f"{target} = {self.either(self.zero, self.term(outer, depth=1))};"
        for name in reversed(inner):
            first = f"for {name} in {ranges[name] if self.chance(0.8) else self.counted()} {{ {first} }}"
        return first
