//! What the scalar and the SIMD library share: element types, the request, and the timed loop.

use std::hint::black_box;
use std::ops::{Add, Mul, Sub};
use std::time::Instant;

pub trait Number:
    Copy + Default + Send + Sync + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
}

impl Number for f32 {}
impl Number for f64 {}
impl Number for i32 {}
impl Number for i64 {}

/// In the order of `Pattern` in `patterns.py`, which also says what a shape holds.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Pattern {
    Matmul,
    Convolution,
    Matvec,
    Stencil,
    Dot,
    Reduction,
    Elementwise,
}

/// In the order of `ELEMENT_TYPES` in `timings.py`.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum ElementType {
    F32,
    F64,
    I32,
    I64,
}

/// Mirrored by `_Request` in `rust_expert.py`. All arrays are row-major.
#[repr(C)]
pub struct Request {
    pub pattern: Pattern,
    pub element_type: ElementType,
    pub instruction_set: u32,
    pub repetitions: u32,
    pub threads: usize,
    pub shape: [usize; 3],
    pub lengths: [usize; 3],
    pub arrays: [*mut u8; 3],
}

/// The seconds that `kernel` takes for all the repetitions.
///
/// # Safety
///
/// The request's arrays must be distinct, and hold `lengths` elements of type `T`.
#[inline(always)]
pub unsafe fn time<T>(request: &Request, kernel: impl Fn(&[T], &[T], &mut [T])) -> f64 {
    let (arrays, lengths) = (request.arrays, request.lengths);
    let a = std::slice::from_raw_parts(arrays[0].cast(), lengths[0]);
    let b = std::slice::from_raw_parts(arrays[1].cast(), lengths[1]);
    let out = std::slice::from_raw_parts_mut(arrays[2].cast(), lengths[2]);
    let start = Instant::now();
    for _ in 0..request.repetitions {
        kernel(black_box(a), black_box(b), black_box(&mut *out));
    }
    start.elapsed().as_secs_f64()
}

/// For a five-point stencil on a flat grid that has one extra row above and one below:
/// the points above, below, left and right of each of `count` points, and the points themselves.
#[inline(always)]
pub fn neighbours<T>(grid: &[T], count: usize) -> [&[T]; 5] {
    let width = (grid.len() - count) / 2;
    let shifted = |by: usize| &grid[by..by + count];
    let (up, down) = (shifted(0), shifted(2 * width));
    [
        up,
        down,
        shifted(width - 1),
        shifted(width + 1),
        shifted(width),
    ]
}

#[inline(always)]
pub fn add<T: Number>(a: &[T], b: &[T], out: &mut [T]) {
    for ((sum, &x), &y) in out.iter_mut().zip(a).zip(b) {
        *sum = x + y;
    }
}
