/// So many steps of a tile's rows stay in the first cache, and of so many panels in the second.
const DEPTH: usize = 256;
const PANELS: usize = 16;
/// Each thread packs the panels anew for this many rows.
const BAND_ROWS: usize = 528;
const MOST_IN_BAND: usize = 1 << 22;
/// These two bound the memory that is kept between calls.
const MOST_SPARES: usize = 64;
const MOST_SPARE_BYTES: usize = 1 << 23;

/// Given a line's number and a place in it, it fills in the values from there on.
type Line<'a, T> = Box<dyn Fn(usize, usize, &mut [T]) -> Option<()> + Sync + 'a>;

/// `left` gives a row's operand for each step, and `right` a step's operand for each column.
struct Lines<'a, T> {
    start: Line<'a, T>,
    left: Line<'a, T>,
    right: Line<'a, T>,
    finish: Line<'a, T>,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Aligned<T>(T);

/// Working memory with whatever it last held. Fresh pages would cost a small product a third of its time.
struct Spare<T: Send + 'static>(Vec<T>);
static SPARES: std::sync::Mutex<Vec<Box<dyn std::any::Any + Send>>> =
    std::sync::Mutex::new(Vec::new());

impl<T: Copy + Send> Spare<T> {
    fn of_length(length: usize, filler: T) -> Option<Self> {
        let mut spares = SPARES.lock().ok()?;
        let mut list: Vec<T> = match spares.iter().rposition(|spare| spare.is::<Vec<T>>()) {
            Some(place) => *spares.remove(place).downcast().ok()?,
            None => Vec::new(),
        };
        drop(spares);
        list.try_reserve_exact(length.saturating_sub(list.len()))
            .ok()?;
        list.resize(length, filler);
        Some(Self(list))
    }
}

impl<T: Send> Drop for Spare<T> {
    fn drop(&mut self) {
        let bytes = self.0.capacity() * std::mem::size_of::<T>();
        if let (1..=MOST_SPARE_BYTES, Ok(mut spares)) = (bytes, SPARES.lock()) {
            if spares.len() < MOST_SPARES {
                spares.push(Box::new(std::mem::take(&mut self.0)));
            }
        }
    }
}

/// Outputs that each fold one row of operands with one column, in order.
/// A tile is `H` rows, six at most, by `L` columns, or by `WIDE` under AVX-512.
struct Blocks<'a, T: Send + 'static, F, const H: usize, const L: usize, const WIDE: usize> {
    plan: Plan,
    lines: Lines<'a, T>,
    step: F,
    width: usize,
    /// The rows that `values` holds, each `width` long.
    band: Range<usize>,
    values: Spare<T>,
    rows_begun: usize,
    unread: Range<usize>,
}

impl<'a, T, F, const H: usize, const L: usize, const WIDE: usize> Blocks<'a, T, F, H, L, WIDE>
where
    T: Copy + Default + Send + Sync + 'static,
    F: Fn(T, T, T) -> T + Sync,
{
    fn planned(plan: Plan, lines: Lines<'a, T>, step: F) -> Option<Self> {
        require(plan.is_worth_it(L) && plan.columns <= MOST_IN_BAND)?;
        // The last output goes first, so that no memory is taken for ones that are not there.
        let (row, column) = (plan.rows - 1, plan.columns - 1);
        (lines.right)(0, column, &mut [T::default()])?;
        (lines.finish)(row, column, &mut [T::default()])?;
        let lanes = if has_avx512() { WIDE } else { L };
        Some(Self {
            // An odd number of vectors, so that a tile's rows do not compete for the same places in the cache.
            width: (plan.columns.div_ceil(lanes) | 1) * lanes,
            plan,
            lines,
            step,
            band: 0..0,
            values: Spare(Vec::new()),
            rows_begun: 0,
            unread: 0..0,
        })
    }

    /// Every output, or none.
    fn complete(mut self) -> Option<(Spare<T>, usize)> {
        self.compute(0..self.plan.rows)?;
        Some((self.values, self.width))
    }

    #[inline(never)]
    fn compute(&mut self, band: Range<usize>) -> Option<()> {
        let mut values = std::mem::replace(&mut self.values, Spare(Vec::new()));
        let size = band.len().next_multiple_of(H).checked_mul(self.width)?;
        if values.0.len() < size {
            values = Spare::of_length(size, T::default())?;
        }
        let threads = self.plan.threads_for(band.len() * self.plan.columns);
        let share = band.len().div_ceil(threads).next_multiple_of(H);
        let shares = values.0[..size].chunks_mut(share * self.width);
        let is_done = side_by_side(shares, |number, values| {
            let top = band.start + number * share;
            let tops = (top..band.end).step_by(BAND_ROWS);
            let mut parts = tops.zip(values.chunks_mut(BAND_ROWS * self.width));
            parts.try_for_each(|(top, values)| {
                let rows = top..band.end.min(top + values.len() / self.width);
                if has_avx512() {
                    self.fill::<WIDE>(rows, values)
                } else {
                    self.fill::<L>(rows, values)
                }
            })
        });
        self.values = values;
        is_done
    }

    fn fill<const N: usize>(&self, rows: Range<usize>, values: &mut [T]) -> Option<()> {
        let (columns, steps, width) = (self.plan.columns, self.plan.steps, self.width);
        let depth = steps.div_ceil(steps.div_ceil(DEPTH));
        // One more than `depth`, so that the panels do not compete for the same places in the cache.
        let length = (depth + 1) * PANELS.min(width / N);
        let mut panels = Spare::of_length(length, Aligned([T::default(); N]))?;
        let mut right = vec![T::default(); width.min(PANELS * N)];
        let mut left = Spare::of_length(rows.len().div_ceil(H), [[T::default(); DEPTH]; H])?;
        for (row, own) in rows.clone().zip(values.chunks_mut(width)) {
            (self.lines.start)(row, 0, &mut own[..columns])?;
        }
        for first in (0..steps).step_by(depth) {
            let count = depth.min(steps - first);
            for (row, own) in rows.clone().zip(left.0.as_flattened_mut()) {
                (self.lines.left)(row, first, &mut own[..count])?;
            }
            for edge in (0..columns).step_by(right.len()) {
                let wanted = right.len().min(columns - edge);
                let panels = &mut panels.0[..wanted.div_ceil(N) * (depth + 1)];
                for place in 0..count {
                    (self.lines.right)(first + place, edge, &mut right[..wanted])?;
                    for (panel, lanes) in panels.chunks_mut(depth + 1).zip(right.chunks_exact(N)) {
                        panel[place].0.copy_from_slice(lanes);
                    }
                }
                for (left, tile) in left.0.iter().zip(values.chunks_mut(H * width)) {
                    self.fold(left, panels, depth + 1, count, &mut tile[edge..]);
                }
            }
        }
        for (row, own) in rows.zip(values.chunks_mut(width)) {
            (self.lines.finish)(row, 0, &mut own[..columns])?;
        }
        Some(())
    }

    /// Takes a row of tiles `count` steps further. What lies past the last row or column is never read.
    #[inline(never)]
    fn fold<const N: usize>(
        &self,
        left: &[[T; DEPTH]; H],
        panels: &[Aligned<[T; N]>],
        panel_length: usize,
        count: usize,
        outputs: &mut [T],
    ) {
        widest(
            #[inline(always)]
            || {
                for (number, panel) in panels.chunks(panel_length).enumerate() {
                    let place = |row: usize| row * self.width + number * N;
                    // With a variable for each row, and not an array of them, LLVM keeps them all in registers.
                    macro_rules! in_registers {
                        ($($own:ident $row:literal)*) => {
                            $(let mut $own = [T::default(); N];)*
                            $(if $row < H { $own.copy_from_slice(&outputs[place($row)..][..N]); })*
                            let panel = &panel[..count.min(DEPTH)];
                            for step in 0..panel.len() {
                                let right = &panel[step].0;
                                $(for lane in 0..if $row < H { N } else { 0 } {
                                    $own[lane] = (self.step)($own[lane], left[$row % H][step], right[lane]);
                                })*
                            }
                            $(if $row < H { outputs[place($row)..][..N].copy_from_slice(&$own); })*
                        };
                    }
                    in_registers!(a 0 b 1 c 2 d 3 e 4 f 5);
                }
            },
        )
    }
}

impl<T, F, const H: usize, const L: usize, const WIDE: usize> Outputs
    for Blocks<'_, T, F, H, L, WIDE>
where
    T: Copy + Default + Send + Sync + 'static,
    F: Fn(T, T, T) -> T + Sync,
{
    type Value = T;

    fn begin_row(&mut self) -> Option<()> {
        let (row, plan) = (self.rows_begun, &self.plan);
        require(row < plan.rows)?;
        if row == self.band.end {
            let most = BAND_ROWS * plan.threads_for(plan.rows * plan.columns);
            let height = most.min(MOST_IN_BAND / self.width).max(1);
            self.band = row..plan.rows.min(row + height);
            self.compute(self.band.clone())?;
        }
        let first = (row - self.band.start) * self.width;
        (self.rows_begun, self.unread) = (row + 1, first..first + self.plan.columns);
        Some(())
    }

    #[inline]
    fn take_value(&mut self) -> Option<T> {
        self.values.0.get(self.unread.next()?).copied()
    }
}
