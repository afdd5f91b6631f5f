//! Runs a loop with its data on the GPU, or on all cores. It works on copies, so the program's own loop can take over at any point.

extern crate cudarc;

use self::cudarc::driver::sys;
use super::cuda::{done, Entered, Lease};
use super::*;
use std::cell::{Cell, RefCell};
use std::ptr::null_mut;
use std::rc::Rc;

/// A failed check is noticed after so many launches at the latest.
const LAUNCHES_BETWEEN_LOOKS: usize = 256;
/// Blocks get smaller until there are so many, since one runs on one of the card's processors.
const FEWEST_BLOCKS: usize = 512;
const MOST_BLOCKS_DOWN: usize = 1 << 15;

/// Waking a thread takes as long as a small share of these.
const STEPS_FOR_A_THREAD: f64 = 2e5;
const SHARES_OF_A_THREAD: usize = 2;
const MOST_SPARE: usize = 32;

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
        let entered = pace.is_for_gpu().then(cuda::enter).flatten();
        require(entered.is_some() || pace.does_without_gpu())?;
        let mut session = Session {
            flag: None,
            launches: Cell::new(0),
            is_paused: Cell::new(false),
            is_finished: Cell::new(false),
            spare: Rc::default(),
            pace: RefCell::new(pace),
            entered,
        };
        if session.is_on_card() {
            let flag = Lease::of::<u32>(1, false)?;
            session.send(&[0_u32], flag.at::<u32>(0))?;
            session.flag = Some(flag);
        }
        session.pace.get_mut().start_clock();
        Some(session)
    }
}

/// Memory that launches work on.
pub enum Room {
    OnCard(Lease),
    /// With its address, and where it goes for the next buffer.
    OnHost(Vec<u64>, u64, Rc<RefCell<Vec<Vec<u64>>>>),
}

impl Room {
    pub fn at<T>(&self, place: usize) -> u64 {
        match self {
            Self::OnCard(lease) => lease.at::<T>(place),
            Self::OnHost(_, start, _) => start + (place * std::mem::size_of::<T>()) as u64,
        }
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        if let Self::OnHost(words, _, spare) = self {
            spare.borrow_mut().push(std::mem::take(words));
        }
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
    pace: RefCell<&'a mut Pace>,
    /// A kernel whose check fails sets it.
    flag: Option<Lease>,
    launches: Cell<usize>,
    is_paused: Cell<bool>,
    is_finished: Cell<bool>,
    spare: Rc<RefCell<Vec<Vec<u64>>>>,
    /// Without it, the host's threads do the work.
    entered: Option<Entered>,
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
        let grid = [last.div_ceil(columns), down.div_ceil(deep), deep];
        self.launch_grid(nest, grid, [columns, rows], arguments)
    }

    /// The kernel has one axis, and each block is a team.
    pub fn launch_teams(
        &self,
        nest: &Nest,
        threads: usize,
        team: usize,
        arguments: &[u64],
    ) -> Option<()> {
        require(threads < INDEX_LIMIT as usize)?;
        match threads {
            0 => Some(()),
            _ => self.launch_grid(nest, [threads / team, 1, 1], [team, 1], arguments),
        }
    }

    fn launch_grid(
        &self,
        nest: &Nest,
        grid: [usize; 3],
        block: [usize; 2],
        arguments: &[u64],
    ) -> Option<()> {
        let ([across, down, deep], [x, y]) =
            (grid.map(|own| own as u32), block.map(|own| own as u32));
        let mut words = [&[self.flag.as_ref()?.at::<u32>(0)], arguments].concat();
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
            self.receive(&mut flag, self.flag.as_ref()?.at::<u32>(0))?;
        }
        require(flag == [0])
    }

    pub fn is_on_card(&self) -> bool {
        self.entered.is_some()
    }

    /// `steps` are those of all the trips.
    pub fn on_threads(
        &self,
        trips: usize,
        steps: f64,
        work: impl Fn(Range<usize>) -> Option<()> + Sync + Copy,
    ) -> Option<()> {
        let threads = ((steps / STEPS_FOR_A_THREAD) as usize).clamp(1, allowed_threads());
        let size = trips.div_ceil(threads * SHARES_OF_A_THREAD).max(1);
        side_by_side(threads, (0..trips).step_by(size), |_, first| {
            up_to_avx2(
                #[inline(always)]
                move || work(first..trips.min(first + size)),
            )
        })
    }

    pub fn pauses_at(&self, trip: usize) -> bool {
        self.pace.borrow_mut().ends_with(trip)
    }

    /// The trip may have ended the loop instead.
    pub fn pause(&self) {
        self.is_paused.set(true);
    }

    pub fn finish(&self) -> Option<()> {
        self.settle()?;
        self.is_finished.set(true);
        self.pace
            .borrow_mut()
            .has_succeeded(self.is_paused.get(), cuda::device_name);
        Some(())
    }

    pub fn has_reached_the_end(&self) -> Option<()> {
        require(!self.is_paused.get())
    }

    pub fn room_for<T>(&self, length: usize) -> Option<Room> {
        if self.is_on_card() {
            return Lease::of::<T>(length, false).map(Room::OnCard);
        }
        let (count, mut spare) = (
            length.checked_mul(std::mem::size_of::<T>())?.div_ceil(8),
            self.spare.borrow_mut(),
        );
        let mut words = match spare
            .iter()
            .rposition(|own| (count..=2 * count).contains(&own.len()))
        {
            Some(place) => spare.remove(place),
            None => {
                // Lists that keep growing must not pile up here.
                let surplus = spare.len().saturating_sub(MOST_SPARE);
                spare.drain(..surplus);
                self.zeros_on_host(count)?
            }
        };
        let start = words.as_mut_ptr() as u64;
        Some(Room::OnHost(words, start, Rc::clone(&self.spare)))
    }

    pub fn zeros_on_host<T: Number>(&self, length: usize) -> Option<Vec<T>> {
        require(has_headroom(
            length as f64 * std::mem::size_of::<T>() as f64,
            self.pace.borrow().data_bytes(),
        ))?;
        let mut values = zeros(length)?;
        prefer_huge_pages(&mut values);
        Some(values)
    }

    /// Memory that is quick to send from, and to receive into.
    pub fn with_staging<T: Number>(
        &self,
        length: usize,
        work: impl FnOnce(&mut [T]) -> Option<()>,
    ) -> Option<()> {
        match self.is_on_card() {
            true => cuda::with_pinned(length, work),
            false => work(&mut zeros(length)?),
        }
    }

    pub fn send<T>(&self, values: &[T], to: u64) -> Option<()> {
        let (from, bytes) = (values.as_ptr(), std::mem::size_of_val(values));
        match self.is_on_card() {
            // SAFETY: the callers give an address within a room that is large enough for these.
            true => done(unsafe { sys::cuMemcpyHtoD_v2(to, from.cast(), bytes) }),
            false => self.copy(to, from as u64, bytes),
        }
    }

    pub fn receive<T>(&self, values: &mut [T], from: u64) -> Option<()> {
        let (bytes, to) = (std::mem::size_of_val(values), values.as_mut_ptr());
        match self.is_on_card() {
            // SAFETY: as for `send`. `T` is a plain number, for which any bits will do.
            true => done(unsafe { sys::cuMemcpyDtoH_v2(to.cast(), from, bytes) }),
            false => self.copy(to as u64, from, bytes),
        }
    }

    pub fn copy(&self, to: u64, from: u64, bytes: usize) -> Option<()> {
        // SAFETY: the callers give two different places that have so many bytes.
        unsafe {
            if self.is_on_card() {
                return done(sys::cuMemcpyDtoD_v2(to, from, bytes));
            }
            self.on_threads(bytes, bytes as f64, move |share| {
                let (from, to) = (
                    (from as *const u8).add(share.start),
                    (to as *mut u8).add(share.start),
                );
                to.copy_from_nonoverlapping(from, share.len());
                Some(())
            })
        }
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        if !self.is_finished.get() {
            self.pace.get_mut().has_given_up();
        }
    }
}

pub fn or_zero<T: Default>(read: impl FnOnce() -> Option<T>) -> T {
    read().unwrap_or_default()
}
