//! Resolves names, inside the region and in the functions and closures that it inlines.

use std::ops::Range;
use std::rc::Rc;

use syn::ext::IdentExt;
use syn::{ExprClosure, Ident};

use super::Lowerer;
use super::places::LValue;
use crate::front::resolve::{
    ApproxTy, Binding, ImplHeader, Scope, Sight, TypeEnv, is_same_hygiene,
};
use crate::front::syntax::check_attributes;
use crate::ir::{RereadId, TypeId, VariableId, VariableKind};
use crate::refusal::{Result, refuse};

#[derive(Clone)]
pub(super) struct Declaration {
    pub(super) name: Ident,
    pub(super) definition: Definition,
    pub(super) approx: ApproxTy,
    pub(super) is_mutable: bool,
}

/// What a name that is declared in the region stands for.
#[derive(Clone)]
pub(super) enum Definition {
    Variable(VariableId),
    /// A reference, which is replaced by its target wherever it is used.
    Alias(Rc<LValue>),
    Closure(Rc<ExprClosure>),
}

pub(super) enum Resolved<'a> {
    /// With its position among the declarations.
    Inner(Declaration, usize),
    Outer(&'a Binding, usize),
    Item,
}

/// The function or closure whose code is being lowered.
///
/// Its code is spelt in the midst of its caller's, so a name that the caller has taken is refused.
#[derive(Clone)]
pub(super) struct Frame {
    /// The positions of the caller's declarations, which the callee must not see.
    pub(super) hidden: Vec<Range<usize>>,
    /// How many of the bindings outside the region it can see.
    pub(super) visible_bindings: usize,
    /// In a `move` closure, the declarations before this one, and all bindings, are copies.
    pub(super) moved_before: Option<usize>,
    /// Whether those copies were made some time before the call.
    pub(super) was_moved_earlier: bool,
    pub(super) owner: Option<ImplHeader>,
    pub(super) callers: Vec<Ident>,
    /// Whether a part of it may stay as it is written. If not, it is better called than inlined.
    pub(super) may_keep_code: bool,
    pub(super) reread: Option<RereadId>,
}

impl Frame {
    pub(super) fn of(scope: &Scope) -> Self {
        Self {
            hidden: Vec::new(),
            visible_bindings: scope.bindings.len(),
            moved_before: None,
            was_moved_earlier: false,
            owner: scope.owner.clone(),
            callers: Vec::new(),
            may_keep_code: true,
            reread: None,
        }
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn resolve(&self, path: &syn::ExprPath) -> Result<Resolved<'a>> {
        check_attributes(&path.attrs)?;
        let Some(name) = path.path.get_ident().filter(|_| path.qself.is_none()) else {
            return Ok(Resolved::Item);
        };
        let scope: &'a Scope = self.scope;
        let inner = self.position(name);
        let (resolved, known, is_hidden) = match (inner, scope.position(name)) {
            (Some(position), _) => {
                let known = &self.declared[position];
                let is_hidden = self.frame.hidden.iter().any(|range| range.contains(&position));
                (Resolved::Inner(known.clone(), position), &known.name, is_hidden)
            }
            (None, Some(position)) => {
                let known = &scope.bindings[position];
                let is_hidden = position >= self.frame.visible_bindings;
                (Resolved::Outer(known, position), &known.name, is_hidden)
            }
            (None, None) => return Ok(Resolved::Item),
        };
        if is_hidden {
            refuse!("`{name}` means one thing where it is used, and another in the caller");
        }
        if !is_same_hygiene(known, name) {
            refuse!("a macro may have made two variables named `{name}`");
        }
        Ok(resolved)
    }

    /// The type of what a name means.
    pub(super) fn type_of_definition(&self, definition: &Definition) -> TypeId {
        match definition {
            Definition::Variable(id) => self.region[*id].ty,
            Definition::Alias(lvalue) => {
                lvalue.reference.map_or(TypeId::USIZE, |reference| reference.ty)
            }
            Definition::Closure(_) => TypeId::USIZE,
        }
    }

    /// Whether it is a variable through which something could be changed.
    pub(super) fn may_change(&self, name: &Ident) -> bool {
        match self.resolve(&syn::ExprPath {
            attrs: Vec::new(),
            qself: None,
            path: name.clone().into(),
        }) {
            Ok(Resolved::Inner(known, _)) => known.is_mutable,
            Ok(Resolved::Outer(binding, _)) => binding.is_mutable,
            other => other.is_err(),
        }
    }

    pub(super) fn is_local(&self, name: &Ident) -> bool {
        self.position(name).is_some() || self.scope.find(name).is_some()
    }

    pub(super) fn sight(&self) -> &'a Sight {
        &self.scope.module.sight
    }

    pub(super) fn approx(&self, expr: &syn::Expr) -> ApproxTy {
        let local = |name: &Ident| match self.position(name) {
            Some(position) => Some(self.declared[position].approx.clone()),
            None => Some(self.scope.find(name)?.approx.clone()),
        };
        TypeEnv { module: &self.scope.module, owner: self.owner(), local: &local }.approx(expr)
    }

    pub(super) fn approx_of_type(&self, ty: &syn::Type) -> ApproxTy {
        self.scope.module.approx(ty, self.owner())
    }

    pub(super) fn approx_of_annotation(&self, ty: Option<&syn::Type>) -> ApproxTy {
        ty.map(|ty| self.approx_of_type(ty)).unwrap_or_default()
    }

    pub(super) fn owner(&self) -> Option<&syn::Type> {
        self.frame.owner.as_ref().map(|owner| &owner.ty)
    }

    pub(super) fn own_type(&self) -> ApproxTy {
        self.scope.module.own_type(self.owner())
    }

    /// Makes a variable for a name, which must be in scope where the typing code now stands.
    pub(super) fn declare(
        &mut self,
        pattern: &syn::PatIdent,
        kind: VariableKind,
        approx: ApproxTy,
    ) -> VariableId {
        let name = &pattern.ident;
        let id = self.new_variable(&name.unraw().to_string(), kind, name.span());
        self.region.variables[id.0].number = approx.number();
        self.name(pattern, id, approx);
        id
    }

    /// Gives a variable a name, or one more.
    pub(super) fn name(&mut self, pattern: &syn::PatIdent, id: VariableId, approx: ApproxTy) {
        self.hint(self.region[id].ty, &pattern.ident);
        self.hinted_variables.insert(id);
        self.define(pattern, Definition::Variable(id), approx);
    }

    /// Brings a name into scope, until the innermost [`Self::nested`] ends.
    pub(super) fn define(
        &mut self,
        pattern: &syn::PatIdent,
        definition: Definition,
        approx: ApproxTy,
    ) {
        let is_mutable =
            pattern.mutability.is_some() && matches!(definition, Definition::Variable(_));
        let name = pattern.ident.clone();
        if let (Some(info), Definition::Variable(id), true) =
            (&mut self.source.debug_info, &definition, is_mutable)
        {
            info.mutable.insert(*id);
        }
        self.positions.entry(name.unraw().to_string()).or_default().push(self.declared.len());
        self.declared.push(Declaration { name, definition, approx, is_mutable });
    }

    /// Of the innermost declaration of `name` in the region.
    fn position(&self, name: &Ident) -> Option<usize> {
        self.positions.get(&name.unraw().to_string())?.last().copied()
    }
}

/// A name without the number that makes a generated one unique, which differs from round to round.
pub(super) fn stable_name(name: &Ident) -> String {
    let name = name.to_string();
    if name.starts_with("__") { name.trim_end_matches(char::is_numeric).to_owned() } else { name }
}
