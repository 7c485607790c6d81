//! The copies of the arrays that each PE has under `distributed`, and the messages between them.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, Literal, TokenStream};

use quote::ToTokens;

use super::Emitter;
use super::names::Arithmetic;
use crate::ir::{ArrayId, Node, VariableId, VariableKind};
use crate::model::{Axis, Interval};
use crate::names::{code, numbered, witness};
use crate::plan::{Piece, Seat, Section, Stripe, Transfer};
use crate::poly::Symbol;

impl Emitter<'_> {
    pub(super) fn replica(&self, array: ArrayId) -> Ident {
        self.beside_array("copy", array)
    }

    /// In the prologue: finds the bytes of each array's elements that can travel, and checks that
    /// ranks can compare all that the region reads.
    pub(super) fn payloads(&self) -> TokenStream {
        let accesses: Vec<_> = self.region.nodes().flat_map(Node::elements).collect();
        let payload = |class: ArrayId| {
            let (name, view, array) =
                (self.beside_array("payload", class), self.view(class), &self.region[class]);
            let uses = || accesses.iter().filter(|access| self.region[access.array].class == class);
            let fields: Option<BTreeMap<_, _>> = uses()
                .map(|access| {
                    access.field.as_ref().map(|(name, member)| (name, (access.element, *member)))
                })
                .collect();
            let found = match fields {
                Some(fields) => {
                    let fields = fields.into_values().map(|(ty, member)| {
                        let (ty, member) = (witness(ty), &self.source[member]);
                        code!(__cenju::Member::at(&raw const (*#ty.cast(__element)).#member))
                    });
                    code!(unsafe { #view.payload_of(|__element| [#(#fields),*]) })
                }
                None => code!(#view.payload()),
            };
            let what = format!("an element of `{}`", array.name);
            match array.is_written {
                true => code!(let #name = #found.required(#what)?; let #name = &#name;),
                false => {
                    let reason = incomparable(&what);
                    code!(let #name = #found.comparable(#reason)?; let #name = &#name;)
                }
            }
        };
        let payloads =
            self.region.array_ids().filter(|&id| self.region[id].class == id).map(payload);
        let hopes = self.plan.hopes.as_ref().map_or(code!(false), |guards| {
            let tests = guards.iter().map(|guard| self.guard_test(guard));
            code!(true #(&& (#tests))*)
        });
        let scalars = self.scalar_inputs().map(|(id, _)| {
            let ty = witness(self.region[id].ty);
            let reason = incomparable(&quoted(&self.region[id].name));
            let admit = code!(__cenju::Inputs::admit(#ty.__cenju_reader(), #reason)?;);
            match self.region[id].kind {
                // An item is the same on all ranks unless it is filled at run time, and then it has a
                // destructor, as a `LazyLock` does.
                VariableKind::Item { .. } => code!(if !#ty.has_no_destructor() { #admit }),
                _ => admit,
            }
        });
        code!(#(#payloads)* #(#scalars)* let __has_rows = #hopes;)
    }

    /// The variables whose values may differ from rank to rank, each with a reference to its value.
    fn scalar_inputs(&self) -> impl Iterator<Item = (VariableId, TokenStream)> {
        self.region.variable_ids().filter(|id| !self.unread.contains(id)).filter_map(|id| {
            let value = self.value(id);
            let reference = match self.region[id].kind {
                VariableKind::Captured { .. } | VariableKind::Length { .. } => {
                    code!(&__cenju::Copied::get(&#value))
                }
                VariableKind::Borrowed(_) => code!(__cenju::Shared::get(&#value)),
                VariableKind::Item { path, is_associated: false } => {
                    let path = &self.source[path];
                    code!(&#path)
                }
                _ => return None,
            };
            Some((id, reference))
        })
    }

    /// What the calls on all ranks must have in common, but for the elements, which are compared
    /// once the blocks are known.
    pub(super) fn shape_of_the_call(&self) -> TokenStream {
        let scalars = self.scalar_inputs().map(|(id, reference)| {
            let (name, ty) = (quoted(&self.region[id].name), witness(self.region[id].ty));
            code!(__cenju::Inputs::value(__inputs, #name, #ty.__cenju_reader(), #reference);)
        });
        let extents = self.region.array_ids().flat_map(|id| {
            (0..self.region[id].depth).map(move |dimension| (id, Symbol::Extent(id, dimension)))
        });
        let sizes = extents.map(|(array, symbol)| {
            let (name, size) = (quoted(&self.region[array].name), self.symbol(symbol));
            code!(__cenju::Inputs::size(__inputs, #name, #size);)
        });
        code!(&__cenju::Inputs::of(|__inputs| { #(#scalars)* #(#sizes)* }))
    }

    /// Makes this PE's copies, and fills them.
    pub(super) fn arrival(&self) -> TokenStream {
        // Arrays may trade their rooms, so each must outlive every copy.
        let rooms = self.region.array_ids().map(|id| {
            let (view, room) = (self.view(id), self.beside_array("room", id));
            let payload = self.beside_array("payload", self.region[id].class);
            code! {
                let #room = __share.room_for(#view, #payload);
                let mut #view = #room.as_ref().map_or(#view, |__room| unsafe { #view.onto(__room) });
            }
        });
        let copies = self.region.array_ids().map(|id| {
            let class = self.region[id].class;
            let (view, replica) = (self.view(id), self.replica(id));
            let axes = self.model.axes[&class].iter().map(|Axis { dimension, stride, base }| {
                let (dimension, stride, base) =
                    (Literal::usize_unsuffixed(*dimension), self.int(stride), self.int(base));
                code!((#dimension, #stride, #base))
            });
            let (payload, hull) = (self.beside_array("payload", class), self.hull(class));
            let name = quoted(&self.region[id].name);
            code!(let mut #replica = __cenju::Replica::new(#name, #view, #payload, &[#(#axes),*], #hull);)
        });
        let entry = self.plan.journey.entry.iter().map(|Piece { array, section, .. }| {
            let (replica, section) = (self.replica(*array), self.section(section));
            match self.region[*array].is_written {
                true => code!(#replica.part(#section)),
                false => {
                    code!(#replica.part(if __has_rows { #section } else { __cenju::Section::ALL }))
                }
            }
        });
        code!(#(#rooms)* #(#copies)* unsafe { __share.scatter(&[#(#entry),*]) };)
    }

    pub(super) fn departure(&self) -> TokenStream {
        let replicas = self.plan.journey.exit.iter().map(|piece| self.replica(piece.array));
        code!(unsafe { __share.gather(&[#(&#replicas),*]) };)
    }

    pub(super) fn transfer(&self, Transfer { changes_owners, pieces }: &Transfer) -> TokenStream {
        if !changes_owners {
            let parts = self.parts(pieces);
            return code!({ let __halo = #parts; unsafe { __share.send_async(&__halo); __share.recv(&__halo); } });
        }
        let moves = pieces.iter().map(|Piece { array, section, .. }| {
            let (replica, layout) = (self.replica(*array), self.section(section));
            code!((&mut #replica, #layout))
        });
        code!(unsafe { __share.redistribute(&mut [#(#moves),*]) };)
    }

    /// `run` is this PE's block of the loop.
    pub(super) fn relayed(&self, pieces: &[Piece], run: TokenStream) -> TokenStream {
        if pieces.is_empty() {
            return run;
        }
        let parts = self.parts(pieces);
        code!(let __baton = #parts; unsafe { __share.recv(&__baton) }; { #run } unsafe { __share.send_async(&__baton) };)
    }

    fn parts(&self, pieces: &[Piece]) -> TokenStream {
        let parts = pieces.iter().map(|Piece { array, section, .. }| {
            let (replica, section) = (self.replica(*array), self.section(section));
            code!(#replica.part(#section))
        });
        code!([#(#parts),*])
    }

    /// With a comma between them.
    fn ends(&self, Interval { start, end }: &Interval) -> TokenStream {
        let [start, end] = [start, end].map(|end| match end.as_constant() {
            Some(constant) => Literal::i64_unsuffixed(constant).into_token_stream(),
            None => self.poly(end, Arithmetic::Checked),
        });
        code!(#start, #end)
    }

    fn hull(&self, class: ArrayId) -> TokenStream {
        let spans = self.plan.journey.hulls.get(&class).into_iter().flat_map(|hull| &hull.spans);
        let spans = spans.enumerate().filter_map(|(axis, span)| {
            let (axis, ranges) =
                (Literal::usize_unsuffixed(axis), span.as_ref()?.iter().map(|own| self.ends(own)));
            Some(code!(.spanning(#axis, [#(__cenju::Section::range(#ranges)),*])))
        });
        code!(__cenju::Section::ALL #(#spans)*)
    }

    fn section(&self, Section { ranges, stripes, seats }: &Section) -> TokenStream {
        let ranges = ranges.iter().enumerate().filter_map(|(axis, range)| {
            let (axis, range) = (Literal::usize_unsuffixed(axis), self.ends(range.as_ref()?));
            Some(code!(.within(#axis, #range)))
        });
        let stripes = stripes.iter().map(|Stripe { space, axis, scale, reach }| {
            let (blocks, reach) = (numbered("blocks", *space), self.ends(reach));
            let (axis, scale) = (Literal::usize_unsuffixed(*axis), Literal::i64_unsuffixed(*scale));
            code!(.around(#axis, #blocks, #scale, #reach))
        });
        let seats = seats.iter().map(|Seat { space, position }| {
            let (blocks, position) = (numbered("blocks", *space), self.int(position));
            code!(.for_the_owner_of(#blocks, #position))
        });
        code!(__cenju::Section::ALL #(#ranges)* #(#stripes)* #(#seats)*)
    }

    /// Those that some phase follows.
    pub(super) fn used_spaces(&self) -> BTreeSet<usize> {
        self.plan.phases().iter().flat_map(|phase| &phase.cuts).map(|cut| cut.space).collect()
    }
}

/// A bound that was computed before the region has only a generated name.
fn quoted(name: &str) -> String {
    if name.starts_with("__bound") { "the loop's bounds".to_owned() } else { format!("`{name}`") }
}

fn incomparable(what: &str) -> String {
    format!("{what} is not plain data, so the ranks cannot check that they have the same")
}
