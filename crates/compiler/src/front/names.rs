//! Resolves names, inside the region and in the functions and closures that it inlines.

use std::ops::Range;
use std::rc::Rc;

use syn::ext::IdentExt;
use syn::{ExprClosure, Ident};

use super::Lowerer;
use super::library::Owner;
use super::place::Spot;
use super::scope::{Binding, Scope, is_same_hygiene};
use super::shape::{Setting, Shape};
use crate::ir::{TypeId, VariableId, VariableKind};
use crate::refusal::{Result, refuse};

#[derive(Clone)]
pub(super) struct Declaration {
    pub(super) name: Ident,
    pub(super) meaning: Meaning,
    pub(super) shape: Shape,
    pub(super) is_mutable: bool,
}

#[derive(Clone)]
pub(super) enum Meaning {
    Variable(VariableId),
    /// A reference, which is replaced by its target wherever it is used.
    Alias(Rc<Spot>),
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
    /// Of the declarations.
    pub(super) hidden: Vec<Range<usize>>,
    /// How many of the bindings outside the region it can see.
    pub(super) bindings_in_sight: usize,
    /// In a `move` closure, the declarations before this one, and all bindings, are copies.
    pub(super) moved_before: Option<usize>,
    /// Whether those copies were made some time before the call.
    pub(super) was_moved_earlier: bool,
    pub(super) owner: Option<Owner>,
    pub(super) callers: Vec<Ident>,
}

impl Frame {
    pub(super) fn of(scope: &Scope) -> Self {
        Self {
            hidden: Vec::new(),
            bindings_in_sight: scope.bindings.len(),
            moved_before: None,
            was_moved_earlier: false,
            owner: scope.owner.clone(),
            callers: Vec::new(),
        }
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn resolve(&self, path: &syn::ExprPath) -> Result<Resolved<'a>> {
        super::check_attributes(&path.attrs)?;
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
                let is_hidden = position >= self.frame.bindings_in_sight;
                (Resolved::Outer(known, position), &known.name, is_hidden)
            }
            (None, None) => return Ok(Resolved::Item),
        };
        if is_hidden {
            refuse!("`{name}` means one thing where it is used, and another in the caller"; "rename one of them");
        }
        if !is_same_hygiene(known, name) {
            refuse!("a macro may have made two variables named `{name}`");
        }
        Ok(resolved)
    }

    /// The type of what a name means.
    pub(super) fn type_of_meaning(&self, meaning: &Meaning) -> TypeId {
        match meaning {
            Meaning::Variable(id) => self.region[*id].ty,
            Meaning::Alias(spot) => spot.reference.map_or(TypeId::USIZE, |reference| reference.ty),
            Meaning::Closure(_) => TypeId::USIZE,
        }
    }

    pub(super) fn is_local(&self, name: &Ident) -> bool {
        self.position(name).is_some() || self.scope.find(name).is_some()
    }

    pub(super) fn shape(&self, expr: &syn::Expr) -> Shape {
        let local = |name: &Ident| match self.position(name) {
            Some(position) => Some(self.declared[position].shape.clone()),
            None => Some(self.scope.find(name)?.shape.clone()),
        };
        Setting { library: &self.scope.library, owner: self.owner(), local: &local }.shape(expr)
    }

    pub(super) fn shape_of_type(&self, ty: &syn::Type) -> Shape {
        Shape::of_type(ty, self.owner())
    }

    pub(super) fn shape_of_annotation(&self, ty: Option<&syn::Type>) -> Shape {
        ty.map(|ty| self.shape_of_type(ty)).unwrap_or_default()
    }

    pub(super) fn owner(&self) -> Option<&syn::Type> {
        self.frame.owner.as_ref().map(|owner| &owner.ty)
    }

    /// For a name that is in scope where the typing code now stands.
    pub(super) fn declare(
        &mut self,
        pattern: &syn::PatIdent,
        kind: VariableKind,
        shape: Shape,
    ) -> VariableId {
        let name = &pattern.ident;
        let id = self.new_variable(&name.unraw().to_string(), kind, name.span());
        self.region.variables[id.0].number = shape.number();
        self.name(pattern, id, shape);
        id
    }

    /// Gives a variable a name, or one more.
    pub(super) fn name(&mut self, pattern: &syn::PatIdent, id: VariableId, shape: Shape) {
        self.hint(self.region[id].ty, &pattern.ident);
        self.define(pattern, Meaning::Variable(id), shape);
    }

    /// Brings a name into scope, until the innermost [`Self::nested`] ends.
    pub(super) fn define(&mut self, pattern: &syn::PatIdent, meaning: Meaning, shape: Shape) {
        let is_mutable = pattern.mutability.is_some() && matches!(meaning, Meaning::Variable(_));
        let name = pattern.ident.clone();
        if let (Some(info), Meaning::Variable(id), true) =
            (&mut self.source.debug_info, &meaning, is_mutable)
        {
            info.mutable.insert(*id);
        }
        self.positions.entry(name.unraw().to_string()).or_default().push(self.declared.len());
        self.declared.push(Declaration { name, meaning, shape, is_mutable });
    }

    /// Of the innermost declaration of `name` in the region.
    fn position(&self, name: &Ident) -> Option<usize> {
        self.positions.get(&name.unraw().to_string())?.last().copied()
    }
}
