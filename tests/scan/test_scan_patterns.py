"""Model-written spellings of each kernel, and near misses."""

import json

import pytest
from support import FIXTURES, report_of, targets_in

SIGNATURE = (
    "fn f(a: &[f64], b: &[f64], c: &mut [f64], m: &Vec<Vec<f64>>, w: &Vec<Vec<f64>>, o: &mut Vec<Vec<f64>>,"
    " k: &[usize], words: &[String], p: *const f64, q: *mut f64, n: usize)"
)
BODIES = {
    "matmul": [
        "for i in 0..n { for l in 0..n { let x = m[i][l]; for j in 0..n { o[i][j] += x * w[l][j]; } } }",
        "for i in 0..n { for j in 0..n { c[i * n + j] = (0..n).map(|l| a[i * n + l] * b[j * n + l]).sum(); } }",
        "for (r, x) in o.iter_mut().zip(m) { for (s, y) in r.iter_mut().zip(w) {"
        " *s = x.iter().zip(y).fold(0.0, |t, (u, v)| u.mul_add(*v, t)); } }",
        "for (r, x) in c.chunks_mut(n).zip(a.chunks(n)) { for (u, y) in x.iter().zip(b.chunks(n)) {"
        " for (s, v) in r.iter_mut().zip(y) { *s += u * v; } } }",
        "for t in (0..n).step_by(8) { for i in 0..n { for l in t..(t + 8).min(n) { for j in 0..n {"
        " if m[i][l] == 0.0 { continue; } o[i][j] = m[i][l] * w[l][j] + o[i][j]; } } } }",
        "for i in 0..n { for j in i..n { for l in 0..n { o[i][j] += (m[l][i] - a[i]) * (m[l][j] - a[j]); } } }",
        "for (i, j, l) in iproduct!(0..n, 0..n, 0..n) { o[i][j] = (o[i][j] + m[i][l] * w[l][j] % 7.0) % 7.0; }",
        "let mut t: [f64; 81] = [0.0; 81]; for i in 0..9 { for j in 0..9 { for l in 0..9 {"
        " c[i * 9 + j] += *(&raw mut t as *mut f64).offset(i * 9 + l) * b[l * 9 + j]; } } }",
        "cblas_dgemm(101, 111, 111, n, n, n, 1.0, p, n, p, n, 0.0, q, n);",
    ],
    "matvec": [
        "let y: Vec<f64> = m.iter().map(|r| r.iter().zip(a).map(|(x, y)| x * y).sum()).collect();",
        "for i in 0..n { for j in 0..n { c[j] += m[i][j] * a[i]; } }",
        "for i in 0..n { let mut s = b[i]; let mut j = i + 1; while j < n { s += m[i][j] * a[j]; j += 1; } c[i] = s; }",
    ],
    "convolution": [
        "let y: Vec<f64> = a.windows(b.len())"
        ".map(|x| x.iter().zip(b.iter().rev()).map(|(u, v)| u * v).sum()).collect();",
        "for i in 0..n { for j in 0..8 { if j <= i { c[i] += b[j] * a[i - j]; } } }",
        "for y in 0..n { for x in 0..n { let mut s = 0.0; for u in 0..3 { for v in 0..3 {"
        " s += a[(y + u) * n + x + v] * b[u * 3 + v]; } } c[y * n + x] = s; } }",
        "for i in 0..n { c[i] = a[i..i + 5].iter().sum::<f64>() / 5.0; }",
    ],
    "stencil": [
        "for i in 1..n { for j in 1..n { for (u, v) in [(-1, 0), (1, 0), (0, 1)] { o[i][j] += m[i + u][j + v]; } } }",
        "for i in 0..n { c[i] = a[(i + n - 1) % n] - 2.0 * a[i] + a[(i + 1) % n]; }",
        "let y: Vec<f64> = a.windows(3).map(|x| x[0] + x[1] + x[2]).collect();",
        "for y in 1..n { for x in 1..n { let i = y * n + x; c[i] = a[i - 1] + a[i + 1] + a[i - n] + a[i + n]; } }",
    ],
    "dot": [
        "let mut s = 0.0; let (mut x, mut y) = (p, q); let mut left = n;"
        " while left > 0 { s += *x * *y; x = x.add(1); y = y.offset(1); left -= 1; }",
        "let mut s = 0.0; let mut i = 0; loop { if i >= n { break; } s = s + a[i] * b[i]; i += 1; }",
        "let mut s = 0.0; for i in (0..n).step_by(2) { s += a[i] * b[i] + a[i + 1] * b[i + 1]; }",
        'println!("{}", izip!(a, b).map(|(x, y)| x * y).sum::<f64>());',
        "let s: f64 = (0..n).map(|i| a[i] * b[i]).collect::<Vec<_>>().iter().sum();",
    ],
    "reduction": [
        'json!({"total": a.iter().sum::<f64>(), "n": 1});',
        "let mut top = None; for &x in a { top = match top { None => Some(x), Some(y) => Some(x.max(y)) }; }",
        "let (mut s, mut rest) = (0.0, a); while let [x, tail @ ..] = rest { s += x; rest = tail; }",
        "let s: f64 = a.iter().map(|x| x * x).sum();",
        "let s: f64 = a.iter().zip(b).map(|(x, y)| (x - y).powi(2)).sum();",
        "let mut best = 0; for i in 1..n { if a[i] > a[best] { best = i; } }",
        "let (lo, hi) = a.iter().fold((f64::MAX, f64::MIN), |(l, h), &x| (l.min(x), h.max(x)));",
        "let mut count = 0; for x in a { if *x < 0.0 { continue; } count += 1; }",
        "let top = a.iter().max_by(|x, y| x.partial_cmp(y).unwrap());",
        "let s: f64 = m.iter().flatten().sum();",
        "let mut it = a.iter(); let mut s = 0.0; while let Some(x) = it.next() { s += x; }",
        "let mut s = 0.0; for i in 0..n { for j in i + 1..n { s += a[i] * a[j]; } }",
    ],
    "elementwise": [
        "c.iter_mut().zip(a).for_each(|(y, x)| *y += 2.0 * x);",
        "for x in c.iter_mut() { if *x < 0.0 { *x = 0.0; } }",
        "let y: Vec<f64> = a.iter().copied().map(f64::sqrt).collect();",
        "for i in 0..n { c[i] = a[3 * i] + a[3 * i + 1] + a[3 * i + 2]; }",
        "for i in 0..n { c[i] = m[i][0] * m[i][1] * m[i][2]; }",
        "for i in 0..n { for j in 0..n { o[i][j] += a[i] * b[j]; } }",
    ],
    None: [
        "for j in n..99 { if c[j] < c[n] { let t = c[n]; c[n] = c[j]; c[j] = t; } }",
        "let mut s = 0.0; for x in a { s += x; if s > 0.5 { return; } }",
        "parse_quote! { v.iter().sum::<f64>() };",
        '// matmul(a, b)\n let s = "a.iter().sum()";',
        "for i in 1..n { c[i] = c[i - 1] + a[i]; }",
        "let mut s = 0.0; for i in 0..n { s += a[i]; c[i] = s; }",
        "let mut s = 0.0; for i in 0..n { s = s + a[i] * (b[i] - s); }",
        "for i in 0..n { c[k[i]] += 1.0; }",
        "for i in 0..n { for j in 0..n { o[j][i] = m[i][j]; } }",
        "for j in 1..n { if c[j - 1] > c[j] { let t = c[j]; c[j] = c[j - 1]; c[j - 1] = t; } }",
        "for i in 1..n { for j in 1..n { o[i][j] = o[i - 1][j].max(o[i][j - 1]) + o[i - 1][j - 1]; } }",
        "let longest = words.iter().max(); let all: String = words.iter().map(|x| x.to_uppercase()).collect();",
        'let shown: Vec<String> = a.iter().map(|x| format!("{}", x * 2.0)).collect();',
        "let found = a.iter().position(|x| *x > 1.0); let twice = a.first().map(|x| x * 2.0);",
        "let mut x = n; let mut digits = 0; while x > 0 { digits += x % 10; x /= 10; }",
        "set_gemm_threads(a, b); let on = use_matmul(n);",
        "#[cfg(test)] let s: f64 = a.iter().sum();",
    ],
}
LIBRARY_CALLS = [
    ("a: &Array2<f32>, b: &Array2<f32>", "a.t().dot(b)", "matmul", "f32"),
    ("a: &Array2<f64>, b: &Array1<f64>", "a.dot(b)", "matvec", "f64"),
    ("a: ArrayView1<f64>, b: ArrayView1<f64>", "a.dot(&b)", "dot", "f64"),
    ("a: &Array2<f64>, b: &Array2<f64>", "a * b + 2.0 * a", "elementwise", "f64"),
    ("a: &Array2<i32>", "a.sum_axis(Axis(0))", "reduction", "i32"),
    ("a: &Array1<f64>", "&a.slice(s![..-2]) + &a.slice(s![1..-1]) + &a.slice(s![2..])", "stencil", "f64"),
    ("a: &mut Array1<f64>, b: &Array1<f64>", "azip!((x in a, &y in b) *x += y)", "elementwise", "f64"),
    ("a: &DMatrix<f64>, b: &DMatrix<f64>", "a * b", "matmul", "f64"),
    ("a: &DMatrix<f64>, b: &DVector<f64>", "a * b", "matvec", "f64"),
    ("a: &DMatrix<f64>, b: &DMatrix<f64>", "a.dot(b)", "dot", "f64"),
    ("a: &Matrix4<f32>", "a[0] * a[5] - a[1] * a[4]", None, None),
    ("a: &Matrix<f32>, b: &Matrix<f32>", "a.matmul(b).unwrap()", "matmul", "f32"),
    ("a: &Vector<f32>, b: &Vector<f32>", "a.add(b)", "elementwise", "f32"),
    ("a: &trueno::Vector<f32>", "a.norm_l2()", "reduction", "f32"),
]


def found(source):
    return [(target.function, target.pattern) for target in targets_in(source)]


@pytest.mark.parametrize(("pattern", "body"), [(name, body) for name, bodies in BODIES.items() for body in bodies])
def test_spellings(pattern, body):
    assert found(f"{SIGNATURE} {{ {body} }}") == ([("f", pattern)] if pattern else [])


@pytest.mark.parametrize(("parameters", "body", "pattern", "element_type"), LIBRARY_CALLS)
def test_library_calls(parameters, body, pattern, element_type):
    targets = targets_in(f"use trueno::{{Matrix, Vector}}; fn f({parameters}) {{ {body}; }}")
    assert [(each.pattern, each.element_type) for each in targets] == ([(pattern, element_type)] if pattern else [])


@pytest.mark.parametrize("folder", ["scan", "spellings-first", "spellings-second"])
def test_labelled_functions(folder):
    targets = report_of("scan", FIXTURES / folder)["targets"]
    ranks = ["none", "low", "medium", "high"]
    for file, labels in json.loads((FIXTURES / folder / "labels.json").read_text()).items():
        got = dict.fromkeys(labels, "none")
        for target in targets:
            if target["file"] == file:
                got[target["function"]] = max(got[target["function"]], target["complexity"], key=ranks.index)
        assert got == labels


def test_small_helpers_are_read_in_place():
    source = """
    struct Grid { cells: Vec<f32>, width: usize }
    impl Grid {
        fn at(&self, r: usize, c: usize) -> f32 { self.cells[r * self.width + c] }
        fn times(&self, other: &Grid, out: &mut [f32]) {
            for i in 0..4 { for j in 0..5 { for k in 0..6 { out[i * 5 + j] += self.at(i, k) * other.at(k, j); } } }
        }
    }"""
    (target,) = targets_in(source)
    assert (target.pattern, target.element_type, target.shape, target.line) == ("matmul", "f32", (4, 5, 6), 6)


def test_a_runtime_operator_means_what_its_impl_says():
    source = """
    impl PyMul for f64 { fn py_mul(self, other: f64) -> f64 { self OPERATOR other } }
    fn f(a: &[f64], b: &[f64]) { let mut s = 0.0; for i in 0..9 { s += a[i].py_mul(b[i]); } }"""
    assert [found(source.replace("OPERATOR", sign))[0][1] for sign in "*-"] == ["dot", "reduction"]


def test_a_name_gives_way_to_its_body():
    assert found("fn matmul(a: &[u8], b: &[u8]) -> bool { a == b } fn f(a: &[u8]) { matmul(a, a); }") == []


def test_macros():
    source = """macro_rules! total { ($v:expr) => {{ let mut s = 0.0; for x in $v { s += x; } s }}; }
macro_rules! scaler { ($name:ident, $t:ty) => { fn $name(v: &mut [$t]) { for x in v { *x *= 2.0; } } }; }
macro_rules! many { ($($name:ident),*) => { $(
    fn $name(v: &[i32]) -> i32 { v.iter().sum() } )* }; }
scaler!(double, f32);
fn mean(v: &[f64]) -> f64 {
    total!(v.iter()) / 2.0 }
fn shown(v: &[f64]) { println!("{}",
    v.iter().sum::<f64>()); }"""
    assert {(each.function, each.pattern, each.element_type, each.line) for each in targets_in(source)} == {
        ("double", "elementwise", "f32", 5),
        ("mean", "reduction", "f64", 7),
        ("shown", "reduction", "f64", 9),
        ("$name", "reduction", "i32", 4),
    }


def test_tests_and_the_prelude_are_skipped():
    kernel = "(v: &[f64]) -> f64 { v.iter().sum() }"
    source = f"""
    #[cfg(test)] mod tests {{ fn a{kernel} }}
    # [ tokio :: test ] /// Spaced, as a transpiler writes it.
    fn b{kernel}
    #[cfg(all(unix, test))] fn c{kernel}
    impl PyAdd for Vec<f64> {{ fn py_add{kernel} }}
    impl DepylerValue {{ fn d{kernel} }}
    #[cfg(not(test))] fn kept{kernel}"""
    assert found(source) == [("kept", "reduction")]


@pytest.mark.parametrize(
    "body",
    [
        "for i in 1..n { for j in 1..n { o[i][j] = (o[i - 1][j] + o[i + 1][j] + o[i][j - 1] + o[i][j + 1]) / 4.0; } }",
        "let (mut s, mut e) = (0.0, 0.0); for x in a { let y = x - e; let t = s + y; e = (t - s) - y; s = t; }",
        "let mut s = 0.0; for x in a { if *x < 0.0 { return; } s += x; }",
    ],
)
def test_kernels_that_lanes_cannot_share_are_marked(body):
    assert [target.serial for target in targets_in(f"{SIGNATURE} {{ {body} }}")] == [True]


@pytest.mark.parametrize(
    ("body", "patterns"),
    [
        ("while let Some(x) = items.next() { out.push(x * 2.0); }", ["elementwise"]),
        ("while let Some(x) = stack.pop() { /* no push */ out.push(x * 2.0); }", ["elementwise"]),
        ("while let Some(x) = stack.pop() { out.push(x * 2.0); if x > 9.0 { stack.push(x / 2.0); } }", []),
    ],
)
def test_a_drained_sequence_is_a_loop_unless_it_is_refilled(body, patterns):
    start = "let mut out = vec![]; let mut items = a.iter(); let mut stack = a.to_vec();"
    assert [target.pattern for target in targets_in(f"fn f(a: &[f64]) {{ {start} {body} }}")] == patterns
