//! The largest eigenvalue of a fixed-size matrix, with arrays and iterator chains.

const N: usize = 180;
type Vector = [f64; N];

fn apply(matrix: &[Vector; N], v: &Vector) -> Vector {
    let mut out = [0.0; N];
    for (slot, row) in out.iter_mut().zip(matrix) {
        *slot = row.iter().zip(v).fold(0.0, |acc, (m, x)| acc + m * x);
    }
    out
}

fn apply_transposed(matrix: &[Vector; N], v: &Vector) -> Vector {
    std::array::from_fn(|j| (0..N).map(|i| matrix[i][j] * v[i]).sum())
}

fn main() {
    let entry = |i: usize, j: usize| 1.0 / ((i + j) * (i + j + 1) / 2 + i + 1) as f64;
    let matrix: [Vector; N] = std::array::from_fn(|i| std::array::from_fn(|j| entry(i, j)));
    let (mut v, mut norm) = ([1.0; N], 0.0);
    for _ in 0..15000 {
        let next = apply_transposed(&matrix, &apply(&matrix, &v));
        norm = next.iter().map(|x| x * x).sum::<f64>().sqrt();
        v = next.map(|x| x / norm);
    }
    println!("{} {}", norm.sqrt(), v[N - 1]);
}
