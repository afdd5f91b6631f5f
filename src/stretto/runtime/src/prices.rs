//! What a region would take on each side, from what was planned and what has been seen in this process.

use super::*;

/// A loop that may end at any trip is taken to have so many left, or so many times those that it has had.
const USUAL_TRIPS: f64 = 50.0;
const USUAL_GROWTH: f64 = 3.0;
/// In seconds: a launch on the GPU, the least share of one that is worth a thread, and a byte's way there and back.
const LAUNCH_SECONDS: f64 = 5e-6;
const SHARE_SECONDS: f64 = 4e-5;
const GATHERED_BYTE_SECONDS: f64 = 5e-10;
/// To start the threads, or to leave them.
const SWITCH_SECONDS: f64 = 5e-4;
/// Until they have been timed, threads are taken to do so much more than the program's own loop.
const USUAL_WASTE: f64 = 1.5;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Side {
    #[default]
    OwnLoop,
    Threads,
    Gpu,
}

/// What a region counts from its inputs.
#[derive(Clone, Copy)]
pub struct Workload {
    pub steps: f64,
    /// The seconds that do not shrink with more threads on the GPU.
    pub overhead: f64,
    pub launches: f64,
    /// If they are not known, the figures above are for `USUAL_TRIPS`.
    pub trips: f64,
    pub may_end_early: bool,
    pub bytes: f64,
}

impl Workload {
    /// The same for so many trips.
    pub fn scaled_to(&self, trips: f64) -> Self {
        let counted = if self.trips.is_finite() {
            self.trips.max(1.0)
        } else {
            USUAL_TRIPS
        };
        let [steps, overhead, launches] =
            [self.steps, self.overhead, self.launches].map(|own| own * trips / counted);
        Self {
            steps,
            overhead,
            launches,
            trips,
            ..*self
        }
    }

    /// What to expect after so many of its trips, which came after so many earlier ones.
    pub fn rest_after(&self, done: usize, earlier: usize) -> Self {
        let expected = USUAL_TRIPS.max(USUAL_GROWTH * (done + earlier) as f64);
        let most = if self.may_end_early {
            expected
        } else {
            f64::INFINITY
        };
        self.scaled_to((self.trips - done as f64).min(most))
    }
}

pub struct Prices {
    pub mark: &'static str,
    pub costs: LinearCosts,
    /// Those that the program's own loop may use.
    most_threads: usize,
    pub start_driver: fn(),
    /// What a step last took in the program's own loop, and on threads.
    steps_seen: Mutex<[Option<f64>; 2]>,
    pub lacks_gpu: AtomicBool,
    /// A run that has failed is not tried again, since each would be in vain.
    pub has_failed: AtomicBool,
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
            steps_seen: Mutex::new([None; 2]),
            lacks_gpu: AtomicBool::new(false),
            has_failed: AtomicBool::new(false),
        }
    }

    pub fn note_seen(&self, side: Side, work: &Workload, seconds: f64) {
        if let (Ok(mut seen), true) = (self.steps_seen.lock(), side != Side::Gpu) {
            seen[side as usize] = Some(seconds / work.steps.max(1.0));
        }
    }

    pub fn step_seen(&self, side: Side) -> Option<f64> {
        *self.steps_seen.lock().ok()?.get(side as usize)?
    }

    /// With the data's way there, unless it is `current`. Without the driver's start-up.
    pub fn seconds(&self, side: Side, current: Side, work: &Workload) -> f64 {
        let alone = work.steps * self.costs.step_here;
        let own = (self.step_seen(Side::OwnLoop)).map_or_else(
            || alone / busy_threads(alone, work, self.most_threads),
            |step| work.steps * step,
        );
        let moving = if side == current { 0.0 } else { work.bytes };
        let has_gpu = !self.lacks_gpu.load(Ordering::Relaxed) && is_gpu_forced() != Some(false);
        match side {
            Side::OwnLoop => own,
            Side::Threads if self.most_threads == 1 => {
                let busy = busy_threads(own, work, MANY_THREADS);
                let seen = self.step_seen(side).map(|step| work.steps * step);
                seen.unwrap_or(own * USUAL_WASTE / busy) + moving * GATHERED_BYTE_SECONDS
            }
            Side::Gpu if has_gpu => {
                let fixed = work.overhead + work.launches * LAUNCH_SECONDS;
                work.steps * self.costs.step + fixed + moving * self.costs.byte
            }
            _ => f64::INFINITY,
        }
    }

    /// A change has to be clearly better.
    pub fn best_on_cpu(&self, current: Side, work: &Workload) -> (Side, f64) {
        let other = if current == Side::Threads {
            Side::OwnLoop
        } else {
            Side::Threads
        };
        let [here, there] = [current, other].map(|side| self.seconds(side, current, work));
        if there * 1.15 + SWITCH_SECONDS < here {
            (other, there)
        } else {
            (current, here)
        }
    }
}

/// Counting the cores takes a tenth of a short program's time, so that waits until there is work for two.
fn busy_threads(seconds_alone: f64, work: &Workload, most: usize) -> f64 {
    let shares = seconds_alone / work.launches.max(1.0) / SHARE_SECONDS;
    match shares >= 2.0 && most > 1 && seconds_alone > SWITCH_SECONDS {
        true => shares.min(allowed_threads().min(most) as f64),
        false => 1.0,
    }
}

#[allow(clippy::unnecessary_min_or_max)] // `--threads` changes the constant
pub fn allowed_threads() -> usize {
    core_count().min(MANY_THREADS)
}

pub fn forced_side() -> Option<Side> {
    match gpu_setting()? {
        "always" => Some(Side::Gpu),
        "threads" => Some(Side::Threads),
        "loop" => Some(Side::OwnLoop),
        _ => None,
    }
}
