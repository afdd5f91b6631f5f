//! Two spellings of a matrix product, for Stretto to rewrite.

mod turns;

/// As NumPy holds its matrices.
fn flat(a: &[f64], b: &[f64], n: usize) -> Vec<f64> {
    let mut c = vec![0.0; n * n];
    for i in 0..n {
        for k in 0..n {
            for j in 0..n {
                c[i * n + j] += a[i * n + k] * b[k * n + j];
            }
        }
    }
    c
}

/// As transpilers write it.
fn nested(a: &[Vec<f64>], b: &[Vec<f64>]) -> Vec<Vec<f64>> {
    let mut c = vec![];
    for i in 0..a.len() {
        let mut row = Vec::with_capacity(b[0].len());
        for j in 0..b[0].len() {
            let mut total = 0.0;
            for k in 0..b.len() {
                total += a[i][k] * b[k][j];
            }
            row.push(total);
        }
        c.push(row);
    }
    c
}

fn main() {
    turns::serve(|spelling, n, repeats| {
        let (a, b) = (turns::operand(n), turns::operand(n));
        if spelling == "flat" {
            return turns::report(repeats, || flat(&a, &b, n), |c| c);
        }
        let [a, b] = [a, b].map(|values| values.chunks(n).map(Vec::from).collect::<Vec<_>>());
        turns::report(repeats, || nested(&a, &b), |c| c.concat());
    });
}
