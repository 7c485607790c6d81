//! Taking values apart, in a `let` or on the left of `=`.

use proc_macro2::Span;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Pat, Result, Token};

use super::Reader;
use super::syntax::not_straight;
use super::value::{Location, Value, Word};

impl Reader<'_> {
    /// Once a pattern has looked through a reference, its names are references too: `borrows`.
    pub(super) fn bind(&mut self, pattern: &Pat, whole: Location, borrows: bool) -> Result<()> {
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => Ok(()),
            Pat::Paren(inner) => self.bind(&inner.pat, whole, borrows),
            Pat::Type(inner) => self.bind(&inner.pat, whole, borrows),
            Pat::Reference(inner) => {
                let referent = self.state.referent(&whole, inner.and_token.span)?;
                self.bind(&inner.pat, referent.unwrap_or(whole), false)
            }
            Pat::Ident(name) if name.subpat.is_none() => {
                let is_mutable = name.mutability.is_some();
                let value = match name.by_ref {
                    Some(_) => Value::Reference(Location { is_mutable, ..whole }),
                    None if borrows => Value::Reference(whole),
                    None => self.state.read(&whole, name.ident.span())?,
                };
                self.declare(name.ident.to_string(), value, is_mutable);
                Ok(())
            }
            _ => {
                let (span, parts) = self.parts(pattern)?;
                let borrows = borrows || self.state.referent(&whole, span)?.is_some();
                let whole = self.state.follow(whole, span)?;
                parts.into_iter().try_for_each(|(key, part)| {
                    self.state.operations.spend(whole.path.len(), span)?;
                    self.bind(part, whole.clone().at(key), borrows)
                })
            }
        }
    }

    /// For a `let` whose values are assigned later.
    pub(super) fn declare_unset(&mut self, pattern: &Pat) -> Result<()> {
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => {}
            Pat::Type(inner) => self.declare_unset(&inner.pat)?,
            Pat::Ident(name) => self.declare(name.ident.to_string(), Value::UNIT, true),
            _ => self.parts(pattern)?.1.iter().try_for_each(|part| self.declare_unset(part.1))?,
        }
        Ok(())
    }

    pub(super) fn assign(&mut self, left: &Expr, value: Value) -> Result<()> {
        let span = self.spans.of(left);
        let parts = match left {
            Expr::Infer(_) => return Ok(()),
            Expr::Tuple(tuple) => &tuple.elems,
            Expr::Array(array) => &array.elems,
            _ => {
                let location = self.location(left)?;
                return self.state.write(&location, value, span);
            }
        };
        let whole = self.state.new_variable(value, false);
        parts.iter().zip(0..).try_for_each(|(part, index)| {
            let value = self.state.read(&whole.clone().at(Word::integer(index)), span)?;
            self.assign(part, value)
        })
    }

    fn parts<'p>(&mut self, pattern: &'p Pat) -> Result<(Span, Vec<(Word, &'p Pat)>)> {
        Ok(match pattern {
            Pat::Tuple(it) => (it.paren_token.span.join(), numbered(&it.elems)?),
            Pat::TupleStruct(it) => (it.paren_token.span.join(), numbered(&it.elems)?),
            Pat::Slice(it) => (it.bracket_token.span.join(), numbered(&it.elems)?),
            Pat::Struct(it) => {
                let fields = it.fields.iter().map(|field| (self.field(&field.member), &*field.pat));
                (it.brace_token.span.join(), fields.collect())
            }
            _ => return Err(not_straight(pattern.span(), "this pattern")),
        })
    }
}

fn numbered(parts: &Punctuated<Pat, Token![,]>) -> Result<Vec<(Word, &Pat)>> {
    // Without types, there is no telling how many parts it stands for.
    if let Some(rest) = parts.iter().rev().skip(1).find(|part| matches!(part, Pat::Rest(_))) {
        return Err(syn::Error::new(rest.span(), "cannot tell which parts follow `..`"));
    }
    Ok((0..).map(Word::integer).zip(parts).collect())
}
