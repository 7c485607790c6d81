//! The syntax of a variable, or of a part of one.

use quote::ToTokens;
use syn::{Expr, ExprPath, UnOp};

use super::unbracketed;

/// A name followed by any number of fields and dereferences.
pub(super) struct Place<'e> {
    pub(super) root: &'e ExprPath,
    pub(super) whole: &'e Expr,
    /// What each of those is applied to, starting with the root.
    pub(super) bases: Vec<&'e Expr>,
    /// The fields alone. Places that differ only in dereferences are taken to overlap.
    pub(super) fields: String,
    pub(super) is_dereferenced: bool,
}

impl<'e> Place<'e> {
    pub(super) fn of(whole: &'e Expr) -> Option<Self> {
        let whole = unbracketed(whole);
        let (base, field) = match whole {
            Expr::Path(root) => {
                return Some(Self {
                    root,
                    whole,
                    bases: Vec::new(),
                    fields: String::new(),
                    is_dereferenced: false,
                });
            }
            Expr::Field(field) => (&field.base, Some(field.member.to_token_stream().to_string())),
            Expr::Unary(syn::ExprUnary { op: UnOp::Deref(_), expr, .. }) => (expr, None),
            _ => return None,
        };
        let mut place = Self::of(base)?;
        place.bases.push(place.whole);
        place.is_dereferenced = field.is_none();
        place.fields.extend(field.map(|field| format!(".{}", field.trim_start_matches("r#"))));
        Some(Self { whole, ..place })
    }
}
