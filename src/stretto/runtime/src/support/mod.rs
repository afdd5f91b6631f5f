//! What edits other than kernels call. A user's crate gets the items that it uses in one file, in any edition.

use std::borrow::Borrow;
use std::borrow::Cow;
use std::cell::Cell;
use std::cell::OnceCell;
use std::cell::RefCell;
use std::cmp::Ordering;
use std::collections::hash_map::RandomState;
use std::collections::BTreeMap;
use std::collections::HashMap;
use std::convert::Infallible;
use std::convert::TryInto;
use std::fmt;
use std::hash::BuildHasher;
use std::hash::Hash;
use std::ops::Index;
use std::sync::Arc;
use std::sync::Mutex;
use std::thread::LocalKey;
use std::time::Duration;
use std::time::Instant;

mod printed;
pub use printed::*;
mod members;
pub use members::*;
mod array_map;
pub use array_map::*;
mod lookups;
pub use lookups::*;
mod snapshot;
pub use snapshot::*;
mod sums;
pub use sums::*;
mod grid;
pub use grid::*;
mod gapped;
pub use gapped::*;
mod text;
pub use text::*;
mod patterns;
pub use patterns::*;
mod recent;
pub use recent::*;
mod table;
pub use table::*;
mod pieces;
pub use pieces::*;
mod first;
pub use first::*;
mod heap;
pub use heap::*;
mod packs;
pub use packs::*;

/// As `collect`, but the iterator runs the loop.
#[inline]
pub fn listed<T, I: Iterator<Item = T>>(items: I) -> Vec<T> {
    let mut list = Vec::new();
    items.for_each(|item| list.push(item));
    list
}

/// Runs `work`, compiled for AVX2 and the instructions that came with it if this processor has them.
#[inline(always)]
#[allow(unsafe_code)]
pub fn widened<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        unsafe fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        if is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("lzcnt")
            && is_x86_feature_detected!("popcnt")
        {
            // SAFETY: the processor has these features.
            return unsafe { with_avx2(work) };
        }
    }
    work()
}

/// Whether a function pointer leads to the candidate, and the candidate as a pointer that the compiler sees through.
/// With an `Option`, it would merge the two calls again.
#[inline(always)]
pub fn known<F: Copy + PartialEq>(pointer: F, candidate: F) -> (bool, F) {
    (pointer == candidate, candidate)
}
