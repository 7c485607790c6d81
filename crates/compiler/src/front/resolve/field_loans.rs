//! Finds references to the fields of elements, such as `&bodies[0].mass`.
//!
//! While one is alive rustc still lets a loop use the other fields of every element of a slice. A
//! region borrows the whole slice, which rustc would reject.

use syn::Expr;
use syn::ext::IdentExt;
use syn::visit::{self, Visit};

use super::numeric_methods::numeric_method;
use crate::front::syntax::{as_name, base_of, quoted, unbracketed};

/// Parts of the names of methods that keep their argument.
const STORING: [&str; 5] = ["push", "insert", "extend", "replace", "set"];

/// The variables in whose elements a field may be borrowed, each with whether the loan is mutable.
pub(crate) type FieldLoans = Vec<(String, bool)>;

/// The loans that the result of an expression may hold.
pub(crate) fn field_loans(value: &Expr) -> FieldLoans {
    struct Search(FieldLoans);

    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expr: &Expr) {
            let (place, is_mutable) = match expr {
                Expr::Reference(reference) => (&reference.expr, reference.mutability.is_some()),
                Expr::MethodCall(call) => {
                    let name = call.method.to_string();
                    if numeric_method(&name).is_some() || ["len", "clone"].contains(&&*name) {
                        return;
                    }
                    (&call.receiver, name.contains("mut"))
                }
                // The result of an operator is taken to be a number.
                Expr::Binary(_) | Expr::Cast(_) => return,
                _ => return visit::visit_expr(self, expr),
            };
            self.0.extend(field_root(place).map(|root| (root, is_mutable)));
            visit::visit_expr(self, expr);
        }

        fn visit_macro(&mut self, call: &syn::Macro) {
            let items = call.parse_body_with(|input: syn::parse::ParseStream<'_>| {
                let mut items = Vec::new();
                while !input.is_empty() {
                    items.push(input.parse::<Expr>()?);
                    input.parse::<Option<proc_macro2::Punct>>()?;
                }
                Ok(items)
            });
            if !call.path.is_ident("format") {
                items.iter().flatten().for_each(|item| self.visit_expr(item));
            }
        }
    }

    let mut search = Search(FieldLoans::new());
    search.visit_expr(value);
    search.0
}

/// A value that is assigned to a place, or put into it.
pub(crate) struct StoredLoan {
    pub(crate) place: String,
    pub(crate) loans: FieldLoans,
    /// Whether it is spelt as a reference. Otherwise it may only have been computed from one.
    pub(crate) is_reference: bool,
}

/// The values in a function that are stored somewhere, and may hold the loan of a field.
pub(crate) fn stored_loans(body: &syn::Block) -> Vec<StoredLoan> {
    struct Search(Vec<StoredLoan>);

    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expr: &Expr) {
            let stored = match expr {
                Expr::Assign(assign) => Some((&assign.left, &*assign.right)),
                Expr::MethodCall(call)
                    if STORING.iter().any(|name| call.method.to_string().contains(name)) =>
                {
                    call.args.last().map(|value| (&call.receiver, value))
                }
                _ => None,
            };
            if let Some((place, value)) = stored
                && let loans = field_loans(value)
                && !loans.is_empty()
            {
                let (place, is_reference) = (quoted(place), is_reference(value));
                self.0.push(StoredLoan { place, loans, is_reference });
            }
            visit::visit_expr(self, expr);
        }
    }

    let mut search = Search(Vec::new());
    search.visit_block(body);
    search.0
}

fn is_reference(value: &Expr) -> bool {
    match unbracketed(value) {
        Expr::Call(call) => quoted(&call.func) == "Some" && call.args.iter().any(is_reference),
        Expr::Tuple(tuple) => tuple.elems.iter().any(is_reference),
        other => matches!(other, Expr::Reference(_) | Expr::If(_) | Expr::Match(_)),
    }
}

/// The variable that a place is in, if an element lies on the way.
pub(crate) fn element_root(place: &Expr) -> Option<String> {
    let chain = Vec::from_iter(std::iter::successors(Some(place), |place| base_of(place)));
    let has_element = chain.iter().any(|place| matches!(unbracketed(place), Expr::Index(_)));
    Some(as_name(chain.last().filter(|_| has_element)?)?.unraw().to_string())
}

/// As [`element_root`], if a field of that element lies on the way too.
fn field_root(place: &Expr) -> Option<String> {
    match unbracketed(place) {
        Expr::Field(field) => element_root(&field.base),
        _ => field_root(base_of(place)?),
    }
}
