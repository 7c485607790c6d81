//! Resolves names to the region's variables and arrays.

use syn::ext::IdentExt;
use syn::{Expr, ExprPath, Ident};

use super::place::Place;
use super::scope::{Binding, Scope, is_same_hygiene, is_spelt_alike};
use super::{Lowerer, MOST_ACCESSES, MOST_SUBSCRIPTS, check_attributes, quoted, unbracketed};
use crate::ir::{
    Access, AccessId, Array, ArrayId, Base, Refusal, Region, Token, Variable, VariableId,
    VariableKind, refuse,
};

#[derive(Clone, Copy)]
enum Meaning<'a> {
    Declared(VariableId),
    Captured(&'a Binding),
    Item { is_associated: bool },
}

impl<'a> Lowerer<'a> {
    /// `name` is `None` for `_`.
    pub(super) fn declare(&mut self, name: Option<&Ident>, kind: VariableKind) -> VariableId {
        let id = self.new_variable(
            name.map_or_else(|| "_".to_owned(), |name| name.unraw().to_string()),
            kind,
        );
        self.declared.extend(name.map(|name| (name.clone(), id)));
        id
    }

    pub(super) fn variable(&mut self, place: &Place<'_>) -> Result<VariableId, Refusal> {
        let (meaning, name) = self.resolve_place(place, false)?;
        if let Meaning::Declared(id) = meaning {
            return Ok(id);
        }
        if self.lowered.region.arrays.iter().any(|array| array.name == name) {
            refuse!("`{name}` is used both whole and by element");
        }
        // `x` and `*x` have different types.
        let name = if place.is_dereferenced { quoted_whole(place.whole) } else { name };
        if let Some(id) = self.outer_variable(&name) {
            return Ok(id);
        }
        let token = self.keep_place(place);
        let kind = match meaning {
            Meaning::Captured(binding) if place.bases.is_empty() => {
                let constant =
                    binding.constant.as_ref().map(|value| self.expr(value)).transpose()?;
                VariableKind::Captured { name: token, constant }
            }
            Meaning::Item { is_associated } if place.bases.is_empty() => {
                VariableKind::Item { path: token, is_associated }
            }
            _ => VariableKind::Captured { name: token, constant: None },
        };
        Ok(self.new_variable(name, kind))
    }

    /// `receiver.len()`.
    pub(super) fn length(
        &mut self,
        receiver: &Place<'_>,
        method: &Ident,
    ) -> Result<VariableId, Refusal> {
        let (meaning, name) = self.resolve_place(receiver, false)?;
        if matches!(meaning, Meaning::Declared(_) | Meaning::Item { is_associated: true }) {
            refuse!("the loop calls `{name}.len()`");
        }
        let name = format!(
            "{}.len()",
            if receiver.is_dereferenced {
                format!("({})", quoted_whole(receiver.whole))
            } else {
                name
            }
        );
        Ok(self.outer_variable(&name).unwrap_or_else(|| {
            let kind =
                VariableKind::Length { name: self.keep_place(receiver), method: self.keep(method) };
            self.new_variable(name, kind)
        }))
    }

    /// The target of an assignment.
    pub(super) fn assigned_local(&mut self, path: &ExprPath) -> Result<VariableId, Refusal> {
        let (meaning, name) = self.resolve(path)?;
        if let Meaning::Declared(id) = meaning
            && let VariableKind::Local { is_assigned } =
                &mut self.lowered.region.variables[id.0].kind
        {
            *is_assigned = true;
            return Ok(id);
        }
        refuse!("the loop assigns `{name}`, which is not declared by a `let` inside it")
    }

    pub(super) fn access(
        &mut self,
        index: &syn::ExprIndex,
        is_write: bool,
    ) -> Result<Access, Refusal> {
        let mut levels = vec![index];
        while let Expr::Index(outer) = unbracketed(&levels[0].expr) {
            levels.insert(0, outer);
        }
        let Some(place) = Place::of(&levels[0].expr).filter(|place| !place.is_dereferenced) else {
            refuse!(
                "`{}` is indexed, but is neither a variable nor a field",
                quoted(&levels[0].expr)
            );
        };
        if levels.len() > MOST_SUBSCRIPTS {
            refuse!("`{}` has more than {MOST_SUBSCRIPTS} subscripts", quoted(place.whole));
        }
        if self.accesses == MOST_ACCESSES {
            refuse!("the loop has more than {MOST_ACCESSES} array accesses");
        }
        let id = AccessId(self.accesses);
        self.accesses += 1;
        let array = self.array(&place, levels.len(), is_write, id)?;
        let subscript = |level: &&syn::ExprIndex| {
            check_attributes(&level.attrs).and_then(|()| self.expr(&level.index))
        };
        Ok(Access {
            id,
            array,
            subscripts: levels.iter().map(subscript).collect::<Result<_, _>>()?,
        })
    }

    fn array(
        &mut self,
        place: &Place<'_>,
        depth: usize,
        is_write: bool,
        access: AccessId,
    ) -> Result<ArrayId, Refusal> {
        let (meaning, name) = self.resolve_place(place, is_write)?;
        match meaning {
            Meaning::Declared(_) => {
                refuse!("`{name}` is an array that is declared inside the loop")
            }
            Meaning::Item { .. } if is_write => refuse!("`{name}` is not a local variable"),
            // An immutable `[&mut [T]; N]` lets its rows be written, but cannot be borrowed whole.
            Meaning::Captured(binding) if is_write && depth > 1 && !binding.is_mutable => {
                refuse!(
                    "`{name}` may not be mutable as a whole: declare it `mut`, or with a `&mut` type"
                )
            }
            Meaning::Item { .. } | Meaning::Captured(_) => {}
        }
        if self.outer_variable(&name).is_some() {
            refuse!("`{name}` is used both whole and by element");
        }
        if let Some(index) = self.lowered.region.arrays.iter().position(|array| array.name == name)
        {
            let array = &mut self.lowered.region.arrays[index];
            if array.depth != depth {
                refuse!("`{name}` is used with {} subscripts and with {depth}", array.depth);
            }
            array.is_written |= is_write;
            return Ok(ArrayId(index));
        }
        let array = Array {
            root: name
                .strip_suffix(&place.fields)
                .filter(|_| !place.bases.is_empty())
                .map(str::to_owned),
            path: self.keep_place(place),
            depth,
            is_written: is_write,
            key: self.new_type(format!("a subscript of `{name}`")),
            element: self.new_type(format!("an element of `{name}`")),
            first_access: access,
            name,
        };
        self.lowered.region.arrays.push(array);
        Ok(ArrayId(self.lowered.region.arrays.len() - 1))
    }

    /// The meaning of the root, and the name of the whole. It notes the use.
    fn resolve_place(
        &mut self,
        place: &Place<'_>,
        is_write: bool,
    ) -> Result<(Meaning<'a>, String), Refusal> {
        let (meaning, root) = self.resolve(place.root)?;
        let name = format!("{root}{}", place.fields);
        if !place.bases.is_empty() {
            if matches!(meaning, Meaning::Declared(_)) {
                refuse!(
                    "`{}` is part of a value that is declared inside the loop",
                    quoted(place.whole)
                );
            }
            if self.scope.is_unsafe {
                refuse!(
                    "in unsafe code, `{}` may be reached through a union or a raw pointer",
                    quoted(place.whole)
                );
            }
        }
        for &base in &place.bases {
            let what = format!("`{}`", quoted_whole(base));
            let Region { bases, types, .. } = &self.lowered.region;
            if !bases.iter().any(|known| types[known.ty.0] == what) {
                let base =
                    Base { root: root.clone(), place: self.keep(base), ty: self.new_type(what) };
                self.lowered.region.bases.push(base);
            }
        }
        if let Meaning::Captured(binding) = meaning {
            self.lowered.uses.add(&root, &name, binding, is_write, self.loop_depth > 0);
        }
        Ok((meaning, name))
    }

    fn keep_place(&mut self, Place { whole, is_dereferenced, .. }: &Place<'_>) -> Token {
        let span = proc_macro2::Span::mixed_site();
        if *is_dereferenced {
            self.keep(&quote::quote_spanned!(span=> (#whole)))
        } else {
            self.keep(whole)
        }
    }

    /// Also gives the name, which is unique among those declared outside the region.
    fn resolve(&self, path: &ExprPath) -> Result<(Meaning<'a>, String), Refusal> {
        check_attributes(&path.attrs)?;
        let scope: &'a Scope = self.scope;
        if let Some(name) = path.path.get_ident().filter(|_| path.qself.is_none()) {
            let declared =
                self.declared.iter().rev().find(|(known, _)| is_spelt_alike(known, name));
            let declared = declared.map(|(known, id)| (known, Meaning::Declared(*id)));
            let captured =
                || scope.find(name).map(|binding| (&binding.name, Meaning::Captured(binding)));
            if let Some((known, meaning)) = declared.or_else(captured) {
                if !is_same_hygiene(known, name) {
                    refuse!("a macro may have made two variables named `{name}`");
                }
                return Ok((meaning, name.unraw().to_string()));
            }
        }

        let name = quoted_whole(path);
        let mut segments = path.path.segments.iter().rev().map(|segment| segment.ident.to_string());
        if segments.next().is_some_and(|last| last.contains(char::is_lowercase)) {
            refuse!("`{name}` is neither a local variable nor spelt like a constant");
        }
        if scope.is_unsafe {
            refuse!("in unsafe code, `{name}` may be a `static mut`");
        }
        let is_associated = path.qself.is_some()
            || segments.next().is_some_and(|owner| owner.starts_with(char::is_uppercase));
        Ok((Meaning::Item { is_associated }, name))
    }

    fn outer_variable(&self, name: &str) -> Option<VariableId> {
        let is_outer = |kind: &VariableKind| {
            !matches!(kind, VariableKind::Counter | VariableKind::Local { .. })
        };
        let mut variables = self.lowered.region.variables.iter();
        variables
            .position(|variable| is_outer(&variable.kind) && variable.name == name)
            .map(VariableId)
    }

    fn new_variable(&mut self, name: String, kind: VariableKind) -> VariableId {
        let ty = self.new_type(format!("`{name}`"));
        self.lowered.region.variables.push(Variable { name, ty, kind });
        VariableId(self.lowered.region.variables.len() - 1)
    }
}

/// Unlike `quoted`, this is never cut short, and so can serve as a name.
fn quoted_whole(tokens: &impl quote::ToTokens) -> String {
    tokens.to_token_stream().to_string().split_whitespace().collect()
}
