//! Keeps a call on made-up arguments inside this process, and bounds its memory and its time.

use std::os::raw::{c_int, c_long, c_ulong};

const MEMORY_BYTES: u64 = 2 << 30;
const RLIMIT_CORE: c_int = 4;
const RLIMIT_AS: c_int = 9;
const ITIMER_REAL: c_int = 0;
const ITIMER_PROF: c_int = 2;
const PR_SET_SECCOMP: c_int = 22;
const PR_SET_NO_NEW_PRIVS: c_int = 38;
const SECCOMP_MODE_FILTER: c_ulong = 2;
const ALLOW: u32 = 0x7fff_0000;
/// As ENOSYS, on which the C library starts a thread by `clone`, whose flags a filter can read.
const REFUSE: u32 = 0x0005_0000 | 38;
const CLONE_THREAD: u32 = 0x1_0000;
const LOAD: u16 = 0x20;
const IF_EQUAL: u16 = 0x15;
const IF_SET: u16 = 0x45;
const RETURN: u16 = 0x06;

/// The architecture, `clone`, and the calls that only concern this process: read, write and writev on what is open;
/// mmap, mprotect, munmap, brk, mremap, madvise; rt_sigaction, rt_sigprocmask, rt_sigreturn, sigaltstack;
/// sched_yield, sched_getaffinity, futex, set_robust_list, rseq, getpid, gettid, exit, exit_group;
/// nanosleep, clock_nanosleep, clock_gettime, setitimer, getrandom.
const SYSTEM: Option<(u32, u32, [u32; 27])> = if cfg!(target_arch = "x86_64") {
    Some((
        0xc000_003e,
        56,
        [
            0, 1, 20, 9, 10, 11, 12, 25, 28, 13, 14, 15, 131, 24, 204, 202, 273, 334, 39, 186, 60,
            231, 35, 230, 228, 38, 318,
        ],
    ))
} else if cfg!(target_arch = "aarch64") {
    Some((
        0xc000_00b7,
        220,
        [
            63, 64, 66, 222, 226, 215, 214, 216, 233, 134, 135, 139, 132, 124, 123, 98, 99, 293,
            172, 178, 93, 94, 101, 115, 113, 103, 278,
        ],
    ))
} else {
    None
};

#[repr(C)]
struct Instruction(u16, u8, u8, u32);
#[repr(C)]
struct Filter(u16, *const Instruction);

extern "C" {
    fn prctl(option: c_int, ...) -> c_int;
    fn setrlimit(resource: c_int, limits: *const [u64; 2]) -> c_int;
    fn setitimer(which: c_int, new: *const [c_long; 4], old: *mut [c_long; 4]) -> c_int;
}

/// From here on, files, sockets, other processes and signals are out of reach. False if the system cannot see to that.
pub(crate) fn shut_in() -> bool {
    let (architecture, clone, allowed) = match SYSTEM {
        Some(known) => known,
        None => return false,
    };
    let (allow, refuse) = (
        || Instruction(RETURN, 0, 0, ALLOW),
        || Instruction(RETURN, 0, 0, REFUSE),
    );
    let mut code = vec![
        Instruction(LOAD, 0, 0, 4),
        Instruction(IF_EQUAL, 1, 0, architecture),
        refuse(),
        Instruction(LOAD, 0, 0, 0),
    ];
    for number in allowed {
        code.extend([Instruction(IF_EQUAL, 0, 1, number), allow()]);
    }
    code.extend([
        Instruction(IF_EQUAL, 0, 3, clone),
        Instruction(LOAD, 0, 0, 16),
        Instruction(IF_SET, 0, 1, CLONE_THREAD),
        allow(),
        refuse(),
    ]);
    let (filter, none) = (Filter(code.len() as u16, code.as_ptr()), 0 as c_ulong);
    // SAFETY: each pointer is to a live value with the layout that Linux expects.
    unsafe {
        setrlimit(RLIMIT_CORE, &[0, 0]);
        setrlimit(RLIMIT_AS, &[MEMORY_BYTES, MEMORY_BYTES]);
        prctl(PR_SET_NO_NEW_PRIVS, 1 as c_ulong, none, none, none) == 0
            && prctl(
                PR_SET_SECCOMP,
                SECCOMP_MODE_FILTER,
                &filter as *const Filter,
            ) == 0
    }
}

/// Of processor time, and twenty times that on the clock. Then a signal ends the process.
pub(crate) fn allow_milliseconds(count: c_long) {
    for (timer, count) in [(ITIMER_PROF, count), (ITIMER_REAL, 20 * count)] {
        // SAFETY: as above.
        unsafe {
            setitimer(
                timer,
                &[0, 0, count / 1000, count % 1000 * 1000],
                std::ptr::null_mut(),
            )
        };
    }
}
