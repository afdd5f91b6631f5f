//! The same product by the crates `gemm` and `faer`, on flat matrices that need no copying.

mod turns;

use faer::{linalg::matmul::matmul, Accum, MatMut, MatRef, Par};
use gemm::{gemm, Parallelism};

fn by_faer(a: &[f64], b: &[f64], n: usize, threads: usize) -> Vec<f64> {
    let mut c = vec![0.0; n * n];
    let [a, b] = [a, b].map(|values| MatRef::from_row_major_slice(values, n, n));
    let sharing = match threads {
        1 => Par::Seq,
        _ => Par::rayon(threads),
    };
    let target = MatMut::from_row_major_slice_mut(&mut c, n, n);
    matmul(target, Accum::Replace, a, b, 1.0, sharing);
    c
}

fn by_gemm(a: &[f64], b: &[f64], n: usize, threads: usize) -> Vec<f64> {
    let mut c = vec![0.0; n * n];
    let sharing = match threads {
        1 => Parallelism::None,
        _ => Parallelism::Rayon(threads),
    };
    let (target, a, b, row) = (c.as_mut_ptr(), a.as_ptr(), b.as_ptr(), n as isize);
    // SAFETY: each of the three holds n rows of n elements.
    unsafe {
        gemm(
            n, n, n, target, 1, row, false, a, 1, row, b, 1, row, 0.0, 1.0, false, false, false,
            sharing,
        );
    }
    c
}

fn main() {
    let threads = std::env::args().nth(1).unwrap().parse().unwrap();
    turns::serve(|library, n, repeats| {
        let (a, b) = (turns::operand(n), turns::operand(n));
        let product = if library == "faer" { by_faer } else { by_gemm };
        turns::report(repeats, || product(&a, &b, n, threads), |c| c);
    });
}
