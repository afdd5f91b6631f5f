//! Model-written, in c2rust's manner: products with a vector, and filters whose lanes do not lie side by side.
#![allow(non_camel_case_types, unused_mut, path_statements)]
use std::ffi::{c_float, c_int, c_short, c_uchar};

#[no_mangle]
pub unsafe extern "C" fn matrix_vector(
    mut x: *const c_float,
    mut h: *const c_float,
    mut y: *mut c_float,
    mut n: c_int,
    mut taps: c_int,
) {
    let mut i: c_int = 0 as c_int;
    while i < n {
        let mut sum: c_float = 0.0f32;
        let mut k: c_int = 0 as c_int;
        while k < taps {
            sum += *x.offset((i * taps + k) as isize) * *h.offset(k as isize);
            k += 1;
            k;
        }
        *y.offset(i as isize) = sum;
        i += 1;
        i;
    }
}

#[no_mangle]
pub unsafe extern "C" fn decimate(
    mut x: *const c_float,
    mut h: *const c_float,
    mut y: *mut c_float,
    mut n: c_int,
    mut taps: c_int,
    mut factor: c_int,
) {
    let mut i: c_int = 0 as c_int;
    while i < n {
        let mut sum: c_float = 0.0f32;
        let mut k: c_int = 0 as c_int;
        while k < taps {
            sum += *h.offset(k as isize) * *x.offset((i * factor + k) as isize);
            k += 1;
            k;
        }
        *y.offset(i as isize) = sum;
        i += 1;
        i;
    }
}

#[no_mangle]
pub unsafe extern "C" fn polyphase(
    mut x: *const c_float,
    mut h: *const c_float,
    mut y: *mut c_float,
    mut n: c_int,
    mut taps: c_int,
    mut factor: c_int,
) {
    let mut i: c_int = 0 as c_int;
    while i < n {
        let mut phase: c_int = 0 as c_int;
        while phase < factor {
            let mut sum: c_float = 0.0f32;
            let mut k: c_int = 0 as c_int;
            while k < taps {
                sum += *h.offset((k * factor + phase) as isize) * *x.offset((i + k) as isize);
                k += 1;
                k;
            }
            *y.offset((i * factor + phase) as isize) = sum;
            phase += 1;
            phase;
        }
        i += 1;
        i;
    }
}

#[no_mangle]
pub unsafe extern "C" fn stereo(
    mut x: *const c_float,
    mut h: *const c_float,
    mut y: *mut c_float,
    mut n: c_int,
    mut taps: c_int,
) {
    let mut i: c_int = 0 as c_int;
    while i < n {
        let mut left: c_float = 0.0f32;
        let mut right: c_float = 0.0f32;
        let mut k: c_int = 0 as c_int;
        while k < taps {
            left += *h.offset(k as isize) * *x.offset((2 as c_int * (i + k)) as isize);
            right +=
                *h.offset(k as isize) * *x.offset((2 as c_int * (i + k) + 1 as c_int) as isize);
            k += 1;
            k;
        }
        *y.offset((2 as c_int * i) as isize) = left;
        *y.offset((2 as c_int * i + 1 as c_int) as isize) = right;
        i += 1;
        i;
    }
}

#[no_mangle]
pub unsafe extern "C" fn rgb(
    mut from: *const c_uchar,
    mut h: *const c_float,
    mut to: *mut c_uchar,
    mut side: c_int,
    mut reach: c_int,
) {
    let mut y: c_int = 0 as c_int;
    while y < side - reach {
        let mut x: c_int = 0 as c_int;
        while x < side - reach {
            let mut c: c_int = 0 as c_int;
            while c < 3 as c_int {
                let mut sum: c_float = 0.0f32;
                let mut j: c_int = 0 as c_int;
                while j < reach {
                    let mut i: c_int = 0 as c_int;
                    while i < reach {
                        sum += *h.offset((j * reach + i) as isize)
                            * *from.offset((((y + j) * side + x + i) * 3 as c_int + c) as isize)
                                as c_int as c_float;
                        i += 1;
                        i;
                    }
                    j += 1;
                    j;
                }
                *to.offset(((y * side + x) * 3 as c_int + c) as isize) = sum as c_uchar;
                c += 1;
                c;
            }
            x += 1;
            x;
        }
        y += 1;
        y;
    }
}

#[no_mangle]
pub unsafe extern "C" fn box_blur(
    mut from: *const c_uchar,
    mut to: *mut c_uchar,
    mut side: c_int,
    mut reach: c_int,
) {
    let mut y: c_int = 0 as c_int;
    while y < side - reach {
        let mut x: c_int = 0 as c_int;
        while x < side - reach {
            let mut sum: c_int = 0 as c_int;
            let mut j: c_int = 0 as c_int;
            while j < reach {
                let mut i: c_int = 0 as c_int;
                while i < reach {
                    sum += *from.offset(((y + j) * side + x + i) as isize) as c_int;
                    i += 1;
                    i;
                }
                j += 1;
                j;
            }
            *to.offset((y * side + x) as isize) = (sum / (reach * reach)) as c_uchar;
            x += 1;
            x;
        }
        y += 1;
        y;
    }
}

#[no_mangle]
pub unsafe extern "C" fn q15(
    mut x: *const c_short,
    mut h: *const c_short,
    mut y: *mut c_short,
    mut n: c_int,
    mut taps: c_int,
) {
    let mut i: c_int = 0 as c_int;
    while i < n {
        let mut sum: c_int = 0 as c_int;
        let mut k: c_int = 0 as c_int;
        while k < taps {
            sum += *h.offset(k as isize) as c_int * *x.offset((i + k) as isize) as c_int;
            k += 1;
            k;
        }
        *y.offset(i as isize) = (sum >> 15 as c_int) as c_short;
        i += 1;
        i;
    }
}

fn main() {
    let (side, taps, factor, reach) = std::hint::black_box((512, 64, 4, 5));
    let (length, count) = ((side * side) as usize, side * side / factor - taps);
    let floats: Vec<f32> = (0..length).map(|i| (i % 251) as f32 / 99.0).collect();
    let weights: Vec<f32> = (0..side).map(|k| 0.2 / (k + 3) as f32).collect();
    let bytes: Vec<u8> = (0..length * 3).map(|i| (i % 251) as u8).collect();
    let shorts: Vec<i16> = (0..length).map(|i| (i % 251) as i16).collect();
    let mut results = (floats.clone(), bytes.clone(), shorts.clone());
    let (x, h, y) = (floats.as_ptr(), weights.as_ptr(), results.0.as_mut_ptr());
    let (from, to, samples) = (bytes.as_ptr(), results.1.as_mut_ptr(), shorts.as_ptr());
    let only = std::env::args().nth(1);
    let repeat = |name: &str, times: u32, call: &mut dyn FnMut()| {
        if only.as_deref().unwrap_or(name) == name {
            (0..times).for_each(|_| call());
        }
    };
    unsafe {
        repeat("matrix_vector", 2000, &mut || {
            matrix_vector(x, h, y, side, side)
        });
        repeat("decimate", 200, &mut || {
            decimate(x, h, y, count, taps, factor)
        });
        repeat("polyphase", 150, &mut || {
            polyphase(x, h, y, count, taps / factor, factor)
        });
        repeat("stereo", 150, &mut || stereo(x, h, y, count, taps));
        repeat("rgb", 30, &mut || rgb(from, h, to, side, reach));
        repeat("box_blur", 100, &mut || box_blur(from, to, side, reach));
        repeat("q15", 600, &mut || {
            q15(samples, samples, results.2.as_mut_ptr(), count, taps)
        });
    }
    let floats: f64 = results.0.iter().map(|&x| f64::from(x)).sum();
    let bytes: u64 = results.1.iter().map(|&x| u64::from(x)).sum();
    let shorts: i64 = results.2.iter().map(|&x| i64::from(x)).sum();
    println!("{floats} {bytes} {shorts}");
}
