//! Takes the samples of a loop through its stages a few hundred at a time, ahead of that loop.

use super::*;

/// Each batch packs the matrices anew, and its sheets should stay in the second cache.
const BATCH_SAMPLES: usize = 512;
/// With fewer, packing costs more than it gains.
const FEWEST_SAMPLES: usize = 16;
/// It bounds the memory that is used, and the time that is spent on samples which the loop never reaches.
pub const MOST_IN_SAMPLE: usize = 1 << 14;

/// What one stage has made: a row for each sample of a batch.
pub struct Sheet<T: Number> {
    top: usize,
    columns: usize,
    values: Spare<T>,
}

#[allow(dead_code)] // a method is here if any of its name is called
impl<T: Number> Sheet<T> {
    pub fn blank(samples: &Range<usize>, columns: usize) -> Self {
        let values = Spare::of_length(samples.len() * columns, T::default());
        let top = samples.start;
        Self {
            top,
            columns,
            values,
        }
    }

    pub fn of_product<
        F: Fn(T, T, T) -> T + Sync,
        const H: usize,
        const L: usize,
        const WIDE: usize,
    >(
        samples: &Range<usize>,
        blocks: Blocks<T, F, H, L, WIDE>,
    ) -> Option<Self> {
        let mut sheet = Self::blank(samples, blocks.plan.columns);
        let mut rows: Vec<_> = sheet.values.0.chunks_mut(sheet.columns).collect();
        blocks.compute(sheet.top, &mut rows)?;
        Some(sheet)
    }

    #[inline]
    pub fn get(&self, sample: usize) -> Option<&[T]> {
        let rest = self.values.0.get((sample - self.top) * self.columns..)?;
        rest.get(..self.columns)
    }

    #[inline]
    pub fn row_of(&mut self, sample: usize) -> &mut [T] {
        &mut self.values.0[(sample - self.top) * self.columns..][..self.columns]
    }
}

pub struct Batches<T, F> {
    job: F,
    threads: usize,
    /// The samples that no batch has taken yet.
    waiting: Range<usize>,
    ready: std::iter::Flatten<std::vec::IntoIter<Vec<T>>>,
}

/// `products` has the columns and the steps of each.
pub fn in_batches<T: Send, F: Fn(Range<usize>) -> Option<Vec<T>> + Sync>(
    samples: usize,
    products: &[(usize, usize)],
    threads: usize,
    job: F,
) -> Option<Batches<T, F>> {
    require(
        products
            .iter()
            .all(|each| each.0.max(each.1) <= MOST_IN_SAMPLE),
    )?;
    let steps = products.iter().map(|each| each.0 * each.1).sum();
    let plan = Plan {
        rows: samples,
        columns: 1,
        steps,
        operations: 2,
        threads,
    };
    require(samples >= FEWEST_SAMPLES && plan.is_worth_it(1))?;
    Some(Batches {
        job,
        threads: plan.threads_for(samples),
        waiting: 0..samples,
        ready: Vec::new().into_iter().flatten(),
    })
}

impl<T: Send, F: Fn(Range<usize>) -> Option<Vec<T>> + Sync> Batches<T, F> {
    /// After a batch that fails, the loop does the rest by itself.
    #[inline(never)]
    fn run_next_batches(&mut self) {
        let (Range { start, end }, job) = (self.waiting.clone(), &self.job);
        let tops = (start..end).step_by(BATCH_SAMPLES).take(self.threads);
        let mut found: Vec<_> = tops
            .map(|top| (top..end.min(top + BATCH_SAMPLES), None))
            .collect();
        side_by_side(self.threads, found.iter_mut(), |_, (samples, results)| {
            *results = job(samples.clone());
            Some(())
        });
        let is_whole = found.iter().all(|each| each.1.is_some());
        self.waiting.start = found
            .last()
            .filter(|_| is_whole)
            .map_or(end, |each| each.0.end);
        let results: Vec<_> = found.into_iter().map_while(|each| each.1).collect();
        self.ready = results.into_iter().flatten();
    }
}

impl<T: Send, F: Fn(Range<usize>) -> Option<Vec<T>> + Sync> Outputs for Batches<T, F> {
    type Value = T;

    fn begin_row(&mut self) -> Option<()> {
        None
    }

    #[inline]
    fn take_value(&mut self) -> Option<T> {
        self.ready.next().or_else(|| {
            require(!self.waiting.is_empty())?;
            self.run_next_batches();
            self.ready.next()
        })
    }
}
