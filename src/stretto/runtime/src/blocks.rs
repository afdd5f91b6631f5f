//! Products whose operands are packed for the caches.

use super::*;

/// So many steps of a tile's rows stay in the first cache, and of panels this wide in the second.
const DEPTH: usize = 256;
const PANELS_BYTES: usize = 2048;
/// Each thread packs the panels anew for this many rows.
const BAND_ROWS: usize = 2112;
const MOST_IN_BAND: usize = 1 << 22;
/// A row that is this long gets a list of its own, which the program can take without a copy.
const OWN_ROW_BYTES: usize = 2048;
/// These two bound the memory that is kept between calls.
const MOST_SPARES: usize = 32;
const MOST_SPARE_BYTES: usize = 1 << 23;

/// Given a line's number and a place in it, it fills in the values from there on.
pub type Line<'a, T> = Box<dyn Fn(usize, usize, &mut [T]) -> Option<()> + Sync + 'a>;

/// `left` gives a row's operand for each step, and `right` a step's operand for each column.
pub struct Lines<'a, T> {
    pub start: Line<'a, T>,
    pub left: Line<'a, T>,
    pub right: Line<'a, T>,
    pub finish: Line<'a, T>,
}

impl Lines<'_, ()> {
    /// Lines that fill in nothing only make their checks. It goes by stretches, as the steps may be far too many.
    pub fn hold_throughout(self, plan: &Plan) -> Option<()> {
        let columns = &mut vec![(); plan.columns];
        for row in 0..plan.rows {
            (self.start)(row, 0, columns)?;
            (self.finish)(row, 0, columns)?;
        }
        (0..plan.steps).step_by(DEPTH).try_for_each(|first| {
            let steps = &mut [(); DEPTH][..DEPTH.min(plan.steps - first)];
            (first..first + steps.len()).try_for_each(|step| (self.right)(step, 0, columns))?;
            (0..plan.rows).try_for_each(|row| (self.left)(row, first, steps))
        })
    }
}

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Aligned<T>(pub T);

/// Working memory with whatever it last held. Fresh pages would cost a small product a third of its time.
pub struct Spare<T: Send + 'static>(pub Vec<T>);
static SPARES: Mutex<Vec<Box<dyn std::any::Any + Send>>> = Mutex::new(Vec::new());

impl<T: Copy + Send> Spare<T> {
    pub fn of_length(length: usize, filler: T) -> Self {
        let kept = SPARES.lock().ok().and_then(|mut spares| {
            let place = spares.iter().rposition(|spare| spare.is::<Vec<T>>())?;
            spares.remove(place).downcast().ok()
        });
        let mut list: Vec<T> = kept.map_or(Vec::new(), |list| *list);
        list.reserve_exact(length.saturating_sub(list.len()));
        list.resize(length, filler);
        Self(list)
    }
}

impl<T: Send> Drop for Spare<T> {
    fn drop(&mut self) {
        let bytes = std::mem::size_of_val(&self.0[..]);
        if let (1..=MOST_SPARE_BYTES, Ok(mut spares)) = (bytes, SPARES.lock()) {
            if spares.len() < MOST_SPARES {
                spares.push(Box::new(std::mem::take(&mut self.0)));
            }
        }
    }
}

/// Outputs that each fold one row of operands with one column, in order.
/// A tile is `H` rows, six at most, by `L` columns, or by `WIDE` under AVX-512.
pub struct Blocks<'a, T, F, const H: usize, const L: usize, const WIDE: usize> {
    pub plan: Plan,
    pub lines: Lines<'a, T>,
    step: F,
}

impl<
        'a,
        T: Number,
        F: Fn(T, T, T) -> T + Sync,
        const H: usize,
        const L: usize,
        const WIDE: usize,
    > Blocks<'a, T, F, H, L, WIDE>
{
    pub fn planned(plan: Plan, lines: Lines<'a, T>, step: F) -> Option<Self> {
        require(plan.is_worth_it(L) && plan.columns <= MOST_IN_BAND)?;
        // The last column goes first, so that no memory is taken for ones that are not there.
        (lines.right)(0, plan.columns - 1, &mut [T::default()])?;
        Some(Self::of(plan, lines, step))
    }

    pub fn of(plan: Plan, lines: Lines<'a, T>, step: F) -> Self {
        Self { plan, lines, step }
    }

    pub fn in_bands(self) -> impl Outputs<Value = T> + 'a
    where
        F: 'a,
    {
        let (rows, columns, height) = (self.plan.rows, self.plan.columns, self.band_height());
        Bands::of(rows, columns, height, move |top, outputs| {
            self.compute(top, outputs)
        })
    }

    pub fn band_height(&self) -> usize {
        let threads = self.plan.threads_for(self.plan.rows * self.plan.columns);
        (BAND_ROWS * threads).min(MOST_IN_BAND / self.plan.columns)
    }

    /// `outputs` are the rows from `top` on. It fails only where one of the lines does.
    #[inline(never)]
    pub fn compute(&self, top: usize, outputs: &mut [&mut [T]]) -> Option<()> {
        let threads = self.plan.threads_for(outputs.len() * self.plan.columns);
        let parts = outputs.len().div_ceil(BAND_ROWS).next_multiple_of(threads);
        let height = outputs.len().div_ceil(parts).next_multiple_of(H);
        side_by_side(threads, outputs.chunks_mut(height), |number, outputs| {
            // Narrow outputs would leave most of a wide tile idle.
            if has_avx512() && self.plan.columns > WIDE / 2 {
                self.fill_band::<WIDE>(top + number * height, outputs)
            } else {
                self.fill_band::<L>(top + number * height, outputs)
            }
        })
    }

    fn fill_band<const N: usize>(&self, top: usize, outputs: &mut [&mut [T]]) -> Option<()> {
        let (columns, steps, zero) = (self.plan.columns, self.plan.steps, T::default());
        let depth = steps.div_ceil(steps.div_ceil(DEPTH));
        // Processors without AVX-512 mostly have a second cache of half the size, or less.
        let bytes = PANELS_BYTES >> usize::from(!has_avx512());
        let width = columns.min(bytes / std::mem::size_of::<T>());
        let width = width.next_multiple_of(N);
        // One more than `depth`, so that the panels do not compete for the same places in the cache.
        let mut panels = Spare::of_length((depth + 1) * width / N, Aligned([zero; N]));
        let mut left = Spare::of_length(outputs.len().div_ceil(H), [[zero; DEPTH]; H]);
        let mut right = vec![zero; width];
        for (row, own) in (top..).zip(outputs.iter_mut()) {
            (self.lines.start)(row, 0, own)?;
        }
        for first in (0..steps).step_by(depth) {
            let count = depth.min(steps - first);
            for (row, own) in (top..top + outputs.len()).zip(left.0.as_flattened_mut()) {
                (self.lines.left)(row, first, &mut own[..count])?;
            }
            for edge in (0..columns).step_by(width) {
                let wanted = width.min(columns - edge);
                let panels = &mut panels.0[..wanted.div_ceil(N) * (depth + 1)];
                for place in 0..count {
                    (self.lines.right)(first + place, edge, &mut right[..wanted])?;
                    for (panel, lanes) in panels.chunks_mut(depth + 1).zip(right.chunks_exact(N)) {
                        panel[place].0.copy_from_slice(lanes);
                    }
                }
                for (left, row) in left.0.iter().zip((0..).step_by(H)) {
                    let panels = panels.chunks(depth + 1).map(|panel| &panel[..count]);
                    self.advance_tiles(left, panels, edge..edge + wanted, &mut outputs[row..]);
                }
            }
        }
        (top..)
            .zip(outputs)
            .try_for_each(|(row, own)| (self.lines.finish)(row, 0, own))
    }

    /// Takes the tiles in the first `H` rows of `outputs` one step further for each entry of their panels.
    #[inline(never)]
    fn advance_tiles<'p, const N: usize>(
        &self,
        left: &[[T; DEPTH]; H],
        panels: impl Iterator<Item = &'p [Aligned<[T; N]>]>,
        columns: Range<usize>,
        outputs: &mut [&mut [T]],
    ) {
        for_width::<N, WIDE>(
            #[inline(always)]
            || {
                for (column, panel) in (columns.start..).step_by(N).zip(panels) {
                    let panel = &panel[..panel.len().min(DEPTH)];
                    let stretch = panel.len().div_ceil(H);
                    let (next_row, next_column) = match column + N {
                        beside if beside < columns.end => (0, beside),
                        _ => (H, columns.start),
                    };
                    // Past the row's end on purpose: the operands of the tiles below come next in memory.
                    let in_next_left = H * DEPTH + (column - columns.start) % DEPTH;
                    // With a variable for each row, and not an array of them, LLVM keeps them all in registers.
                    macro_rules! in_registers {
                        ($($own:ident $row:literal)*) => {
                            $(let mut $own: [T; N] = load(outputs.get($row).filter(|_| $row < H), column);)*
                            for part in 0..H {
                                // One row at a time: asked for all at once, most of them do not come.
                                fetch_early::<T, N>(&left[part], in_next_left);
                                if let Some(row) = outputs.get(next_row + part) {
                                    fetch_early::<T, N>(row, next_column);
                                }
                                for step in part * stretch..panel.len().min((part + 1) * stretch) {
                                    let right = &panel[step].0;
                                    $(for lane in 0..if $row < H { N } else { 0 } {
                                        $own[lane] = (self.step)($own[lane], left[$row % H][step], right[lane]);
                                    })*
                                }
                            }
                            $(store(outputs.get_mut($row).filter(|_| $row < H), column, $own);)*
                        };
                    }
                    in_registers!(a 0 b 1 c 2 d 3 e 4 f 5);
                }
            },
        )
    }
}

#[inline(always)]
fn for_width<const N: usize, const WIDE: usize>(work: impl FnOnce()) {
    if const { N == WIDE } {
        with_avx512(work)
    } else {
        widest(work)
    }
}

/// A tile cannot begin until its outputs and operands have come, so those of the next are sent for meanwhile.
#[inline(always)]
#[allow(unsafe_code, unused_unsafe)]
fn fetch_early<T, const N: usize>(row: &[T], column: usize) {
    #[cfg(target_arch = "x86_64")]
    for lane in (0..=N).step_by(64 / std::mem::size_of::<T>()) {
        use std::arch::x86_64::{_mm_prefetch, _MM_HINT_T0};
        // SAFETY: a prefetch is a hint, which reads nothing and cannot fault.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(row.as_ptr().wrapping_add(column + lane).cast()) };
    }
}

/// Has each page written before it is read. A fresh one would fault twice, and the second time stop every thread.
#[inline(always)]
pub fn claim_pages<T: Copy>(values: &mut [T], with_bits: impl Fn(T, u8) -> T) {
    let (no_bits, in_page) = (std::hint::black_box(0), 4096 / std::mem::size_of::<T>());
    for place in (0..values.len())
        .step_by(in_page)
        .chain(values.len().checked_sub(1))
    {
        values[place] = with_bits(values[place], no_bits);
    }
}

/// For a list that is about to be written throughout. Faults on small pages would cost a large product a twentieth.
#[allow(unsafe_code)]
pub fn prefer_huge_pages<T>(list: &mut [T]) {
    #[cfg(target_os = "linux")]
    {
        unsafe extern "C" {
            fn madvise(start: *mut std::ffi::c_void, bytes: usize, advice: i32) -> i32;
        }
        const HUGE_PAGE: usize = 1 << 21;
        const MADV_HUGEPAGE: i32 = 14;
        let start = list.as_mut_ptr().cast::<u8>();
        let skipped = start.align_offset(HUGE_PAGE);
        let pages = std::mem::size_of_val(list).saturating_sub(skipped) / HUGE_PAGE;
        if pages > 0 {
            // SAFETY: these pages lie within the list, and the advice does not change what they hold.
            unsafe { madvise(start.add(skipped).cast(), pages * HUGE_PAGE, MADV_HUGEPAGE) };
        }
    }
}

/// Past the last row or column, a tile computes on zeros or leftovers, and `store` drops the results.
#[inline(always)]
fn load<T: Number, const N: usize>(row: Option<&&mut [T]>, column: usize) -> [T; N] {
    let values = row.map_or(&[][..], |row| &row[column..]);
    let mut padded = [T::default(); N];
    *values.first_chunk().unwrap_or_else(|| {
        padded[..values.len()].copy_from_slice(values);
        &padded
    })
}

#[inline(always)]
fn store<T: Number, const N: usize>(row: Option<&mut &mut [T]>, column: usize, lanes: [T; N]) {
    let values = row.map_or(&mut [][..], |row| &mut row[column..]);
    let mut padded = [T::default(); N];
    *values.first_chunk_mut().unwrap_or(&mut padded) = lanes;
    if values.len() < N {
        values.copy_from_slice(&padded[..values.len()]);
    }
}

/// Rows that share one list, by their first places there. They must come in order, and share no element.
pub fn rows_within<T>(list: &mut [T], starts: Vec<usize>, columns: usize) -> Option<Vec<&mut [T]>> {
    if starts.len().checked_mul(columns) == Some(list.len()) {
        prefer_huge_pages(list);
    }
    let (mut rest, mut passed, mut rows) = (list, 0, Vec::new());
    for start in starts {
        let own = rest.get_mut(start.checked_sub(passed)?..)?;
        let (row, after) = own.split_at_mut_checked(columns)?;
        rows.push(row);
        (rest, passed) = (after, start + columns);
    }
    Some(rows)
}

/// Rows that each have a list of their own.
pub fn rows_among<T>(
    lists: &mut [impl AsMut<[T]>],
    starts: Vec<usize>,
    columns: usize,
) -> Option<Vec<&mut [T]>> {
    let lists = lists.get_mut(..starts.len())?.iter_mut();
    lists
        .zip(starts)
        .map(|(list, start)| list.as_mut().get_mut(start..)?.get_mut(..columns))
        .collect()
}

/// Outputs that are computed two thousand rows or so at a time, ahead of the loops that use them.
pub struct Bands<T: Number, F> {
    rows: usize,
    columns: usize,
    height: usize,
    compute: F,
    /// The rows that have been computed. Either `values` holds them all, or it takes each from `own_rows` in turn.
    band: Range<usize>,
    values: Spare<T>,
    own_rows: Vec<Vec<T>>,
    rows_begun: usize,
    unread: Range<usize>,
}

impl<T: Number, F: Fn(usize, &mut [&mut [T]]) -> Option<()>> Bands<T, F> {
    pub fn of(rows: usize, columns: usize, height: usize, compute: F) -> Self {
        Self {
            rows,
            columns,
            height,
            compute,
            band: 0..0,
            values: Spare(Vec::new()),
            own_rows: Vec::new(),
            rows_begun: 0,
            unread: 0..0,
        }
    }

    fn compute_band(&mut self, top: usize) -> Option<()> {
        let (columns, zero) = (self.columns, T::default());
        self.band = top..self.rows.min(top + self.height);
        let mut outputs: Vec<&mut [T]> = if columns * std::mem::size_of::<T>() >= OWN_ROW_BYTES {
            self.own_rows = self.band.clone().map(|_| vec![zero; columns]).collect();
            self.own_rows.iter_mut().map(Vec::as_mut_slice).collect()
        } else {
            if top == 0 {
                self.values = Spare::of_length(self.band.len() * columns, zero);
            }
            let rows = self.values.0.chunks_mut(columns);
            rows.take(self.band.len()).collect()
        };
        (self.compute)(top, &mut outputs)
    }
}

impl<T: Number, F: Fn(usize, &mut [&mut [T]]) -> Option<()>> Outputs for Bands<T, F> {
    type Value = T;

    fn begin_row(&mut self) -> Option<()> {
        let (row, columns) = (self.rows_begun, self.columns);
        require(row < self.rows)?;
        if row == self.band.end {
            self.compute_band(row)?;
        }
        let place = row - self.band.start;
        let first = match self.own_rows.get_mut(place) {
            Some(own) => {
                self.values.0 = std::mem::take(own);
                0
            }
            None => place * columns,
        };
        (self.rows_begun, self.unread) = (row + 1, first..first + columns);
        Some(())
    }

    #[inline]
    fn take_value(&mut self) -> Option<T> {
        self.values.0.get(self.unread.next()?).copied()
    }

    fn take_run(&mut self, most: usize) -> &[T] {
        let first = self.unread.start;
        self.unread.start += most.min(self.unread.len());
        &self.values.0[first..self.unread.start]
    }

    fn take_row(&mut self, most: usize) -> Option<Vec<T>> {
        let is_whole = self.unread.len() == self.columns && self.columns <= most;
        require(is_whole && !self.own_rows.is_empty())?;
        self.unread = 0..0;
        Some(std::mem::take(&mut self.values.0))
    }
}
