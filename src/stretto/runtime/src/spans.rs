//! Checks a nest's subscripts once, for all its threads.

use super::*;

/// Subscripts, trips and lengths stay below it, so that none wraps in any index type.
pub const INDEX_LIMIT: i64 = 1 << 31;

/// The least and the greatest value of a subscript, unless it may have wrapped on the way.
pub struct Span(Option<[i64; 2]>);

#[allow(dead_code)] // a method is also kept where only a namesake is called
impl Span {
    pub fn of(value: i64) -> Self {
        Self(require((-INDEX_LIMIT..INDEX_LIMIT).contains(&value)).map(|()| [value; 2]))
    }

    pub fn below(trips: usize) -> Self {
        Self(require(trips <= INDEX_LIMIT as usize).map(|()| [0, trips as i64 - 1]))
    }

    pub fn plus(self, other: Self) -> Self {
        self.joined(other, |a, b| a + b)
    }

    pub fn minus(self, other: Self) -> Self {
        self.joined(other, |a, b| a - b)
    }

    pub fn times(self, other: Self) -> Self {
        self.joined(other, |a, b| a * b)
    }

    fn joined(self, other: Self, join: fn(i64, i64) -> i64) -> Self {
        Self(self.0.zip(other.0).and_then(|([a, b], [c, d])| {
            let mut corners = [join(a, c), join(a, d), join(b, c), join(b, d)];
            corners.sort_unstable();
            require(corners[0] >= -INDEX_LIMIT && corners[3] < INDEX_LIMIT)
                .map(|()| [corners[0], corners[3]])
        }))
    }

    /// Nothing is out of range in a loop without trips.
    pub fn within(self, extent: usize, trips: &[usize]) -> Option<()> {
        let fits = |[least, greatest]: [i64; 2]| least >= 0 && (greatest as usize) < extent;
        require(trips.contains(&0) || self.0.is_some_and(fits))
    }
}

/// Whether no two sums of multiples of the strides are equal, as with the digits of a number.
pub fn distinct<const N: usize>(mut strides: [(i32, usize); N]) -> Option<()> {
    strides.sort_unstable_by_key(|own| own.0.unsigned_abs());
    let mut reach = 0;
    for &(stride, count) in strides.iter().filter(|own| own.1 > 1) {
        let stride = stride.unsigned_abs() as usize;
        require(stride > reach)?;
        reach = stride.checked_mul(count - 1)?.checked_add(reach)?;
    }
    require(reach < INDEX_LIMIT as usize)
}
