//! Runs a loop with its data on the GPU. It works on copies, so the program's own loop can take over at any point.

extern crate cudarc;

use self::cudarc::driver::sys;
use super::cuda::{done, Entered, Lease};
use super::*;
use std::cell::Cell;
use std::ptr::null_mut;

/// A failed check is noticed after so many launches at the latest.
const LAUNCHES_BETWEEN_LOOKS: usize = 256;
/// Blocks get smaller until there are so many, since one runs on one of the card's processors.
const FEWEST_BLOCKS: usize = 512;
const MOST_BLOCKS_DOWN: usize = 1 << 15;

pub struct Route(Prices);

impl Route {
    pub const fn new(mark: &'static str, costs: LinearCosts, most_threads: usize) -> Self {
        Self(Prices::new(mark, costs, most_threads, || {
            drop(cuda::enter())
        }))
    }

    /// The driver is not loaded unless it pays. It then starts while the data is gathered.
    pub fn chosen(&'static self, pace: &mut Pace, work: &Workload) -> Option<()> {
        require(pace.gives_way(&self.0, work))
    }

    pub fn entered<'a>(&'static self, pace: &'a mut Pace) -> Option<Session<'a>> {
        let entered = cuda::enter()?;
        let session = Session {
            flag: Lease::of::<u32>(1, false)?,
            watch: stopwatch(),
            launches: Cell::new(0),
            reached: Cell::new(None),
            is_finished: Cell::new(false),
            pace,
            _entered: entered,
        };
        session.send(&[0_u32], session.flag.at::<u32>(0))?;
        Some(session)
    }
}

/// The driver compiles a kernel when it is first launched, for whichever card there is.
pub struct Nest(&'static str, OnceLock<Option<usize>>);

impl Nest {
    pub const fn new(code: &'static str) -> Self {
        Self(code, OnceLock::new())
    }

    fn loaded(&self) -> Option<sys::CUfunction> {
        Some((*self.1.get_or_init(|| cuda::compiled(self.0, "nest")))? as _)
    }
}

pub struct Session<'a> {
    pace: &'a mut Pace,
    /// A kernel whose check fails sets it.
    flag: Lease,
    watch: Option<std::time::Instant>,
    launches: Cell<usize>,
    /// The trip of the outermost loop, if that can be left to the program's own.
    reached: Cell<Option<usize>>,
    is_finished: Cell<bool>,
    _entered: Entered,
}

impl Session<'_> {
    /// A block spans the last two axes.
    pub fn launch(&self, nest: &Nest, trips: &[usize], arguments: &[u64]) -> Option<()> {
        if trips.contains(&0) {
            return Some(());
        }
        require(trips.iter().all(|&own| own < INDEX_LIMIT as usize))?;
        let (&last, others) = trips.split_last()?;
        let threads = trips.iter().copied().fold(1, usize::saturating_mul);
        let size = (threads / FEWEST_BLOCKS).clamp(32, 256).next_power_of_two();
        let columns = (last.next_power_of_two()).min(if others.is_empty() { size } else { 32 });
        let rows = (others.last()).map_or(1, |own| own.next_power_of_two().min(size / columns));
        let mut sides = Some(rows).into_iter();
        let mut counts = (others.iter().rev()).map(|own| own.div_ceil(sides.next().unwrap_or(1)));
        let down = counts.try_fold(1, usize::checked_mul)?;
        require(down < INDEX_LIMIT as usize)?;
        let deep = down.div_ceil(MOST_BLOCKS_DOWN);
        let [across, down, deep, x, y] = [
            last.div_ceil(columns),
            down.div_ceil(deep),
            deep,
            columns,
            rows,
        ]
        .map(|own| own as u32);
        let mut words = [&[self.flag.at::<u32>(0)], arguments].concat();
        let mut places: Vec<_> = (words.iter_mut())
            .map(|own| std::ptr::from_mut(own).cast())
            .collect();
        let (kernel, places) = (nest.loaded()?, places.as_mut_ptr());
        // SAFETY: these are the kernel's arguments, and it or the host has checked each of its subscripts.
        done(unsafe {
            sys::cuLaunchKernel(
                kernel,
                across,
                down,
                deep,
                x,
                y,
                1,
                0,
                null_mut(),
                places,
                null_mut(),
            )
        })?;
        self.launches.set(self.launches.get() + 1);
        match self.launches.get() < LAUNCHES_BETWEEN_LOOKS {
            true => Some(()),
            false => self.settle(),
        }
    }

    /// Waits for the launches so far, and fails if one of them has.
    pub fn settle(&self) -> Option<()> {
        let mut flag = [0_u32];
        if self.launches.replace(0) > 0 {
            self.receive(&mut flag, self.flag.at::<u32>(0))?;
        }
        require(flag == [0])
    }

    pub fn pauses_at(&self, trip: usize) -> bool {
        self.reached.set(Some(trip));
        self.is_paused()
    }

    fn is_paused(&self) -> bool {
        self.pace
            .last_stop()
            .is_some_and(|own| self.reached.get() == Some(own))
    }

    pub fn finish(&self) -> Option<()> {
        self.settle()?;
        self.is_finished.set(true);
        self.pace
            .note_gpu(cuda::device_name, seconds_on(self.watch));
        Some(())
    }

    pub fn has_reached_the_end(&self) -> Option<()> {
        require(!self.is_paused())
    }

    pub fn threads(&self) -> usize {
        core_count().min(MANY_THREADS)
    }

    pub fn send<T>(&self, values: &[T], to: u64) -> Option<()> {
        // SAFETY: the callers give an address within a lease that has room for these.
        done(unsafe {
            sys::cuMemcpyHtoD_v2(to, values.as_ptr().cast(), std::mem::size_of_val(values))
        })
    }

    pub fn receive<T>(&self, values: &mut [T], from: u64) -> Option<()> {
        let bytes = std::mem::size_of_val(values);
        // SAFETY: as for `send`. `T` is a plain number, for which any bits will do.
        done(unsafe { sys::cuMemcpyDtoH_v2(values.as_mut_ptr().cast(), from, bytes) })
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        match self.is_finished.get() {
            true => self.pace.has_succeeded(),
            false => self.pace.stops_next_time_at(self.reached.get()),
        }
    }
}

pub fn or_zero(length: impl FnOnce() -> Option<usize>) -> usize {
    length().unwrap_or(0)
}
