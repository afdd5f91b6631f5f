//! Linked into a copy of the user's program, to sample its call stacks where `perf` is not allowed.
//!
//! The kernel sends SIGPROF to the thread that is using the processor. Each sample is written at once, so that a
//! program may end in any way. This is a bare object file, and can call nothing of `core` that is not inlined.

#![no_std]

use core::mem::MaybeUninit;
use core::ptr::null_mut;
use core::sync::atomic::{AtomicI32, Ordering::Relaxed};

const SIGPROF: i32 = 27;
const ITIMER_PROF: i32 = 2;
const MOST_FRAMES: usize = 128;
/// `O_WRONLY | O_APPEND | O_CLOEXEC`.
const APPENDING: i32 = 0o2002001;
const GO_ON: i32 = 0;
const STOP: i32 = 5;

static SAMPLES: AtomicI32 = AtomicI32::new(-1);

extern "C" {
    fn getenv(name: *const u8) -> *const u8;
    fn atol(digits: *const u8) -> isize;
    fn snprintf(buffer: *mut u8, room: usize, format: *const u8, ...) -> i32;
    fn mkostemp(template: *mut u8, flags: i32) -> i32;
    fn open(path: *const u8, flags: i32, ...) -> i32;
    fn close(file: i32) -> i32;
    fn read(file: i32, buffer: *mut u8, count: usize) -> isize;
    fn write(file: i32, buffer: *const u8, count: usize) -> isize;
    fn signal(number: i32, handler: unsafe extern "C" fn(i32)) -> usize;
    fn setitimer(which: i32, new: *const [isize; 4], old: *mut u8) -> i32;
    fn pthread_self() -> usize;
    fn __errno_location() -> *mut i32;
    fn _Unwind_Backtrace(
        visit: unsafe extern "C" fn(*mut u8, *mut Sample) -> i32,
        sample: *mut Sample,
    ) -> i32;
    fn _Unwind_GetIPInfo(frame: *mut u8, is_interrupted: *mut i32) -> usize;
    fn _Unwind_GetRegionStart(frame: *mut u8) -> *const ();
    fn _Unwind_RaiseException();
    fn _Unwind_Resume();
}

#[repr(C)]
struct Sample {
    thread: u64,
    depth: u64,
    addresses: [MaybeUninit<u64>; MOST_FRAMES],
}

#[used]
#[link_section = ".init_array"]
static BEFORE_MAIN: unsafe extern "C" fn() = start;

/// The file has the process's memory map, a zero byte, and then the samples.
unsafe extern "C" fn start() {
    let folder = getenv(b"STRETTO_SAMPLES\0".as_ptr());
    let period = getenv(b"STRETTO_SAMPLE_MICROSECONDS\0".as_ptr());
    if folder.is_null() || period.is_null() {
        return;
    }
    let mut buffer = MaybeUninit::<[u8; 4096]>::uninit();
    let buffer = buffer.as_mut_ptr().cast::<u8>();
    snprintf(buffer, 4096, b"%s/XXXXXX\0".as_ptr(), folder);
    let samples = mkostemp(buffer, APPENDING);
    let map = open(b"/proc/self/maps\0".as_ptr(), 0);
    loop {
        let count = read(map, buffer, 4096);
        if count <= 0 {
            break;
        }
        write(samples, buffer, count as usize);
    }
    close(map);
    write(samples, b"\0".as_ptr(), 1);
    SAMPLES.store(samples, Relaxed);
    // The unwinder's first use loads and locks things, which a signal handler must not do.
    take_sample(0);
    signal(SIGPROF, take_sample);
    let period = atol(period);
    setitimer(ITIMER_PROF, &[0, period, 0, period], null_mut());
}

unsafe extern "C" fn take_sample(_: i32) {
    let errno = *__errno_location();
    let mut sample = Sample {
        thread: pthread_self() as u64,
        depth: 0,
        addresses: [MaybeUninit::uninit(); MOST_FRAMES],
    };
    _Unwind_Backtrace(add_frame, &mut sample);
    let bytes = 8 * (2 + sample.depth as usize);
    write(
        SAMPLES.load(Relaxed),
        (&sample as *const Sample).cast(),
        bytes,
    );
    *__errno_location() = errno;
}

/// The frames before the interrupted one are the handler's own. Those after it have a return address.
unsafe extern "C" fn add_frame(frame: *mut u8, sample: *mut Sample) -> i32 {
    let mut is_interrupted = 0;
    let address = _Unwind_GetIPInfo(frame, &mut is_interrupted) as u64;
    let depth = (*sample).depth as usize;
    if depth >= MOST_FRAMES || address == 0 {
        return STOP;
    }
    if is_interrupted != 0 || depth > 0 {
        (*sample).addresses[depth] = MaybeUninit::new(address - (is_interrupted == 0) as u64);
        (*sample).depth += 1;
    }
    // A panic has these two overwrite their own saved registers, so what seems to lie beyond them may be anything.
    let function = _Unwind_GetRegionStart(frame);
    if function == _Unwind_RaiseException as *const () || function == _Unwind_Resume as *const () {
        return STOP;
    }
    GO_ON
}
