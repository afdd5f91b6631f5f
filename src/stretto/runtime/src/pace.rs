//! Moves a loop to the side where it is fastest, by timing its trips on the machine that it runs on.

use super::*;

/// In seconds. The clock is read about so often, and a shorter time says too little about the pace.
const BETWEEN_LOOKS: f64 = 0.01;
/// The planned prices, or a first look, must promise to save so many start-ups where the loop can be timed further.
const SURE_SAVING: f64 = 1.5;

/// One run of a loop. The program's own loop and the region take turns at it.
#[derive(Default)]
pub struct Pace {
    plan: Option<(&'static Prices, Workload)>,
    /// Whether the loop asks before each trip.
    is_asked: bool,
    side: Side,
    /// The side that is to go on, once this one has stopped.
    next: Option<Side>,
    has_had_turn: bool,
    /// Whether the program's own loop stands still.
    is_paused: bool,
    /// Those begun in this turn, and those done in earlier ones.
    trips: usize,
    earlier_trips: usize,
    to_skip: usize,
    next_look: usize,
    began: Option<std::time::Instant>,
    /// The trips and the seconds up to the last look.
    looked: (usize, f64),
    starter: Option<thread::JoinHandle<()>>,
    /// The trip in which the region gave up. It runs again up to there, and leaves the rest to the program's own loop.
    stop: Option<usize>,
}

pub fn paced_loop() -> Pace {
    let mut pace = whole_loop();
    pace.is_asked = true;
    pace
}

pub fn whole_loop() -> Pace {
    Pace::default()
}

#[allow(dead_code)] // the program itself calls some of these
impl Pace {
    /// Whether the program's own loop is to be entered.
    pub fn takes_turn(&mut self) -> bool {
        let has_work_left = self.has_work_left();
        (self.has_had_turn, self.is_paused) = (true, self.next.is_some());
        self.fall_back();
        has_work_left
    }

    /// The program's own loop asks before each trip.
    #[inline]
    pub fn allows(&mut self) -> bool {
        self.trips = self.trips.wrapping_add(usize::from(!self.is_paused));
        if self.trips == self.next_look && !self.is_paused && self.is_time_to_move() {
            (self.trips, self.is_paused) = (self.trips - 1, true);
            self.close_turn(|| None);
        }
        !self.is_paused
    }

    pub fn over<'a, I: Iterator>(
        &'a mut self,
        items: &'a mut I,
    ) -> impl Iterator<Item = I::Item> + 'a {
        let skipped = std::mem::take(&mut self.to_skip);
        items.take(skipped).for_each(drop);
        // The ends of an inclusive range that is used up would tell the region of one more trip.
        if items.size_hint().1 == Some(0) {
            (self.is_paused, self.next) = (false, None);
        }
        std::iter::from_fn(move || {
            require(items.size_hint().1 != Some(0) && self.allows())?;
            items.next()
        })
    }

    pub fn has_work_left(&self) -> bool {
        !self.has_had_turn || self.is_paused
    }

    /// Whether the region is to run now.
    pub fn gives_way(&mut self, prices: &'static Prices, work: &Workload) -> bool {
        let forced = forced_side();
        let is_open = !prices.has_failed.load(Ordering::Relaxed);
        let is_free = is_open && forced.is_none() && work.steps >= prices.costs.fewest_elements;
        let planned = || is_free.then(|| self.planned_side(prices, &work.rest_after(0, 0)));
        self.side = (self.next.or(forced.filter(|_| is_open)).or_else(planned)).unwrap_or_default();
        (self.plan, self.next, self.trips) = (Some((prices, *work)), None, 0);
        let may_move = is_free && self.stop.is_none() && self.side != Side::Gpu;
        self.next_look = if may_move { 2 } else { 0 };
        match self.side {
            Side::OwnLoop if is_free || stopwatch().is_some() => self.start_clock(),
            Side::Gpu => self.start_driver(prices),
            _ => {}
        }
        self.side != Side::OwnLoop
    }

    fn planned_side(&self, prices: &Prices, work: &Workload) -> Side {
        let (side, seconds) = prices.best_on_cpu(Side::OwnLoop, work);
        let is_in_doubt = self.is_asked && prices.step_seen(side).is_none();
        let least = start_still_due(&prices.costs) * if is_in_doubt { SURE_SAVING } else { 1.0 };
        if seconds - prices.seconds(Side::Gpu, Side::OwnLoop, work) > least {
            Side::Gpu
        } else {
            side
        }
    }

    pub fn start_clock(&mut self) {
        (self.began, self.looked) = (Some(std::time::Instant::now()), (0, 0.0));
    }

    fn start_driver(&mut self, prices: &Prices) {
        if note_gpu_start() {
            self.starter = thread::Builder::new().spawn(prices.start_driver).ok();
        }
    }

    /// Asked as a trip begins.
    #[cold]
    fn is_time_to_move(&mut self) -> bool {
        let (Some((prices, work)), Some(began), 2..) = (self.plan, self.began, self.trips) else {
            return false;
        };
        let (done, seconds) = (self.trips - 1, began.elapsed().as_secs_f64());
        let (trips_before, seconds_before) = self.looked;
        // The first trips also pay for fresh memory, and a busy moment must not decide alone.
        let lately = (seconds - seconds_before) / (done - trips_before) as f64;
        let in_trip = lately.min(seconds / done as f64);
        self.next_look += ((BETWEEN_LOOKS / in_trip) as usize).clamp(1, done);
        if seconds - seconds_before < BETWEEN_LOOKS {
            return false;
        }
        self.looked = (done, seconds);
        prices.note_seen(self.side, &work.scaled_to(1.0), in_trip);
        let rest = work.rest_after(done, self.earlier_trips);
        let (mut best, on_cpu) = prices.best_on_cpu(self.side, &rest);
        let least = if trips_before == 0 { SURE_SAVING } else { 1.0 };
        if on_cpu - prices.seconds(Side::Gpu, self.side, &rest)
            > least * start_still_due(&prices.costs)
        {
            best = Side::Gpu;
            self.start_driver(prices);
        }
        // Threads begin with fresh memory, and the program's own loop may not even have been timed.
        let is_hasty = best == Side::OwnLoop && trips_before == 0;
        self.next = Some(best).filter(|&side| side != self.side && !is_hasty);
        self.next.is_some()
    }

    pub fn data_bytes(&self) -> f64 {
        self.plan.map_or(0.0, |(_, work)| work.bytes)
    }

    pub fn is_for_gpu(&self) -> bool {
        self.side == Side::Gpu
    }

    /// Whether the region is to run on threads.
    pub fn does_without_gpu(&mut self) -> bool {
        if let (Some((prices, work)), Side::Gpu) = (self.plan, self.side) {
            prices.lacks_gpu.store(true, Ordering::Relaxed);
            self.side = prices
                .best_on_cpu(Side::OwnLoop, &work.rest_after(0, self.earlier_trips))
                .0;
            self.next_look = if self.stop.is_none() { 2 } else { 0 };
            self.start_clock();
        }
        self.side == Side::Threads
    }

    /// The region asks as each trip begins, and stops after it.
    pub fn ends_with(&mut self, trip: usize) -> bool {
        self.trips = trip + 1;
        if self.stop == Some(self.trips) {
            self.next = Some(Side::OwnLoop);
        }
        self.next.is_some() || (self.trips == self.next_look && self.is_time_to_move())
    }

    pub fn has_succeeded(&mut self, is_paused: bool, device: fn() -> Option<String>) {
        (self.to_skip, self.next) = (self.trips, self.next.filter(|_| is_paused));
        self.close_turn(if self.is_for_gpu() { device } else { || None });
        self.side = Side::OwnLoop;
    }

    pub fn has_given_up(&mut self) {
        self.next = Some(self.side).filter(|_| self.stop.is_none() && self.trips > 1);
        self.stop = Some(self.trips.saturating_sub(1));
    }

    /// After the region has given up for good, the program's own loop is not timed.
    fn fall_back(&mut self) {
        if let (Some((prices, _)), true) =
            (self.plan, self.side != Side::OwnLoop && self.next.is_none())
        {
            prices.has_failed.store(true, Ordering::Relaxed);
            (self.began, self.next_look) = (None, 0);
        }
    }

    fn close_turn(&mut self, device: fn() -> Option<String>) {
        let (Some((prices, work)), Some(began)) = (self.plan, self.began.take()) else {
            return;
        };
        let done = if self.is_asked {
            work.scaled_to(self.trips as f64)
        } else {
            work
        };
        let seconds = began.elapsed().as_secs_f64();
        self.earlier_trips += self.trips;
        if self.next.is_none() {
            prices.note_seen(self.side, &done, seconds);
            note_forgone(seconds - prices.seconds(Side::Gpu, self.side, &done));
        }
        let names = [
            prices.mark,
            "region",
            "f64",
            ["simd", "threads", "gpu"][self.side as usize],
        ];
        write_telemetry(names, &[(done.steps as usize).max(1)], device, 1, seconds);
    }
}

impl Drop for Pace {
    fn drop(&mut self) {
        // The process must not end while the driver is starting.
        self.starter.take().map(thread::JoinHandle::join);
        self.fall_back();
        self.close_turn(|| None);
    }
}
