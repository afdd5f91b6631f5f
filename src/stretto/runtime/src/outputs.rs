//! What the user's loops call to take a kernel's results.

/// Outputs that are computed in batches, ahead of the loops that use them.
pub trait Outputs {
    type Value;
    fn begin_row(&mut self) -> Option<()>;
    fn take_value(&mut self) -> Option<Self::Value>;
    /// The next values of this row, as far as they lie side by side.
    fn take_run(&mut self, _most: usize) -> &[Self::Value] {
        &[]
    }
    /// The whole of this row, if it has a list of its own and no more than `most` values.
    fn take_row(&mut self, _most: usize) -> Option<Vec<Self::Value>> {
        None
    }
}

/// Those of whichever form of a kernel suits the call.
pub enum Either<N, W> {
    Special(N),
    Usual(W),
}

impl<N: Outputs, W: Outputs<Value = N::Value>> Outputs for Either<N, W> {
    type Value = N::Value;

    #[inline]
    fn begin_row(&mut self) -> Option<()> {
        match self {
            Either::Special(own) => own.begin_row(),
            Either::Usual(own) => own.begin_row(),
        }
    }

    #[inline]
    fn take_value(&mut self) -> Option<N::Value> {
        match self {
            Either::Special(own) => own.take_value(),
            Either::Usual(own) => own.take_value(),
        }
    }

    fn take_run(&mut self, most: usize) -> &[N::Value] {
        match self {
            Either::Special(_) => &[],
            Either::Usual(own) => own.take_run(most),
        }
    }

    fn take_row(&mut self, most: usize) -> Option<Vec<N::Value>> {
        match self {
            Either::Special(_) => None,
            Either::Usual(own) => own.take_row(most),
        }
    }
}

#[inline]
pub fn next_row(outputs: &mut Option<impl Outputs>) {
    if outputs.as_mut().and_then(Outputs::begin_row).is_none() {
        *outputs = None;
    }
}

#[inline]
pub fn next_value<O: Outputs>(outputs: &mut Option<O>) -> Option<O::Value> {
    outputs.as_mut()?.take_value()
}

/// For a loop that only pushes its outputs. It pushes those that are ready, and gives the rest of the range.
#[inline]
pub fn push_ready<R: Iterator, T: Copy>(
    mut range: R,
    outputs: &mut Option<impl Outputs<Value = T>>,
    list: &mut Vec<T>,
) -> R {
    if let Some(outputs) = outputs {
        let (wanted, before) = (range.size_hint().0, list.len());
        let is_new = before == 0 && list.capacity() <= wanted;
        match is_new.then(|| outputs.take_row(wanted)).flatten() {
            Some(row) => *list = row,
            None => list.extend_from_slice(outputs.take_run(wanted)),
        }
        if let Some(last) = (list.len() - before).checked_sub(1) {
            range.nth(last);
        }
    }
    range
}
