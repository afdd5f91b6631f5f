//! What Stretto's kernels call. A user's crate gets the items that its kernels use, in one file.
//!
//! The modules whose items are exported here become that file's top level, so no two of them may share a name.

use std::array::from_fn;
use std::convert::TryInto;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering;
use std::sync::Arc;
use std::sync::Mutex;
use std::sync::MutexGuard;
use std::sync::OnceLock;
use std::sync::PoisonError;
use std::thread;

mod dispatch;
pub use dispatch::*;
mod threads;
pub use threads::*;
mod plan;
pub use plan::*;
mod lanes;
pub use lanes::*;
mod strides;
pub use strides::*;
mod outputs;
pub use outputs::*;
mod tiles;
pub use tiles::*;
mod blocks;
pub use blocks::*;
mod packed;
pub use packed::*;
mod recurrences;
pub use recurrences::*;
mod batches;
pub use batches::*;
mod dense;
pub use dense::*;
mod contract;
pub use contract::*;
mod pointers;
pub use pointers::*;
mod offload;
pub use offload::*;
mod headroom;
pub use headroom::*;
mod prices;
pub use prices::*;
mod pace;
pub use pace::*;
mod spans;
pub use spans::*;
mod products;
pub use products::*;
mod convolutions;
pub use convolutions::*;
mod ptx;
pub use ptx::*;
#[cfg(feature = "trueno")]
mod trueno_backends;
#[cfg(feature = "trueno")]
pub use trueno_backends::*;

#[cfg(feature = "cuda")]
#[allow(unsafe_code, unused_extern_crates)]
pub mod cuda;

#[cfg(feature = "cuda")]
#[allow(unsafe_code, unused_extern_crates)]
pub mod cublas;

#[cfg(feature = "cuda")]
#[allow(unsafe_code, unused_extern_crates)]
#[allow(dead_code)] // a method is also kept where only a namesake is called
pub mod regions;

#[cfg(feature = "cuda")]
#[allow(unsafe_code, unused_extern_crates)]
#[allow(dead_code)] // as above
pub mod buffers;

#[allow(long_running_const_eval)]
pub mod guard;
