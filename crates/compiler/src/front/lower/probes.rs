//! Witnesses and probes, which stand in for the types that a macro cannot see.
//!
//! A *witness* is a value of no size in the generated code, whose type parameter rustc infers from the
//! [typing code](crate::front::Source::typing). A `hint` ties a witness to an expression. A `demand` adds
//! a *probe*: a test of a witness, such as `is_arithmetic()`, that must pass before the region runs.

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use syn::ExprMethodCall;

use super::Lowerer;
use super::iterators::SliceView;
use crate::front::resolve::{ApproxTy, Method};
use crate::front::syntax::{has_address, quoted};
use crate::ir::TypeId;
use crate::names::{code, numbered};

/// The most standard pointers that are looked through.
const MOST_POINTERS: usize = 3;

/// The standard pointers that a probe looks through on the way to a place.
#[derive(Clone, Copy)]
pub(super) enum Autoderef {
    None,
    /// References, `Box`es and the like.
    Plain,
    /// Those, and the guards of locks and cells.
    Guards,
}

impl Lowerer<'_> {
    pub(super) fn new_type(&mut self, description: String) -> TypeId {
        self.source.types.push(description);
        TypeId(self.source.types.len() - 1)
    }

    /// A new type, which messages describe by quoting `value`.
    pub(super) fn type_for(&mut self, value: &impl ToTokens) -> TypeId {
        self.new_type(format!("`{}`", quoted(value)))
    }

    /// Says that `value`, where the typing code now stands, has the type `ty`.
    pub(super) fn hint(&mut self, ty: TypeId, value: &impl ToTokens) {
        self.typing.extend(code!(#ty.is(&(#value));));
    }

    pub(super) fn hinted(&mut self, value: &impl ToTokens) -> TypeId {
        let ty = self.type_for(value);
        self.hint(ty, value);
        ty
    }

    /// As [`Self::hint`], for what may be a part of a packed struct, and so cannot be borrowed.
    pub(super) fn hint_place(&mut self, ty: TypeId, value: &syn::Expr) {
        if !has_address(value) || matches!(value, syn::Expr::Path(_)) {
            return self.hint(ty, value);
        }
        self.typing.extend(code!(#ty.is_at(&raw const #value);));
    }

    pub(super) fn hinted_place(&mut self, value: &syn::Expr) -> TypeId {
        let ty = self.type_for(value);
        self.hint_place(ty, value);
        ty
    }

    /// Adds a probe. If `test` fails, the reason is the type's description and then `complaint`.
    fn demand(&mut self, ty: TypeId, complaint: &str, test: TokenStream) {
        let complaint = format!("{} {complaint}", self.source.types[ty.0]);
        self.source.probes.push((test, complaint));
    }

    /// With such operands, an operator is the standard one, or one that is declared pure.
    pub(super) fn demand_arithmetic(&mut self, ty: TypeId) {
        if !self.source.arithmetic.contains_key(&ty) {
            self.source.arithmetic.insert(ty, self.source.probes.len());
            let mut test = self.or_of_pure_type(ty, code!(#ty.is_arithmetic()));
            if self.feedback.has_operators {
                let is_plain = self.are_types_plain();
                test = code!(#test || #is_plain);
            }
            self.demand(ty, "is not a number or a `bool`, nor named in `pure(impl ..)`", test);
        }
    }

    pub(super) fn demand_pure_type(&mut self, ty: TypeId) {
        let test = self.or_of_pure_type(ty, code!(false));
        self.demand(ty, "is not of a type that is named in `pure(impl ..)`", test);
    }

    fn or_of_pure_type(&self, ty: TypeId, test: TokenStream) -> TokenStream {
        let pure_types = &self.options.pure_types;
        code!(#test #(|| #ty.is_or_refers_to(__cenju::Type::<#pure_types>::UNKNOWN))*)
    }

    /// `class` names a variant of the runtime's `Class`.
    pub(super) fn demand_class(&mut self, ty: TypeId, class: &str, complaint: &str) {
        let class = Ident::new(class, proc_macro2::Span::mixed_site());
        self.demand(ty, complaint, code!(#ty.is_among(&[__cenju::Class::#class])));
    }

    pub(super) fn demand_container(&mut self, ty: TypeId) {
        let test = code!((&#ty).__cenju_is_container());
        self.demand(ty, "is not a slice, an array or a `Vec`", test);
    }

    pub(super) fn demand_list_reference(&mut self, ty: TypeId, item: TypeId) {
        let test = code!((&#ty).__cenju_list_item().is_same(#item));
        self.demand(ty, "is not a reference to a slice or an array", test);
    }

    pub(super) fn demand_source(&mut self, iterator: &impl ToTokens, method: &str) {
        let ty = self.hinted(iterator);
        let test = code!((&#ty).__cenju_is_made_by(#method));
        self.demand(ty, &format!("is not a slice's `{method}`"), test);
    }

    /// Makes sure that no `Deref` of the user's lies between a value and its fields.
    pub(super) fn demand_own_fields(&mut self, ty: TypeId, pointers: Autoderef) {
        let target = target(ty, pointers);
        let test = code!(({ let __target = &#target; !__target.__cenju_has_deref() || __target.__cenju_is_buffer() }));
        self.demand(ty, "has a `Deref` that may do anything", test);
    }

    pub(super) fn demand_pointer(&mut self, ty: TypeId, pointers: Autoderef) {
        let target = peeled(ty.into_token_stream(), pointers);
        self.demand(ty, "is not a reference or a `Box`", code!(!#ty.is_same(#target)));
    }

    /// Makes sure that giving `value` the type `to` runs no `Deref` of the user's.
    pub(super) fn demand_plain_coercion(&mut self, value: &syn::Expr, to: TypeId) {
        let from = self.hinted_place(value);
        let (own, other) = (target(from, Autoderef::Guards), target(to, Autoderef::Guards));
        let test = code!(({ let __from = &#own; !__from.__cenju_has_deref() || __from.__cenju_is_container() || __from.__cenju_is_array() || __from.is_same(#other) }));
        self.demand(from, "may be coerced by a `Deref` that may do anything", test);
    }

    pub(super) fn demand_plain_clone(&mut self, ty: TypeId) {
        let derived = self.derives(ty, &["Clone", "Copy"]);
        let test = self.or_of_pure_type(ty, code!(#ty.has_plain_clone() || #derived));
        self.demand(ty, "has a `clone` that may do anything", test);
    }

    /// For `==` between a value of the type `ty` and a variant without fields.
    pub(super) fn demand_plain_comparison(&mut self, ty: TypeId, variant: TypeId) {
        let derived = self.derives(ty, &["PartialEq"]);
        let test = code!(#ty.is_same(#variant) && (#ty.is_arithmetic() || #ty.has_plain_variants()  || #derived));
        self.demand(ty, "has an `==` that may do anything", self.or_of_pure_type(ty, test));
    }

    /// A test of whether it is one of the user's types that derives all of `traits`.
    fn derives(&self, ty: TypeId, traits: &[&str]) -> TokenStream {
        let names = self
            .sight()
            .ask_here(|program, here| program.types_deriving(here, traits))
            .unwrap_or_default();
        code!(#ty.is_one_of(&[#(#names),*]))
    }

    /// Makes sure that neither `Iterator` nor, for its methods, `Ord` comes before a type's own method.
    pub(super) fn demand_no_prelude_method(&mut self, call: &ExprMethodCall, owner: &str) {
        let is_of_ord = ["max", "min", "clamp"].iter().any(|name| call.method == name);
        let key = format!("prelude methods of {owner} {is_of_ord}");
        if self.place_types.contains_key(&key) {
            return;
        }
        let ty = self.hinted_place(&call.receiver);
        self.place_types.insert(key, ty);
        let target = target(ty, Autoderef::Plain);
        let test = code!(!#target.is_iterator() && !(#is_of_ord && #target.is_ord()));
        let complaint =
            format!("a standard trait of `{owner}` may have a method `{}`", call.method);
        self.source.probes.push((test, complaint));
    }

    pub(super) fn demand_no_destructor(&mut self, ty: TypeId) {
        self.demand(ty, "has a destructor", code!(#ty.has_no_destructor()));
    }

    /// For a value that is dropped where it was. A destructor without effects will do, though it may panic.
    pub(super) fn demand_plain_drop(&mut self, ty: TypeId, approx: &ApproxTy) {
        if approx.number().is_some()
            || !self.guesses.verbatim
            || *approx == ApproxTy::Unknown && !self.feedback.has_code()
        {
            return self.demand_no_destructor(ty);
        }
        let is_plain = self.are_types_plain();
        self.source.dropped.insert(ty);
        self.demand(
            ty,
            "has a destructor that may do anything",
            code!(#ty.has_no_destructor() || #is_plain),
        );
    }

    pub(super) fn demand_same(&mut self, ty: TypeId, other: TypeId) {
        self.demand(ty, "is not of the type that was expected", code!(#ty.is_same(#other)));
    }

    /// Makes sure that a call goes to a standard function. Each of `names` is a way for its
    /// `type_name` to begin and to end. Another function may take other arguments, so it is not compared
    /// with a call of the standard one.
    pub(super) fn demand_function(&mut self, call: &syn::ExprCall, names: &[[&str; 2]]) {
        let (ty, path, arguments) = (self.function_type(&call.func, names), &call.func, &call.args);
        self.typing.extend(
            code!({ let __function = #path; __function(#arguments); #ty.is(&__function); }),
        );
    }

    /// Makes sure that a call whose type is `result` is of `Option`'s `Some`. Its argument may be
    /// coerced, so the type comes from the result alone.
    pub(super) fn demand_some(&mut self, call: &syn::ExprCall, result: TypeId) {
        let ty = self.function_type(&call.func, &[["core::option::Option<", ""]]);
        let path = &call.func;
        let arguments = call.args.iter().map(|_| code!(__cenju::Type::UNKNOWN.__cenju_sample()));
        self.typing.extend(code!({
            let __function = #path;
            #result.is(&__function(#(#arguments),*));
            #ty.is(&__function);
        }));
    }

    /// A witness for the type of the function `path`, which must have one of those names.
    fn function_type(&mut self, path: &syn::Expr, names: &[[&str; 2]]) -> TypeId {
        let ty = self.type_for(path);
        let tests = names.iter().map(|[start, end]| code!(#ty.is_named(#start, #end)));
        self.demand(ty, "is not the standard library's", code!(#(#tests)||*));
        ty
    }

    /// Returns the type of the receiver.
    pub(super) fn demand_standard_method(
        &mut self,
        call: &ExprMethodCall,
        method: Method,
    ) -> TypeId {
        let receiver = self.hinted_place(&call.receiver);
        let [inherent, of_trait, decoy] = [(); 3].map(|()| self.new_type(String::new()));
        let ty = receiver;
        let sample = code!((&#ty).__cenju_target().__cenju_sample());
        self.hint(inherent, &code!({ use __cenju::Unsettled as _; #sample.to_ne_bytes() }));
        let name = |class| Ident::new(&format!("{class:?}"), Span::mixed_site());
        let classes = method.classes.iter().map(name);
        let classes = code!(&[#(__cenju::Class::#classes),*]);
        // These cost compile time, and are seldom needed.
        let is_plain = matches!(self.approx(&call.receiver), ApproxTy::Number(_));
        let by_reference = if is_plain {
            // These come from `Ord`, even on an integer whose type is not settled.
            let is_ord = matches!(method.name, "min" | "max" | "clamp")
                && self.approx(&call.receiver) == ApproxTy::INTEGER;
            let order =
                is_ord.then(|| code!({ use __cenju::Unsettled as _; #sample.cmp(&#sample) }));
            self.hint(of_trait, &order.unwrap_or(code!(())));
            self.hint(decoy, &code!(()));
            code!(false)
        } else {
            self.hint(of_trait, &code!({ use __cenju::Unsettled as _; #sample.integer_decode() }));
            let is_decoy = self.decoy(decoy, call, code!(#ty.__cenju_sample()));
            code!((#ty.refers_to_any_of(#classes) && #is_decoy))
        };
        let is_complex = code!((&#ty).__cenju_target().is_among(&[__cenju::Class::Complex]));
        let test = code! {
            (#ty.is_among(#classes) || #by_reference) && (#inherent.is_inherent() || #of_trait.is_inherent() || #is_complex)
        };
        let complaint = format!("the method `{}` may not be the standard library's", method.name);
        self.source.probes.push((test, complaint));
        receiver
    }

    /// Makes sure that a type parameter is a float, whose functions are num-traits'.
    pub(super) fn demand_float(&mut self, parameter: &Ident) {
        let ty = code!(__cenju::Type::<#parameter>::UNKNOWN);
        let of_float = self.new_type(format!("`{parameter}`"));
        let decoded = code!({ use __cenju::Unsettled as _; #ty.__cenju_sample().integer_decode() });
        self.hint(of_float, &decoded);
        let test = code!(#ty.is_among(&[__cenju::Class::Float]) && #of_float.is_inherent());
        self.demand(of_float, "is not a float that is bound by num-traits' `Float`", test);
    }

    /// Makes sure that a method takes `&self` or `self`.
    pub(super) fn demand_no_change(&mut self, call: &ExprMethodCall, receiver: TypeId) {
        let (decoy, target) = (self.new_type(String::new()), target(receiver, Autoderef::Plain));
        let is_decoy = self.decoy(decoy, call, code!(#target.__cenju_exclusive()));
        let has_no_deref =
            code!((!(&#target).__cenju_has_deref() || (&#target).__cenju_is_container()));
        let complaint = format!("`{}` may change `{}`", call.method, quoted(&call.receiver));
        self.source.probes.push((code!(#is_decoy && #has_no_deref), complaint));
    }

    /// Makes sure that no trait for `Vec` or for arrays comes before a method of slices.
    pub(super) fn demand_slice_method(&mut self, call: &ExprMethodCall, row: &SliceView) {
        let item = row.element;
        let (decoy, target) =
            (self.new_type(String::new()), target(row.container, Autoderef::Plain));
        let is_shared =
            ["iter", "chunks", "chunks_exact", "windows"].iter().any(|name| call.method == name);
        let receiver = if is_shared {
            code!((&*#target.__cenju_exclusive()))
        } else {
            code!(#target.__cenju_exclusive())
        };
        let is_decoy = self.decoy(decoy, call, receiver);
        let complaint = format!("the method `{}` may not be the standard library's", call.method);
        self.source.probes.push((code!(#is_decoy || #target.is_same(#item.slice())), complaint));
    }

    /// A test of whether the call, when made on `receiver`, would resolve to a decoy: a method of
    /// that name in a trait that is declared here for all references.
    fn decoy(&mut self, ty: TypeId, call: &ExprMethodCall, receiver: TokenStream) -> TokenStream {
        let (name, arguments) = (&call.method, &call.args);
        let mut declared = name.clone();
        declared.set_span(Span::mixed_site());
        let generics: Vec<_> =
            (0..arguments.len()).map(|index| quote::format_ident!("__A{index}")).collect();
        let result = code!({
            trait __Decoy {
                fn #declared<#(#generics),*>(&self, #(_: #generics),*) -> __cenju::Decoy {
                    __cenju::Decoy
                }
            }
            impl<T: ?::core::marker::Sized> __Decoy for &T {}
            impl<T: ?::core::marker::Sized> __Decoy for &mut T {}
            #receiver.#name(#arguments)
        });
        self.hint(ty, &result);
        code!(#ty.is_same(__cenju::Type::<__cenju::Decoy>::UNKNOWN))
    }

    /// The type of the items of a standard container, or else `()`.
    pub(super) fn item_type(&mut self, container: &syn::Expr) -> TypeId {
        let own = self.hinted_place(container);
        self.item_type_of(own, container)
    }

    /// The same, for a container whose type is `own`.
    pub(super) fn item_type_of(&mut self, own: TypeId, container: &impl ToTokens) -> TypeId {
        let ty = self.new_type(format!("an element of `{}`", quoted(container)));
        self.hint(ty, &code!((&#own).__cenju_items(#own.__cenju_exclusive())[0]));
        ty
    }

    /// What `reference` points to, or the same type if it is no reference.
    pub(super) fn target_type(&mut self, reference: TypeId) -> TypeId {
        let ty = self.new_type(format!("the target of {}", self.source.types[reference.0]));
        self.typing.extend(code!(#ty.equals((&#reference).__cenju_target());));
        ty
    }

    /// A name for the typing code to hold an argument in.
    pub(super) fn argument_name(&mut self) -> Ident {
        self.expressions += 1;
        numbered("argument", self.expressions)
    }
}

fn target(ty: TypeId, pointers: Autoderef) -> TokenStream {
    (0..MOST_POINTERS).fold(ty.into_token_stream(), |ty, _| peeled(ty, pointers))
}

fn peeled(ty: TokenStream, pointers: Autoderef) -> TokenStream {
    match pointers {
        Autoderef::None => ty,
        Autoderef::Plain => code!((&#ty).__cenju_target()),
        Autoderef::Guards => code!((&#ty).__cenju_guarded()),
    }
}
