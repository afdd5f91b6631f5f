//! Writes values as JSON. Containers that hold the same are written alike, whatever their type.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::fmt::{Debug, Write};
use std::ops::{Deref, Range};
use std::{rc::Rc, sync::Arc};

const DEEPEST: usize = 100;

pub trait Dump {
    fn stretto_dump(&self, out: &mut Out);
}

pub struct Out {
    pub(crate) text: String,
    most_bytes: usize,
    /// Of a longer list, only so many items are written.
    most_items: usize,
    /// A `Debug` of the user's is not called in the middle of a workload.
    uses_debug: bool,
    depth: usize,
    is_too_deep: bool,
}

impl Out {
    pub(crate) fn new(most_bytes: usize, most_items: usize, uses_debug: bool) -> Out {
        Out {
            text: String::new(),
            most_bytes,
            most_items,
            uses_debug,
            depth: 0,
            is_too_deep: false,
        }
    }

    pub(crate) fn is_full(&self) -> bool {
        self.is_too_deep || self.text.len() > self.most_bytes
    }

    pub fn record(&mut self, label: &str, fields: &mut dyn FnMut(&mut Out)) {
        self.depth += 1;
        self.is_too_deep |= self.depth > DEEPEST;
        if !self.is_full() {
            let _ = write!(self.text, "{{\"\":\"{}\"", label);
            fields(self);
            self.text.push('}');
        }
        self.depth -= 1;
    }

    pub fn field(&mut self, name: &str) -> &mut Out {
        let _ = write!(self.text, ",\"{}\":", name);
        self
    }

    /// Of an iterator, which may have no end.
    pub fn drained<I: Iterator>(&mut self, items: I, put: impl Fn(&I::Item, &mut Out)) {
        self.text.push('[');
        for (place, item) in items.take(2000).enumerate() {
            self.text.push_str(if place > 0 { "," } else { "" });
            put(&item, self);
        }
        self.text.push(']');
    }

    fn list<T: Dump>(&mut self, items: impl ExactSizeIterator<Item = T>, is_set: bool) {
        let (length, mut pieces) = (items.len(), Vec::new());
        let start = self.text.len();
        for item in items.take(self.most_items) {
            if self.is_full() {
                return;
            }
            let from = self.text.len() - start;
            item.stretto_dump(self);
            pieces.push(from..self.text.len() - start);
        }
        self.join(start, &pieces, length, is_set);
    }

    fn join(&mut self, start: usize, pieces: &[Range<usize>], length: usize, is_set: bool) {
        let written = self.text.split_off(start);
        let mut items: Vec<&str> = pieces.iter().map(|piece| &written[piece.clone()]).collect();
        let _ = if is_set {
            items.sort_unstable();
            write!(
                self.text,
                "{{\"set\":[{}],\"length\":{}}}",
                items.join(","),
                length
            )
        } else if length > items.len() {
            write!(
                self.text,
                "{{\"cut\":[{}],\"length\":{}}}",
                items.join(","),
                length
            )
        } else {
            write!(self.text, "[{}]", items.join(","))
        };
    }

    pub(crate) fn string(&mut self, text: &str) {
        self.text.push('"');
        for each in text
            .chars()
            .take(self.most_items.saturating_mul(16).min(self.most_bytes))
        {
            if each < ' ' || each == '"' || each == '\\' {
                let _ = write!(self.text, "\\u{:04x}", each as u32);
            } else {
                self.text.push(each);
            }
        }
        self.text.push('"');
    }

    fn debug(&mut self, value: &dyn Debug) {
        if self.uses_debug {
            self.text.push_str("{\"debug\":");
            self.string(&format!("{:?}", value));
            self.text.push('}');
        } else {
            self.text.push_str("null");
        }
    }
}

/// Stands for a call of `Display::fmt`, whose `Formatter` nobody can build.
pub fn shown(value: &dyn std::fmt::Display) -> String {
    value.to_string()
}

/// `seen(&x).put(out)` takes the first `put` that the type allows: by `Dump`, by `Debug`, or as nothing.
pub fn seen<T: ?Sized>(value: &T) -> ByDump<'_, T> {
    ByDump(ByDebug(value))
}

pub struct ByDump<'a, T: ?Sized>(ByDebug<'a, T>);
pub struct ByDebug<'a, T: ?Sized>(&'a T);
pub struct Unseen;

impl<T: Dump + ?Sized> ByDump<'_, T> {
    pub fn put(&self, out: &mut Out) {
        (self.0).0.stretto_dump(out);
    }
}

impl<T: Debug + ?Sized> ByDebug<'_, T> {
    pub fn put(&self, out: &mut Out) {
        out.debug(&self.0);
    }
}

impl Unseen {
    pub fn put(&self, out: &mut Out) {
        out.text.push_str("null");
    }
}

impl<'a, T: ?Sized> Deref for ByDump<'a, T> {
    type Target = ByDebug<'a, T>;
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T: ?Sized> Deref for ByDebug<'_, T> {
    type Target = Unseen;
    fn deref(&self) -> &Unseen {
        &Unseen
    }
}

macro_rules! dump {
    ($generics:tt $($kind:ty),+ => |$value:ident, $out:ident| $body:expr) => {
        $(dump!(@one $generics $kind, $value, $out, $body);)+
    };
    (@one [$($generics:tt)*] $kind:ty, $value:ident, $out:ident, $body:expr) => {
        impl<$($generics)*> Dump for $kind {
            fn stretto_dump(&self, $out: &mut Out) {
                let $value = self;
                let _ = $body;
            }
        }
    };
}

dump!([] u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, bool
    => |x, out| write!(out.text, "{}", x));
dump!([] f32, f64 => |x, out| write!(out.text, "{}", format!("{:?}", x).replace("inf", "Infinity")));
dump!([] char => |x, out| write!(out.text, "{{\"char\":{}}}", *x as u32));
dump!([] str, String => |x, out| out.string(x));
dump!([] dyn std::error::Error + '_, dyn std::error::Error + Send + Sync + '_, std::io::Error, std::fmt::Error,
    std::num::ParseIntError, std::num::ParseFloatError, std::cmp::Ordering => |x, out| out.debug(&x));
dump!([T: Dump + ?Sized] &T, &mut T, Box<T>, Rc<T>, Arc<T> => |x, out| (**x).stretto_dump(out));
dump!([T: Dump + ToOwned + ?Sized] Cow<'_, T> => |x, out| (**x).stretto_dump(out));
dump!([T: Dump + Copy] Cell<T> => |x, out| x.get().stretto_dump(out));
dump!([T: Dump] RefCell<T> => |x, out| x.try_borrow().map(|x| x.stretto_dump(out)).map_err(|_| Unseen.put(out)));
dump!([T: Dump] [T], Vec<T>, VecDeque<T>, LinkedList<T> => |x, out| out.list(x.iter(), false));
dump!([T: Dump, const N: usize] [T; N] => |x, out| out.list(x.iter(), false));
dump!([T: Dump] BTreeSet<T>, BinaryHeap<T> => |x, out| out.list(x.iter(), true));
dump!([T: Dump, S] HashSet<T, S> => |x, out| out.list(x.iter(), true));
dump!([K: Dump, V: Dump] BTreeMap<K, V> => |x, out| out.list(x.iter(), true));
dump!([K: Dump, V: Dump, S] HashMap<K, V, S> => |x, out| out.list(x.iter(), true));
dump!([T: Dump] std::cmp::Reverse<T>
    => |x, out| out.record("std::cmp::Reverse", &mut |out| x.0.stretto_dump(out.field("0"))));
dump!([T: Dump] Range<T> => |x, out| out.record("std::ops::Range", &mut |out| {
    x.start.stretto_dump(out.field("start"));
    x.end.stretto_dump(out.field("end"));
}));
dump!([T: Dump] Option<T> => |x, out| match x {
    Some(inner) => out.record("Some", &mut |out| inner.stretto_dump(out.field("0"))),
    None => out.record("None", &mut |_| ()),
});
dump!([T: Dump, E: Dump] Result<T, E> => |x, out| match x {
    Ok(inner) => out.record("Ok", &mut |out| inner.stretto_dump(out.field("0"))),
    Err(inner) => out.record("Err", &mut |out| inner.stretto_dump(out.field("0"))),
});
dump!([] () => |_x, out| out.record("", &mut |_| ()));

macro_rules! tuples {
    ($(($($kind:ident $place:tt),+))+) => {
        $(dump!([$($kind: Dump),+] ($($kind,)+) => |x, out| out.record("", &mut |out| {
            $(x.$place.stretto_dump(out.field(stringify!($place)));)+
        }));)+
    };
}

tuples!((A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));
