//! The guards of subscripts of lists that lie inside elements.

use proc_macro2::TokenStream;

use super::Emitter;

use crate::analysis::{Guard, List};
use crate::ir::Expr;
use crate::math::Symbol;
use crate::names::fill;
use crate::names::{code, witness};

impl Emitter<'_> {
    pub(super) fn list_guards(&self) -> TokenStream {
        let guards = self.model.lists.iter().zip(&self.context.list_guards);
        guards.map(|(list, [of_all, of_each])| self.list_guard(list, of_all, of_each)).collect()
    }

    /// The type of an array gives its length. Any other list is measured.
    fn list_guard(&self, list: &List, of_all: &[Guard], of_each: &[Guard]) -> TokenStream {
        let (ty, view, length) =
            (witness(list.ty), self.view(list.array), self.symbol(Symbol::ListLength));
        let [of_all, of_each] = [of_all, of_each].map(|guards| self.guards(guards));
        let measured = list.elements.as_ref().map(|_| {
            let owner = (0..self.region[list.array].depth)
                .map(|level| self.symbol(Symbol::ListOwner(level)));
            let place = self.inside_element(&list.place);
            code! {
                #view.all(__most_rows, |__subscripts| {
                    let [#(#owner),*] = __subscripts;
                    let __list = &raw const #place;
                    let __list = __cenju::Type::at(__list).__cenju_aligned(__list)?;
                    let __list = unsafe { &*__list };
                    let __length = (&__cenju::Type::of(__list)).__cenju_length(__list);
                    let #length = __Int::of_list(__length.unwrap_or(0));
                    #of_each
                })?;
            }
        });
        code! {
            let #length = __Int::of_list((&#ty).__cenju_peel().0);
            if #length.0 > 0 { #of_all?; } else { #measured }
        }
    }

    /// The same place, in the element at `__subscripts`.
    fn inside_element(&self, place: &Expr) -> TokenStream {
        match place {
            Expr::Apply(apply) => {
                let base = self.inside_element(&apply.operands[0]);
                fill(self.source[apply.template].clone(), &mut [base].into_iter())
            }
            Expr::Element(access) => {
                let (view, ty) = (self.view(access.array), witness(access.element));
                let member = access.field.iter().map(|&(_, member)| &self.source[member]);
                code!((*unsafe { #view.at(#ty, __subscripts) }) #(.#member)*)
            }
            _ => unreachable!("only fields lie on the way"),
        }
    }
}
