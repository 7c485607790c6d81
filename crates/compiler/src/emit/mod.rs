//! Writes a plan as Rust that works on the caller's arrays in place.
//!
//! ```text
//! {
//!     let __type_1 = Type::UNKNOWN; ..
//!     if false { the loops again, to teach inference those types }         typing.rs
//!     let __outcome = (|| {
//!         probes, parameters, work, loans and guards, each with `?`        prologue.rs
//!         enter(.., move |__share| { the plan });                          steps.rs, fast.rs
//!         Ok(())
//!     })();
//!     if let Err(reason) = __outcome { the original loops }
//! }
//! ```
//!
//! The fast path computes every unchecked subscript from the model, never with the user's
//! operators. No `unsafe` block encloses a token of the user's.

mod dialect;
mod fast;
mod names;
mod prologue;
mod steps;
mod typing;

use proc_macro2::TokenStream;

use crate::front::{Lowered, Source};
use crate::ir::{Refusal, Region};
use crate::model::Model;
use crate::plan::Plan;

/// `quote!` with the hygiene of `macro_rules!`. Lints leave such tokens alone.
macro_rules! code {
    ($($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site()=> $($tokens)*)
    };
}
use code;

struct Emitter<'a> {
    region: &'a Region,
    source: &'a Source,
    model: &'a Model,
    plan: &'a Plan<'a>,
}

pub(crate) fn region(
    function: &str,
    lowered: &Lowered,
    model: &Model,
    plan: &Plan<'_>,
    original: &[syn::Stmt],
) -> TokenStream {
    let emitter = Emitter { region: &lowered.region, source: &lowered.source, model, plan };
    let (typing, prologue, body) = (emitter.typing(), emitter.prologue(), emitter.body());
    code! {{
        use ::cenju::__private::{self as __cenju, probes::*};
        #typing
        let __outcome = (|| {
            #prologue
            __cenju::enter(#function, &__work, #[inline(always)] move |__share| { #body });
            ::core::result::Result::<(), __cenju::Reason>::Ok(())
        })();
        if let ::core::result::Result::Err(__reason) = __outcome {
            __cenju::declined(#function, __reason);
            #(#original)*
        }
    }}
}

/// A statement that tells the trace why the loop after it is sequential.
pub(crate) fn declined(function: &str, Refusal(reason): &Refusal) -> TokenStream {
    code!(::cenju::__private::declined(#function, ::cenju::__private::Reason::Stated(#reason));)
}
