//! Decides how much of a place becomes an operand, and whether the code changes it.

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident};

use super::walk::{Context, Walker, steps};
use super::{Check, Operand, unchanged};
use crate::advice::Advice;
use crate::front::lower::names::{Declaration, Definition, Resolved, stable_name};
use crate::front::lower::places::{AccessPath, LValue};
use crate::front::resolve::{ApproxTy, is_same_hygiene, numeric_method};
use crate::front::syntax::{as_name, is_place, names_in, quoted, unbracketed};
use crate::ir::{self, Node, Stmt, Usage, VariableId};
use crate::names::{OPERAND, code};
use crate::refusal::{Refusal, Result, refuse};

/// The standard methods that change their receiver, beside those whose names say so.
const CHANGING: &str = "append assign clear clone_from clone_from_slice copy_from copy_from_slice copy_within dedup drain entry \
    extend extend_from_slice fill fill_with get_or_insert get_or_insert_with insert next next_back nth pop pop_back pop_front push \
    push_back push_front push_str remove reserve resize resize_with retain reverse scaled_add shrink_to_fit split_off swap swap_remove \
    swap_with_slice truncate";

impl Walker<'_, '_> {
    /// Returns whether `expr` is a place that starts from a variable outside the code.
    pub(super) fn place(
        &mut self,
        expr: &mut Expr,
        context: &Context,
        begins_operation: bool,
    ) -> Result<bool> {
        if let Some(value) = self.length(expr)? {
            *expr = self.placeholder(value, expr, begins_operation);
            return Ok(true);
        }
        if self.lowerer.feedback.written.iter().any(|name| name.contains('.'))
            && self.is_portable(expr)
            && self.reads_written_container(expr)
        {
            let is_changed = matches!(context, Context::Assigned | Context::Exclusive);
            if let Some(expanded) =
                self.lowerer.writing(is_changed, |this| this.expanded(expr, false))
            {
                let outer = self.lowerer.reread.replace(expanded.id);
                let lowered = match is_place(&expanded.expr) {
                    true => self
                        .lowerer
                        .lvalue(&expanded.expr)
                        .and_then(|own| self.element(own, &expanded.expr, is_changed, true)),

                    false => self.value(&expanded.expr),
                };
                self.lowerer.reread = outer;
                let operand = lowered?;
                self.check_open(&operand, expr)?;
                *expr = self.placeholder(operand, expr, begins_operation);
                return Ok(true);
            }
        }
        let whole = expr.clone();
        let places = Vec::from_iter(steps(&whole).into_iter().rev());
        let Some((Expr::Path(root), name)) = as_name(places[0]).map(|name| (places[0], name))
        else {
            return Ok(false);
        };
        if let Some(binder) = self.bound.iter().rfind(|own| own.unraw() == name.unraw()) {
            if !is_same_hygiene(binder, name) {
                refuse!("a macro may have made two variables named `{name}`");
            }
            return Ok(false);
        }
        let (taken, operand) = match self.lowerer.resolve(root)? {
            Resolved::Item => return Ok(false),
            Resolved::Inner(
                Declaration { definition: Definition::Closure(closure), .. },
                position,
            ) => {
                return self.respell(
                    expr,
                    &closure,
                    |resolved| !matches!(resolved, Resolved::Inner(_, own) if *own >= position),
                );
            }
            Resolved::Outer(binding, position)
                if binding.closure.is_some() && !self.lowerer.options.is_pure_name(name) =>
            {
                let (closure, visible_items) =
                    binding.closure.clone().expect("the guard has matched");
                self.lowerer.check_items(
                    name,
                    &names_in(closure.to_token_stream()),
                    visible_items,
                )?;
                self.lowerer.uses.add(&binding.key, &binding.key, binding, false, true);
                return self.respell(expr, &closure, |resolved| {
                    matches!(resolved, Resolved::Item)
                        || matches!(resolved, Resolved::Outer(_, own) if *own < position)
                });
            }
            Resolved::Inner(
                ref known @ Declaration { definition: Definition::Variable(id), .. },
                position,
            ) => (0, self.local(id, known, position, &places, context)),
            _ => self.outer(name, &places, context)?,
        };
        self.check_open(&operand, places[taken])?;
        let placeholder =
            self.placeholder(operand, places[taken], begins_operation || taken + 1 < places.len());
        self.replace(expr, places.len() - 1 - taken, placeholder);
        Ok(true)
    }

    fn placeholder(&mut self, operand: Operand, spelt: &Expr, begins_operation: bool) -> Expr {
        self.operands.push(operand);
        let (name, first) = (code!(__operand), spelt.to_token_stream().into_iter().next());
        match first.filter(|_| begins_operation) {
            Some(first) => Expr::Verbatim(code!(as first.span() => (#name))),
            None => Expr::Verbatim(name),
        }
    }

    /// Puts the placeholder `depth` steps into a place, and walks the subscripts that are left.
    fn replace(&mut self, place: &mut Expr, depth: usize, placeholder: Expr) {
        match place {
            _ if depth == 0 => *place = placeholder,
            Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
                self.replace(expr, depth, placeholder)
            }
            Expr::Field(syn::ExprField { base, .. })
            | Expr::Unary(syn::ExprUnary { expr: base, .. }) => {
                self.replace(base, depth - 1, placeholder)
            }
            Expr::Index(index) => {
                self.replace(&mut index.expr, depth - 1, placeholder);
                self.visit_expr_mut(&mut index.index);
            }
            _ => unreachable!("`steps` has the same cases"),
        }
    }

    /// A closure that has a name is spelt again where it is used, if its names mean the same there.
    fn respell(
        &mut self,
        expr: &mut Expr,
        closure: &syn::ExprClosure,
        is_older: impl Fn(&Resolved<'_>) -> bool,
    ) -> Result<bool> {
        let (own, mut names) = (self.bound.len(), names_in(closure.body.to_token_stream()));
        closure.inputs.iter().for_each(|input| self.bind(input));
        names.retain(|name| !self.bound[own..].contains(name));
        self.bound.truncate(own);
        for name in names {
            let resolved = self.lowerer.resolve(&syn::ExprPath {
                attrs: Vec::new(),
                qself: None,
                path: name.clone().into(),
            })?;
            let may_have_changed = match &resolved {
                Resolved::Inner(known, _) => known.is_mutable,
                Resolved::Outer(binding, _) => binding.can_be_assigned,
                Resolved::Item => false,
            };
            if self.is_bound(&name)
                || !is_older(&resolved)
                || closure.capture.is_some() && may_have_changed
                || as_name(expr).is_none()
            {
                refuse!(
                    "`{name}` means one thing in `{}`, and another where that is used",
                    quoted(expr)
                );
            }
        }
        let mut closure = Expr::Closure(closure.clone());
        self.visit_expr_mut(&mut closure);
        *expr = Expr::Verbatim(code!((#closure)));
        Ok(true)
    }

    /// The length of an array that the region writes is known without borrowing it.
    fn length(&mut self, expr: &Expr) -> Result<Option<Operand>> {
        let Expr::MethodCall(call) = expr else { return Ok(None) };
        let is_path = steps(&call.receiver).iter().all(|own| !matches!(own, Expr::Index(_)))
            && is_place(&call.receiver);
        if call.method != "len"
            || !is_path
            || !self.is_portable(expr)
            || self.lowerer.feedback.written.is_empty()
        {
            return Ok(None);
        }
        let lvalue = self.lowerer.lvalue(&call.receiver)?;
        if !lvalue.path().is_some_and(|path| self.lowerer.feedback.written.contains(&path.name)) {
            return Ok(None);
        }
        self.value(expr).map(Some)
    }

    /// Lowers a receiver like that of `(a[i] - a[j]).norm()`, so that the model knows its elements. Says whether it has.
    pub(super) fn lower_receiver(&mut self, receiver: &mut Expr) -> Result<bool> {
        let is_element = |side: &Expr| {
            is_place(side) && steps(side).iter().any(|own| matches!(own, Expr::Index(_)))
        };
        let is_fit = matches!(unbracketed(receiver), Expr::Binary(own) if is_element(&own.left) && is_element(&own.right))
            && self.lowerer.may_keep_code()
            && !self.is_in_closure
            && self.bound.is_empty();
        if is_fit {
            let (ty, approx) = (self.lowerer.hinted(receiver), self.lowerer.approx(receiver));
            let operand = Operand {
                value: self.lowerer.expr(receiver)?,
                ty: Some((ty, Check::None)),
                approx,
                is_changed: false,
            };
            *receiver = self.placeholder(operand, receiver, true);
        }
        Ok(is_fit)
    }

    /// An expression that is lowered as a whole.
    fn value(&mut self, expr: &Expr) -> Result<Operand> {
        let (ty, may_keep_code) =
            (self.lowerer.hinted(expr), std::mem::take(&mut self.lowerer.frame.may_keep_code));
        let value = self.lowerer.expr(expr);
        self.lowerer.frame.may_keep_code = may_keep_code;
        Ok(Operand {
            value: value?,
            ty: Some((ty, Check::None)),
            approx: self.lowerer.approx(expr),
            is_changed: false,
        })
    }

    /// Whether it ends in a call of a method on something of which the region writes a part.
    fn reads_written_container(&mut self, expr: &Expr) -> bool {
        let Some(Expr::MethodCall(call)) = steps(expr).pop() else { return false };
        let is_path = is_place(&call.receiver)
            && steps(&call.receiver).iter().all(|own| !matches!(own, Expr::Index(_)));
        let lvalue = (is_path && self.lowerer.approx(&call.receiver).definition().is_some())
            .then(|| self.lowerer.lvalue(&call.receiver).ok())
            .flatten();
        lvalue.as_ref().and_then(LValue::path).is_some_and(|path| {
            self.lowerer
                .feedback
                .written
                .iter()
                .any(|own| own.starts_with(&format!("{}.", path.name)))
        })
    }

    /// Whether it can be evaluated outside the code.
    pub(super) fn is_portable(&self, expr: &Expr) -> bool {
        !names_in(expr.to_token_stream()).iter().any(|name| self.is_bound(name))
    }

    pub(super) fn is_number(&self, expr: &Expr) -> bool {
        self.is_portable(expr) && self.lowerer.approx(expr).number().is_some()
    }

    /// A guess. `places` ends with the one that the context is about.
    fn changes(&self, places: &[&Expr], context: &Context) -> bool {
        let Context::Receiver(method) = context else {
            return matches!(context, Context::Assigned | Context::Exclusive);
        };
        let (name, sight, whole) =
            (method.to_string(), self.lowerer.sight(), places[places.len() - 1]);
        let approx = self.lowerer.approx(whole);
        if let Some(method) = sight.method(&approx, &name).and_then(|own| own.item) {
            return sight.ask(|program| program.changes_receiver(method)) == Some(true);
        }
        let says_so = ["_mut", "_assign", "inplace", "sort", "set_", "swap_"]
            .iter()
            .any(|part| name.contains(part));
        let is_standard = matches!(approx.pointee(), ApproxTy::Number(_) | ApproxTy::List(_));
        says_so && approx.number().is_none()
            || CHANGING.split_whitespace().any(|own| own == name)
            || matches!(&*name, "rotate_left" | "rotate_right")
                && matches!(approx.pointee(), ApproxTy::List(_))
            || !is_standard && sight.ask(|program| program.may_change_receiver(&name)) == Some(true)
    }

    /// A variable of the region. One that is declared in the innermost loop is the iteration's own.
    fn local(
        &mut self,
        id: VariableId,
        known: &Declaration,
        position: usize,
        places: &[&Expr],
        context: &Context,
    ) -> Operand {
        let (ty, is_own) = (
            self.lowerer.region[id].ty,
            self.lowerer.loops.last().is_some_and(|own| position >= own.declarations),
        );
        let is_number = matches!(known.approx, ApproxTy::Number(_));
        let is_copied = is_number
            && (*context == Context::Value
                || matches!(context, Context::Receiver(name) if numeric_method(&name.to_string()).is_some()));
        let is_changed = match is_own || self.is_leaving {
            _ if is_copied || is_number && !known.is_mutable => false,
            true => *context != Context::Shared,
            // A loop can move what is outside it only if it then assigns that.
            false => self.changes(places, context),
        };
        let is_fixed = !known.is_mutable
            && (is_number || matches!(known.approx, ApproxTy::Reference { is_mutable: false, .. }));
        let check = match () {
            _ if is_own || is_changed || is_fixed || is_copied => Check::None,
            _ if self.is_in_move => Check::Copied,
            _ => Check::Unchanged,
        };
        let value = match is_copied {
            true => ir::Expr::Variable(id),
            false => self.lowerer.address(is_changed, code!(__operand), ir::Expr::Variable(id)),
        };
        Operand { value, ty: Some((ty, check)), approx: known.approx.clone(), is_changed }
    }

    /// A variable from outside the region, or a reference that stands for a part of one. Also returns how
    /// many steps of the place it has taken.
    fn outer(
        &mut self,
        name: &Ident,
        places: &[&Expr],
        context: &Context,
    ) -> Result<(usize, Operand)> {
        let root = self.lowerer.lvalue(places[0])?;
        if root.path().is_none() && root.is_mutable {
            // References that were made one by one from a pointer would end each other.
            self.lowerer.revision.materialised.insert(stable_name(name));
            let value = self.lowerer.build(code!(__cenju::never()), []);
            return Ok((
                0,
                Operand { value, ty: None, approx: ApproxTy::Unknown, is_changed: false },
            ));
        }

        let is_deref = |place: usize| matches!(places.get(place), Some(Expr::Unary(_)));
        let first = usize::from(
            root.reference.is_some()
                && is_deref(1)
                && (root.path().is_none() || self.is_field(places, 2)),
        );
        let mut taken =
            (first + 1..).take_while(|&place| self.is_field(places, place)).last().unwrap_or(first);
        let is_changed = root.is_mutable && self.changes(places, context);
        let lvalue = self.lowerer.lvalue(places[taken])?;
        let Some(path) = lvalue.path().cloned() else {
            return Ok((taken, self.element(lvalue, places[taken], false, false)?));
        };

        let is_inside = |name: &String| {
            name.strip_prefix(&path.name)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let subscripts = places[taken + 1..]
            .iter()
            .take_while(|own| matches!(own, Expr::Index(index) if self.is_portable(&index.index)));
        let is_range = |place: &Expr| matches!(place, Expr::Index(index) if matches!(unbracketed(&index.index), Expr::Range(_)));
        let count = subscripts
            .clone()
            .position(|own| is_range(own))
            .map_or(subscripts.count(), |place| place + 1);
        // No rank has all of a `DistArray`.
        let is_divided = self.lowerer.approx(places[taken]).is_dist_array();
        if count == 0
            || !is_changed && !is_divided && !self.lowerer.feedback.written.iter().any(is_inside)
        {
            let context = if taken + 1 == places.len() { context } else { &Context::Matched };
            return Ok((taken, self.whole(lvalue, &path, places[taken], context, is_changed)?));
        }
        taken += count;
        taken += usize::from(self.is_field(places, taken + 1));
        let lvalue = self.lowerer.writing(is_changed, |this| this.lvalue(places[taken]))?;
        Ok((taken, self.element(lvalue, places[taken], is_changed, true)?))
    }

    /// Whether a step of a place is a field that no `Deref` of the user's is known to lead to.
    fn is_field(&self, places: &[&Expr], step: usize) -> bool {
        let Some(Expr::Field(field)) = places.get(step) else { return false };
        let base = self.lowerer.approx(&field.base);
        !base.is_foreign() || self.lowerer.sight().field(&base, &field.member).is_some()
    }

    fn whole(
        &mut self,
        lvalue: LValue,
        path: &AccessPath,
        site: &Expr,
        context: &Context,
        is_changed: bool,
    ) -> Result<Operand> {
        let (lowerer, name) = (&mut *self.lowerer, &path.name);
        lowerer.has_lent_written |= lowerer.feedback.written.contains(name);
        let approx = lowerer.approx(site);
        let is_number = matches!(approx, ApproxTy::Number(_));
        if is_changed && is_number {
            refuse!("`{name}` is assigned in the midst of code that is not understood");
        } else if is_changed {
            // What is lent to a function may be scratch space. Anything else is likelier a result.
            let is_lent = matches!(context, Context::Value | Context::Exclusive);
            let advice = is_lent.then(|| Advice::OwnPart(name.clone()));
            let refusal =
                Refusal::new(format!("each iteration may change all of `{name}`")).advise(advice);
            return Err(Refusal { changes_whole: true, ..refusal.or_at(site.span()).finally() });
        } else if let Some(reference) = lvalue.reference {
            if reference.is_mutable {
                refuse!("all of `{name}` is used through a reference");
            }
            let (value, ty) = lowerer.read(lvalue, site)?;
            return Ok(Operand { value, ty: Some((ty, Check::None)), approx, is_changed });
        }
        let is_shared = matches!(approx, ApproxTy::Reference { is_mutable: false, .. });
        if self.is_leaving && !is_number && !is_shared && *context != Context::Shared {
            refuse!("`{name}` may be moved");
        }
        let is_copied = is_number
            && (*context == Context::Value
                || matches!(context, Context::Receiver(own) if numeric_method(&own.to_string()).is_some()));
        let may_change = !is_copied && lowerer.may_be_changed(path);
        let (place, ty) = if is_copied {
            lowerer.place(lvalue, Usage::Read, site)?
        } else {
            lowerer.in_place(lvalue, site)?
        };
        let (template, check) = match (may_change, self.is_in_move) {
            _ if is_copied => {
                return Ok(Operand {
                    value: place,
                    ty: Some((ty, Check::None)),
                    approx,
                    is_changed,
                });
            }
            (false, _) => (code!(__operand), Check::None),
            // The closure would change its own copy, which no probe can see.
            (true, true) if !is_number && !is_shared => {
                refuse!("a `move` closure has its own copy of `{name}`")
            }
            (true, true) => (code!(__operand), Check::Copied),
            (true, false) => (unchanged(), Check::Unchanged),
        };
        Ok(Operand {
            value: lowerer.address(false, template, place),
            ty: Some((ty, check)),
            approx,
            is_changed,
        })
    }

    /// An element, a field of one, or a sub-slice. `is_direct` says that no shared reference leads to it.
    fn element(
        &mut self,
        mut lvalue: LValue,
        site: &Expr,
        is_changed: bool,
        is_direct: bool,
    ) -> Result<Operand> {
        let (approx, lowerer) = (self.lowerer.approx(site), &mut *self.lowerer);
        let (value, ty) = if lvalue.reference.is_some() {
            lowerer.read(lvalue, site)?
        } else if lvalue.slice.is_some() {
            let (ty, run) = (lowerer.hinted_place(site), lowerer.borrow(lvalue, is_changed, site)?);
            let reference = lowerer.new_type(format!("`{}`", quoted(site)));
            let mutability = is_changed.then(|| code!(mut));
            lowerer.hint(reference, &code!(&#mutability *#ty.__cenju_exclusive()));
            let run = lowerer.converted(run, reference);
            (lowerer.build(code!((*__operand)), [run]), ty)
        } else {
            lvalue.is_lazy = is_changed;
            lowerer.place(lvalue, if is_changed { Usage::Update } else { Usage::Read }, site)?
        };
        let (template, check) = if is_direct && !is_changed {
            (unchanged(), Check::Unchanged)
        } else {
            (code!(__operand), Check::None)
        };
        Ok(Operand {
            value: lowerer.address(is_changed, template, value),
            ty: Some((ty, check)),
            approx,
            is_changed,
        })
    }

    /// rustc lets `a[i].f(a[i].x)` read an element that is about to be borrowed mutably. Through
    /// pointers, the read would end that borrow.
    fn check_open(&self, operand: &Operand, site: &Expr) -> Result<()> {
        let overlaps = |one: &ir::Access, other: &ir::Access| {
            one.array == other.array
                && one
                    .field
                    .as_ref()
                    .zip(other.field.as_ref())
                    .is_none_or(|(one, other)| one.0 == other.0)
        };
        let open =
            self.open.iter().flat_map(|&place| Node::Expr(&self.operands[place].value).elements());
        let mut open = open.filter(|own| own.usage != Usage::Read);
        if open.any(|one| {
            Node::Expr(&operand.value).elements().iter().any(|other| overlaps(one, other))
        }) {
            refuse!("`{}` is used while an element is borrowed to be changed", quoted(site); NameWithLet("its value"));
        }
        Ok(())
    }

    /// The model takes a subscript's value from before the code.
    pub(super) fn check_subscripts(&self) -> Result<()> {
        let nodes = || self.operands.iter().map(|own| Node::Expr(&own.value));
        let changed = Vec::from_iter(nodes().flat_map(Node::assigned));
        let mut subscripts =
            nodes().filter(|node| !node.elements().is_empty()).flat_map(Node::variables);
        match subscripts.find(|id| changed.contains(id)) {
            Some(id) => refuse!(
                "`{}` is changed in the midst of code that has it in a subscript",
                self.lowerer.region[id].name
            ),
            None => Ok(()),
        }
    }

    /// A `break` or a `continue` that leaves the code. The IR must see that it may not be reached.
    pub(super) fn jump(&mut self, jump: &mut Expr) -> Result<()> {
        let (then, condition) = (
            self.lowerer.unit(jump)?,
            self.lowerer.build(code!(::core::convert::identity(true)), []),
        );
        let jumps =
            ir::Expr::Block(vec![Stmt::If { condition, then, otherwise: Vec::new() }], None);
        let value = self.lowerer.build(
            code!(
                ({
                    __operand;
                    __cenju::never()
                })
            ),
            [jumps],
        );
        *jump = self.placeholder(
            Operand { value, ty: None, approx: ApproxTy::Unknown, is_changed: false },
            jump,
            false,
        );
        Ok(())
    }

    /// A copy of a variable, for a macro whose arguments cannot be changed.
    pub(super) fn copy(&mut self, name: &Ident) -> Result<Expr> {
        let site =
            Expr::Path(syn::ExprPath { attrs: Vec::new(), qself: None, path: name.clone().into() });
        let (approx, lowerer) = (self.lowerer.approx(&site), &mut *self.lowerer);
        let lvalue = lowerer.lvalue(&site)?;
        if lvalue.is_mutable
            || name == "self"
            || matches!(approx, ApproxTy::List(_) | ApproxTy::Pointer(_))
        {
            refuse!("a macro is given `{name}`, which cannot be copied for it");
        }
        let (place, ty) = lowerer.read(lvalue, &site)?;
        let value = lowerer.copied(place, ty);
        Ok(self.placeholder(
            Operand { value, ty: Some((ty, Check::None)), approx, is_changed: false },
            &site,
            false,
        ))
    }
}

/// Whether the last token of some code is a placeholder without the user's brackets around it.
pub(super) fn ends_in_placeholder(code: &Expr) -> bool {
    code.to_token_stream().into_iter().last().is_some_and(|last| last.to_string() == OPERAND)
}
