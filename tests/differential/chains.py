"""Chains of products in many spellings, of which about half have a slip that makes them something else."""

import random

_OPERANDS = """
fn side(seed: i32) -> usize {
    [3, 4, 5, 3, 4, 5, 2, 4, 6, 4, 3, 5, 4, 4, 1, 5, 0][seed.rem_euclid(17) as usize]
}

/// Whole numbers, whose sums are the same in any order. Now and then a row is short or long, or a value infinite.
fn filled(rows: usize, columns: usize, seed: i32) -> Vec<Vec<f64>> {
    let (seed, mut made) = (seed.rem_euclid(97) as usize, vec![]);
    for i in 0..rows {
        let length = match (seed + i) % 61 { 0 => columns + 1, 1 => columns / 2, _ => columns };
        let finite = |j| ((seed + i * 5 + j * j * 3) % 7) as f64 - 3.0;
        let value = |j| if (seed + i + j) % 89 == 88 { f64::INFINITY } else { finite(j) };
        made.push((0..length).map(value).collect());
    }
    made
}
"""
_PRODUCTS = (
    """let mut c = vec![]; for i in 0..a.len() { let mut row = Vec::new(); for j in 0..b[0].len() { let mut t = 0.0;
    for k in 0..b.len() { t += a[i][k] * b[k][j]; } row.push(t); } c.push(row); } c""",
    """let mut c = vec![vec![0.0; b[0].len()]; a.len()]; for i in 0..a.len() { for k in 0..b.len() {
    for j in 0..b[0].len() { c[i][j] += a[i][k] * b[k][j]; } } } c""",
    """let mut c = vec![vec![0.0; b[0].len()]; a.len()]; for k in 0..b.len() { for j in 0..b[0].len() {
    for i in 0..a.len() { let t = c[i][j]; c[i][j] = t + a[i][k] * b[k][j]; } } } c""",
    """a.iter().map(|row| (0..b[0].len()).map(|j| (0..b.len()).map(|k| row[k] * b[k][j]).sum::<f64>())
    .collect::<Vec<f64>>()).collect()""",
    """let mut c: Vec<Vec<f64>> = Vec::with_capacity(a.len()); for i in 0..a.len() as i32 {
    let mut row = vec![0.0; b[0].len()]; let mut k = 0; while k < b.len() { for j in 0..b[0].len() {
    row[j] += a.get(i as usize).cloned().expect("row")[k] * b[k][j]; } k += 1; } c.push(row.clone()); } return c;""",
    """let w = b[0].len(); let mut flat = vec![0.0; a.len() * w]; for i in 0..a.len() { for j in 0..w { let mut t = 0.0;
    for k in 0..b.len() { t += a[i][k] * b[k][j]; } flat[i * w + j] = t; } } let mut c = vec![]; for i in 0..a.len() {
    let mut row = vec![]; for j in 0..w { row.push(flat[j + w * i]); } c.push(row); } c""",
)
_APPLICATIONS = (
    """let mut y = vec![]; for i in 0..a.len() { let mut t = 0.0; for k in 0..v.len() { t += a[i][k] * v[k]; }
    y.push(t); } y""",
    "a.iter().map(|row| row.iter().zip(v).map(|(x, y)| x * y).sum::<f64>()).collect()",
    """let mut y = vec![0.0; a.len()]; assert_eq!(a[0].len(), v.len()); for k in 0..v.len() { for i in 0..a.len() {
    y[i] -= 2.0 * a[i][k] * v[k]; } } y""",
)
_NEST = "for i in 0..r { for j in 0..s { for k in 0..t { for l in 0..u { BODY } } } }"
_USES = (
    "let ab = first(&a, &b); let abc = second(&ab, &c); let y = apply(&abc, &v); floats.extend(y);",
    "let ab = first(&a, &b); let w = vec![1.5, 2.0, -1.0]; let y = apply(&ab, &w); floats.extend(y);",
    "let ab = first(&a, &b); let abc = second(&ab, &c); floats = apply(&abc, &v);",
    "let ab = first(&a, &b); let abc = second(&ab, &c); floats = abc.concat();",
    "let ab = first(&a, &b); let abc = second(&ab, &c); floats = apply(&abc, &v); floats.extend(ab.concat());",
    "floats.extend(apply(&second(&a, &first(&b, &c)), &v));",
    "let aa = first(&a, &a); let a4 = second(&aa, &aa); floats = apply(&a4, &v);",
    "let abc = second(&first(&a, &b), &c); let mut d = 0.0; for i in 0..r { d += abc[i][i]; } total = d;",
    f"let mut y = vec![0.0; r * u]; {_NEST.replace('BODY', 'y[i * u + l] += a[i][j] * b[j][k] * c[k][l]')} floats = y;",
    f"*sheet = filled(r, u, hi); {_NEST.replace('BODY', 'sheet[i][l] += a[i][j] * b[j][k] * c[k][l];')}",
    f"out.resize(r * 3, 1.0); {_NEST.replace('BODY', 'out[i + l] += a[i][j] * b[j][k] * c[k][l];')}",
    f"let mut d = 0.0; {_NEST.replace('BODY', 'd += a[i][j] * b[j][k] * c[k][l] * v[l];')} total = d;",
)
_SLIPS = (
    *(("+=", "="), ("+=", "*="), ("+=", "-="), ("t + a", "t * a"), ("] * b", "] + b"), ("0.0", "1.0")),
    *(("in 0..", "in 1.."), ("in 0..", "in 0..="), ("k in 0..b.len() { t", "k in 0..i { t"), ("[k][j]", "[j][k]")),
    *(("[i][k]", "[k][i]"), ("c[i][j]", "c[j][i]"), ("t = c[i][j]", "t = c[i][0]"), ("c[i][j]", "c[i][k]")),
    *(("* w + j", "* a.len() + j"), ("j + w * i", "i + a.len() * j"), ("j + w * i", "j + i"), ("* u + l", "* s + l")),
    *(("; a.len()]", "; a.len() + 1]"), ("; b[0].len()]", "; b.len()]"), ("r * u]", "r * u + 1]")),
    *(("push(t);", "push(t); if t > 50.0 { panic!(); }"), ("push(t)", "push(f64::max(t, 0.0))")),
    *(("row.push(t);", "row.push(t); row.push(t);"), ("row.push(t);", "if t > 0.0 { row.push(t); }")),
    *(
        ("c[i][j] += a", "c[i][j] += c[0][0] * a"),
        ("* c[k][l];", "* c[k][l] * sheet[0][0];"),
        ("abc[i][i]", "abc[0][i]"),
    ),
    *(("c[i][j] +=", "c.clone()[i][j] +="), (".iter()", ".iter().rev()"), (".iter()", ".iter().skip(1)")),
    ("for i in 0..a.len() { let mut t = 0.0;", "let mut t = 0.0; for i in 0..a.len() {"),
    ("for i in 0..a.len() { let mut row = Vec::new();", "for i in 0..a.len() { let mut row = vec![0.0; 1];"),
    ("for k in 0..b.len() {\n", "for k in 0..b.len() { c[0][0] = 0.0;\n"),
)


def chain(dice: random.Random) -> tuple[str, str]:
    """The helpers, and the statements."""
    parts = [*dice.choices(_PRODUCTS, k=2), dice.choice(_APPLICATIONS), dice.choice(_USES)]
    if dice.random() < 0.55:
        place = dice.randrange(len(parts))
        if slips := [(old, new) for old, new in _SLIPS if old in parts[place]]:
            old, new = dice.choice(slips)
            pieces = parts[place].split(old)
            cut = dice.randrange(1, len(pieces))
            parts[place] = old.join(pieces[:cut]) + new + old.join(pieces[cut:])
    first, second, apply, use = parts
    matrices = "a: &Vec<Vec<f64>>, b: &Vec<Vec<f64>>) -> Vec<Vec<f64>>"
    helpers = f"{_OPERANDS}fn first({matrices} {{ {first} }}\nfn second({matrices} {{ {second} }}\n"
    helpers += f"fn apply(a: &[Vec<f64>], v: &[f64]) -> Vec<f64> {{ {apply} }}\n"
    sides = dice.choice(("side(m), side(lo), side(hi)", "side(m), side(lo), side(hi)", "side(n), side(n), side(n)"))
    lines = [
        f"let (r, s, t, u): (usize, usize, usize, usize) = (side(n), {sides});",
        "let (a, b, c) = (filled(r, s, p), filled(s, t, q), filled(t, u, p ^ 5));",
        "let v: Vec<f64> = filled(1, u, q ^ 9).concat();",
    ]
    return helpers, "\n".join([*lines, use])
