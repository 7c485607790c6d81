//! Borrows the arrays, and checks their elements' types.

use proc_macro2::{Literal, TokenStream};

use super::Emitter;
use crate::analysis::Sort;
use crate::collections::{Map, Set};
use crate::front::Output;
use crate::ir::{Access, ArrayId, Expr, Node, Token};
use crate::math::{Poly, Symbol};
use crate::names::{code, unmarked, witness};

impl Emitter<'_> {
    /// Those whose lengths the amount of work may depend on.
    pub(super) fn measured_arrays(&self) -> Set<ArrayId> {
        let bounds = self
            .model
            .bounds
            .values()
            .flat_map(|bounds| [&bounds.start, &bounds.end].into_iter().chain(&bounds.caps));
        let derived = self.model.derived.values().flat_map(|derived| &derived.operands);
        let symbols =
            bounds.chain(derived).chain(self.model.pushed.values()).flat_map(Poly::symbols);
        let mut arrays: Set<_> = symbols
            .filter_map(
                |symbol| if let Symbol::Extent(array, _) = symbol { Some(array) } else { None },
            )
            .collect();
        let integers = self.model.invariants.values().filter(|(_, sort)| *sort == Sort::Integer);
        for node in integers.flat_map(|(invariant, _)| invariant.nodes()) {
            node.walk(&mut |node| {
                if let Node::Expr(Expr::Element(Access { array, .. }) | Expr::Extent(array, _)) =
                    node
                {
                    arrays.insert(*array);
                }
            });
        }
        arrays
    }

    /// A reference to a place outside the region. A field is first checked for its alignment.
    pub(super) fn shared(&self, path: Token) -> TokenStream {
        let place = &self.source[path];
        let Some(&(ty, _)) = self.source.fields.get(&path) else { return code!(&#place) };
        let ty = witness(ty);
        // The closure around this borrows the place, for as long as the region runs.
        code!({ let __field = #ty.__cenju_aligned(&raw const #place)?; unsafe { &*__field } })
    }

    /// The same, to change the place. If it `is_container` and a `&mut`, it is its target that is changed.
    pub(super) fn exclusive(&self, path: Token, is_container: bool) -> TokenStream {
        let place = unmarked(self.source[path].clone(), true);
        let borrow = |place| {
            if is_container { code!(#place.__cenju_whole_mut()) } else { code!(&mut #place) }
        };
        let Some(&(ty, true)) = self.source.fields.get(&path) else { return borrow(place) };
        let (ty, field) = (witness(ty), borrow(code!((*unsafe { &mut *__field }))));
        code!({ let __field = #ty.__cenju_aligned(&raw mut #place)?; #field })
    }

    /// It gives up on an array with more than `most_rows` to list.
    pub(super) fn borrowed(&self, id: ArrayId, most_rows: &TokenStream) -> TokenStream {
        let (array, container) = (&self.region[id], &self.source.containers[id.0]);
        let (borrowed, view, what) =
            (self.beside_array("borrowed", id), self.view(id), format!("`{}`", array.name));
        let (depth, is_written) = (Literal::usize_unsuffixed(array.depth), array.is_written);
        let borrow = match is_written {
            true => self.exclusive(container.path, true),
            false => self.shared(container.path),
        };
        // The probes have shown that the variable's fields are apart, and the closure borrows them.
        let field = if is_written { code!(field_mut) } else { code!(field) };
        let field = container
            .is_among_written
            .then(|| code!(let __container = unsafe { __cenju::#field(__container) };));
        let rows = container.rows.iter().rev().fold(
            None,
            |inner: Option<TokenStream>, &(member, item)| {
                let (member, row) =
                    (unmarked(self.source[member].clone(), is_written), code!(__row));
                let (kind, inner) = (
                    if is_written { code!(mut) } else { code!(const) },
                    inner.map_or(row, |own| code!(__cenju::with_rows(__row, #own))),
                );
                let cast = (!is_written).then(|| code!(.cast_mut()));
                Some(code!(move |__item: *mut ()| unsafe {
                    let __row = (&raw #kind (*#item.cast(__item).cast_mut()).#member) #cast;
                    #inner
                }))
            },
        );
        let rows = rows.map(|rows| match is_written {
            true => code!(let __container = unsafe { &mut *__cenju::with_rows(__container, #rows) };),
            false => code!(let __container = unsafe { &*__cenju::with_rows(::core::ptr::from_ref(__container).cast_mut(), #rows) };),
        });
        let spare = self.model.pushed.get(&id).map(|pushed| {
            let (vec, count, pushed) = (
                self.beside_array("vec", id),
                self.beside_array("count", id),
                self.checked_int(pushed),
            );
            let what = format!("the `push` of {what}");
            let is_collected = matches!(self.source.output, Some(Output::Collected(_)))
                && self.source[container.path].to_string() == "__collected";
            code! {
                let #count = (#pushed).count()?;
                let #vec = (&__cenju::Type::of(__container)).__cenju_vec(__container, #what)?;
                let __container = __cenju::spare(#vec, #count, #is_collected)?;
            }
        });
        let across = self.is_distributed().then(|| code!(.across_ranks()));
        code! {
            let __container = #borrow;
            #field #spare #rows
            let #borrowed = (&&__array::<_, #depth, #is_written>(__container)).__cenju_borrower() #across .borrow(__container, #most_rows, #what)?;
            let #view = #borrowed.__cenju_view();
        }
    }

    pub(super) fn element_probes(&self, id: ArrayId) -> TokenStream {
        let (array, view) = (&self.region[id], self.view(id));
        let (what, element) =
            (format!("`{}`", array.name), format!("an element of `{}`", array.name));
        let accesses: Vec<_> = self.region.nodes().flat_map(Node::elements).collect();
        let types: Set<_> = accesses
            .iter()
            .filter(|access| access.array == id)
            .map(|access| access.element)
            .collect();
        let mut probes: TokenStream = (types.iter().map(|&ty| witness(ty)))
            .map(|ty| code!(#view.shares(#ty, #what, #element)?;))
            .collect();

        let of_class =
            accesses.iter().filter(|access| self.region[access.array].class == array.class);
        let fields: Map<_, _> = of_class
            .filter_map(|access| {
                Some((&access.field.as_ref()?.0, (access.element, access.field.as_ref()?.1)))
            })
            .collect();
        if let Some(&(ty, _)) = fields.values().next() {
            let (ty, reason) = (witness(ty), format!("{element} is a union, or is packed"));
            // Each field is named on its own witness, which is all that is sure to have it.
            let fields = fields.values().map(|&(own, member)| {
                let (own, member) = (witness(own), &self.source[member]);
                code!(__cenju::Field::at(&raw const (*#own.cast(__element)).#member))
            });
            probes.extend(code! {
                #view.shares(#ty, #what, #element)?;
                __cenju::guard(unsafe { #view.has_ordinary_fields(|__element| [#(#fields),*]) }, #reason)?;
            });
        }
        if array.class != id {
            let (other, reason) = (
                self.view(array.class),
                format!("{what} is swapped with an array of another type"),
            );
            probes.extend(code!(__cenju::guard(__cenju::Type::of(&#view).is_same(__cenju::Type::of(&#other)), #reason)?;));
        }
        probes
    }
}
