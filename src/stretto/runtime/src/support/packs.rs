//! Room for what a kernel makes of a matrix that it is given again and again.

use super::*;

/// It bounds the memory that is used.
const MOST_PACKS: usize = 16;

/// A place for each matrix, by where that lies. It is borrowed for `'a`, so it cannot have changed.
pub struct Packs<'a> {
    places: Vec<Pack>,
    lent: std::marker::PhantomData<Cell<&'a ()>>,
}

#[derive(Default)]
struct Pack {
    /// The matrix's address and length.
    owner: OnceCell<(usize, usize)>,
    contents: OnceCell<Box<dyn std::any::Any>>,
}

#[allow(dead_code)] // a method is here if any of its name is called
impl<'a> Packs<'a> {
    pub fn kept() -> Self {
        Self::with_places(MOST_PACKS)
    }

    /// For a caller that does not come back.
    pub fn not_kept() -> Self {
        Self::with_places(0)
    }

    fn with_places(count: usize) -> Self {
        let places = (0..count).map(|_| Pack::default()).collect();
        let lent = std::marker::PhantomData;
        Packs { places, lent }
    }

    /// `None` the first time, since packing costs more than one product gains.
    #[inline]
    pub fn place_for<T>(&self, matrix: &'a [T]) -> Option<&OnceCell<Box<dyn std::any::Any>>> {
        let owner = (matrix.as_ptr() as usize, matrix.len());
        let mut places = self.places.iter();
        let found = places.find(|each| each.owner.get().unwrap_or(&owner) == &owner)?;
        found.owner.set(owner).err().map(|_| &found.contents)
    }
}
