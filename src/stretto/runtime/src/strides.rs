//! Reads for lanes whose elements do not lie side by side.

use super::*;

/// Up to here, an index that wraps between two lanes cannot come back to where it would have been.
const MOST_STRIDE: usize = 1 << 24;
/// It bounds the memory that is used.
const MOST_IN_PLANES: usize = 1 << 24;
/// So many of each plane are copied while their source is in the cache.
const PLANE_PIECE: usize = 256;

/// Every `S`th element from `first` to `last`. The compiler takes whole vectors, and shuffles them.
#[inline(always)]
pub fn strided<T: Copy, const L: usize, const S: usize>(
    values: &[T],
    first: usize,
    last: usize,
) -> Option<[T; L]> {
    let span = run(values, first, last, (L - 1) * S + 1)?;
    Some(from_fn(|lane| span[lane * S]))
}

/// Copies the first element of `span`, and every `stride`th after it, as far as it goes.
pub fn every_nth<T: Copy>(span: &[T], stride: usize, found: &mut [T]) {
    #[inline(always)]
    fn by<T: Copy>(span: &[T], stride: usize, found: &mut [T]) {
        let groups = span.chunks_exact(stride);
        if let (Some(own), Some(&last)) = (found.get_mut(groups.len()), groups.remainder().first())
        {
            *own = last;
        }
        for (own, group) in found.iter_mut().zip(groups) {
            *own = group[0];
        }
    }
    up_to_avx2(
        #[inline(always)]
        || match stride {
            2 => by(span, 2, found),
            3 => by(span, 3, found),
            4 => by(span, 4, found),
            _ => by(span, stride, found),
        },
    )
}

/// The least and the greatest of some indexes, among those at the first and last trips of their loops.
pub fn reach_of<const N: usize, const M: usize>(
    counts: [usize; N],
    indexes: impl Fn([usize; N]) -> [usize; M],
) -> [usize; 2] {
    let corner = |bits: usize| from_fn(|own| (bits >> own & 1) * counts[own].saturating_sub(1));
    let found = (0..1 << N).flat_map(|bits| indexes(corner(bits)));
    found.fold([usize::MAX, 0], |[least, most], own| {
        [least.min(own), most.max(own)]
    })
}

/// A copy of a part of a list, in which elements that were a stride apart, such as one channel's, lie side by side.
pub struct Planes<T: Number> {
    items: Spare<T>,
    held: Range<usize>,
    stride: usize,
    pitch: usize,
    /// 2⁶³ over the stride, rounded up. It is exact for far more than `MOST_IN_PLANES`.
    inverse: u64,
}

impl<T: Number> Planes<T> {
    /// None where it would copy much more than the kernel reads.
    pub fn of_list(
        values: &[T],
        [first, last]: [usize; 2],
        stride: usize,
        plan: &Plan,
    ) -> Option<Self> {
        let span = values.get(first..=last).filter(|_| plan.is_worth_it(1))?;
        let reads = (plan.rows * plan.columns).saturating_mul(plan.steps);
        require(span.len() <= MOST_IN_PLANES && span.len() / 4 <= reads)?;
        require((1..=MOST_STRIDE.min(span.len())).contains(&stride))?;
        let pitch = span.len().div_ceil(stride);
        let mut items = Spare::of_length(pitch * stride, T::default());
        for start in (0..pitch).step_by(PLANE_PIECE) {
            let sources = span[start * stride..].chunks(PLANE_PIECE * stride).next()?;
            for (plane, own) in items.0.chunks_mut(pitch).enumerate().take(sources.len()) {
                every_nth(&sources[plane..], stride, &mut own[start..]);
            }
        }
        Some(Self {
            items,
            held: first..last + 1,
            stride,
            pitch,
            inverse: (1 << 63) / stride as u64 + 1,
        })
    }

    #[inline(always)]
    pub fn lanes_at<const L: usize>(&self, first: usize, last: usize) -> Option<[T; L]> {
        window_at(self.run_at(first, last, L)?, 0)
    }

    /// So many elements, by their first and last indexes in the list.
    #[inline(always)]
    pub fn run_at(&self, first: usize, last: usize, length: usize) -> Option<&[T]> {
        require(self.held.start <= first && first <= last && last < self.held.end)?;
        require(last - first == (length - 1).checked_mul(self.stride)?)?;
        let place = first - self.held.start;
        let along = ((place as u128 * u128::from(self.inverse)) >> 63) as usize;
        let start = (place - along * self.stride) * self.pitch + along;
        self.items.0.get(start..)?.get(..length)
    }
}

/// A number of four or eight bytes, whose bits may be moved as a float's.
pub trait Word: Copy + Default {}
impl Word for f32 {}
impl Word for f64 {}
impl Word for i32 {}
impl Word for u32 {}

/// A row for each lane, all of one length.
pub struct LaneRows<'a, T, const L: usize>([&'a [T]; L]);

impl<'a, T: Word, const L: usize> LaneRows<'a, T, L> {
    #[inline(always)]
    pub fn of_lanes(rows: [&'a [T]; L]) -> Option<Self> {
        require(has_fma() || !cfg!(target_arch = "x86_64"))?;
        require(rows.iter().all(|row| row.len() == rows[0].len()))?;
        Some(Self(rows))
    }

    /// The lanes' elements at `N` places from `first` on, transposed in registers. A gather takes four times as long.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn turned<const N: usize>(&self, first: usize) -> Option<[[T; L]; N]> {
        self.0[0].get(first..)?.get(..N)?;
        let mut found = [[T::default(); L]; N];
        #[cfg(target_arch = "x86_64")]
        if L.is_multiple_of(8) && N.is_multiple_of(4) {
            // SAFETY: `of_lanes` has found AVX, and every row as long as the first.
            unsafe { turn_with_avx(&self.0, first, &mut found) };
            return Some(found);
        }
        for (place, lanes) in (first..).zip(&mut found) {
            *lanes = from_fn(|lane| self.0[lane][place]);
        }
        Some(found)
    }
}

/// Each half of a vector transposes a square of its own, so no shuffle crosses between them.
///
/// # Safety
///
/// Each row must have `N` elements from `first` on. `L` must be a multiple of eight, and `N` of four.
#[cfg(target_arch = "x86_64")]
#[inline]
#[allow(unsafe_code)]
#[target_feature(enable = "avx")]
unsafe fn turn_with_avx<T: Word, const L: usize, const N: usize>(
    rows: &[&[T]; L],
    first: usize,
    found: &mut [[T; L]; N],
) {
    use std::arch::x86_64::*;
    let side = 16 / std::mem::size_of::<T>();
    for lane in (0..L).step_by(2 * side) {
        for place in (0..N).step_by(side) {
            let at = |row: usize| rows[lane + row].as_ptr().wrapping_add(first + place).cast();
            let halves = |row| unsafe { _mm256_loadu2_m128(at(row + side), at(row)) };
            let mut put_two = |step: usize, one, other| unsafe {
                let (low, high) = found[place + step..].split_at_mut(1);
                let (low, high) = (low[0][lane..].as_mut_ptr(), high[0][lane..].as_mut_ptr());
                _mm256_storeu_ps(low.cast(), _mm256_shuffle_ps::<0x44>(one, other));
                _mm256_storeu_ps(high.cast(), _mm256_shuffle_ps::<0xee>(one, other));
            };
            let (a, b) = (halves(0), halves(1));
            if side == 2 {
                put_two(0, a, b);
            } else {
                let (c, d) = (halves(2), halves(3));
                put_two(0, _mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
                put_two(2, _mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
            }
        }
    }
}
