//! Checked reads of slices, and sums in lanes.

use super::*;

/// It bounds the memory that is used.
const MOST_PACKED: usize = 1 << 20;

#[inline(always)]
pub fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

#[inline(always)]
pub fn nonzero(count: usize) -> Option<usize> {
    (count > 0).then_some(count)
}

pub fn trips(range: impl Iterator) -> usize {
    range.size_hint().0
}

#[inline(always)]
pub fn each<T: Copy, const N: usize>(mut make: impl FnMut(usize) -> Option<T>) -> Option<[T; N]> {
    let mut made = [make(0)?; N];
    for (place, own) in made.iter_mut().enumerate().skip(1) {
        *own = make(place)?;
    }
    Some(made)
}

/// An index that had wrapped on its way from `first` would not have come to `last`.
#[inline(always)]
pub fn run<T>(values: &[T], first: usize, last: usize, length: usize) -> Option<&[T]> {
    require(last.wrapping_sub(first) == length - 1)?;
    values.get(first..)?.get(..length)
}

#[inline(always)]
pub fn window<T: Copy, const L: usize>(values: &[T], first: usize, last: usize) -> Option<[T; L]> {
    run(values, first, last, L)?.try_into().ok()
}

#[inline(always)]
pub fn window_at<T: Copy, const L: usize>(values: &[T], first: usize) -> Option<[T; L]> {
    values.get(first..)?.first_chunk().copied()
}

#[inline(always)]
pub fn pack<T>(panel: &mut Vec<T>, lanes: T) -> Option<()> {
    require(panel.len() < MOST_PACKED)?;
    if panel.capacity() == 0 {
        // Growing from nothing would cost a small product more than its arithmetic.
        panel.reserve(128);
    }
    panel.push(lanes);
    Some(())
}

#[inline(always)]
pub fn gathered<T>(length: usize, lanes: impl Fn(usize) -> T) -> Option<Vec<T>> {
    require(length <= MOST_PACKED)?;
    let mut panel = Vec::with_capacity(length);
    for place in 0..length {
        panel.push(lanes(place));
    }
    Some(panel)
}

#[inline(always)]
pub fn front<'a, T>(rest: &mut &'a [T], length: usize) -> Option<&'a [T]> {
    let taken = rest.get(..length)?;
    *rest = &rest[length..];
    Some(taken)
}

#[inline(always)]
pub fn grown<T: Copy + Default>(list: &mut Vec<T>, more: usize) -> &mut [T] {
    let start = list.len();
    list.resize(start + more, T::default());
    &mut list[start..][..more]
}

/// What a cast gives for an integer type with these limits, and with 16 bits at most.
#[inline(always)]
#[allow(unsafe_code)]
pub fn truncated_f32<T: Into<i32>>(value: f32, least: T, most: T) -> i32 {
    let number = if value.is_nan() { 0.0 } else { value };
    let [least, most] = [least, most].map(|limit| limit.into().clamp(-65536, 65536) as f32);
    // SAFETY: it is a number, and an `i32` holds it.
    unsafe { number.clamp(least, most).to_int_unchecked() }
}

/// What a cast gives for an integer type with these limits.
#[inline(always)]
#[allow(unsafe_code)]
pub fn truncated_f64<T: Into<i32>>(value: f64, least: T, most: T) -> i32 {
    let number = if value.is_nan() { 0.0 } else { value };
    let within = number.clamp(least.into().into(), most.into().into());
    // SAFETY: it is a number, and an `i32` holds it.
    unsafe { within.to_int_unchecked() }
}

/// Of integers of up to 32 bits, which no vector divides. An `f64` is exact enough never to round to the next one.
#[inline(always)]
pub fn quotients<const L: usize>(operands: impl Fn(usize) -> (f64, f64)) -> Option<[i32; L]> {
    // A whole number that is added to this becomes its lowest bits.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    let (mut found, mut may_panic) = ([0; L], false);
    for (lane, own) in found.iter_mut().enumerate() {
        let (dividend, divisor) = operands(lane);
        may_panic |= (divisor == 0.0) | (divisor == -1.0);
        *own = ((dividend / divisor).trunc() + SHIFT).to_bits() as i32;
    }
    (!may_panic).then_some(found)
}

/// In pairs, which takes the fewest steps and loses the least to rounding.
#[inline(always)]
pub fn added_up<T: Copy, const L: usize>(
    first: T,
    mut parts: [T; L],
    add: impl Fn(T, T) -> T,
) -> T {
    for level in (0..L.ilog2()).rev() {
        for lane in 0..1 << level {
            parts[lane] = add(parts[lane], parts[lane + (1 << level)]);
        }
    }
    add(first, parts[0])
}

/// Whether rows that share one list, each given by its first and last index, share no element.
pub fn is_spread(rows: usize, columns: usize, ends: impl Fn(usize) -> (usize, usize)) -> bool {
    let is_whole = |row| ends(row).1.wrapping_sub(ends(row).0) == columns - 1;
    (0..rows).all(is_whole) && (1..rows).all(|row| ends(row - 1).1 < ends(row).0)
}
