//! The copy of a region that never runs, from which rustc infers the types that the macro cannot see.

use proc_macro2::TokenStream;

use super::dialect::Dialect;
use super::names::witness;
use super::{Emitter, code};
use crate::ir::{Access, Expr, Node, Place, Stmt, TypeId, VariableId, VariableKind};

impl Emitter<'_> {
    pub(super) fn typing(&self) -> TokenStream {
        let witnesses = (0..self.region.types.len()).map(TypeId).map(|ty| {
            let spelt = self
                .source
                .casts
                .iter()
                .find(|(cast, _)| *cast == ty)
                .map(|&(_, target)| self.source[target].clone());
            let spelt = spelt.unwrap_or_else(|| {
                if ty == TypeId::USIZE { code!(::core::primitive::usize) } else { code!(_) }
            });
            let name = witness(ty);
            code!(let #name = __cenju::Type::<#spelt>::UNKNOWN;)
        });
        let outer_variables =
            (0..self.region.variables.len()).map(VariableId).filter_map(|variable| {
                let (ty, value) = (witness(self.region[variable].ty), self.as_written(variable)?);
                Some(code!(#ty.is(&#value);))
            });
        let bases = self.region.bases.iter().map(|base| {
            let (ty, place) = (witness(base.ty), &self.source[base.place]);
            code!(#ty.is(&#place);)
        });
        let body = Typing { emitter: self, has_hints: true }.stmts(&self.region.body);
        code! {
            #(#witnesses)*
            // rustc infers types in unreachable code, but checks neither borrows nor moves there.
            #[allow(unreachable_code)]
            if false { __cenju::never(); #(#bases)* #(#outer_variables)* #body }
        }
    }

    /// The user's own expression for something that is declared outside the region.
    pub(super) fn as_written(&self, variable: VariableId) -> Option<TokenStream> {
        match self.region[variable].kind {
            VariableKind::Counter | VariableKind::Local { .. } => None,
            VariableKind::Captured { name: token, .. }
            | VariableKind::Item { path: token, is_associated: false } => {
                Some(self.source[token].clone())
            }
            VariableKind::Item { path, is_associated: true } => {
                let (ty, path) = (witness(self.region[variable].ty), &self.source[path]);
                Some(code!(#ty.pass(#path)))
            }
            VariableKind::Length { name, method } => {
                let (name, method) = (&self.source[name], &self.source[method]);
                Some(code!(#name.#method()))
            }
        }
    }
}

struct Typing<'a> {
    emitter: &'a Emitter<'a>,
    /// False inside a hint.
    has_hints: bool,
}

impl Typing<'_> {
    fn hint(ty: TypeId, expr: TokenStream) -> TokenStream {
        let ty = witness(ty);
        code!(#ty.is(&(#expr));)
    }

    fn hints(&self, node: Node<'_>, hints: &mut TokenStream) {
        let plain = Typing { has_hints: false, ..*self };
        match node {
            Node::Expr(Expr::Block(..)) => return,
            Node::Expr(Expr::Method(call)) => {
                hints.extend(Self::hint(call.receiver_type, plain.expr(&call.receiver)));
                let receiver = witness(call.receiver_type);
                let bytes = code!({ use __cenju::Unsettled as _; #receiver.__cenju_sample().to_ne_bytes() });
                hints.extend(Self::hint(call.settled_type, bytes));
            }
            Node::Expr(Expr::Element(access))
            | Node::Stmt(Stmt::Assign { place: Place::Element(access), .. }) => {
                let array = &self.emitter.region[access.array];
                if array.first_access == access.id {
                    hints.extend(Self::hint(array.key, plain.expr(&access.subscripts[0])));
                    hints.extend(Self::hint(array.element, plain.element(access, false)));
                }
            }
            _ => {}
        }
        for child in node.children().into_iter().filter(|child| matches!(child, Node::Expr(_))) {
            self.hints(child, hints);
        }
    }
}

impl Dialect for Typing<'_> {
    fn emitter(&self) -> &Emitter<'_> {
        self.emitter
    }

    fn variable(&self, variable: VariableId) -> TokenStream {
        self.emitter
            .as_written(variable)
            .unwrap_or_else(|| quote::ToTokens::into_token_stream(self.emitter.value(variable)))
    }

    fn element(&self, access: &Access, _: bool) -> TokenStream {
        let array = &self.emitter.source[self.emitter.region[access.array].path];
        let subscripts = access.subscripts.iter().map(|subscript| self.expr(subscript));
        code!(#array #([#subscripts])*)
    }

    fn before(&self, node: Node<'_>) -> TokenStream {
        let mut hints = TokenStream::new();
        if self.has_hints {
            self.hints(node, &mut hints);
        }
        hints
    }
}
