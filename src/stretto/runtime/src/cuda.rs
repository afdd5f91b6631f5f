//! NVIDIA's driver. It is loaded when a call first needs it, so the program builds and runs where there is none.

extern crate cudarc;

use self::cudarc::driver::sys;
use super::*;
use std::convert::TryFrom;
use std::ptr::null_mut;

const MOST_IDLE: usize = 64;

pub const fn products<T: Number>() -> Backend<T> {
    Backend {
        name: "gpu",
        start: |is_fused| function::<T>(PRODUCT_PTX, is_fused).map(drop),
        device: device_name,
        run: |work| on_device(work, launch),
    }
}

pub const fn convolutions<T: Number>() -> Backend<T> {
    Backend {
        start: |is_fused| function::<T>(CONVOLUTION_PTX, is_fused).map(drop),
        ..products()
    }
}

pub fn done(result: sys::CUresult) -> Option<()> {
    require(result == sys::CUresult::CUDA_SUCCESS)
}

/// While it lives, the first device is this thread's. The program may have a context of its own, which comes back then.
pub struct Entered {
    device: sys::CUdevice,
    earlier: sys::CUcontext,
}

impl Drop for Entered {
    fn drop(&mut self) {
        // SAFETY: it was this thread's context a moment ago.
        unsafe { sys::cuCtxSetCurrent(self.earlier) };
    }
}

/// Handles are kept as numbers, which threads can share.
pub fn enter() -> Option<Entered> {
    static STARTED: OnceLock<Option<(sys::CUdevice, usize)>> = OnceLock::new();
    // SAFETY: the driver is there, and it writes only to these two variables.
    let start = || unsafe {
        require(cfg!(target_pointer_width = "64") && sys::is_culib_present())?;
        let (mut device, mut context) = (0, null_mut());
        done(sys::cuInit(0))?;
        done(sys::cuDeviceGet(&mut device, 0))?;
        done(sys::cuDevicePrimaryCtxRetain(&mut context, device))?;
        Some((device, context as usize))
    };
    let (device, context) = (*STARTED.get_or_init(start))?;
    let mut earlier = null_mut();
    // SAFETY: the driver writes only to this variable, and our context is never released.
    unsafe {
        done(sys::cuCtxGetCurrent(&mut earlier))?;
        done(sys::cuCtxSetCurrent(context as _))?;
    }
    Some(Entered { device, earlier })
}

pub fn device_name() -> Option<String> {
    let (device, mut name) = (enter()?.device, [0_u8; 128]);
    // SAFETY: the name has room for so many bytes.
    done(unsafe { sys::cuDeviceGetName(name.as_mut_ptr().cast(), 127, device) })?;
    Some(String::from_utf8_lossy(&name).replace('\0', ""))
}

/// Memory on the device, or pinned on the host, where the device reads it several times as fast.
#[derive(Clone, Copy)]
struct Block {
    address: u64,
    bytes: usize,
    is_pinned: bool,
}

impl Block {
    fn allocate(bytes: usize, is_pinned: bool) -> Option<Self> {
        let (mut address, mut host) = (0, null_mut());
        // SAFETY: the driver writes only to these variables, and to the memory that it has just given.
        unsafe {
            if is_pinned {
                done(sys::cuMemAllocHost_v2(&mut host, bytes))?;
                host.cast::<u8>().write_bytes(0, bytes);
                address = host as u64;
            } else {
                done(sys::cuMemAlloc_v2(&mut address, bytes))?;
            }
        }
        Some(Self {
            address,
            bytes,
            is_pinned,
        })
    }

    fn free(self) {
        // SAFETY: a block is freed only as it leaves `IDLE`, when nothing else has it.
        enter().map(|_entered| unsafe {
            match self.is_pinned {
                true => sys::cuMemFreeHost(self.address as _),
                false => sys::cuMemFree_v2(self.address),
            }
        });
    }
}

/// Allocating takes longer than a product of a thousand rows, so blocks are kept for the next call.
static IDLE: Mutex<Vec<Block>> = Mutex::new(Vec::new());
pub struct Lease(Block);

impl Lease {
    pub fn of<T>(length: usize, is_pinned: bool) -> Option<Self> {
        let bytes = length.checked_mul(std::mem::size_of::<T>())?;
        let (bytes, mut idle) = (bytes.max(PIECE_BYTES), IDLE.lock().ok()?);
        let fits = |own: &Block| {
            own.is_pinned == is_pinned && own.bytes >= bytes && own.bytes / 2 <= bytes
        };
        let block = match idle.iter().rposition(fits) {
            Some(place) => idle.remove(place),
            None => Block::allocate(bytes, is_pinned).or_else(|| {
                idle.drain(..).for_each(Block::free);
                Block::allocate(bytes, is_pinned)
            })?,
        };
        Some(Self(block))
    }

    pub fn at<T>(&self, place: usize) -> u64 {
        self.0.address + (place * std::mem::size_of::<T>()) as u64
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Ok(mut idle) = IDLE.lock() {
            idle.push(self.0);
            if idle.len() > MOST_IDLE {
                idle.remove(0).free();
            }
        }
    }
}

pub fn with_pinned<T: Number>(
    length: usize,
    work: impl FnOnce(&mut [T]) -> Option<()>,
) -> Option<()> {
    let _entered = enter()?;
    let lease = Lease::of::<T>(length, true)?;
    // SAFETY: the block is aligned, long enough and ours alone. `T` is a plain number, for which any bits will do.
    work(unsafe { std::slice::from_raw_parts_mut(lease.0.address as _, length) })
}

fn upload<T: Number>(matrix: &Matrix<T>, threads: usize) -> Option<Lease> {
    let length = matrix.length()?;
    let lease = Lease::of::<T>(length, false)?;
    let firsts = (0..length).step_by(in_piece::<T>());
    side_by_side(movers::<T>(threads, length), firsts, |_, first| {
        with_pinned(in_piece::<T>().min(length - first), |piece| {
            matrix.fill(first, piece)?;
            let (to, bytes) = (lease.at::<T>(first), std::mem::size_of_val(piece));
            // SAFETY: the piece lies within the lease.
            done(unsafe { sys::cuMemcpyHtoD_v2(to, piece.as_ptr().cast(), bytes) })
        })
    })?;
    Some(lease)
}

/// `compute` gets the addresses of the work's four matrices.
pub fn on_device<T: Number>(
    work: &Work<T>,
    compute: impl FnOnce(&Work<T>, [u64; 4]) -> Option<()>,
) -> Option<Totals<T>> {
    let _entered = enter()?;
    let send = |matrix| upload(matrix, work.threads);
    let (first, second, totals) = (send(&work.first)?, send(&work.second)?, send(&work.totals)?);
    let offsets = match &work.offsets {
        Some(offsets) => Some(upload(offsets, 1)?),
        None => None,
    };
    let leases = [Some(&first), Some(&second), Some(&totals), offsets.as_ref()];
    compute(work, leases.map(|own| own.map_or(0, |own| own.0.address)))?;
    // SAFETY: it takes no argument.
    done(unsafe { sys::cuCtxSynchronize() })?;
    let length = work.totals.length()?;
    Some(Box::new(move |wanted, visit| {
        require(wanted.end <= length)?;
        with_pinned(wanted.len(), |piece: &mut [T]| {
            let (from, bytes) = (totals.at::<T>(wanted.start), std::mem::size_of_val(piece));
            // SAFETY: the piece lies within the lease.
            done(unsafe { sys::cuMemcpyDtoH_v2(piece.as_mut_ptr().cast(), from, bytes) })?;
            visit(piece);
            Some(())
        })
    }))
}

/// The driver compiles it for whichever card there is.
pub fn compiled(code: &str, name: &str) -> Option<usize> {
    let [code, name] = [code, name].map(|own| format!("{}\0", own));
    let (mut module, mut found) = (null_mut(), null_mut());
    // SAFETY: both texts end with a zero, and the module is never unloaded.
    unsafe {
        done(sys::cuModuleLoadData(&mut module, code.as_ptr().cast()))?;
        done(sys::cuModuleGetFunction(
            &mut found,
            module,
            name.as_ptr().cast(),
        ))?;
    }
    Some(found as usize)
}

fn function<T>(template: &'static str, is_fused: bool) -> Option<sys::CUfunction> {
    type Kind = (&'static str, &'static str, bool);
    static LOADED: Mutex<Vec<(Kind, Option<usize>)>> = Mutex::new(Vec::new());
    let _entered = enter()?;
    let (kind, mut loaded) = ((template, float_name::<T>(), is_fused), LOADED.lock().ok()?);
    let load = || compiled(&ptx::<T>(template, is_fused), "run");
    if loaded.iter().all(|own| own.0 != kind) {
        loaded.push((kind, load()));
    }
    Some(loaded.iter().find(|own| own.0 == kind)?.1? as _)
}

/// A block has 256 threads, and takes 64 by 64 totals of a product, or 1,024 of a convolution.
pub fn launch<T>(work: &Work<T>, addresses: [u64; 4]) -> Option<()> {
    let (rows, columns) = (work.totals.rows, work.totals.columns);
    let (template, blocks, steps) = match work.offsets {
        None => (
            PRODUCT_PTX,
            rows.div_ceil(64) * columns.div_ceil(64),
            work.second.rows,
        ),
        Some(_) => (
            CONVOLUTION_PTX,
            (rows * columns).div_ceil(1024),
            work.second.length()?,
        ),
    };
    let sizes = [rows, columns, steps, work.first.columns].map(|size| size as u64);
    let mut values = [addresses, sizes].concat();
    let mut arguments: Vec<*mut std::ffi::c_void> = (values.iter_mut())
        .map(|value| std::ptr::from_mut(value).cast())
        .collect();
    let (run, blocks) = (
        function::<T>(template, work.is_fused)?,
        u32::try_from(blocks).ok()?,
    );
    let (stream, arguments) = (null_mut(), arguments.as_mut_ptr());
    // SAFETY: these are the kernel's eight arguments, and it stays within matrices of these sizes.
    done(unsafe {
        sys::cuLaunchKernel(
            run,
            blocks,
            1,
            1,
            256,
            1,
            1,
            0,
            stream,
            arguments,
            null_mut(),
        )
    })
}
