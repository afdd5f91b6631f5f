//! Finds out whether the memory that a loop reaches through raw pointers can be lent to a kernel as slices.

use super::*;

pub const ANY_I32: std::ops::RangeInclusive<i64> = i32::MIN as i64..=i32::MAX as i64;

pub fn exactly<A: TryInto<B>, B>(value: A) -> Option<B> {
    value.try_into().ok()
}

/// The least and the greatest value of an index. Each loop is given by its step and its trips.
#[inline]
pub fn extent(first: i64, loops: &[(i64, i64)]) -> Option<[i64; 2]> {
    let mut ends = [first; 2];
    for &(step, count) in loops {
        let end = &mut ends[usize::from(step > 0)];
        *end = end.checked_add(step.checked_mul(count - 1)?)?;
    }
    Some(ends)
}

pub fn enclosing(extents: &[[i64; 2]]) -> [i64; 2] {
    let widened = |all: [i64; 2], own: &[i64; 2]| [all[0].min(own[0]), all[1].max(own[1])];
    extents.iter().fold(extents[0], widened)
}

#[inline]
pub fn bounded(bounds: std::ops::RangeInclusive<i64>, ends: [i64; 2]) -> Option<()> {
    require(ends.iter().all(|end| bounds.contains(end)))
}

/// A loop's kernel is called on each trip, until it has run or never will.
pub fn kernel_is_ahead() -> bool {
    true
}

/// For how many trips an extent that moves by `step` stays within bounds. It may also have yet to come into them.
#[inline]
pub fn while_bounded(
    bounds: std::ops::RangeInclusive<i64>,
    [least, most]: [i64; 2],
    step: i64,
    is_ahead: &mut bool,
) -> Option<i64> {
    let (&low, &high) = (bounds.start(), bounds.end());
    if least < low || most > high {
        *is_ahead = (least >= low || step > 0) && (most <= high || step < 0);
        return None;
    }
    let room = if step > 0 {
        high.saturating_sub(most)
    } else {
        least.saturating_sub(low)
    };
    let further = room.checked_div(step.checked_abs()?);
    Some(further.map_or(i64::MAX, |count| count.saturating_add(1)))
}

/// In items, which it must be a whole number of.
pub fn distance<T, U>(start: *const T, end: *const U) -> Option<i64> {
    let bytes = exactly::<_, i64>(end as usize)? - exactly::<_, i64>(start as usize)?;
    let size = exactly(std::mem::size_of::<T>())?;
    (bytes.checked_rem(size)? == 0).then(|| bytes / size)
}

/// Every `stride`th item from one end to the other. The slice begins at `start`.
pub fn plane_of<T: Number>(whole: &[T], start: i64, ends: [i64; 2], stride: i64) -> Spare<T> {
    let part = &whole[(ends[0] - start) as usize..=(ends[1] - start) as usize];
    let mut plane = Spare::of_length(part.len().div_ceil(stride as usize), T::default());
    every_nth(part, stride as usize, &mut plane.0);
    plane
}

pub fn put_plane_back<T: Copy>(
    plane: &[T],
    whole: &mut [T],
    start: i64,
    ends: [i64; 2],
    stride: i64,
) {
    let part = &mut whole[(ends[0] - start) as usize..=(ends[1] - start) as usize];
    let last = plane.len() - 1;
    for (own, &item) in part.chunks_exact_mut(stride as usize).zip(plane) {
        own[0] = item;
    }
    part[last * stride as usize] = plane[last];
}

/// Memory that has been noted.
pub struct Noted<T>(*mut T, usize);

impl<T> Noted<T> {
    /// # Safety
    ///
    /// It must lie within one allocation, and nothing may write to it while the slice is in use.
    #[allow(unsafe_code)]
    pub unsafe fn as_read<'a>(&self) -> &'a [T] {
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }

    /// # Safety
    ///
    /// It must lie within one allocation, and nothing else may touch it while the slice is in use.
    #[allow(unsafe_code)]
    pub unsafe fn as_written<'a>(&self) -> &'a mut [T] {
        unsafe { std::slice::from_raw_parts_mut(self.0, self.1) }
    }
}

/// Stretches of memory, each with whether it is written.
pub struct Lent(Vec<(usize, usize, bool)>);

impl Lent {
    /// Where an index wraps was worked out for a `usize` of 64 bits.
    pub fn for_wide_targets() -> Option<Self> {
        (usize::BITS == 64).then_some(Self(Vec::new()))
    }

    /// The items from one end to the other, counted from `root`.
    pub fn note<T, P>(
        &mut self,
        root: *const P,
        ends: [i64; 2],
        is_written: bool,
    ) -> Option<Noted<T>> {
        let size = exactly(std::mem::size_of::<T>())?;
        let length = ends[1].checked_sub(ends[0])?.checked_add(1)?;
        let first = (root as usize).checked_add_signed(exactly(ends[0].checked_mul(size)?)?)?;
        let end = first.checked_add(exactly(length.checked_mul(size)?)?)?;
        let start = root.cast::<T>().wrapping_offset(ends[0] as isize);
        require(!root.is_null() && first != 0 && start.is_aligned())?;
        self.0.push((first, end, is_written));
        Some(Noted(start.cast_mut(), length as usize))
    }

    /// # Safety
    ///
    /// The loop must read this item.
    #[allow(unsafe_code)]
    pub unsafe fn read<T: Copy, P>(&mut self, root: *const P, at: i64) -> Option<T> {
        let own = self.note::<T, P>(root, [at; 2], false)?;
        Some(unsafe { *own.0 })
    }

    /// # Safety
    ///
    /// The loop must read each of these pointers of the table.
    #[allow(unsafe_code)]
    pub unsafe fn note_rows<T, P>(
        &mut self,
        table: *const P,
        rows: [i64; 2],
        ends: [i64; 2],
        is_written: bool,
    ) -> Option<Vec<Noted<T>>> {
        let table = self.note::<*const T, P>(table, rows, false)?;
        let rows = unsafe { table.as_read() }.iter();
        rows.map(|&row| self.note(row, ends, is_written)).collect()
    }

    /// Whether nothing that is written shares a byte with another stretch.
    pub fn is_apart(&mut self) -> Option<()> {
        self.0.sort_unstable();
        let (mut any_end, mut written_end) = (0, 0);
        for &(start, end, is_written) in &self.0 {
            require(start >= if is_written { any_end } else { written_end })?;
            any_end = end.max(any_end);
            written_end = if is_written { end } else { written_end };
        }
        Some(())
    }
}
