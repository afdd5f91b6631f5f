//! Products of a vector with a matrix that is packed once for many calls.

use super::*;

/// It bounds the memory that one matrix takes.
const MOST_PACKED_BYTES: usize = 1 << 26;

/// Where a caller keeps what was made of one matrix, for as long as that cannot change.
pub type PackPlace<'a> = Option<&'a std::cell::OnceCell<Box<dyn std::any::Any>>>;

/// A matrix as panels of `L` outputs, each with one entry for every step.
struct Panels<T, const L: usize> {
    /// These two are all that the entries depend on, apart from the matrix's elements.
    kernel: &'static str,
    shape: Vec<u64>,
    /// `None` if they could not be made, which is not tried again.
    entries: Option<Vec<Aligned<[T; L]>>>,
}

fn packed_entries<T: Number, const L: usize>(
    plan: &Plan,
    right: &Line<T>,
) -> Option<Vec<Aligned<[T; L]>>> {
    let count = plan.columns.div_ceil(L).checked_mul(plan.steps)?;
    require(count <= MOST_PACKED_BYTES / std::mem::size_of::<Aligned<[T; L]>>())?;
    let mut entries = Vec::new();
    entries.try_reserve_exact(count).ok()?;
    for first in (0..plan.columns).step_by(L) {
        for step in 0..plan.steps {
            let mut lanes = [T::default(); L];
            right(step, first, &mut lanes[..L.min(plan.columns - first)])?;
            entries.push(Aligned(lanes));
        }
    }
    Some(entries)
}

/// The outputs of a product with one row. `lines.right` is read in the first call only.
pub fn packed_product<T: Number, const L: usize>(
    plan: Plan,
    place: PackPlace,
    (kernel, shape): (&'static str, &[u64]),
    lines: Lines<T>,
    step: impl Fn(T, T, T) -> T + Sync,
) -> Option<Vec<T>> {
    require(plan.is_worth_it(1))?;
    let whole = [&[plan.columns as u64, plan.steps as u64], shape];
    let panels: &Panels<T, L> = place?
        .get_or_init(|| {
            let (shape, entries) = (whole.concat(), packed_entries(&plan, &lines.right));
            Box::new(Panels::<T, L> {
                kernel,
                shape,
                entries,
            })
        })
        .downcast_ref()?;
    require(panels.kernel == kernel)?;
    require(panels.shape.iter().eq(whole.iter().copied().flatten()))?;
    let entries = panels.entries.as_ref()?;
    let mut left = vec![T::default(); plan.steps];
    (lines.left)(0, 0, &mut left)?;
    let mut totals = vec![T::default(); plan.columns.next_multiple_of(L)];
    (lines.start)(0, 0, &mut totals[..plan.columns])?;
    let threads = plan.threads_for(plan.columns);
    let share = (totals.len() / L).div_ceil(threads);
    let shares = totals
        .chunks_mut(share * L)
        .zip(entries.chunks(share * plan.steps));
    side_by_side(threads, shares, |_, (totals, entries)| {
        fold_panels(totals, entries, &left, &step);
        Some(())
    })?;
    totals.truncate(plan.columns);
    (lines.finish)(0, 0, &mut totals)?;
    Some(totals)
}

#[inline(never)]
fn fold_panels<T: Number, const L: usize>(
    totals: &mut [T],
    entries: &[Aligned<[T; L]>],
    left: &[T],
    step: &impl Fn(T, T, T) -> T,
) {
    widest(
        #[inline(always)]
        || {
            for (totals, panel) in totals.chunks_exact_mut(L).zip(entries.chunks(left.len())) {
                let mut own: [T; L] = from_fn(|lane| totals[lane]);
                for (right, &left) in panel.iter().zip(left) {
                    for (total, &right) in own.iter_mut().zip(&right.0) {
                        *total = step(*total, left, right);
                    }
                }
                totals.copy_from_slice(&own);
            }
        },
    )
}

/// The outputs of one row, all computed.
pub struct Computed<T>(pub std::vec::IntoIter<T>);

impl<T> Outputs for Computed<T> {
    type Value = T;

    fn begin_row(&mut self) -> Option<()> {
        None
    }

    #[inline]
    fn take_value(&mut self) -> Option<T> {
        self.0.next()
    }
}
