//! Decides when a loop goes to the GPU, by timing the program's own trips on the machine that it runs on.

use super::*;

/// In seconds. The clock is read about so often, and a shorter time says too little about the pace.
const BETWEEN_LOOKS: f64 = 0.015;
/// The planned prices alone are trusted only if they promise to save so many start-ups.
const SURE_SAVING: f64 = 2.0;
/// A loop that may end at any trip is taken to have so many left, or so many times those that it has had.
const USUAL_TRIPS: f64 = 50.0;
const USUAL_GROWTH: f64 = 3.0;

/// What a region counts from its inputs.
#[derive(Clone, Copy)]
pub struct Workload {
    pub steps: f64,
    /// The seconds that do not shrink with more threads on the GPU.
    pub overhead: f64,
    pub bytes: f64,
    /// If they are not known, the figures above are for `USUAL_TRIPS`.
    pub trips: f64,
    pub may_end_early: bool,
}

impl Workload {
    fn counted_trips(&self) -> f64 {
        match self.trips.is_finite() {
            true => self.trips.max(1.0),
            false => USUAL_TRIPS,
        }
    }

    /// The trips to expect after so many, as a share of those that were counted.
    fn share_after(&self, done: f64) -> f64 {
        let expected = USUAL_TRIPS.max(USUAL_GROWTH * done);
        let most = if self.may_end_early {
            expected
        } else {
            f64::INFINITY
        };
        (self.trips - done).min(most) / self.counted_trips()
    }
}

/// What is known of one region, for as long as the process runs.
pub struct Prices {
    mark: &'static str,
    costs: LinearCosts,
    /// Those that the program's own loop may use.
    most_threads: usize,
    start_driver: fn(),
    /// What a step took in the last whole run of the program's own loop.
    step_seen: Mutex<Option<f64>>,
    /// A run that has failed is not tried again, since each would be in vain.
    has_failed: AtomicBool,
}

impl Prices {
    pub const fn new(
        mark: &'static str,
        costs: LinearCosts,
        most_threads: usize,
        start_driver: fn(),
    ) -> Self {
        Self {
            mark,
            costs,
            most_threads,
            start_driver,
            step_seen: Mutex::new(None),
            has_failed: AtomicBool::new(false),
        }
    }

    fn seconds_on_gpu(&self, work: &Workload, share: f64) -> f64 {
        (work.steps * self.costs.step + work.overhead) * share + work.bytes * self.costs.byte
    }

    fn step_seen(&self) -> Option<f64> {
        *self.step_seen.lock().ok()?
    }

    fn saving(&self, work: &Workload) -> f64 {
        let planned = self.costs.step_here / core_count().min(self.most_threads) as f64;
        let share = work.share_after(0.0);
        work.steps * share * self.step_seen().unwrap_or(planned) - self.seconds_on_gpu(work, share)
    }
}

/// One run of a loop. The program's own loop and the region take turns at it.
#[derive(Default)]
pub struct Pace {
    plan: Option<(&'static Prices, Workload)>,
    /// Whether the program's own loop asks before each trip.
    is_asked: bool,
    has_had_turn: bool,
    is_paused: bool,
    /// From when the GPU is chosen, until it has succeeded.
    is_on_gpu: bool,
    has_used_gpu: bool,
    trips: usize,
    next_look: usize,
    began: Option<std::time::Instant>,
    /// The trips and the seconds up to the last look.
    looked: (usize, f64),
    starter: Option<thread::JoinHandle<()>>,
    /// The trip in which the region gave up. It runs again up to there, and leaves the rest to the program's own loop.
    stop: Option<usize>,
    is_retry_due: bool,
    to_skip: usize,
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
    pub fn has_work_left(&self) -> bool {
        !self.has_had_turn || self.is_paused
    }

    /// Whether the region is to run now.
    pub fn gives_way(&mut self, prices: &'static Prices, work: &Workload) -> bool {
        let is_large = work.steps >= prices.costs.fewest_elements;
        let may_try =
            !prices.has_failed.load(Ordering::Relaxed) && is_gpu_forced().unwrap_or(is_large);
        let is_in_doubt = self.is_asked && prices.step_seen().is_none();
        let least = if is_in_doubt { SURE_SAVING } else { 1.0 };
        let pays = || prices.saving(work) > least * start_still_due(&prices.costs);
        self.is_on_gpu = may_try && (self.is_paused || is_gpu_forced().is_some() || pays());
        (self.plan, self.next_look) = (Some((prices, *work)), 0);
        match (self.is_on_gpu, may_try) {
            (true, _) => self.start_driver(prices),
            (false, true) => (self.began, self.next_look) = (Some(std::time::Instant::now()), 2),
            (false, false) => self.began = stopwatch(),
        }
        self.is_on_gpu
    }

    /// Whether the program's own loop is to run now.
    pub fn takes_turn(&mut self) -> bool {
        let has_work_left = self.has_work_left();
        (self.has_had_turn, self.is_paused) = (true, std::mem::take(&mut self.is_retry_due));
        has_work_left
    }

    /// Asked before each of its trips.
    #[inline]
    pub fn allows(&mut self) -> bool {
        self.trips = self.trips.wrapping_add(1);
        self.is_paused |= self.trips == self.next_look && self.is_time_to_hand_over();
        !self.is_paused
    }

    pub fn over<'a, I: Iterator>(
        &'a mut self,
        items: &'a mut I,
    ) -> impl Iterator<Item = I::Item> + 'a {
        items.take(std::mem::take(&mut self.to_skip)).for_each(drop);
        let may_go_on =
            move |items: &I, pace: &mut Self| items.size_hint().1 == Some(0) || pace.allows();
        std::iter::from_fn(move || may_go_on(items, self).then(|| items.next())?)
    }

    #[cold]
    fn is_time_to_hand_over(&mut self) -> bool {
        let (Some((prices, work)), Some(began)) = (self.plan, self.began) else {
            return false;
        };
        let (done, seconds) = (self.trips - 1, began.elapsed().as_secs_f64());
        let (trips_before, seconds_before) = self.looked;
        // The first trips also pay for fresh memory, and a busy moment must not decide alone.
        let in_trip =
            (seconds / done as f64).min((seconds - seconds_before) / (done - trips_before) as f64);
        self.next_look += ((BETWEEN_LOOKS / in_trip) as usize).clamp(1, done);
        if seconds - seconds_before < BETWEEN_LOOKS {
            return false;
        }
        self.looked = (done, seconds);
        let (share, start) = (
            work.share_after(done as f64),
            start_still_due(&prices.costs),
        );
        let saving = in_trip * share * work.counted_trips() - prices.seconds_on_gpu(&work, share);
        let is_slow = in_trip > prices.costs.start / 2.0;
        if saving > start && (trips_before > 0 || is_slow || start == 0.0) {
            self.start_driver(prices);
            return is_slow
                || self
                    .starter
                    .as_ref()
                    .is_none_or(thread::JoinHandle::is_finished);
        }
        false
    }

    fn start_driver(&mut self, prices: &Prices) {
        if note_gpu_start() {
            self.starter = thread::Builder::new().spawn(prices.start_driver).ok();
        }
    }

    pub fn last_stop(&self) -> Option<usize> {
        self.stop
    }

    pub fn stops_next_time_at(&mut self, trip: Option<usize>) {
        if self.stop.is_none() && trip.is_some_and(|own| own > 0) {
            (self.stop, self.is_retry_due, self.is_on_gpu) = (trip, true, false);
        }
    }

    pub fn has_succeeded(&mut self) {
        (self.to_skip, self.is_on_gpu, self.has_used_gpu) = (self.stop.unwrap_or(0), false, true);
    }

    pub fn note_gpu(&self, device: fn() -> Option<String>, seconds: f64) {
        self.note("gpu", device, seconds);
    }

    fn note(&self, backend: &'static str, device: fn() -> Option<String>, seconds: f64) {
        if let Some((prices, work)) = self.plan {
            let names = [prices.mark, "region", "f64", backend];
            write_telemetry(
                names,
                &[(self.steps_done(&work) as usize).max(1)],
                device,
                1,
                seconds,
            );
        }
    }

    fn steps_done(&self, work: &Workload) -> f64 {
        match self.is_asked && !self.is_on_gpu {
            true => work.steps * self.trips as f64 / work.counted_trips(),
            false => work.steps,
        }
    }
}

impl Drop for Pace {
    fn drop(&mut self) {
        // The process must not end while the driver is starting.
        self.starter.take().map(thread::JoinHandle::join);
        let Some((prices, work)) = self.plan else {
            return;
        };
        prices
            .has_failed
            .fetch_or(self.is_on_gpu, Ordering::Relaxed);
        if let Some(began) = self.began.filter(|_| !self.is_on_gpu && !self.has_used_gpu) {
            let seconds = began.elapsed().as_secs_f64();
            if let Ok(mut seen) = prices.step_seen.lock() {
                *seen = Some(seconds / self.steps_done(&work).max(1.0));
            }
            let share = self.steps_done(&work) / work.steps.max(1.0);
            note_forgone(seconds - prices.seconds_on_gpu(&work, share));
            self.note("simd", || None, seconds);
        }
    }
}
