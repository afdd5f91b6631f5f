//! The SIMD expert: one build of the lane kernels for each instruction set, chosen at run time.

pub mod harness;
mod lanes;

use harness::{ElementType, Number, Pattern, Request};

// Bit numbers, in the order of `INSTRUCTION_SETS` in `rust_expert.py`.
const BASELINE: u32 = 0;
const NEON: u32 = 1;
const AVX2: u32 = 2;
const AVX512: u32 = 3;

/// The instruction sets that this processor can run, as a bit set.
#[no_mangle]
pub extern "C" fn stretto_instruction_sets() -> u32 {
    #[cfg(target_arch = "x86_64")]
    let (neon, avx2, avx512) = (
        false,
        is_x86_feature_detected!("avx2"),
        cfg!(has_avx512)
            && is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512dq"),
    );
    #[cfg(target_arch = "aarch64")]
    let (neon, avx2, avx512) = (
        std::arch::is_aarch64_feature_detected!("neon"),
        false,
        false,
    );
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let (neon, avx2, avx512) = (false, false, false);
    1 << BASELINE | u32::from(neon) << NEON | u32::from(avx2) << AVX2 | u32::from(avx512) << AVX512
}

type Kernel<T> = unsafe fn([usize; 3], &[T], &[T], &mut [T]);

/// Each thread has a band of the outputs. They are started for each call, as those of a rewritten kernel are.
unsafe fn time_on_threads<T: Number>(request: &Request, kernel: Kernel<T>) -> f64 {
    let [count, second, third] = request.shape;
    if request.threads == 1 {
        return harness::time(request, |a, b, out| kernel(request.shape, a, b, out));
    }
    // Of the first operand: how far one row lies from the next, and how far the last reaches past that.
    let (stride, overlap, width) = match request.pattern {
        Pattern::Matmul => (third, 0, second),
        Pattern::Convolution => (1, second - 1, 1),
        _ => (second, 0, 1),
    };
    let height = count.div_ceil(request.threads).next_multiple_of(4);
    harness::time(request, |a: &[T], b, out| {
        let fill = |(number, band): (usize, &mut [T])| {
            let rows = band.len() / width;
            let own = &a[number * height * stride..][..rows * stride + overlap];
            kernel([rows, second, third], own, b, band)
        };
        std::thread::scope(|scope| {
            let mut bands = out.chunks_mut(height * width).enumerate();
            let first = bands.next();
            for band in bands {
                scope.spawn(move || fill(band));
            }
            first.into_iter().for_each(fill);
        })
    })
}

/// Defines a module whose `time` runs the kernels with the given features and lanes of 32 bits.
macro_rules! instruction_set {
    ($name:ident, $lanes:literal $(, $features:literal)?) => {
        mod $name {
            use super::*;

            instruction_set!(@kernel matmul $(, $features)?; |shape, a, b, out| lanes::matmul::<T, L>(shape, a, b, out));
            instruction_set!(@kernel convolution $(, $features)?; |_, a, b, out| lanes::convolution::<T, L>(a, b, out));
            instruction_set!(@kernel matvec $(, $features)?; |_, a, b, out| lanes::matvec::<T, L>(a, b, out));
            instruction_set!(@kernel stencil $(, $features)?; |_, a, _, out| lanes::stencil::<T, 16>(a, out));
            instruction_set!(@kernel dot $(, $features)?; |_, a, b, out| out[0] = lanes::dot::<T, L>(a, b));
            instruction_set!(@kernel sum $(, $features)?; |_, a, _, out| out[0] = lanes::sum::<T, L>(a));
            instruction_set!(@kernel add $(, $features)?; |_, a, b, out| lanes::add::<T, L>(a, b, out));

            unsafe fn time_as<T: Number, const L: usize>(request: &Request) -> f64 {
                let kernel = match request.pattern {
                    Pattern::Matmul => matmul::<T, L>,
                    Pattern::Convolution => convolution::<T, L>,
                    Pattern::Matvec => matvec::<T, L>,
                    Pattern::Stencil => stencil::<T, L>,
                    Pattern::Dot => dot::<T, L>,
                    Pattern::Reduction => sum::<T, L>,
                    Pattern::Elementwise => add::<T, L>,
                };
                time_on_threads(request, kernel)
            }

            pub unsafe fn time(request: &Request) -> f64 {
                match request.element_type {
                    ElementType::F32 => time_as::<f32, $lanes>(request),
                    ElementType::F64 => time_as::<f64, { $lanes / 2 }>(request),
                    ElementType::I32 => time_as::<i32, $lanes>(request),
                    ElementType::I64 => time_as::<i64, { $lanes / 2 }>(request),
                }
            }
        }
    };
    (@kernel $name:ident $(, $features:literal)?; |$shape:pat_param, $a:pat_param, $b:pat_param, $out:pat_param| $body:expr) => {
        $(#[target_feature(enable = $features)])?
        unsafe fn $name<T: Number, const L: usize>($shape: [usize; 3], $a: &[T], $b: &[T], $out: &mut [T]) {
            $body
        }
    };
}

instruction_set!(baseline, 8);
#[cfg(target_arch = "aarch64")]
instruction_set!(neon, 16, "neon");
#[cfg(target_arch = "x86_64")]
instruction_set!(avx2, 16, "avx2");
#[cfg(all(target_arch = "x86_64", has_avx512))]
instruction_set!(avx512, 32, "avx512f,avx512dq");

/// # Safety
///
/// As for `harness::time`, and the instruction set must be one of `stretto_instruction_sets`.
#[no_mangle]
pub unsafe extern "C" fn stretto_time(request: &Request) -> f64 {
    match request.instruction_set {
        #[cfg(target_arch = "aarch64")]
        NEON => neon::time(request),
        #[cfg(target_arch = "x86_64")]
        AVX2 => avx2::time(request),
        #[cfg(all(target_arch = "x86_64", has_avx512))]
        AVX512 => avx512::time(request),
        _ => baseline::time(request),
    }
}
