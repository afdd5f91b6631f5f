//! Kernels on arrays of `L` lanes, which LLVM keeps in the vector registers of the calling function.
//!
//! They are built without LLVM's loop vectorizer, which would vectorize the integer kernels
//! a second time, across iterations, and fill them with gathers.
//!
//! `L` spans several registers, to hide the latency of an addition.
//! Matmul and convolution give each lane its own output, so their
//! sums keep their order. Dot, sum and matvec add lane by lane, which reorders floats.

use crate::harness::{self, Number};

const TILE_ROWS: usize = 4;
/// A panel of this depth stays in the first-level cache while the rows of a block pass over it.
const PANEL_DEPTH: usize = 256;
const BLOCK_ROWS: usize = 128;

#[inline(always)]
fn load<T: Number, const L: usize>(values: &[T]) -> [T; L] {
    let mut lanes = [T::default(); L];
    lanes.copy_from_slice(&values[..L]);
    lanes
}

#[inline(always)]
fn total<T: Number, const L: usize>(lanes: [T; L], rest: T) -> T {
    // Without the barrier, LLVM shapes the caller's loop around this last step and splits its vectors.
    let lanes = std::hint::black_box(&lanes);
    let mut four = [T::default(); 4];
    for group in lanes.chunks_exact(4) {
        four = [0, 1, 2, 3].map(|lane| four[lane] + group[lane]);
    }
    (four[0] + four[2]) + (four[1] + four[3]) + rest
}

#[inline(always)]
pub fn add<T: Number, const L: usize>(a: &[T], b: &[T], out: &mut [T]) {
    let whole = out.len() / L * L;
    let inputs = a.chunks_exact(L).zip(b.chunks_exact(L));
    for (sums, (x, y)) in out.chunks_exact_mut(L).zip(inputs) {
        let (mut lanes, y) = (load::<T, L>(x), load::<T, L>(y));
        for lane in 0..L {
            lanes[lane] = lanes[lane] + y[lane];
        }
        sums.copy_from_slice(&lanes);
    }
    harness::add(&a[whole..], &b[whole..], &mut out[whole..]);
}

/// Past 16 lanes, LLVM no longer unrolls this body, and so no longer vectorizes it.
#[inline(always)]
pub fn stencil<T: Number, const L: usize>(grid: &[T], out: &mut [T]) {
    let [up, down, left, right, centre] = harness::neighbours(grid, out.len());
    let whole = out.len() / L * L;
    for start in (0..whole).step_by(L) {
        let at = |row: &[T]| load::<T, L>(&row[start..]);
        let (mut lanes, d, l, r, c) = (at(up), at(down), at(left), at(right), at(centre));
        for lane in 0..L {
            lanes[lane] = lanes[lane] + d[lane] + l[lane] + r[lane] - c[lane];
        }
        out[start..start + L].copy_from_slice(&lanes);
    }
    for i in whole..out.len() {
        out[i] = up[i] + down[i] + left[i] + right[i] - centre[i];
    }
}

#[inline(always)]
pub fn sum<T: Number, const L: usize>(a: &[T]) -> T {
    let chunks = a.chunks_exact(L);
    let rest = chunks.remainder().iter().fold(T::default(), |s, &x| s + x);
    let mut lanes = [T::default(); L];
    for chunk in chunks {
        for lane in 0..L {
            lanes[lane] = lanes[lane] + chunk[lane];
        }
    }
    total(lanes, rest)
}

#[inline(always)]
pub fn dot<T: Number, const L: usize>(a: &[T], b: &[T]) -> T {
    let (left, right) = (a.chunks_exact(L), b.chunks_exact(L));
    let pairs = left.remainder().iter().zip(right.remainder());
    let rest = pairs.fold(T::default(), |s, (&x, &y)| s + x * y);
    if a.len() < L {
        return rest;
    }
    let mut lanes = [T::default(); L];
    for (x, y) in left.zip(right) {
        for lane in 0..L {
            lanes[lane] = lanes[lane] + x[lane] * y[lane];
        }
    }
    total(lanes, rest)
}

#[inline(always)]
pub fn matvec<T: Number, const L: usize>(matrix: &[T], vector: &[T], out: &mut [T]) {
    for (sum, row) in out.iter_mut().zip(matrix.chunks_exact(vector.len())) {
        // On a short row, adding up many lanes costs more than they save.
        *sum = if row.len() < 4 * L {
            dot::<T, 8>(row, vector)
        } else {
            dot::<T, L>(row, vector)
        };
    }
}

#[inline(always)]
pub fn convolution<T: Number, const L: usize>(signal: &[T], taps: &[T], out: &mut [T]) {
    let whole = out.len() / L * L;
    for start in (0..whole).step_by(L) {
        let mut lanes = [T::default(); L];
        for (&tap, window) in taps.iter().zip(signal[start..].windows(L)) {
            for lane in 0..L {
                lanes[lane] = lanes[lane] + tap * window[lane];
            }
        }
        out[start..start + L].copy_from_slice(&lanes);
    }
    for start in whole..out.len() {
        let pairs = taps.iter().zip(&signal[start..]);
        out[start] = pairs.fold(T::default(), |s, (&tap, &x)| s + tap * x);
    }
}

#[inline(always)]
fn multiply_add<T: Number, const L: usize>(sums: &mut [T; L], x: T, ys: &[T; L]) {
    for lane in 0..L {
        sums[lane] = sums[lane] + x * ys[lane];
    }
}

/// Adds `rows` times `panel` to a tile that stays in registers throughout.
#[inline(always)]
fn update_tile<T: Number, const L: usize>(
    tile: &mut [[T; L]; TILE_ROWS],
    rows: [&[T]; TILE_ROWS],
    panel: &[[T; L]],
) {
    let [mut first, mut second, mut third, mut fourth] = *std::hint::black_box(&mut *tile);
    let rows = rows.map(|row| &row[..panel.len()]);
    for (depth, ys) in panel.iter().enumerate() {
        multiply_add(&mut first, rows[0][depth], ys);
        multiply_add(&mut second, rows[1][depth], ys);
        multiply_add(&mut third, rows[2][depth], ys);
        multiply_add(&mut fourth, rows[3][depth], ys);
    }
    *tile = [first, second, third, fourth];
    std::hint::black_box(tile);
}

/// Copies rows of `b` into panels `L` columns wide, padding the last with zeros.
#[inline(always)]
fn pack<T: Number, const L: usize>(rows: &[T], n: usize, panels: &mut [[T; L]]) {
    let depth = rows.len() / n;
    for (level, row) in rows.chunks_exact(n).enumerate() {
        for (panel, columns) in row.chunks(L).enumerate() {
            panels[panel * depth + level] = padded(columns);
        }
    }
}

#[inline(always)]
fn padded<T: Number, const L: usize>(values: &[T]) -> [T; L] {
    if values.len() >= L {
        return load(values);
    }
    let mut lanes = [T::default(); L];
    lanes[..values.len()].copy_from_slice(values);
    lanes
}

#[inline(always)]
pub fn matmul<T: Number, const L: usize>([m, n, k]: [usize; 3], a: &[T], b: &[T], out: &mut [T]) {
    out.fill(T::default());
    let mut panels = vec![[T::default(); L]; n.div_ceil(L) * k.min(PANEL_DEPTH)];
    for level in (0..k).step_by(PANEL_DEPTH) {
        let depth = PANEL_DEPTH.min(k - level);
        pack(&b[level * n..(level + depth) * n], n, &mut panels);
        for block in (0..m).step_by(BLOCK_ROWS) {
            for (column, panel) in (0..n).step_by(L).zip(panels.chunks_exact(depth)) {
                for top in (block..m.min(block + BLOCK_ROWS)).step_by(TILE_ROWS) {
                    // Past the last row the tile repeats it, and computes the same sums again.
                    let rows: [usize; TILE_ROWS] = std::array::from_fn(|i| (top + i).min(m - 1));
                    let mut tile = [[T::default(); L]; TILE_ROWS];
                    for (sums, row) in tile.iter_mut().zip(rows) {
                        *sums = padded(&out[row * n + column..(row + 1) * n]);
                    }
                    update_tile(&mut tile, rows.map(|row| &a[row * k + level..]), panel);
                    for (sums, row) in tile.iter().zip(rows) {
                        let target = &mut out[row * n + column..(row + 1) * n];
                        match target.get_mut(..L) {
                            Some(whole) => whole.copy_from_slice(sums),
                            None => target.copy_from_slice(&sums[..n - column]),
                        }
                    }
                }
            }
        }
    }
}
