"""A loop over time whose nests share lists and totals in any way, as the planner of regions has to sort out."""

import random
from dataclasses import dataclass, replace

_LISTS = {"a": "rc", "b": "rc", "s": "rr", "u": "r", "v": "r", "w": "c", "z": "c"}
_LISTS |= {"past[step]": "rc", "past[step + 1]": "rc", "deep[0]": "r", "deep[1]": "c", "deep[2]": "r"}
RAGGED = {"deep": frozenset([3])}
_OPENING = """let (r, c) = (n.unsigned_abs() as usize % 5 + 3, m.unsigned_abs() as usize % 7 + 3);
let number = |k: usize, seed: usize| ((k * k * 7 + seed * 5 + r) % 13) as f64 / 7.0 - 0.9;
let row = |length: usize, seed: usize| (0..length).map(|k| number(k, seed)).collect::<Vec<f64>>();
let grid = |width: usize, seed: usize| (0..r).map(|k| row(width, seed + k * 3)).collect::<Vec<_>>();
let (mut a, mut b, mut s) = (grid(c, 1), grid(c, 2), grid(r, 3));
let (mut u, mut v, mut w, mut z, mut flat) = (row(r, 4), row(r, 5), row(c, 6), row(c, 7), row(r * c, 8));
let (mut past, mut deep) = (vec![grid(c, 9); 5], vec![row(r, 10), row(c, 11), row(r, 12)]);
let order: Vec<usize> = (0..r + c).map(|k| k * k % 3).collect();
let (mut cache, mut best) = ((c % 2 == 0).then(|| row(r, 13)), (r % 2 == 0).then_some((7_usize, 0.2_f64)));
let (mut sum, mut most, mut last, mut hits) = (0.5_f64, -0.5_f64, 0.0_f64, 0_i64);"""
_CLOSING = """floats.extend([a.concat(), b.concat(), s.concat(), u, v, w, z, flat, vec![sum, most, last]].concat());
floats.extend(past.concat().concat().into_iter().chain(deep.concat()));
floats.extend(cache.unwrap_or_default().into_iter().chain(best.map(|(at, x)| x + at as f64)));
count = hits as i32;"""
_BETWEEN_NESTS = (
    "std::mem::swap(&mut a, &mut b);",
    "b = a.clone();",
    "v = u.clone();",
    "u[1] += w[2];",
    "deep.reverse();",
    "std::mem::swap(&mut u, &mut deep[2]);",
    "let old = deep.pop().unwrap(); deep.insert(2, v.clone()); v = old;",
    "let mut new = vec![u.clone()]; new.push(deep[1].clone()); new.push(deep.remove(0)); deep = new;",
    "for row in deep.iter_mut().rev() { for x in row.iter_mut() { *x = *x * 0.5 + last; } last += row[1]; }",
    "if step % 2 == 1 { floats.push(loss); }",
    "if step % 2 == 1 { floats.push(loss); }",
    "last = loss;",
    "if let Some(old) = &cache { u[0] += old[1]; } cache = Some(v.clone());",
    "if step % 2 == 0 { cache = Some(u.iter().map(|x| x * 0.5).collect()); } else { cache = None; }",
    "if let Some(mut old) = cache.take() { old[0] = last; cache = Some(std::mem::replace(&mut v, old)); }",
    "if let Some(old) = cache.as_mut() { old.iter_mut().for_each(|x| *x -= loss); }",
    "u = cache.clone().unwrap_or_else(|| v.clone());",
    "if best.is_none_or(|(_, x)| u[1] < x) { best = Some((step, u[1])); } else { last += best.take().unwrap().1; }",
    "let lent: Vec<&Vec<f64>> = order[..r].iter().map(|&k| &a[k]).collect(); b = lent.into_iter().cloned().collect();",
    "b = Vec::new(); for k in 0..r { b.push(if u[k] > 0.0 { w.clone() } else { a[k].clone() }); }",
    "let mut own = std::mem::take(&mut z); own[1] = last; z = own;",
    "if a.iter().flatten().any(|x| *x > 0.9) { hits += 7; }",
    "if loss > 1.5 && step > 0 { break; }",
    'if step == 2 && u[0] > 0.0 { return Err(format!("{last} {loss} {a:?} {u:?} {w:?}")); }',
)


@dataclass(frozen=True)
class _Place:
    dice: random.Random
    written: tuple[str, ...]
    positions: tuple[tuple[str, str], ...] = ()
    """Each with the name of its extent."""
    numbers: tuple[str, ...] = ("0.3", "step as f64")
    totals: tuple[str, ...] = ("sum", "loss")
    own_lists: tuple[tuple[str, str], ...] = ()

    def chance(self, share: float) -> bool:
        return self.dice.random() < share

    def fresh(self, stem: str) -> str:
        return f"{stem}{self.dice.randrange(10**4)}"

    def index(self, extent: str) -> str:
        fitting = [name for name, own in self.positions if own == extent]
        if fitting and self.chance(0.9):
            return self.dice.choice(fitting)
        some = self.dice.choice(self.positions)[0]
        return self.dice.choice(("1", f"({some} + 1) % {extent}", f"order[{some}]", f"step % {extent}"))

    def element(self, names: list[str]) -> str:
        shapes = _LISTS | dict(self.own_lists)
        if (name := self.dice.choice(names)) == "flat":
            return f"flat[({self.index('r')}) * c + {self.index('c')}]"
        return name + "".join(f"[{self.index(each)}]" for each in shapes[name])

    def number(self, depth: int = 2) -> str:
        if depth and self.chance(0.6):
            forms = ("({} * {})", "({} - {}) / 3.0", "({} + {}).tanh()", "({} * 0.7).max({})", "({} + {}) * 0.3")
            return self.dice.choices(forms, (4, 4, 1, 1, 4))[0].format(self.number(depth - 1), self.number(depth - 1))
        if self.chance(0.05):
            return f"(*u.get({self.index('c')}).unwrap_or(&0.25) + best.map_or(0.5, |own| own.1))"
        if self.chance(0.3):
            return f"({self.dice.choice(self.totals if self.chance(0.05) else self.numbers)} as f64)"
        readable = [each for each in (*_LISTS, "flat") if each not in self.written or self.chance(0.15)]
        return self.element(readable + [name for name, _ in self.own_lists] * 3)

    def loop(self, totals: tuple[str, ...] = ()) -> str:
        name, extent = self.fresh("i"), self.dice.choice("rc")
        outer = [own for own, each in self.positions if each == extent]
        items = (
            self.dice.choice((f"{outer[-1]} + 1..{extent}", f"0..{outer[-1]}"))
            if outer and self.chance(0.5)
            else f"0..{extent}"
        )
        inner = replace(self, positions=(*self.positions, (name, extent)), totals=totals or self.totals)
        adding = "".join(f"{each} += {inner.number()};" for each in totals)
        return (
            f"for {name} in {items} {{\n{inner.block(self.dice.randint(not totals, 3 - 2 * bool(totals)))}{adding}}}\n"
        )

    def block(self, length: int) -> str:
        if not length:
            return ""
        text, after = self.statement()
        return f"{text}\n{after.block(length - 1)}"

    def statement(self) -> tuple[str, "_Place"]:
        name, can_nest = self.fresh("t"), 2 * (len(self.positions) < 3)
        kinds = ("store", "let", "total", "if", "skip", "loop", "sum", "list")
        match self.dice.choices(
            kinds, (7, 2, 2, 1.5, 0.4, 2 * can_nest, can_nest / 2, can_nest / 2 + 2 * bool(self.own_lists))
        )[0]:
            case "store":
                target = self.element([*self.written, *(own for own, _ in self.own_lists)])
                return f"{target} {self.dice.choice(('=', '+=', '+=', '-='))} {self.number()};", self
            case "let":
                return f"let {name} = {self.number()};", replace(self, numbers=(*self.numbers, name, name))
            case "total":
                forms = (
                    f"{self.dice.choice(self.totals)} += {{0}};",
                    "if {0} > most {{ most = {0}; }}",
                    "if {0} > 0.1 {{ hits += 1; }}",
                )
                return self.dice.choice(forms).format(self.number(1)), self
            case "if":
                chosen, otherwise = self.block(self.dice.randint(1, 2)), self.block(self.chance(0.3))
                return f"if {self.number(0)} > 0.0 {{\n{chosen}}} else {{\n{otherwise}}}", self
            case "skip":
                return f"if {self.number(0)} > 0.5 {{ continue; }}", self
            case "loop":
                return self.loop(), self
            case "sum":
                return f"let mut {name} = 0.0_f64;\n{self.loop((name,))}", replace(
                    self, numbers=(*self.numbers, name, name)
                )
        if self.own_lists and self.chance(0.6):
            original, extent = self.dice.choice(self.own_lists)
            return f"let mut {name} = {original}.clone();", replace(self, own_lists=(*self.own_lists, (name, extent)))
        extent = self.dice.choice("rc")
        item = replace(self, positions=(*self.positions, (f"k{name}", extent))).number()
        made = f"let mut {name}: Vec<f64> = (0..{extent}).map(|k{name}| {item}).collect();"
        return made, replace(self, own_lists=(*self.own_lists, (name, extent)))


def program(dice: random.Random) -> tuple[str, str]:
    """No helpers, and the body."""
    parts = []
    for _ in range(dice.randint(1, 3)):
        parts.append(_Place(dice, tuple(dice.sample([*_LISTS, "flat"], dice.randint(1, 2)))).loop())
        parts += dice.sample(_BETWEEN_NESTS, dice.randint(0, 3))
    head = "for step in 0..p.unsigned_abs() as usize % 4 + 1 {\nlet mut loss = 0.0_f64;"
    return "", "\n".join([_OPENING, head, *parts, "}", _CLOSING])
