//! Builds values from words, and says what shape each type has, so that the compiler resolves every name.
//!
//! Whatever is borrowed is leaked: the process lives for one batch of calls.

use std::any::type_name;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::fmt::Write;
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::str::{FromStr, SplitAsciiWhitespace};
use std::{borrow::Cow, rc::Rc, sync::Arc};

pub trait Load: Sized {
    fn stretto_shape(shapes: &mut Shapes);
    fn stretto_load(input: &mut Input) -> Option<Self>;
}

pub struct Input(pub(crate) SplitAsciiWhitespace<'static>);

/// What a constructor gave. `Any` would not take a type that has a lifetime.
pub struct Made(&'static str, *mut ());

impl Made {
    pub(crate) fn new<T>(value: T) -> Made {
        Made(type_name::<T>(), Box::into_raw(Box::new(value)).cast())
    }
}

impl Input {
    pub fn word(&mut self) -> Option<&'static str> {
        self.0.next()
    }

    /// Has one of the crate's functions make the value.
    pub fn made<T>(&mut self) -> Option<T> {
        let Made(name, pointer) = crate::serve::made_by(self)?;
        // SAFETY: it is a box of a type with this name, and is not used again.
        (name == type_name::<T>()).then(|| *unsafe { Box::from_raw(pointer.cast::<T>()) })
    }

    pub(crate) fn parsed<T: FromStr>(&mut self) -> Option<T> {
        self.word()?.parse().ok()
    }

    fn text(&mut self) -> Option<String> {
        let digits = &self.word()?[1..];
        let bytes = (0..digits.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(&digits[at..at + 2], 16).ok());
        String::from_utf8(bytes.collect::<Option<_>>()?).ok()
    }

    fn items<T: Load>(&mut self) -> Option<Vec<T>> {
        let mut items = Vec::new();
        for _ in 0..self.parsed::<usize>()? {
            items.push(T::stretto_load(self)?);
        }
        Some(items)
    }
}

/// JSON: `[kind, name, part, ...]`, each after a comma. A named type has its parts only the first time.
#[derive(Default)]
pub struct Shapes {
    pub(crate) text: String,
    named: Vec<&'static str>,
}

impl Shapes {
    fn add(&mut self, kind: &str, name: &str, parts: &dyn Fn(&mut Shapes)) {
        let _ = write!(self.text, ",[{:?},{:?}", kind, name);
        parts(self);
        self.text.push(']');
    }

    pub fn named<T>(&mut self, variants: &dyn Fn(&mut Shapes)) {
        let is_new = !self.named.contains(&type_name::<T>());
        self.named.push(type_name::<T>());
        self.add(
            "named",
            type_name::<T>(),
            if is_new { variants } else { &|_| () },
        );
    }

    pub fn variant(&mut self, label: &str, fields: &[&str], parts: &dyn Fn(&mut Shapes)) {
        self.add("variant", &format!("{} {}", label, fields.join(" ")), parts);
    }

    pub fn makes<T>(&mut self) {
        self.add("makes", type_name::<T>(), &|_| ());
    }
}

/// As with `seen`: the methods of a type that can be built, or else those of `Optional` or `Unknown`.
pub fn of<T>() -> Known<T> {
    Known(Optional(Unknown(PhantomData)))
}

pub struct Known<T>(Optional<T>);
pub struct Optional<T>(Unknown<T>);
pub struct Unknown<T>(PhantomData<T>);

impl<T: Load> Known<T> {
    pub fn describe(&self, shapes: &mut Shapes) {
        T::stretto_shape(shapes);
    }

    pub fn read(&self, input: &mut Input) -> Option<T> {
        T::stretto_load(input)
    }
}

/// What cannot be built, such as a callback, can still be left out.
impl<T> Optional<Option<T>> {
    pub fn describe(&self, shapes: &mut Shapes) {
        shapes.named::<Option<T>>(&|shapes| shapes.variant("None", &[], &|_| ()));
    }

    pub fn read(&self, input: &mut Input) -> Option<Option<T>> {
        input.word().map(|_| None)
    }
}

impl<T> Unknown<T> {
    pub fn describe(&self, shapes: &mut Shapes) {
        shapes.add("unknown", type_name::<T>(), &|_| ());
    }

    pub fn read(&self, _: &mut Input) -> Option<T> {
        None
    }
}

impl<T> Deref for Known<T> {
    type Target = Optional<T>;
    fn deref(&self) -> &Optional<T> {
        &self.0
    }
}

impl<T> Deref for Optional<T> {
    type Target = Unknown<T>;
    fn deref(&self) -> &Unknown<T> {
        &self.0
    }
}

macro_rules! load {
    ([$($generics:tt)*] $own:ty, |$shapes:ident| $shape:expr, |$input:ident| $value:expr) => {
        impl<$($generics)*> Load for $own {
            fn stretto_shape($shapes: &mut Shapes) {
                $shape
            }
            fn stretto_load($input: &mut Input) -> Option<Self> {
                Some($value)
            }
        }
    };
    ($generics:tt $own:ty, $kind:literal, $name:expr, [$($part:ty),*], |$input:ident| $value:expr) => {
        load!($generics $own, |shapes| shapes.add($kind, $name, &|_shapes| { $(<$part>::stretto_shape(_shapes);)* }),
            |$input| $value);
    };
}

macro_rules! parsed {
    ($kind:literal $($own:ty),+) => { $(load!([] $own, $kind, stringify!($own), [], |input| input.parsed()?);)+ };
}

macro_rules! collected {
    ($kind:literal $($generics:tt $own:ty: $item:ty),+) => {
        $(load!($generics $own, $kind, "collect", [$item], |input| input.items::<$item>()?.into_iter().collect());)+
    };
}

macro_rules! wrapped {
    ($($own:ty, $name:literal, $wrap:expr;)+) => {
        $(load!([T: Load] $own, "wrap", $name, [T], |input| $wrap(T::stretto_load(input)?));)+
    };
}

macro_rules! tuples {
    ($(($($part:ident)*))+) => {
        $(load!([$($part: Load),*] ($($part,)*), "tuple", "", [$($part),*], |_input| ($($part::stretto_load(_input)?,)*));)+
    };
}

fn leaked<'a, T>(value: T) -> &'a mut T {
    Box::leak(Box::new(value))
}

parsed!("int" u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
parsed!("float" f32, f64);
load!([] bool, "bool", "", [], |input| input.parsed::<u8>()? != 0);
load!([] char, "char", "", [], |input| std::char::from_u32(input.parsed()?)?);
load!([] String, "text", "{}.to_string()", [], |input| input.text()?);
load!([] & str, "text", "{}", [], |input| leaked(input.text()?)
    .as_str());
load!([] Box<str>, "text", "{}.into()", [], |input| input.text()?.into());
load!([] Rc<str>, "text", "{}.into()", [], |input| input.text()?.into());
load!([] Cow<'_, str>, "text", "{}.into()", [], |input| input.text()?.into());
load!([] std::str::Chars<'_>, "text", "{}.chars()", [], |input| leaked(input.text()?).chars());
load!([T: Load] Vec<T>, "list", "vec!{}", [T], |input| input.items()?);
load!([T: Load] &[T], "list", "&{}", [T], |input| leaked(input.items()?).as_slice());
load!([T: Load] &mut [T], "list", "&mut {}", [T], |input| leaked(input.items()?).as_mut_slice());
load!([T: Load] std::vec::IntoIter<T>, "list", "vec!{}.into_iter()", [T], |input| input.items()?.into_iter());
load!([T: Load, const N: usize] [T; N], "array", &N.to_string(), [T],
    |input| std::convert::TryInto::try_into(input.items::<T>()?).ok()?);
collected!("list" [T: Load] VecDeque<T>: T, [T: Load] LinkedList<T>: T, [T: Load] Box<[T]>: T);
collected!("set" [T: Load + Ord] BTreeSet<T>: T, [T: Load + Ord] BinaryHeap<T>: T,
    [T: Load + Eq + Hash, S: BuildHasher + Default] HashSet<T, S>: T,
    [K: Load + Ord, V: Load] BTreeMap<K, V>: (K, V),
    [K: Load + Eq + Hash, V: Load, S: BuildHasher + Default] HashMap<K, V, S>: (K, V));
wrapped! {
    &T, "&{}", leaked;
    &mut T, "&mut {}", leaked;
    Box<T>, "Box::new({})", Box::new;
    Rc<T>, "std::rc::Rc::new({})", Rc::new;
    Arc<T>, "std::sync::Arc::new({})", Arc::new;
    Cell<T>, "std::cell::Cell::new({})", Cell::new;
    RefCell<T>, "std::cell::RefCell::new({})", RefCell::new;
}
tuples!(() (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F));
load!([T: Load] std::iter::Peekable<std::vec::IntoIter<T>>, "list", "vec!{}.into_iter().peekable()", [T],
    |input| input.items()?.into_iter().peekable());
load!([] std::iter::Peekable<std::str::Chars<'_>>, "text", "{}.chars().peekable()", [],
    |input| leaked(input.text()?).chars().peekable());
load!([T: Load] std::cmp::Reverse<T>,
    |shapes| shapes.named::<Self>(&|shapes| shapes.variant("std::cmp::Reverse", &["0"], &T::stretto_shape)),
    |input| std::cmp::Reverse(input.word().and_then(|_| T::stretto_load(input))?));
load!([T: Load] Range<T>,
    |shapes| shapes.named::<Self>(&|shapes| {
        shapes.variant("std::ops::Range", &["start", "end"], &|shapes| (0..2).for_each(|_| T::stretto_shape(shapes)))
    }),
    |input| input.word().and_then(|_| T::stretto_load(input))?..T::stretto_load(input)?);
load!([T: Load] Option<T>,
    |shapes| shapes.named::<Self>(&|shapes| {
        shapes.variant("None", &[], &|_| ());
        shapes.variant("Some", &["0"], &T::stretto_shape);
    }),
    |input| if input.word()? == "Some" { Some(T::stretto_load(input)?) } else { None });
load!([T: Load, E: Load] Result<T, E>,
    |shapes| shapes.named::<Self>(&|shapes| {
        shapes.variant("Ok", &["0"], &T::stretto_shape);
        shapes.variant("Err", &["0"], &E::stretto_shape);
    }),
    |input| if input.word()? == "Ok" { Ok(T::stretto_load(input)?) } else { Err(E::stretto_load(input)?) });
