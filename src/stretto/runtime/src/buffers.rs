//! The lists of a region, wherever they are.

use super::regions::{Room, Session};
use super::*;
use std::rc::Rc;

/// The host reads and writes so many numbers one by one, before it fetches a whole buffer.
const MOST_SINGLES: u8 = 32;
/// The host applies a function to so many numbers at a time, and a thread to so many of those.
const MOST_APPLIED: usize = 1 << 22;
const APPLIED_IN_SHARE: usize = 1 << 12;

/// Numbers that are on the host, on the device or on both. They move when they are needed on the other side.
///
/// Clones share them until one is written to.
#[derive(Clone, Default)]
pub struct Buffer<T> {
    length: usize,
    on_host: Option<Rc<Vec<T>>>,
    on_device: Option<Rc<Room>>,
    singles: u8,
}

impl<T: Number> Buffer<T> {
    pub fn from_host(values: Vec<T>) -> Self {
        Self {
            length: values.len(),
            on_host: Some(Rc::new(values)),
            on_device: None,
            singles: 0,
        }
    }

    pub fn make_room(&mut self, gpu: &Session<'_>, extents: &[usize]) -> Option<()> {
        let length = product_of(extents)?;
        if length > self.length && (self.on_host.is_some() || self.on_device.is_some()) {
            let values = Rc::make_mut(self.brought_to_host(gpu)?);
            values.try_reserve(length - values.len()).ok()?;
            values.resize(length, T::default());
            self.on_device = None;
        }
        self.length = self.length.max(length);
        Some(())
    }

    #[inline]
    pub fn load(&mut self, gpu: &Session<'_>, place: usize) -> Option<T> {
        if let Some(values) = &self.on_host {
            return values.get(place).copied();
        }
        let (Some(address), mut value) = (self.single(place), [T::default()]) else {
            return self.brought_to_host(gpu)?.get(place).copied();
        };
        gpu.settle()?;
        gpu.receive(&mut value, address).map(|()| value[0])
    }

    #[inline]
    pub fn store(&mut self, gpu: &Session<'_>, place: usize, value: T) -> Option<()> {
        let is_own = (self.on_device.as_ref()).is_some_and(|own| Rc::strong_count(own) == 1);
        if let Some(address) = require(is_own).and_then(|()| self.single(place)) {
            self.on_host = None;
            return gpu.send(&[value], address);
        }
        *self.change_here(gpu)?.get_mut(place)? = value;
        Some(())
    }

    pub fn read_here(&mut self, gpu: &Session<'_>) -> Option<&[T]> {
        Some(self.brought_to_host(gpu)?)
    }

    #[inline]
    pub fn change_here(&mut self, gpu: &Session<'_>) -> Option<&mut [T]> {
        self.brought_to_host(gpu)?;
        self.on_device = None;
        Some(Rc::make_mut(self.on_host.as_mut()?).as_mut_slice())
    }

    /// For a function that only the host's library rounds as the program does.
    pub fn apply<const N: usize>(
        &mut self,
        gpu: &Session<'_>,
        others: [&[T]; N],
        of_elements: impl Fn(T, [T; N]) -> T + Sync,
    ) -> Option<()> {
        let start = self.for_writing(gpu)?;
        gpu.settle()?;
        (0..self.length)
            .step_by(MOST_APPLIED)
            .try_for_each(|first| {
                let address = start + (first * std::mem::size_of::<T>()) as u64;
                gpu.with_staging(MOST_APPLIED.min(self.length - first), |values| {
                    gpu.receive(values, address)?;
                    let shares = values.chunks_mut(APPLIED_IN_SHARE);
                    side_by_side(
                        shares.len().min(allowed_threads()),
                        shares,
                        |number, share| {
                            for (own, place) in
                                share.iter_mut().zip(first + number * APPLIED_IN_SHARE..)
                            {
                                *own = of_elements(*own, others.map(|other| other[place]));
                            }
                            Some(())
                        },
                    )?;
                    gpu.send(values, address)
                })
            })
    }

    pub fn for_reading(&mut self, gpu: &Session<'_>) -> Option<u64> {
        if self.on_device.is_none() {
            require(self.length < INDEX_LIMIT as usize)?;
            let room = gpu.room_for::<T>(self.length)?;
            if let Some(values) = self.on_host.as_ref().filter(|own| !own.is_empty()) {
                gpu.send(values, room.at::<T>(0))?;
            }
            self.on_device = Some(Rc::new(room));
        }
        Some(self.on_device.as_ref()?.at::<T>(0))
    }

    pub fn for_writing(&mut self, gpu: &Session<'_>) -> Option<u64> {
        let address = self.for_reading(gpu)?;
        (self.on_host, self.singles) = (None, 0);
        if Rc::strong_count(self.on_device.as_ref()?) > 1 {
            let own = gpu.room_for::<T>(self.length)?;
            gpu.copy(
                own.at::<T>(0),
                address,
                self.length * std::mem::size_of::<T>(),
            )?;
            self.on_device = Some(Rc::new(own));
        }
        self.for_reading(gpu)
    }

    pub fn fetched(&mut self, gpu: &Session<'_>, extents: &[usize]) -> Option<Rc<Vec<T>>> {
        require(product_of(extents)? <= self.length)?;
        self.brought_to_host(gpu).cloned()
    }

    fn single(&mut self, place: usize) -> Option<u64> {
        require(place < self.length && self.singles < MOST_SINGLES)?;
        let address = self.on_device.as_ref()?.at::<T>(place);
        self.singles += 1;
        Some(address)
    }

    #[inline]
    fn brought_to_host(&mut self, gpu: &Session<'_>) -> Option<&mut Rc<Vec<T>>> {
        if self.on_host.is_none() {
            let mut values = gpu.zeros_on_host(self.length)?;
            if let Some(room) = self.on_device.as_ref().filter(|_| self.length > 0) {
                gpu.settle()?;
                gpu.receive(&mut values, room.at::<T>(0))?;
            }
            self.on_host = Some(Rc::new(values));
        }
        self.on_host.as_mut()
    }
}

fn product_of(extents: &[usize]) -> Option<usize> {
    extents.iter().copied().try_fold(1, usize::checked_mul)
}

pub fn with_room<T>(extents: &[usize]) -> Option<Vec<T>> {
    let mut values = Vec::new();
    let (length, size) = (product_of(extents)?, std::mem::size_of::<T>() as f64);
    require(has_headroom(length as f64 * size, f64::INFINITY))?;
    values.try_reserve_exact(length).ok()?;
    prefer_huge_pages(values.spare_capacity_mut());
    Some(values)
}
