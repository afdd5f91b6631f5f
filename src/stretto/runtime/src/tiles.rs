//! Computes a nest in tiles of rows and lanes: all at once, or in batches ahead of the loops that use them.

use super::*;

/// A tile of this many rows stays in registers.
pub const ROWS: usize = 4;
/// So many rows share what is packed for one block of lanes.
const MOST_HEIGHT: usize = 256;
/// It bounds the memory that is used.
const MOST_SLOTS: usize = 1 << 16;

/// The outputs of one row, for one block of lanes.
pub type Slot<T, const L: usize> = Option<[T; L]>;

/// Given its first row and its first column, it fills a slot for each of its rows.
pub trait Job<T, const L: usize>: Fn(usize, usize, &mut [Slot<T, L>]) -> Option<()> + Sync {}
impl<T, const L: usize, F: Fn(usize, usize, &mut [Slot<T, L>]) -> Option<()> + Sync> Job<T, L>
    for F
{
}

/// Given a loop, the compiler may put the rows in lanes, and gather and scatter each step.
#[inline(always)]
pub fn for_rows<const N: usize>(mut work: impl FnMut(usize)) {
    const { assert!(N <= 4) };
    work(0);
    if N > 1 {
        work(1);
    }
    if N > 2 {
        work(2);
    }
    if N > 3 {
        work(3);
    }
}

/// The slots of some consecutive jobs. Jobs go across the blocks of lanes, and then down by `height` rows.
pub struct Table<T: Send + 'static, const L: usize> {
    plan: Plan,
    blocks: usize,
    height: usize,
    jobs: usize,
    #[allow(dead_code)] // only batches read it
    first_slot: usize,
    slots: Spare<Slot<T, L>>,
}

impl<T: Copy + Send + 'static, const L: usize> Table<T, L> {
    fn planned(plan: Plan) -> Option<Self> {
        require(plan.is_worth_it(L))?;
        let blocks = plan.columns.div_ceil(L);
        let height = (MOST_SLOTS / blocks).clamp(1, MOST_HEIGHT).min(plan.rows);
        let jobs = plan.rows.div_ceil(height) * blocks;
        Some(Self {
            plan,
            blocks,
            height,
            jobs,
            first_slot: 0,
            slots: Spare::of_length(0, None),
        })
    }

    /// The last block starts early, so that it is full.
    fn column_of_block(&self, block: usize) -> usize {
        (block * L).min(self.plan.columns - L)
    }

    fn slot_of_row(&self, row: usize) -> usize {
        match row < self.height {
            true => row,
            false => row / self.height * self.blocks * self.height + row % self.height,
        }
    }

    fn threads_for(&self, jobs: usize) -> usize {
        self.plan.threads_for(jobs * self.height * L)
    }

    fn run_jobs(&mut self, jobs: Range<usize>, job: &impl Job<T, L>) {
        let mut slots = std::mem::take(&mut self.slots.0);
        slots.clear();
        if slots.try_reserve(jobs.len() * self.height).is_ok() {
            slots.resize(jobs.len() * self.height, None);
        }
        let (plan, blocks, height) = (&self.plan, self.blocks, self.height);
        let threads = self.threads_for(jobs.len());
        let share = jobs.len().div_ceil(threads);
        // Where a job fails, its slots stay empty.
        side_by_side(threads, slots.chunks_mut(share * height), |place, slots| {
            let first = jobs.start + place * share;
            let corner = [first / blocks * height, first % blocks * L];
            run_from(corner, plan, job, slots.chunks_mut(height));
            Some(())
        });
        (self.first_slot, self.slots.0) = (jobs.start * height, slots);
    }

    /// Each with its row and its first column.
    #[inline(always)]
    pub fn visit_blocks(&self, mut visit: impl FnMut(usize, usize, &[T; L])) {
        up_to_avx2(
            #[inline(always)]
            || {
                for row in 0..self.plan.rows {
                    let slots = &self.slots.0[self.slot_of_row(row)..];
                    for block in 0..self.blocks {
                        if let Some(lanes) = &slots[block * self.height] {
                            visit(row, self.column_of_block(block), lanes);
                        }
                    }
                }
            },
        )
    }

    pub fn visit_values(&self, mut visit: impl FnMut(usize, usize, T)) {
        self.visit_blocks(
            #[inline(always)]
            |row, first, lanes| {
                for (lane, &value) in lanes.iter().enumerate() {
                    visit(row, first + lane, value);
                }
            },
        )
    }

    /// For loops whose rows are this table's columns.
    pub fn down_columns(self) -> impl Outputs<Value = T> {
        DownColumns {
            table: self,
            columns_begun: 0,
            slot: 0,
            lane: 0,
            rows_left: 0..0,
        }
    }
}

struct DownColumns<T: Send + 'static, const L: usize> {
    table: Table<T, L>,
    columns_begun: usize,
    slot: usize,
    lane: usize,
    rows_left: Range<usize>,
}

impl<T: Copy + Send + 'static, const L: usize> Outputs for DownColumns<T, L> {
    type Value = T;

    #[inline]
    fn begin_row(&mut self) -> Option<()> {
        let (table, column) = (&self.table, self.columns_begun);
        require(column < table.plan.columns)?;
        self.slot = column / L * table.height;
        self.lane = column - table.column_of_block(column / L);
        self.rows_left = 0..table.plan.rows;
        self.columns_begun += 1;
        Some(())
    }

    #[inline]
    fn take_value(&mut self) -> Option<T> {
        let slot = self.slot + self.table.slot_of_row(self.rows_left.next()?);
        Some(self.table.slots.0[slot].as_ref()?[self.lane])
    }
}

/// Runs a job for each piece of the slots, from this row and column on.
#[inline(never)]
fn run_from<T, const L: usize>(
    [mut top, mut left]: [usize; 2],
    plan: &Plan,
    job: &impl Job<T, L>,
    pieces: std::slice::ChunksMut<Slot<T, L>>,
) {
    widest(
        #[inline(always)]
        move || {
            for slots in pieces {
                let height = slots.len().min(plan.rows - top);
                job(top, left.min(plan.columns - L), &mut slots[..height]);
                left += L;
                if left >= plan.columns {
                    (top, left) = (top + height, 0);
                }
            }
        },
    )
}

/// Every output, or none.
pub fn complete<T: Copy + Send + 'static, const L: usize>(
    plan: Plan,
    job: impl Job<T, L>,
) -> Option<Table<T, L>> {
    let mut table = Table::planned(plan)?;
    // The last outputs go first, so that no memory is taken for ones that are not there.
    let (corner, mut last) = ([table.plan.rows - 1, table.plan.columns - L], [None]);
    run_from(corner, &table.plan, &job, last.chunks_mut(1));
    last[0]?;
    table.run_jobs(0..table.jobs, &job);
    let filled = table.slots.0.iter().flatten().count();
    (filled == table.plan.rows * table.blocks).then_some(table)
}

pub struct Ahead<T: Send + 'static, F, const L: usize> {
    table: Table<T, L>,
    job: F,
    #[allow(dead_code)] // a nest with a single row never reads it
    rows_begun: usize,
    row_slot: usize,
    blocks_begun: usize,
    current: Slot<T, L>,
    lane: usize,
}

pub fn ahead<T: Copy + Send + 'static, F: Job<T, L>, const L: usize>(
    plan: Plan,
    job: F,
) -> Option<Ahead<T, F, L>> {
    Some(Ahead {
        table: Table::planned(plan)?,
        job,
        rows_begun: 0,
        row_slot: 0,
        blocks_begun: 0,
        current: None,
        lane: L,
    })
}

impl<T: Copy + Send + 'static, F: Job<T, L>, const L: usize> Outputs for Ahead<T, F, L> {
    type Value = T;

    #[inline]
    fn begin_row(&mut self) -> Option<()> {
        require(self.rows_begun < self.table.plan.rows)?;
        self.row_slot = self.table.slot_of_row(self.rows_begun);
        (self.blocks_begun, self.lane) = (0, L);
        self.rows_begun += 1;
        Some(())
    }

    #[inline]
    fn take_value(&mut self) -> Option<T> {
        if self.lane >= L {
            let (table, block) = (&mut self.table, self.blocks_begun);
            require(block < table.blocks)?;
            let slot = self.row_slot + block * table.height;
            if slot.wrapping_sub(table.first_slot) >= table.slots.0.len() {
                run_batch(table, slot, &self.job);
            }
            self.current = table
                .slots
                .0
                .get(slot - table.first_slot)
                .copied()
                .flatten();
            (self.blocks_begun, self.lane) = (block + 1, block * L - table.column_of_block(block));
        }
        self.lane += 1;
        Some(self.current.as_ref()?[self.lane - 1])
    }
}

#[inline(never)]
fn run_batch<T: Copy + Send + 'static, const L: usize>(
    table: &mut Table<T, L>,
    slot: usize,
    job: &impl Job<T, L>,
) {
    let least = if table.height > 1 {
        table.blocks
    } else {
        MOST_HEIGHT
    };
    let most = (MOST_SLOTS / table.height / least).max(1) * least;
    let size = if table.threads_for(most.min(table.jobs)) > 1 {
        most
    } else {
        least
    };
    let first = slot / table.height / size * size;
    table.run_jobs(first..table.jobs.min(first + size), job);
}
