//! What the instrumented code calls: to say that a stretch of it ran, and to record a function's arguments.

use crate::Out;
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::Mutex;
use std::{env, panic, thread};

const MARKS: usize = 1 << 20;
const FUNCTIONS: usize = 1 << 10;
const WHOLE_BYTES: usize = 1 << 17;
/// What is kept of each list of an argument that is larger than that.
const CUT_ITEMS: [usize; 2] = [24, 6];

#[allow(clippy::declare_interior_mutable_const)]
const UNSEEN: AtomicBool = AtomicBool::new(false);
#[allow(clippy::declare_interior_mutable_const)]
const NEVER: AtomicU64 = AtomicU64::new(0);
static SEEN: [AtomicBool; MARKS] = [UNSEEN; MARKS];
static CALLS: [AtomicU64; FUNCTIONS] = [NEVER; FUNCTIONS];
static LOG: Mutex<Option<File>> = Mutex::new(None);
static IS_LOGGING: AtomicBool = AtomicBool::new(false);
static IS_SERVING: AtomicBool = AtomicBool::new(false);
/// A call may pass so many marks. Unlike a clock, that ends an endless loop at the same place on any machine.
static FUEL: AtomicI64 = AtomicI64::new(0);
static OF_THIS_CALL: Mutex<Vec<usize>> = Mutex::new(Vec::new());

pub(crate) fn open_log() {
    let file =
        env::var_os("STRETTO_LOG").and_then(|path| OpenOptions::new().append(true).open(path).ok());
    IS_LOGGING.store(file.is_some(), Relaxed);
    *LOG.lock().unwrap() = file;
}

/// At once, since a workload may be stopped before its end.
fn log(line: String) {
    if let Some(file) = LOG.lock().unwrap().as_mut() {
        let _ = file.write_all(line.as_bytes());
    }
}

pub fn reached(mark: usize) {
    let is_serving = IS_SERVING.load(Relaxed);
    if !SEEN[mark].load(Relaxed) && !SEEN[mark].swap(true, Relaxed) {
        if is_serving {
            OF_THIS_CALL.lock().unwrap().push(mark);
        } else {
            log(format!("{}\n", mark));
        }
    }
    if is_serving && FUEL.fetch_sub(1, Relaxed) <= 0 && !thread::panicking() {
        panic::resume_unwind(Box::new(()));
    }
}

pub(crate) fn begin(fuel: i64) {
    IS_SERVING.store(true, Relaxed);
    FUEL.store(fuel, Relaxed);
    if IS_LOGGING.load(Relaxed) {
        // The first call and every few after it, in each of the calls that are served.
        CALLS.iter().for_each(|count| count.store(0, Relaxed));
    }
}

/// Whether the fuel ran out, and the marks that were passed.
pub(crate) fn end() -> (bool, String) {
    let mut marks = std::mem::take(&mut *OF_THIS_CALL.lock().unwrap());
    marks.sort_unstable();
    marks
        .iter()
        .for_each(|&mark| SEEN[mark].store(false, Relaxed));
    let listed: Vec<String> = marks.iter().map(usize::to_string).collect();
    (FUEL.swap(i64::MAX, Relaxed) < 0, listed.join(","))
}

/// The first calls, and then a few each time that their number doubles.
pub fn wants(function: usize) -> bool {
    if !IS_LOGGING.load(Relaxed) {
        return false;
    }
    let count = CALLS[function].fetch_add(1, Relaxed) + 1;
    let digits = 64 - count.leading_zeros() - count.trailing_zeros();
    digits <= if IS_SERVING.load(Relaxed) { 1 } else { 3 }
}

pub fn record(function: usize, arguments: &dyn Fn(&mut Out)) {
    for &most_items in [usize::MAX].iter().chain(&CUT_ITEMS) {
        let mut out = Out::new(
            if IS_SERVING.load(Relaxed) {
                WHOLE_BYTES / 64
            } else {
                WHOLE_BYTES
            },
            most_items,
            false,
        );
        out.record("", &mut |out| arguments(out));
        if !out.is_full() {
            return log(format!(
                "{} {} {}\n",
                function,
                u8::from(most_items == usize::MAX),
                out.text
            ));
        }
    }
}
