//! The copies of the arrays that each PE has under `distributed`, and the messages between them.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Ident, Literal, TokenStream};
use quote::ToTokens;

use super::Emitter;
use crate::analysis::{Axis, Interval};
use crate::ir::{ArrayId, Node, VariableId, VariableKind};
use crate::math::Symbol;
use crate::names::{code, numbered, witness};
use crate::schedule::{Alignment, Message, Owner, Section, Transfer, Trees};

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
        let has_rows = self.context.boundary.guards.as_ref().map_or(code!(false), |guards| {
            let checks = self.guards(guards);
            code!(::core::result::Result::is_ok(&#checks))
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
        code!(#(#payloads)* #(#scalars)* let __has_rows = #has_rows;)
    }

    /// The variables whose values may differ from rank to rank, each with a reference to its value.
    fn scalar_inputs(&self) -> impl Iterator<Item = (VariableId, TokenStream)> {
        self.region.variable_ids().filter(|id| !self.unread.contains(id)).filter_map(|id| {
            let value = self.beside("input", id);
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
            let (name, size) = (quoted(&self.region[array].name), self.evaluated(symbol));
            code!(__cenju::Inputs::size(__inputs, #name, #size);)
        });
        code!(&__cenju::Inputs::of(|__inputs| { #(#scalars)* #(#sizes)* }))
    }

    /// Makes this PE's copies, and fills them.
    pub(super) fn arrival(&self) -> TokenStream {
        // Arrays may trade their buffers, so each must outlive every copy.
        let buffers = self.region.array_ids().map(|id| {
            let (view, memory) = (self.view(id), self.beside_array("memory", id));
            let payload = self.beside_array("payload", self.region[id].class);
            code! {
                let #memory = __pe.memory_for(#view, #payload);
                let mut #view = #memory.as_ref().map_or(#view, |__memory| unsafe { #view.onto(__memory) });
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
        let entry = self.context.boundary.entry.iter().map(|Message { array, section, .. }| {
            let (replica, section) = (self.replica(*array), self.section(section));
            match self.region[*array].is_written {
                true => code!(#replica.part(#section)),
                false => {
                    code!(#replica.part(if __has_rows { #section } else { __cenju::Section::ALL }))
                }
            }
        });
        code!(#(#buffers)* #(#copies)* unsafe { __pe.scatter(&[#(#entry),*]) };)
    }

    pub(super) fn departure(&self) -> TokenStream {
        let replicas = self.context.boundary.exit.iter().map(|message| self.replica(message.array));
        code!(unsafe { __pe.gather(&[#(&#replicas),*]) };)
    }

    pub(super) fn transfer(&self, Transfer { changes_owners, messages }: &Transfer) -> TokenStream {
        if !changes_owners {
            let parts = self.parts(messages);
            return code!({ let __halo = #parts; unsafe { __pe.send_async(&__halo); __pe.recv(&__halo); } });
        }
        let moves = messages.iter().map(|Message { array, section, .. }| {
            let (replica, layout) = (self.replica(*array), self.section(section));
            code!((&mut #replica, #layout))
        });
        code!(unsafe { __pe.redistribute(&mut [#(#moves),*]) };)
    }

    /// `run` is this PE's block of the loop.
    pub(super) fn relayed(&self, messages: &[Message], run: TokenStream) -> TokenStream {
        if messages.is_empty() {
            return run;
        }
        let parts = self.parts(messages);
        code!(let __edge = #parts; unsafe { __pe.recv(&__edge) }; { #run } unsafe { __pe.send_async(&__edge) };)
    }

    fn parts(&self, messages: &[Message]) -> TokenStream {
        let parts = messages.iter().map(|Message { array, section, .. }| {
            let (replica, section) = (self.replica(*array), self.section(section));
            code!(#replica.part(#section))
        });
        code!([#(#parts),*])
    }

    /// With a comma between them.
    fn interval(&self, Interval { start, end }: &Interval) -> TokenStream {
        let [start, end] = [start, end].map(|end| match end.as_constant() {
            Some(constant) => Literal::i64_unsuffixed(constant).into_token_stream(),
            None => self.checked_int(end),
        });
        code!(#start, #end)
    }

    fn hull(&self, class: ArrayId) -> TokenStream {
        let spans =
            self.context.boundary.hulls.get(&class).into_iter().flat_map(|hull| &hull.spans);
        let spans = spans.enumerate().filter_map(|(axis, span)| {
            let (axis, ranges) = (
                Literal::usize_unsuffixed(axis),
                span.as_ref()?.iter().map(|own| self.interval(own)),
            );
            Some(code!(.spanning(#axis, [#(__cenju::Section::range(#ranges)),*])))
        });
        code!(__cenju::Section::ALL #(#spans)*)
    }

    fn section(&self, Section { ranges, alignments, owners }: &Section) -> TokenStream {
        let ranges = ranges.iter().enumerate().filter_map(|(axis, range)| {
            let (axis, range) = (Literal::usize_unsuffixed(axis), self.interval(range.as_ref()?));
            Some(code!(.within(#axis, #range)))
        });
        let alignments = alignments.iter().map(|Alignment { space, axis, scale, reach }| {
            let (blocks, reach) = (numbered("blocks", *space), self.interval(reach));
            let (axis, scale) = (Literal::usize_unsuffixed(*axis), Literal::i64_unsuffixed(*scale));
            code!(.around(#axis, #blocks, #scale, #reach))
        });
        let owners = owners.iter().map(|Owner { space, position }| {
            let (blocks, position) = (numbered("blocks", *space), self.int(position));
            code!(.for_the_owner_of(#blocks, #position))
        });
        code!(__cenju::Section::ALL #(#ranges)* #(#alignments)* #(#owners)*)
    }

    /// Those that some phase follows.
    pub(super) fn used_spaces(&self) -> BTreeSet<usize> {
        self.trees
            .phases()
            .iter()
            .flat_map(|phase| &phase.partitions)
            .map(|cut| cut.space)
            .collect()
    }
}

/// A bound that was computed before the region has only a generated name.
fn quoted(name: &str) -> String {
    if name.starts_with("__bound") { "the loop's bounds".to_owned() } else { format!("`{name}`") }
}

fn incomparable(what: &str) -> String {
    format!("{what} is not plain data, so the ranks cannot check that they have the same")
}
