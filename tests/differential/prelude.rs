//! What the generated functions may use. The operator traits are spelled as Depyler spells them.

pub use std::collections::HashMap;
use std::sync::atomic::{AtomicI32, Ordering};

pub type Returned = (
    f64,
    i32,
    String,
    Vec<f64>,
    Vec<i32>,
    Vec<String>,
    Vec<Vec<i32>>,
    HashMap<String, i32>,
    HashMap<i32, Vec<i32>>,
);

#[derive(Clone, Debug)]
pub struct State {
    pub cells: Vec<Vec<i32>>,
    pub row: i32,
    pub name: String,
}

pub static TICKS: AtomicI32 = AtomicI32::new(0);

/// An effect that no signature shows, so that a call that is dropped, repeated or moved changes the outcome.
pub fn tick() -> i32 {
    TICKS.fetch_add(1, Ordering::Relaxed)
}

pub fn checked(value: i32) -> Result<i32, String> {
    if value % 11 == 7 {
        return Err(format!("{} is refused", value));
    }
    Ok(value)
}

pub trait PyAdd<Rhs = Self> {
    type Output;
    fn py_add(self, rhs: Rhs) -> Self::Output;
}

impl PyAdd for i32 {
    type Output = i32;
    fn py_add(self, rhs: i32) -> i32 {
        self + rhs
    }
}

impl PyAdd for f64 {
    type Output = f64;
    fn py_add(self, rhs: f64) -> f64 {
        self + rhs
    }
}

pub trait PySub<Rhs = Self> {
    type Output;
    fn py_sub(self, rhs: Rhs) -> Self::Output;
}

impl PySub for i32 {
    type Output = i32;
    fn py_sub(self, rhs: i32) -> i32 {
        self - rhs
    }
}

impl PySub for f64 {
    type Output = f64;
    fn py_sub(self, rhs: f64) -> f64 {
        self - rhs
    }
}

pub trait PyMul<Rhs = Self> {
    type Output;
    fn py_mul(self, rhs: Rhs) -> Self::Output;
}

impl<T: Clone> PyMul<i32> for Vec<T> {
    type Output = Vec<T>;
    fn py_mul(self, rhs: i32) -> Vec<T> {
        (0..rhs).flat_map(|_| self.iter().cloned()).collect()
    }
}
