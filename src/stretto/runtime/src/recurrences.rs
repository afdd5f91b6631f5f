//! Rows of a table in which an output may depend on the one before it.

use super::*;

/// It bounds the memory that is used.
const MOST_IN_ROW: usize = 1 << 24;
/// A scan looks back over this many outputs at once, four by four.
const SPAN: usize = 16;
/// So many outputs are guessed at a time, in the first cache.
const PIECE: usize = 512;
/// So many outputs are tried, to see how they depend on the one before.
const MOST_PROBES: usize = 32;

pub fn new_row<T: Number>(columns: usize) -> Option<Vec<T>> {
    (columns <= MOST_IN_ROW).then(|| vec![T::default(); columns])
}

/// The first place and the length of each stretch in which the test gives one answer, if there are two at most.
#[inline(always)]
pub fn stretches_of(
    columns: usize,
    test: impl Fn(usize) -> bool + Copy,
) -> Option<impl Iterator<Item = (usize, usize)>> {
    let (opening, mut low, mut split) = (test(0), 0, columns);
    while low + 1 < split {
        let middle = (low + split) / 2;
        if test(middle) == opening {
            low = middle;
        } else {
            split = middle;
        }
    }
    require(widest(
        #[inline(always)]
        move || {
            (0..split).fold(true, |holds, place| holds & (test(place) == opening))
                & (split..columns).fold(true, |holds, place| holds & (test(place) != opening))
        },
    ))?;
    let both = [(0, split), (split, columns - split)];
    Some(IntoIterator::into_iter(both).filter(|each| each.1 > 0))
}

/// Whether a loop that counts up gets to the first index after the second.
#[inline(always)]
pub fn comes_later(index: usize, other: usize) -> bool {
    index > other
}

/// Whether none of the elements that are read is one of those that are written.
#[inline(always)]
pub fn is_outside(first_read: usize, read: usize, first_written: usize, written: usize) -> bool {
    first_read + read <= first_written || first_read >= first_written + written
}

/// The output before a stretch, if the indices from `ends[0]` to `ends[1]` are each one short of an output's.
#[inline(always)]
pub fn value_before<T: Copy>(
    row: &[T],
    found: &[T],
    ends: [usize; 2],
    [origin, first, length]: [usize; 3],
) -> Option<T> {
    let before = (origin + first).checked_sub(1)?;
    require(ends == [before, before + length - 1])?;
    match first {
        0 => row.get(before).copied(),
        _ => Some(found[first - 1]),
    }
}

#[inline(always)]
pub fn in_order<T: Copy>(slots: &mut [T], mut previous: T, step: impl Fn(usize, T) -> T) {
    for (place, slot) in slots.iter_mut().enumerate() {
        previous = step(place, previous);
        *slot = previous;
    }
}

/// What a scan needs of an integer.
pub struct Scoring<T, A, S> {
    /// Below and above any value that a table is likely to hold.
    pub far: [T; 2],
    pub plus: A,
    pub minus: S,
}

/// Gives what `in_order` does. It first guesses in lanes, and keeps the guess only as far as every step bears it out.
/// `steps` gives the step for a piece, from its first place and its length.
#[inline(always)]
pub fn by_scan<T: Copy + Ord, F: Fn(usize, T) -> T>(
    slots: &mut [T],
    mut previous: T,
    scoring: Scoring<T, impl Fn(T, T) -> T + Copy, impl Fn(T, T) -> T>,
    steps: impl Fn(usize, usize) -> F,
) {
    let done = guessed_outputs(slots, &mut previous, scoring, &steps);
    let rest = &mut slots[done..];
    in_order(rest, previous, steps(done, rest.len()));
}

/// The guess is that each output is the better of a candidate of its own, and of the one before plus a constant.
#[inline(always)]
#[allow(clippy::needless_range_loop)] // LLVM sees the slices' common length
fn guessed_outputs<T: Copy + Ord, F: Fn(usize, T) -> T>(
    slots: &mut [T],
    previous: &mut T,
    Scoring { far, plus, minus }: Scoring<T, impl Fn(T, T) -> T + Copy, impl Fn(T, T) -> T>,
    steps: &impl Fn(usize, usize) -> F,
) -> usize {
    let ([low, high], tried) = (far, slots.len().min(MOST_PROBES));
    let step = steps(0, tried);
    let mut probes = (0..tried).map(|place| (step(place, low), step(place, high)));
    let Some((from_low, from_high)) = probes.find(|each| each.0 != each.1) else {
        return 0;
    };
    let is_most = from_high > minus(high, from_high.min(high));
    let worst = if is_most { low } else { high };
    let (mut own, mut spare) = (
        Aligned([worst; SPAN + PIECE]),
        Aligned([worst; SPAN + PIECE]),
    );
    for (first, piece) in (0..).step_by(PIECE).zip(slots.chunks_mut(PIECE)) {
        let length = piece.len();
        let (step, filled) = (
            steps(first, length),
            SPAN + length.next_multiple_of(SPAN).min(PIECE),
        );
        let (own, spare) = (&mut own.0[..filled], &mut spare.0[..filled]);
        let candidates = &mut own[SPAN..][..length];
        for place in 0..length {
            candidates[place] = step(place, worst);
        }
        (own[SPAN - 1], own[SPAN]) = (*previous, step(0, *previous));
        if is_most {
            scan_in_place(own, spare, minus(from_high, high), plus, T::max);
        } else {
            scan_in_place(own, spare, minus(from_low, low), plus, T::min);
        }
        let (before, guessed) = (&own[SPAN - 1..][..length], &own[SPAN..][..length]);
        let mut holds = true;
        for place in 0..length {
            piece[place] = guessed[place];
            holds &= step(place, before[place]) == guessed[place];
        }
        if !holds {
            return first;
        }
        *previous = piece[length - 1];
    }
    slots.len()
}

/// Both lists start with `SPAN` values that stay as they are.
#[inline(always)]
fn scan_in_place<T: Copy>(
    values: &mut [T],
    spare: &mut [T],
    gap: T,
    plus: impl Fn(T, T) -> T + Copy,
    better: impl Fn(T, T) -> T + Copy,
) {
    let times_four = |each: T| plus(plus(each, each), plus(each, each));
    let far_gap = times_four(times_four(gap));
    look_back(spare, values, 1, gap, plus, better);
    look_back(values, spare, 4, times_four(gap), plus, better);
    for place in SPAN..values.len() {
        values[place] = better(values[place], plus(values[place - SPAN], far_gap));
    }
}

/// Each value takes in those that lie one, two and three strides before it.
#[inline(always)]
fn look_back<T: Copy>(
    found: &mut [T],
    values: &[T],
    stride: usize,
    gap: T,
    plus: impl Fn(T, T) -> T,
    better: impl Fn(T, T) -> T,
) {
    let found = &mut found[SPAN..];
    let back = |strides: usize| &values[SPAN - strides * stride..][..found.len()];
    let (own, one, two, three) = (back(0), back(1), back(2), back(3));
    for place in 0..found.len() {
        let near = better(own[place], plus(one[place], gap));
        let far = better(two[place], plus(three[place], gap));
        found[place] = better(near, plus(far, plus(gap, gap)));
    }
}
