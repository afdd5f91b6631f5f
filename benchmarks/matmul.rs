//! `matmul N REPEATS` prints the least seconds that a product took. See `matmul.py`.

use std::hint::black_box;
use std::time::Instant;

fn product(a: &[Vec<f64>], b: &[Vec<f64>]) -> Vec<Vec<f64>> {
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
    let argument = |place| std::env::args().nth(place).unwrap().parse().unwrap();
    let (n, repeats): (usize, usize) = (argument(1), argument(2));
    let row = |i| (0..n).map(|j| ((i * 31 + j * 17) % 41) as f64).collect();
    let a: Vec<Vec<f64>> = (0..n).map(row).collect();
    let b = a.clone();
    let timed = |_| {
        let start = Instant::now();
        black_box(product(black_box(&a), black_box(&b)));
        start.elapsed()
    };
    let least = (0..repeats).map(timed).min().unwrap();
    println!("{}", least.as_nanos() as f32 / 1e9);
}
