//! The scalar expert: plain loops, built with the vectorizers switched off.

pub mod harness;

use harness::{ElementType, Number, Pattern, Request};

fn dot<T: Number>(a: &[T], b: &[T]) -> T {
    let products = a.iter().zip(b).map(|(&x, &y)| x * y);
    products.fold(T::default(), |sum, product| sum + product)
}

fn matmul<T: Number>([_, n, k]: [usize; 3], a: &[T], b: &[T], out: &mut [T]) {
    for (out_row, a_row) in out.chunks_exact_mut(n).zip(a.chunks_exact(k)) {
        out_row.fill(T::default());
        for (&x, b_row) in a_row.iter().zip(b.chunks_exact(n)) {
            for (sum, &y) in out_row.iter_mut().zip(b_row) {
                *sum = *sum + x * y;
            }
        }
    }
}

fn dot_each<'a, T: Number + 'a>(rows: impl Iterator<Item = &'a [T]>, b: &[T], out: &mut [T]) {
    for (sum, row) in out.iter_mut().zip(rows) {
        *sum = dot(row, b);
    }
}

fn stencil<T: Number>(grid: &[T], out: &mut [T]) {
    let [up, down, left, right, centre] = harness::neighbours(grid, out.len());
    for i in 0..out.len() {
        out[i] = up[i] + down[i] + left[i] + right[i] - centre[i];
    }
}

unsafe fn time<T: Number>(request: &Request) -> f64 {
    harness::time::<T>(request, |a, b, out| match request.pattern {
        Pattern::Matmul => matmul(request.shape, a, b, out),
        Pattern::Convolution => dot_each(a.windows(b.len()), b, out),
        Pattern::Matvec => dot_each(a.chunks_exact(b.len()), b, out),
        Pattern::Stencil => stencil(a, out),
        Pattern::Dot => out[0] = dot(a, b),
        Pattern::Reduction => out[0] = a.iter().fold(T::default(), |sum, &x| sum + x),
        Pattern::Elementwise => harness::add(a, b, out),
    })
}

/// # Safety
///
/// As for `harness::time`.
#[no_mangle]
pub unsafe extern "C" fn stretto_time(request: &Request) -> f64 {
    match request.element_type {
        ElementType::F32 => time::<f32>(request),
        ElementType::F64 => time::<f64>(request),
        ElementType::I32 => time::<i32>(request),
        ElementType::I64 => time::<i64>(request),
    }
}
