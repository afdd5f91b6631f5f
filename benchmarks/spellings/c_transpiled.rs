//! What c2rust 0.22.1 makes of model-written C: a product of structs, a filter with an edge, and one of moving pointers.
#![allow(
    dead_code,
    non_camel_case_types,
    non_snake_case,
    non_upper_case_globals,
    unused_assignments,
    unused_mut
)]
extern "C" {
    fn printf(__format: *const ::core::ffi::c_char, ...) -> ::core::ffi::c_int;
    fn atoi(__nptr: *const ::core::ffi::c_char) -> ::core::ffi::c_int;
    fn malloc(__size: size_t) -> *mut ::core::ffi::c_void;
    fn calloc(__nmemb: size_t, __size: size_t) -> *mut ::core::ffi::c_void;
}
pub type size_t = usize;
#[derive(Copy, Clone)]
#[repr(C)]
pub struct Matrix {
    pub rows: size_t,
    pub cols: size_t,
    pub data: *mut ::core::ffi::c_double,
}
unsafe extern "C" fn mul(mut a: *const Matrix, mut b: *const Matrix, mut c: *mut Matrix) {
    let mut i: size_t = 0 as size_t;
    while i < (*a).rows {
        let mut j: size_t = 0 as size_t;
        while j < (*b).cols {
            let mut s: ::core::ffi::c_double = 0 as ::core::ffi::c_int as ::core::ffi::c_double;
            let mut k: size_t = 0 as size_t;
            while k < (*a).cols {
                s += *(*a)
                    .data
                    .offset(i.wrapping_mul((*a).cols).wrapping_add(k) as isize)
                    * *(*b)
                        .data
                        .offset(k.wrapping_mul((*b).cols).wrapping_add(j) as isize);
                k = k.wrapping_add(1);
            }
            *(*c)
                .data
                .offset(i.wrapping_mul((*c).cols).wrapping_add(j) as isize) = s;
            j = j.wrapping_add(1);
        }
        i = i.wrapping_add(1);
    }
}
#[no_mangle]
pub unsafe extern "C" fn fir(
    mut x: *const ::core::ffi::c_float,
    mut y: *mut ::core::ffi::c_float,
    mut n: ::core::ffi::c_int,
    mut h: *const ::core::ffi::c_float,
    mut m: ::core::ffi::c_int,
) {
    let mut i: ::core::ffi::c_int = 0 as ::core::ffi::c_int;
    while i < n {
        let mut s: ::core::ffi::c_float = 0 as ::core::ffi::c_int as ::core::ffi::c_float;
        let mut k: ::core::ffi::c_int = 0 as ::core::ffi::c_int;
        while k < m {
            if i - k >= 0 as ::core::ffi::c_int {
                s += *h.offset(k as isize) * *x.offset((i - k) as isize);
            }
            k += 1;
        }
        *y.offset(i as isize) = s;
        i += 1;
    }
}
#[no_mangle]
pub unsafe extern "C" fn walk(
    mut x: *const ::core::ffi::c_float,
    mut y: *mut ::core::ffi::c_float,
    mut n: ::core::ffi::c_uint,
    mut h: *const ::core::ffi::c_float,
    mut m: ::core::ffi::c_uint,
) {
    loop {
        let fresh0 = n;
        n = n.wrapping_sub(1);
        if !(fresh0 != 0) {
            break;
        }
        let fresh1 = x;
        x = x.offset(1);
        let mut p: *const ::core::ffi::c_float = fresh1;
        let mut q: *const ::core::ffi::c_float = h;
        let mut s: ::core::ffi::c_float = 0 as ::core::ffi::c_int as ::core::ffi::c_float;
        let mut k: ::core::ffi::c_uint = m;
        loop {
            let fresh2 = k;
            k = k.wrapping_sub(1);
            if !(fresh2 != 0) {
                break;
            }
            let fresh3 = p;
            p = p.offset(1);
            let fresh4 = q;
            q = q.offset(1);
            s += *fresh3 * *fresh4;
        }
        let fresh5 = y;
        y = y.offset(1);
        *fresh5 = s;
    }
}
pub const N: ::core::ffi::c_int = 1000000 as ::core::ffi::c_int;
static mut xs: [::core::ffi::c_float; 1000000] = [0.; 1000000];
static mut ys: [::core::ffi::c_float; 1000000] = [0.; 1000000];
static mut hs: [::core::ffi::c_float; 128] = [0.; 128];
unsafe fn main_0(
    mut argc: ::core::ffi::c_int,
    mut argv: *mut *mut ::core::ffi::c_char,
) -> ::core::ffi::c_int {
    let mut n: ::core::ffi::c_int = if argc > 1 as ::core::ffi::c_int {
        atoi(*argv.offset(1 as ::core::ffi::c_int as isize))
    } else {
        400 as ::core::ffi::c_int
    };
    let mut a: Matrix = Matrix {
        rows: n as size_t,
        cols: n as size_t,
        data: malloc((8 as ::core::ffi::c_int * n * n) as size_t) as *mut ::core::ffi::c_double,
    };
    let mut c: Matrix = Matrix {
        rows: n as size_t,
        cols: n as size_t,
        data: calloc((n * n) as size_t, 8 as size_t) as *mut ::core::ffi::c_double,
    };
    let mut i: ::core::ffi::c_int = 0 as ::core::ffi::c_int;
    while i < n * n {
        *a.data.offset(i as isize) =
            (i % 17 as ::core::ffi::c_int) as ::core::ffi::c_double * 0.25f64;
        i += 1;
    }
    mul(&raw mut a, &raw mut a, &raw mut c);
    let mut t: ::core::ffi::c_double = 0 as ::core::ffi::c_int as ::core::ffi::c_double;
    let mut i_0: ::core::ffi::c_int = 0 as ::core::ffi::c_int;
    while i_0 < n * n {
        t += *c.data.offset(i_0 as isize);
        i_0 += 1;
    }
    printf(b"%.17g\n\0" as *const u8 as *const ::core::ffi::c_char, t);
    let mut i_1: ::core::ffi::c_int = 0 as ::core::ffi::c_int;
    while i_1 < N {
        xs[i_1 as usize] = (i_1 % 101 as ::core::ffi::c_int) as ::core::ffi::c_float / 50.0f32
            - 1 as ::core::ffi::c_int as ::core::ffi::c_float;
        i_1 += 1;
    }
    let mut i_2: ::core::ffi::c_int = 0 as ::core::ffi::c_int;
    while i_2 < 128 as ::core::ffi::c_int {
        hs[i_2 as usize] = 1.0f32 / (i_2 + 1 as ::core::ffi::c_int) as ::core::ffi::c_float;
        i_2 += 1;
    }
    fir(
        &raw mut xs as *mut ::core::ffi::c_float,
        &raw mut ys as *mut ::core::ffi::c_float,
        N,
        &raw mut hs as *mut ::core::ffi::c_float,
        128 as ::core::ffi::c_int,
    );
    walk(
        &raw mut ys as *mut ::core::ffi::c_float,
        &raw mut xs as *mut ::core::ffi::c_float,
        (N - 128 as ::core::ffi::c_int) as ::core::ffi::c_uint,
        &raw mut hs as *mut ::core::ffi::c_float,
        128 as ::core::ffi::c_uint,
    );
    t = 0 as ::core::ffi::c_int as ::core::ffi::c_double;
    let mut i_3: ::core::ffi::c_int = 0 as ::core::ffi::c_int;
    while i_3 < N {
        t += xs[i_3 as usize] as ::core::ffi::c_double;
        i_3 += 1;
    }
    printf(b"%.17g\n\0" as *const u8 as *const ::core::ffi::c_char, t);
    return 0 as ::core::ffi::c_int;
}
pub fn main() {
    let mut args_strings: Vec<Vec<u8>> = ::std::env::args()
        .map(|arg| {
            ::std::ffi::CString::new(arg)
                .expect("Failed to convert argument into CString.")
                .into_bytes_with_nul()
        })
        .collect();
    let mut args_ptrs: Vec<*mut ::core::ffi::c_char> = args_strings
        .iter_mut()
        .map(|arg| arg.as_mut_ptr() as *mut ::core::ffi::c_char)
        .chain(::core::iter::once(::core::ptr::null_mut()))
        .collect();
    unsafe {
        ::std::process::exit(main_0(
            (args_ptrs.len() - 1) as ::core::ffi::c_int,
            args_ptrs.as_mut_ptr() as *mut *mut ::core::ffi::c_char,
        ) as i32)
    }
}
