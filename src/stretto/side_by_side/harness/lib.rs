//! Linked into a copy of the program, whose functions it can then call on arguments that Stretto sends.
//!
//! With `STRETTO_TRY` set, the program answers calls in place of starting. With `STRETTO_LOG` set, it notes which
//! code runs, and the arguments that chosen functions get.

mod confine;
mod dump;
mod load;
mod serve;
mod trace;

pub use dump::{seen, shown, Dump, Out};
pub use load::{of, Input, Load, Made, Shapes};
pub use serve::{register, Call};
pub use std::{option::Option::Some, string::String, vec::IntoIter, vec::Vec};
pub use trace::{reached, record, wants};

/// Makes a function callable by its number. This runs as the program is loaded, so private modules are no obstacle.
#[macro_export]
macro_rules! callable {
    ($number:expr, ($($name:ident: $kind:ty),*), [$($made:ty)?], |$call:ident| $body:block) => {
        const _: () = {
            fn stretto_shim($call: &mut $crate::Call) -> ::core::option::Option<()> {
                if let ::core::option::Option::Some(shapes) = $call.shapes() {
                    $($crate::of::<$kind>().describe(shapes);)*
                    $(shapes.makes::<$made>();)?
                    return ::core::option::Option::None;
                }
                $(let $name: $kind = $crate::of::<$kind>().read($call.input())?;)*
                $call.begin();
                $body
                ::core::option::Option::Some(())
            }
            extern "C" fn stretto_register() {
                $crate::register($number, stretto_shim);
            }
            #[used]
            #[link_section = ".init_array.00200"]
            static STRETTO_REGISTER: extern "C" fn() = stretto_register;
        };
    };
}

/// Lets a struct or an enum of the crate's be written out and built. It stands where the fields are visible.
#[macro_export]
macro_rules! own_type {
    ([$($generics:tt)*] $own:ty, [$($parameter:ident)*] [$($bounds:tt)*]
     $($label:literal $($variant:ident)::+ { $($field:tt $binding:ident: $kind:ty),* })*) => {
        impl<$($generics)*> $crate::Dump for $own where $($parameter: $crate::Dump,)* $($bounds)* {
            fn stretto_dump(&self, out: &mut $crate::Out) {
                match *self {
                    $($($variant)::+ { $($field: ref $binding),* } => out.record($label, &mut |out| {
                        $($crate::seen($binding).put(out.field(::core::stringify!($field)));)*
                    }),)*
                }
            }
        }
        impl<$($generics)*> $crate::Load for $own where $($parameter: $crate::Load,)* $($bounds)* {
            fn stretto_shape(shapes: &mut $crate::Shapes) {
                shapes.named::<Self>(&|shapes| {
                    $(shapes.variant($label, &[$(::core::stringify!($field)),*], &|shapes| {
                        $($crate::of::<$kind>().describe(shapes);)*
                    });)*
                });
            }
            fn stretto_load(input: &mut $crate::Input) -> ::core::option::Option<Self> {
                match input.word()? {
                    $($label => ::core::option::Option::Some($($variant)::+ {
                        $($field: $crate::of::<$kind>().read(input)?),*
                    }),)*
                    _ => input.made(),
                }
            }
        }
    };
}
