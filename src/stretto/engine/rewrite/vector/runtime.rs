//! SIMD kernels, written by Stretto. Each lane has an output of its own, so every sum keeps its order. Only a kernel
//! that calls `added_up` or `has_fma` rounds in another way than its loop, and `--float relaxed` allowed that.
//!
//! A kernel gives `None` wherever the loop that it stands for might panic or do something else, and that loop then runs.
#![allow(
    dead_code,
    unused_imports,
    unused_variables,
    unused_parens,
    clippy::complexity,
    clippy::manual_memcpy,
    clippy::style
)]

use std::array::from_fn;
use std::convert::TryInto;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;

pub(super) const ONE_THREAD: usize = 1;
pub(super) const MANY_THREADS: usize = usize::MAX;
/// Less work than this is left to the original loop.
const FEWEST_STEPS: usize = 500;
/// For a loop inside another: one row of a square of that size.
const FEWEST_IN_ROW: usize = FEWEST_STEPS.isqrt();
/// Starting a thread takes as long as a tenth of these.
const OPERATIONS_PER_THREAD: usize = 1 << 22;
/// About a tenth of a millisecond.
const BRIEF_WAIT: usize = 5000;
/// A tile of this many rows stays in registers.
const ROWS: usize = 4;
/// So many rows share what is packed for one block of lanes.
const MOST_HEIGHT: usize = 256;
/// These two bound the memory that is used.
const MOST_SLOTS: usize = 1 << 16;
const MOST_PACKED: usize = 1 << 20;

/// Runs `work`, compiled for the widest vectors that this processor has. NEON needs no test.
#[inline(always)]
#[allow(unsafe_code)]
pub(super) fn widest<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx512f,avx512dq,avx512bw,avx512vl")]
        unsafe fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[target_feature(enable = "avx2,fma")]
        unsafe fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        if has_avx512() {
            // SAFETY: the processor has these features.
            return unsafe { with_avx512(work) };
        }
        if has_fma() {
            // SAFETY: the processor has these features.
            return unsafe { with_avx2(work) };
        }
    }
    work()
}

#[inline(always)]
fn has_avx512() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512vl");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Whether `mul_add` is one instruction under `widest`.
#[inline(always)]
fn has_fma() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    #[cfg(not(target_arch = "x86_64"))]
    cfg!(target_arch = "aarch64")
}

/// This thread and some others take the shares in turn, each with its number, so all are done if none can be started.
fn side_by_side<S>(
    threads: usize,
    shares: impl Iterator<Item = S> + Send,
    work: impl Fn(usize, S) -> Option<()> + Sync,
) -> Option<()> {
    let queue = Mutex::new(shares.enumerate());
    let take_turns = || {
        let next = || queue.lock().ok()?.next();
        std::iter::from_fn(next).try_for_each(|(number, share)| work(number, share))
    };
    if threads == 1 {
        return take_turns();
    }
    let unfinished = AtomicUsize::new(0);
    with_helpers(threads - 1, &|| {
        unfinished.fetch_add(1, Ordering::Relaxed);
        if take_turns().is_some() {
            unfinished.fetch_sub(1, Ordering::Relaxed);
        }
    });
    require(unfinished.into_inner() == 0)
}

/// A thread that stays for the next call. It holds the lock on its task for as long as it works on it.
#[derive(Default)]
struct Helper {
    task: Mutex<Option<&'static (dyn Fn() + Sync)>>,
    is_wanted: AtomicBool,
}

impl Helper {
    fn started() -> Option<(Arc<Self>, thread::Thread)> {
        let helper = Arc::new(Self::default());
        let own = Arc::clone(&helper);
        let handle = thread::Builder::new().spawn(move || own.serve()).ok()?;
        Some((helper, handle.thread().clone()))
    }

    fn serve(&self) {
        loop {
            wait_briefly(|| self.is_wanted.load(Ordering::Relaxed));
            while !self.is_wanted.swap(false, Ordering::Relaxed) {
                thread::park();
            }
            let held = self.task();
            if let Some(task) = *held {
                task();
            }
        }
    }

    fn task(&self) -> MutexGuard<'_, Option<&'static (dyn Fn() + Sync)>> {
        self.task.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Takes the task back from these helpers, however the call that lent it ends.
struct Loan<'a>(&'a [(Arc<Helper>, thread::Thread)]);

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        for (helper, _) in self.0 {
            wait_briefly(|| helper.task.try_lock().is_ok());
            *helper.task() = None;
        }
    }
}

/// Runs the task here, and on each helper that gets to it before this thread is done. One call has them at a time.
#[allow(unsafe_code)]
fn with_helpers(count: usize, task: &(dyn Fn() + Sync)) {
    static HELPERS: Mutex<Vec<(Arc<Helper>, thread::Thread)>> = Mutex::new(Vec::new());
    let Ok(mut helpers) = HELPERS.try_lock() else {
        return task();
    };
    let missing = count.saturating_sub(helpers.len());
    helpers.extend((0..missing).filter_map(|_| Helper::started()));
    let loan = Loan(&helpers[..count.min(helpers.len())]);
    // SAFETY: a helper uses it only under its lock, and `loan` clears it under that lock before this function ends.
    let lent: &'static (dyn Fn() + Sync) = unsafe { std::mem::transmute(task) };
    for (helper, thread) in loan.0 {
        *helper.task() = Some(lent);
        helper.is_wanted.store(true, Ordering::Relaxed);
        thread.unpark();
    }
    task();
}

/// Waking from sleep takes as long as a small share of work does.
fn wait_briefly(is_over: impl Fn() -> bool) {
    for _ in (0..BRIEF_WAIT).take_while(|_| !is_over()) {
        std::hint::spin_loop();
    }
}

trait Number: Copy + Default + Send + Sync + 'static {}
impl<T: Copy + Default + Send + Sync + 'static> Number for T {}

/// The outputs of one row, for one block of lanes.
type Slot<T, const L: usize> = Option<[T; L]>;

/// Given its first row and its first column, it fills a slot for each of its rows.
trait Job<T, const L: usize>: Fn(usize, usize, &mut [Slot<T, L>]) -> Option<()> + Sync {}
impl<T, const L: usize, F: Fn(usize, usize, &mut [Slot<T, L>]) -> Option<()> + Sync> Job<T, L>
    for F
{
}

struct Plan {
    rows: usize,
    columns: usize,
    /// The inner loops' trips for one output, and the arithmetic in one trip.
    steps: usize,
    operations: usize,
    threads: usize,
}

impl Plan {
    fn is_worth_it(&self, lanes: usize) -> bool {
        let outputs = self.rows.saturating_mul(self.columns);
        let is_enough = outputs.saturating_mul(self.steps) >= FEWEST_STEPS;
        self.columns >= lanes && outputs > 0 && outputs < usize::MAX / 4 && is_enough
    }

    fn threads_for(&self, outputs: usize) -> usize {
        static CORES: OnceLock<usize> = OnceLock::new();
        let operations = outputs
            .saturating_mul(self.steps)
            .saturating_mul(self.operations);
        match self.threads.min(operations / OPERATIONS_PER_THREAD) {
            0 | 1 => 1,
            wanted => wanted
                .min(*CORES.get_or_init(|| thread::available_parallelism().map_or(1, usize::from))),
        }
    }
}

/// The slots of some consecutive jobs. Jobs go across the blocks of lanes, and then down by `height` rows.
struct Table<T, const L: usize> {
    plan: Plan,
    blocks: usize,
    height: usize,
    jobs: usize,
    first_slot: usize,
    slots: Vec<Slot<T, L>>,
}

impl<T: Copy + Send, const L: usize> Table<T, L> {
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
            slots: Vec::new(),
        })
    }

    /// The last block starts early, so that it is full.
    fn column_of_block(&self, block: usize) -> usize {
        (block * L).min(self.plan.columns - L)
    }

    fn slot_of_row(&self, row: usize) -> usize {
        row / self.height * self.blocks * self.height + row % self.height
    }

    fn threads_for(&self, jobs: usize) -> usize {
        self.plan.threads_for(jobs * self.height * L)
    }

    fn run_jobs(&mut self, jobs: Range<usize>, job: &impl Job<T, L>) {
        let mut slots = std::mem::take(&mut self.slots);
        slots.clear();
        if slots.try_reserve(jobs.len() * self.height).is_ok() {
            slots.resize(jobs.len() * self.height, None);
        }
        let (rows, columns, blocks, height) =
            (self.plan.rows, self.plan.columns, self.blocks, self.height);
        let threads = self.threads_for(jobs.len());
        let share = jobs.len().div_ceil(threads);
        // Where a job fails, its slots stay empty.
        side_by_side(threads, slots.chunks_mut(share * height), |place, slots| {
            for (number, own) in (jobs.start + place * share..).zip(slots.chunks_mut(height)) {
                let (top, left) = (
                    number / blocks * height,
                    (number % blocks * L).min(columns - L),
                );
                run_job(job, top, left, &mut own[..height.min(rows - top)]);
            }
            Some(())
        });
        (self.first_slot, self.slots) = (jobs.start * height, slots);
    }

    fn visit_values(&self, mut visit: impl FnMut(usize, usize, T)) {
        for row in 0..self.plan.rows {
            let slots = self.slots[self.slot_of_row(row)..]
                .iter()
                .step_by(self.height);
            for (block, lanes) in slots.take(self.blocks).flatten().enumerate() {
                for lane in 0..L {
                    visit(row, self.column_of_block(block) + lane, lanes[lane]);
                }
            }
        }
    }
}

#[inline(never)]
fn run_job<T, const L: usize>(
    job: &impl Job<T, L>,
    top: usize,
    left: usize,
    slots: &mut [Slot<T, L>],
) -> Option<()> {
    widest(
        #[inline(always)]
        || job(top, left, slots),
    )
}

/// Every output, or none.
fn complete<T: Copy + Send, const L: usize>(
    plan: Plan,
    job: impl Job<T, L>,
) -> Option<Table<T, L>> {
    let mut table = Table::planned(plan)?;
    // The last outputs go first, so that no memory is taken for ones that are not there.
    let (top, left) = (table.plan.rows - 1, table.plan.columns - L);
    run_job(&job, top, left, &mut [None])?;
    table.run_jobs(0..table.jobs, &job);
    let filled = table.slots.iter().flatten().count();
    (filled == table.plan.rows * table.blocks).then_some(table)
}

/// Outputs that are computed in batches, ahead of the loops that use them.
pub(super) trait Outputs {
    type Value;
    fn begin_row(&mut self) -> Option<()>;
    fn take_value(&mut self) -> Option<Self::Value>;
    /// The next values of this row, as far as they lie side by side.
    fn take_run(&mut self, most: usize) -> &[Self::Value] {
        &[]
    }
    /// The whole of this row, if it has a list of its own and no more than `most` values.
    fn take_row(&mut self, most: usize) -> Option<Vec<Self::Value>> {
        None
    }
}

#[inline]
pub(super) fn next_row(outputs: &mut Option<impl Outputs>) {
    if outputs.as_mut().and_then(Outputs::begin_row).is_none() {
        *outputs = None;
    }
}

#[inline]
pub(super) fn next_value<O: Outputs>(outputs: &mut Option<O>) -> Option<O::Value> {
    outputs.as_mut()?.take_value()
}

/// For a loop that only pushes its outputs. It pushes those that are ready, and gives the rest of the range.
#[inline]
pub(super) fn push_ready<R: Iterator, T: Copy>(
    mut range: R,
    outputs: &mut Option<impl Outputs<Value = T>>,
    list: &mut Vec<T>,
) -> R {
    if let Some(outputs) = outputs {
        let (wanted, before) = (range.size_hint().0, list.len());
        let is_new = before == 0 && list.capacity() <= wanted;
        match is_new.then(|| outputs.take_row(wanted)).flatten() {
            Some(row) => *list = row,
            None => list.extend_from_slice(outputs.take_run(wanted)),
        }
        if let Some(last) = (list.len() - before).checked_sub(1) {
            range.nth(last);
        }
    }
    range
}

struct Ahead<T, F, const L: usize> {
    table: Table<T, L>,
    job: F,
    rows_begun: usize,
    row_slot: usize,
    blocks_begun: usize,
    current: Slot<T, L>,
    lane: usize,
}

fn ahead<T: Copy + Send, F: Job<T, L>, const L: usize>(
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

impl<T: Copy + Send, F: Job<T, L>, const L: usize> Outputs for Ahead<T, F, L> {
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
            if slot.wrapping_sub(table.first_slot) >= table.slots.len() {
                run_batch(table, slot, &self.job);
            }
            self.current = table.slots.get(slot - table.first_slot).copied().flatten();
            (self.blocks_begun, self.lane) = (block + 1, block * L - table.column_of_block(block));
        }
        self.lane += 1;
        Some(self.current.as_ref()?[self.lane - 1])
    }
}

#[inline(never)]
fn run_batch<T: Copy + Send, const L: usize>(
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

#[inline(always)]
fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

#[inline(always)]
fn nonzero(count: usize) -> Option<usize> {
    (count > 0).then_some(count)
}

fn trips(range: impl Iterator) -> usize {
    range.size_hint().0
}

#[inline(always)]
fn each<T: Copy, const N: usize>(mut make: impl FnMut(usize) -> Option<T>) -> Option<[T; N]> {
    let mut made = [make(0)?; N];
    for place in 1..N {
        made[place] = make(place)?;
    }
    Some(made)
}

/// An index that had wrapped on its way from `first` would not have come to `last`.
#[inline(always)]
fn run<T>(values: &[T], first: usize, last: usize, length: usize) -> Option<&[T]> {
    require(last.wrapping_sub(first) == length - 1)?;
    values.get(first..)?.get(..length)
}

#[inline(always)]
fn window<T: Copy, const L: usize>(values: &[T], first: usize, last: usize) -> Option<[T; L]> {
    run(values, first, last, L)?.try_into().ok()
}

#[inline(always)]
fn pack<T>(panel: &mut Vec<T>, lanes: T) -> Option<()> {
    require(panel.len() < MOST_PACKED)?;
    panel.push(lanes);
    Some(())
}

#[inline(always)]
fn gathered<T>(length: usize, lanes: impl Fn(usize) -> T) -> Option<Vec<T>> {
    require(length <= MOST_PACKED)?;
    let mut panel = Vec::with_capacity(length);
    for place in 0..length {
        panel.push(lanes(place));
    }
    Some(panel)
}

#[inline(always)]
fn front<'a, T>(rest: &mut &'a [T], length: usize) -> Option<&'a [T]> {
    let taken = rest.get(..length)?;
    *rest = &rest[length..];
    Some(taken)
}

#[inline(always)]
fn grown<T: Copy + Default>(list: &mut Vec<T>, more: usize) -> &mut [T] {
    let start = list.len();
    list.resize(start + more, T::default());
    &mut list[start..][..more]
}

/// In pairs, which takes the fewest steps and loses the least to rounding.
#[inline(always)]
fn added_up<T: Copy, const L: usize>(first: T, mut parts: [T; L], add: impl Fn(T, T) -> T) -> T {
    for level in (0..L.ilog2()).rev() {
        for lane in 0..1 << level {
            parts[lane] = add(parts[lane], parts[lane + (1 << level)]);
        }
    }
    add(first, parts[0])
}

/// Whether rows that share one list, each given by its first and last index, share no element.
fn is_spread(rows: usize, columns: usize, ends: impl Fn(usize) -> (usize, usize)) -> bool {
    let is_whole = |row| ends(row).1.wrapping_sub(ends(row).0) == columns - 1;
    (0..rows).all(is_whole) && (1..rows).all(|row| ends(row - 1).1 < ends(row).0)
}
