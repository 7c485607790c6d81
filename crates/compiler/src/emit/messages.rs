//! The copies of the arrays that each PE has under `distributed`, and the messages between them.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::ToTokens;

use super::Emitter;
use crate::analysis::{Axis, Interval};
use crate::collections::{Map, Set};
use crate::ir::{ArrayId, Node, VariableId, VariableKind};

use crate::names::{code, numbered, witness};
use crate::schedule::{
    Alignment, BoundaryTransfers, GridAxis, Indirection, Message, Owner, Phase, Section, SpaceId,
    Transfer, Trees,
};

impl Emitter<'_> {
    pub(super) fn replica(&self, array: ArrayId) -> Ident {
        self.beside_array("copy", array)
    }

    /// Comes before anything reads an element.
    pub(super) fn whole_arrays(&self) -> TokenStream {
        let guards = self.context.boundary.undivided.iter().map(|(&array, reason)| {
            let view = self.view(array);
            code!(__cenju::guard(!#view.is_divided(), #reason)?;)
        });
        guards.collect()
    }

    /// In the prologue: finds the bytes of each array's elements that can travel, and checks that
    /// ranks can compare all that the region reads.
    pub(super) fn payloads(&self) -> TokenStream {
        let accesses: Vec<_> = self.region.nodes().flat_map(Node::elements).collect();
        let payload = |class: ArrayId| {
            let (name, view, array) =
                (self.beside_array("payload", class), self.view(class), &self.region[class]);
            let uses = || accesses.iter().filter(|access| self.region[access.array].class == class);
            let fields: Option<Map<_, _>> = uses()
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

        // PEs that only take turns gain nothing, but a divided array leaves no other way.
        let phases = self.trees.phases();
        let is_serial = phases
            .iter()
            .all(|own| own.takes_turns() || own.partitions.is_empty() || !own.is_shared());
        let views = self.region.array_ids().map(|id| self.view(id));
        let serial = is_serial.then(|| code!(if !(false #(|| #views.is_divided())*) { return __Err(__cenju::Reason::Slower); }));
        code!(#serial #(#payloads)* #(#scalars)* let __has_rows = #has_rows;)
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
    fn shape_of_the_call(&self) -> TokenStream {
        let scalars = self.scalar_inputs().map(|(id, reference)| {
            let (name, ty) = (quoted(&self.region[id].name), witness(self.region[id].ty));
            code!(__cenju::Inputs::value(__inputs, #name, #ty.__cenju_reader(), #reference);)
        });
        let arrays = self.region.array_ids().map(|id| {
            let (name, view) = (quoted(&self.region[id].name), self.view(id));
            code!(__cenju::Inputs::array(__inputs, #name, #view);)
        });
        code!(&__cenju::Inputs::of(|__inputs| { #(#scalars)* #(#arrays)* }))
    }

    /// A `Call`. All ranks know the region by its `name`.
    pub(super) fn distributed_call(&self, name: &TokenStream) -> TokenStream {
        let (inputs, views) =
            (self.shape_of_the_call(), self.region.array_ids().map(|id| self.view(id)));
        code!(__cenju::Call {
            name: #name,
            work: &__work,
            inputs: #inputs,
            may_panic: __may_panic(),
            has_dist_array: false #(|| #views.is_dist_array())*,
        })
    }

    /// Makes this PE's copies, and says whether the ranks may form a grid.
    pub(super) fn replicas(&self) -> TokenStream {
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
        let has_grid =
            self.used_spaces().into_iter().any(|id| self.context.space(id).line != GridAxis::All);
        let replicas = self.region.array_ids().map(|id| self.replica(id));
        let grid = has_grid
            .then(|| code!(let __has_grid = !__may_panic() #(&& #replicas.suits_a_grid())*;));
        code!(#(#buffers)* #(#copies)* #grid)
    }

    /// Gives a space the boundaries that its arrays have already. The dominant array has the last word.
    pub(super) fn guides(&self, space: SpaceId) -> TokenStream {
        let blocks = numbered("blocks", space);
        let homes = self.context.boundary.homes.iter().rev();
        let guides = homes.flat_map(|(class, home)| {
            let (replica, blocks) = (self.replica(*class), &blocks);
            home.alignments.iter().filter(|own| (own.space, own.scale) == (space, 1)).map(
                move |own| {
                    let (axis, offset) =
                        (Literal::usize_unsuffixed(own.axis), self.int(&own.reach.start));
                    code!(let #blocks = #replica.guide(#blocks, #axis, #offset);)
                },
            )
        });
        guides.filter(|_| self.context.space(space).has_equal_blocks()).collect()
    }

    /// Fills this PE's copies.
    pub(super) fn arrival(&self) -> TokenStream {
        let BoundaryTransfers { entry, homes, .. } = &self.context.boundary;
        let needs = entry.iter().map(|own| self.part(own.array, &own.section, None));
        let homes = homes.iter().flat_map(|(class, home)| {
            let part = |id| {
                let (replica, home) = (self.replica(id), self.section(home));
                code!(#replica.part(#home))
            };
            self.region.class_of(*class).into_iter().map(part)
        });
        let relocations = self.relocations(|_| true);
        code!(unsafe { __pe.arrive(&[#(#needs),*], &[#(#homes),*]) }?; #relocations)
    }

    pub(super) fn departure(&self) -> TokenStream {
        let written = self.region.array_ids().filter(|&id| self.region[id].is_written);
        let replicas = written.map(|id| self.replica(id));
        code!(unsafe { __pe.depart(&[#(&#replicas),*]) }?;)
    }

    pub(super) fn transfer(
        &self,
        Transfer { changes_owners, is_overlapped, messages }: &Transfer,
    ) -> TokenStream {
        let (parts, relocations) =
            (self.parts(messages, *changes_owners), self.relocations_after(messages));
        if *is_overlapped {
            return code!(let __halos = #parts; let __transfer = unsafe { __pe.begin_fetch(&__halos) }?; #relocations);
        }
        let method = if *changes_owners { code!(redistribute) } else { code!(fetch) };
        code!(unsafe { __pe.#method(&#parts) }?; #relocations)
    }

    /// `run` is a phase, which may have to complete the transfer before it.
    pub(super) fn overlapped(&self, phase: &Phase<'_>, mut run: TokenStream) -> TokenStream {
        if !phase.awaits_halos {
            return run;
        }
        let names = |place: usize| {
            ["blocks", "block"].map(|stem| numbered(stem, phase.partitions[place].space))
        };
        if !phase.reused_planes.is_empty() {
            let planes = phase.reused_planes.iter().map(|&(array, planes)| {
                let (view, planes) = (self.view(array), Literal::i64_unsuffixed(planes));
                code!(#view.bytes_in_rows(#planes))
            });
            let [blocks, block] = names(1);
            run = code!(for #block in #blocks.strips(#block, &[#(#planes),*], __may_panic()) { #run });
        }
        let [blocks, block] = names(0);
        code! {
            let mut __pieces = __transfer.pieces(#blocks, #block, __may_panic())?;
            while let __Some(#block) = unsafe { __pieces.__cenju_next() }? { #run }
        }
    }

    /// `run` is this PE's block of the loop.
    pub(super) fn relayed(&self, messages: &[Message], run: TokenStream) -> TokenStream {
        if messages.is_empty() {
            return run;
        }
        let (parts, relocations) = (self.parts(messages, false), self.relocations_after(messages));
        code!(let __edge = #parts; unsafe { __pe.relay(&__edge, false) }?; #relocations { #run } unsafe { __pe.relay(&__edge, true) }?;)
    }

    /// Marks the halos of all that a phase writes as stale.
    pub(super) fn writes_of(&self, phase: &Phase<'_>) -> TokenStream {
        let writes = self.model.references(Node::Stmt(phase.stmt)).filter(|own| own.is_write());
        let replicas =
            Set::from_iter(writes.map(|own| own.array)).into_iter().map(|id| self.replica(id));
        code!(#(#replicas.note_write();)*)
    }

    /// Two arrays that are only read may be one, and index arrays are among those.
    fn relocations_after(&self, messages: &[Message]) -> TokenStream {
        let moves = |id| messages.iter().any(|own| own.array == id);
        let moves_shared =
            messages.iter().any(|own| own.indices.is_some() || !self.region[own.array].is_written);
        self.relocations(|id| moves(id) || moves_shared && !self.region[id].is_written)
    }

    fn relocations(&self, may_move: impl Fn(ArrayId) -> bool) -> TokenStream {
        let views = self.region.array_ids().filter(|&id| may_move(id)).map(|id| self.view(id));
        code!(#(#views = #views.relocated();)*)
    }

    fn parts(&self, messages: &[Message], are_layouts: bool) -> TokenStream {
        let parts = messages.iter().map(|Message { array, section, from, indices }| {
            let condition = (from.is_replicated() && !are_layouts).then(|| code!(.if_divided()));
            let part = self.part(*array, section, indices.as_ref());
            code!(#part #condition)
        });
        code!([#(#parts),*])
    }

    fn part(
        &self,
        array: ArrayId,
        section: &Section,
        indices: Option<&Indirection>,
    ) -> TokenStream {
        let (replica, mut section) = (self.replica(array), self.section(section));
        if !self.region[array].is_written && !self.model.optional_obligations.is_empty() {
            section = code!(if __has_rows { #section } else { __cenju::Section::ALL });
        }
        let narrowed =
            indices.map(|Indirection { dimension, are_bounds, array, section, indices }| {
                let method = if *are_bounds { code!(between_values) } else { code!(at_values) };
                let (dimension, values) = (
                    Literal::usize_unsuffixed(*dimension),
                    self.part(*array, section, indices.as_deref()),
                );
                code!(.#method(#dimension, #values))
            });
        code!(#replica.part(#section) #narrowed)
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
    pub(super) fn used_spaces(&self) -> Set<usize> {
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
