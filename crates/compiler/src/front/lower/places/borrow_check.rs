//! Checks that a region can borrow all its captures at once, from its start to its end.

use syn::spanned::Spanned;

use super::captures::{AccessPath, ArrayUse, Origin};
use crate::advice::Advice;
use crate::front::lower::Lowerer;
use crate::front::lower::probes::Autoderef;
use crate::front::resolve::ApproxTy;
use crate::front::syntax::quoted_whole;
use crate::ir::{Apply, Array, ArrayId, Expr, Node, Stmt, Usage, VariableId, VariableKind};
use crate::names::code;
use crate::refusal::{Refusal, Result, refuse};

impl Lowerer<'_> {
    pub(crate) fn check_captures(&mut self) -> Result<()> {
        let outer = std::mem::take(&mut self.outer);
        let assigned: Vec<_> = self.region.nodes().flat_map(Node::assigned).collect();
        let mut captured = Vec::new();
        for (id, usage) in self.region.array_ids().zip(&outer.arrays) {
            self.check_array(id, usage).map_err(|own| own.or_at(usage.path.tokens.span()))?;
            let is_written = self.region[id].is_written;
            captured.push(Capture { path: &usage.path, is_written, kind: CaptureKind::Array(id) });
        }
        for (id, path) in outer.variables.values() {
            self.check_first_value(*id, path)?;
            captured.push(Capture {
                path,
                is_written: assigned.contains(id),
                kind: CaptureKind::Variable(*id),
            });
        }

        for (index, written) in
            captured.iter().enumerate().filter(|(_, captured)| captured.is_written)
        {
            for other in captured[..index].iter().chain(&captured[index + 1..]) {
                self.check_pair(written, other)?;
            }
        }
        let mut probed = Vec::new();
        for Capture { path, kind, .. } in &captured {
            let is_among_written =
                captured.iter().any(|other| other.is_written && other.path.root == path.root);
            match kind {
                _ if !is_among_written => {}
                CaptureKind::Array(_) if path.bases.is_empty() => {}
                CaptureKind::Array(id) => self.source.containers[id.0].is_among_written = true,
                CaptureKind::Variable(id) => _ = self.source.among_written.insert(*id),
            }
            for (base, is_deref) in
                &path.bases[..path.bases.len() - usize::from(path.is_of_library())]
            {
                let key = (quoted_whole(base), *is_deref);
                if !probed.contains(&key) {
                    let ty = self.new_type(format!("`{}`", key.0));
                    self.hint_outer(ty, base, path.has_address());
                    let pointers =
                        if is_among_written { Autoderef::Plain } else { Autoderef::Guards };
                    match is_deref {
                        true => self.demand_pointer(ty, pointers),
                        false => self.demand_own_fields(ty, pointers),
                    }
                    probed.push(key);
                }
            }
            // Each use of a constant makes a value and drops it, but its parts are read only once.
            let is_whole_item = matches!(*kind, CaptureKind::Variable(id) if matches!(self.region[id].kind, VariableKind::Item { .. }));
            if matches!(path.origin, Origin::Item { .. }) && !is_whole_item {
                let root = path.bases.first().map_or(&path.tokens, |(root, _)| root);
                let ty = self.new_type(String::new());
                self.hint_outer(ty, root, false);
                let complaint = format!("`{}` is lazy, or has a destructor", path.root);
                self.source.probes.push((code!(#ty.has_no_destructor()), complaint));
            }
        }
        Ok(())
    }

    /// A region gives a variable a value only on some paths, and reads it before it begins. If its
    /// `let` has no value, rustc may reject either.
    fn check_first_value(&self, id: VariableId, path: &AccessPath) -> Result<()> {
        let is_uninitialised = matches!(path.origin, Origin::Binding(position) if self.scope.bindings[position].is_uninitialised);
        let Some(first) = self
            .region
            .body
            .iter()
            .find(|stmt| is_uninitialised && Node::Stmt(stmt).mentions(id) > 0)
        else {
            return Ok(());
        };
        let is_optional = |stmt: &Stmt| {
            matches!(stmt, Stmt::Loop(inner) if inner.range.is_some())
                || !Node::Stmt(stmt).assigned().contains(&id)
        };
        let is_fine = match is_read_first(Node::Stmt(first), id) {
            Some(true) => true,
            _ => !Stmt::expose(&self.region.body, id) && self.region.body.iter().all(is_optional),
        };
        if !is_fine {
            let refusal = Refusal::new(format!("`{}` may get its first value here", path.name));
            return Err(refusal.or_at(path.tokens.span()));
        }
        Ok(())
    }

    fn check_array(&self, id: ArrayId, usage: &ArrayUse) -> Result<()> {
        let Array { name, depth, is_written, pushes, .. } = &self.region[id];
        if usage.depths.iter().any(|own| own != depth) || usage.measured > *depth {
            refuse!("`{name}` is used with different numbers of subscripts");
        }
        if usage.is_consumed && *is_written {
            refuse!("`{name}` is changed while a copy of it is iterated over");
        }
        let accesses =
            || self.region.nodes().flat_map(Node::elements).filter(|own| own.array == id);
        if let Some(count) = pushes
            && (usage.measured > 0
                || self.source.containers[id.0].swapped_as.is_some()
                || accesses().any(|access| !access.subscripts[0].is_variable(*count)))
        {
            refuse!("`{name}` is used while it is pushed to");
        }
        // The region borrows whole elements, where the loop may have left a field to another borrower.
        if let Some(borrower) = self.scope.borrower_of_field(&usage.path.root, *is_written)
            && accesses().all(|access| access.field.is_some())
        {
            refuse!("`{borrower}` may refer to a field of an element of `{name}`");
        }
        // An immutable `[&mut [T]; N]` lets its rows be written, but cannot be borrowed whole.
        if let Origin::Binding(position) = usage.path.origin
            && *is_written
            && !self.scope.bindings[position].is_mutable
            && !usage.path.is_aliased
            && (self.feedback.depths.contains_key(name)
                || *depth > 1
                || !usage.is_indexed_mutably
                || matches!(self.scope.bindings[position].approx, ApproxTy::List(_)))
        {
            refuse!("`{name}` may not be mutable as a whole");
        }
        Ok(())
    }

    fn check_pair(&mut self, written: &Capture<'_>, other: &Capture<'_>) -> Result<()> {
        if !written.path.contains(other.path) && !other.path.contains(written.path) {
            if self.source.is_unsafe && written.path.root == other.path.root {
                let pair = [written, other].map(|captured| self.keep_path(captured.path));
                self.source.maybe_overlapping.push(pair);
            }
            return Ok(());
        }
        // Writing elements changes neither an array's length nor its other fields.
        if let (CaptureKind::Array(array), CaptureKind::Variable(variable)) =
            (written.kind, other.kind)
        {
            let is_inside =
                written.path.name != other.path.name && written.path.contains(other.path);
            let is_swapped = self.region.class_of(array).len() > 1;
            // Code that is given a whole struct may be known not to use the field that is written.
            let field = written.path.name.rsplit('.').next().unwrap_or_default();
            let is_unused =
                self.inferred.fields.as_ref().is_some_and(|used| {
                    !used.contains(field) && !field.starts_with(char::is_numeric)
                });
            if matches!(self.region[variable].kind, VariableKind::Borrowed(_))
                && !written.path.contains(other.path)
                && is_unused
                && !is_swapped
                && self.region[array].pushes.is_none()
                && self.options.pure_functions.is_empty()
                && self.options.pure_types.is_empty()
            {
                self.source.lent_beside.push((variable, array));
                return Ok(());
            }
            let is_unchanged = match self.region[variable].kind {
                VariableKind::Length { .. } if written.path.is_of_library() => !is_swapped,
                VariableKind::Length { .. } => {
                    written.path.contains(other.path) && !(is_inside && is_swapped)
                }
                VariableKind::Captured { .. } => is_inside && !is_swapped,
                _ => false,
            };
            if is_unchanged && !other.is_written && self.region[array].pushes.is_none() {
                // A field that is no number might be the one that holds the elements.
                self.source.numbers.insert(self.region[variable].ty);
                return Ok(());
            }
        }
        let (name, whole) = (&written.path.name, &other.path.name);
        let reason = match name == whole {
            true => format!("`{name}` is changed, and is also used whole"),
            false => format!("`{name}` is changed while `{whole}` is in use"),
        };
        Err(Refusal::new(reason)
            .label(written.path.tokens.span(), "changed")
            .label(other.path.tokens.span(), "also used")
            .advise((name != whole).then_some(Advice::PassParts)))
    }

    /// rustc lets `a[i].f(a[i].x)` read an element that is about to be borrowed mutably. Through
    /// pointers, the read would end that borrow.
    pub(crate) fn check_borrows(&self) -> Result<()> {
        let clash = Stmt::descendants(&self.region.body).into_iter().find_map(|node| {
            let Node::Expr(Expr::Apply(Apply { operands, .. })) = node else { return None };
            let (first, rest) = operands.split_first()?;
            let borrowed = first.element().filter(|access| access.usage != Usage::Read)?;
            rest.iter().flat_map(|operand| Node::Expr(operand).elements()).find(|other| {
                let fields = other.field.as_ref().zip(borrowed.field.as_ref());
                other.array == borrowed.array && fields.is_none_or(|(one, other)| one.0 == other.0)
            })
        });
        let Some(access) = clash else { return Ok(()) };
        let (span, name) = &self.region.sites[access.id.0];
        Err(Refusal::new(format!("`{name}` is used while an element is borrowed to be changed"))
            .or_at(*span)
            .advise(Advice::NameWithLet("its value")))
    }
}

/// Whether the first mention of `variable` reads it.
fn is_read_first(node: Node<'_>, variable: VariableId) -> Option<bool> {
    match node {
        Node::Expr(Expr::Variable(own)) => (*own == variable).then_some(true),
        Node::Stmt(Stmt::Assign { place: Expr::Variable(own), operator, value })
            if *own == variable =>
        {
            is_read_first(Node::Expr(value), variable).or(Some(operator.symbol != "="))
        }
        _ => node.children().into_iter().find_map(|child| is_read_first(child, variable)),
    }
}

/// An array or a variable that the region borrows or copies.
struct Capture<'a> {
    path: &'a AccessPath,
    is_written: bool,
    kind: CaptureKind,
}

#[derive(Clone, Copy)]
enum CaptureKind {
    Array(ArrayId),
    Variable(VariableId),
}
