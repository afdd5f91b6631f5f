//! A heap that takes few page faults.

/// Has glibc take 60 MiB of address space at once, in huge pages where Linux offers them, and keep what is freed of it.
#[allow(unsafe_code)]
pub fn reserve_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu", not(miri)))]
    {
        use std::ffi::c_void;
        unsafe extern "C" {
            fn mallopt(setting: i32, value: i32) -> i32;
            fn sbrk(more: isize) -> *mut c_void;
            fn madvise(start: *mut c_void, bytes: usize, advice: i32) -> i32;
        }
        const M_TRIM_THRESHOLD: i32 = -1;
        const M_TOP_PAD: i32 = -2;
        const M_MMAP_THRESHOLD: i32 = -3;
        const USUAL_TOP_PAD: i32 = 1 << 17;
        const MADV_HUGEPAGE: i32 = 14;
        const HUGE_PAGE: usize = 1 << 21;
        const MIB: i32 = 1 << 20;
        static DONE: std::sync::Once = std::sync::Once::new();
        // SAFETY: `sbrk(0)` only reads. The settings and the advice change where memory comes from, and not what it holds.
        DONE.call_once(|| unsafe {
            let (before, mut gap) = (sbrk(0) as usize, Vec::<u8>::new());
            mallopt(M_MMAP_THRESHOLD, 31 * MIB);
            mallopt(M_TRIM_THRESHOLD, 64 * MIB);
            mallopt(M_TOP_PAD, 60 * MIB);
            // More than the heap has to spare, so that it grows.
            let _ = gap.try_reserve_exact(2 * USUAL_TOP_PAD as usize);
            let first = std::hint::black_box(gap.as_ptr()) as usize;
            mallopt(M_TOP_PAD, USUAL_TOP_PAD);
            let start = (before + gap.capacity()).next_multiple_of(HUGE_PAGE);
            let end = sbrk(0) as usize;
            if start < end && first.abs_diff(before) < gap.capacity() {
                madvise(start as *mut c_void, end - start, MADV_HUGEPAGE);
                // The small pages before the first huge one are passed over, and never touched.
                let _ = gap.try_reserve_exact(start - first);
                std::mem::forget(std::hint::black_box(gap));
            }
        });
    }
}
