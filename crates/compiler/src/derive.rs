//! `#[derive(cenju::Array)]`.

use proc_macro2::TokenStream;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Expr, Member, Type};

use crate::names::code;

const EXAMPLE: &str = "as in `#[array(elements = self.data, shape = [self.rows, self.columns])]`";

pub(crate) fn array(input: &DeriveInput) -> syn::Result<TokenStream> {
    let Data::Struct(definition) = &input.data else {
        return Err(Error::new(input.ident.span(), "only a struct can derive `cenju::Array`"));
    };
    let (mut elements, mut shape) = (None::<Expr>, None::<syn::ExprArray>);
    for attr in input.attrs.iter().filter(|attr| attr.path().is_ident("array")) {
        attr.parse_nested_meta(|meta| {
            match meta.path.get_ident().map(ToString::to_string).as_deref() {
                Some("elements") => elements = Some(meta.value()?.parse()?),
                Some("shape") => shape = Some(meta.value()?.parse()?),
                _ => {
                    return Err(
                        meta.error(format_args!("expected `elements` or `shape`, {EXAMPLE}"))
                    );
                }
            }
            Ok(())
        })?;
    }
    let Some((elements, shape)) = elements.zip(shape) else {
        return Err(Error::new(
            input.ident.span(),
            format!("say where the elements are and what shape they have, {EXAMPLE}"),
        ));
    };
    let field = member_of_self(&elements).and_then(|member| {
        definition.fields.members().zip(&definition.fields).find(|(own, _)| own == member)
    });
    let Some((_, syn::Field { ty, .. })) = field else {
        return Err(Error::new(elements.span(), format!("expected a field of `self`, {EXAMPLE}")));
    };

    let (name, depth) = (&input.ident, shape.elems.len());
    let (generics, arguments, bounds) = input.generics.split_for_impl();
    // The user's `self` must be the one that is declared.
    let Expr::Field(syn::ExprField { base: this, .. }) = &elements else {
        unreachable!("it is a field")
    };
    let is_shared = matches!(ty, Type::Reference(reference) if reference.mutability.is_none());
    let writing = (!is_shared).then(|| {
        code! {
            #[automatically_derived]
            impl #generics ::cenju::__private::Elements<#depth, true> for #name #arguments #bounds {
                fn elements_mut(&mut #this) -> ::core::option::Option<&mut [Self::Element]> {
                    ::core::option::Option::Some(&mut #elements[..])
                }
            }
        }
    });
    let element = element_type(ty).ok_or_else(|| {
        Error::new(ty.span(), "expected a `Vec`, an array, or a `Box` of or reference to a slice")
    })?;
    Ok(code! {
        #[automatically_derived]
        impl #generics ::cenju::__private::Wrapper<#depth> for #name #arguments #bounds {
            type Element = #element;

            fn shape(&#this) -> [::core::primitive::usize; #depth] {
                #shape
            }

            fn elements(&#this) -> ::core::option::Option<&[Self::Element]> {
                ::core::option::Option::Some(&#elements[..])
            }
        }
        #writing
    })
}

fn member_of_self(expr: &Expr) -> Option<&Member> {
    let Expr::Field(field) = expr else { return None };
    matches!(&*field.base, Expr::Path(path) if path.path.is_ident("self")).then_some(&field.member)
}

fn element_type(container: &Type) -> Option<&Type> {
    match container {
        Type::Slice(syn::TypeSlice { elem, .. }) | Type::Array(syn::TypeArray { elem, .. }) => {
            Some(elem)
        }
        Type::Reference(syn::TypeReference { elem, .. })
        | Type::Group(syn::TypeGroup { elem, .. }) => element_type(elem),
        Type::Path(path) => {
            let last = path.path.segments.last()?;
            let argument = crate::front::first_argument(last)?;
            if last.ident == "Box" { element_type(argument) } else { Some(argument) }
        }
        _ => None,
    }
}
