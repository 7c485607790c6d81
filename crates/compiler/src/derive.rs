//! `#[derive(cenju::Array)]`. What it says of a type is no proof of what the type's `Index` does, so
//! it is checked and not relied on.

use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Expr, Member};

const EXAMPLE: &str = "as in `#[array(elements = self.data, shape = [self.rows, self.columns])]`";

pub(crate) fn check(input: &DeriveInput) -> syn::Result<()> {
    let Data::Struct(definition) = &input.data else {
        return Err(Error::new(input.ident.span(), "only a struct can derive `cenju::Array`"));
    };
    let (mut elements, mut shape) = (None::<Expr>, None::<syn::ExprArray>);
    for attr in input.attrs.iter().filter(|attr| attr.path().is_ident("array")) {
        attr.parse_nested_meta(|meta| {
            match meta.path.get_ident().map(ToString::to_string).as_deref() {
                Some("elements") => elements = Some(meta.value()?.parse()?),
                Some("shape") => shape = Some(meta.value()?.parse()?),
                _ => Err(meta.error(format!("expected `elements` or `shape`, {EXAMPLE}")))?,
            }
            Ok(())
        })?;
    }
    let Some(elements) = shape.and(elements) else {
        let message = format!("say where the elements are and what shape they have, {EXAMPLE}");
        return Err(Error::new(input.ident.span(), message));
    };
    match member_of_self(&elements) {
        Some(member) if definition.fields.members().any(|own| own == *member) => Ok(()),
        _ => Err(Error::new(elements.span(), format!("expected a field of `self`, {EXAMPLE}"))),
    }
}

fn member_of_self(expr: &Expr) -> Option<&Member> {
    let Expr::Field(field) = expr else { return None };
    matches!(&*field.base, Expr::Path(path) if path.path.is_ident("self")).then_some(&field.member)
}
