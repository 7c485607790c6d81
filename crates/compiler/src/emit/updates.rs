//! Updates that wait in a log: the code that computes and pushes their operands, and the code that
//! applies them later.
//!
//! An entry is a tuple of *slots* for one group of updates. Nested `Result`s tell the groups apart.

use std::cell::RefCell;
use std::mem::take;

use proc_macro2::{Ident, TokenStream};

use super::Emitter;
use super::names::Name;
use super::trees::Scope;
use crate::analysis::ordered::{Group, Instance, Operand};
use crate::analysis::{Ordered, Panics};
use crate::collections::{Map, Set};
use crate::ir::{Access, AccessId, Expr, Node, Stmt, VariableId};
use crate::math::Poly;
use crate::names::{code, integer, numbered, with_any_lifetimes, witness};

pub(super) struct Log<'a> {
    pub(super) ordered: &'a Ordered<'a>,
    /// By group, once its code has been written: how many slots it has, and what each update makes of them.
    entries: RefCell<Map<usize, (usize, Vec<Replay>)>>,
}

/// What stands for the operands of one update when it is applied.
#[derive(Default)]
pub(super) struct Replay {
    values: Vec<(*const Expr, TokenStream)>,
    /// With the slots that they use.
    subscripts: Vec<(AccessId, Vec<TokenStream>, Vec<Ident>)>,
}

/// What a slot holds. Two operands that are alike share one.
enum Content<'a> {
    /// With the values of the unrolled counters, if it may depend on them.
    Expr { expr: &'a Expr, is_subscript: bool, counters: &'a [(VariableId, i64)] },
    /// An affine subscript, less its constant.
    Affine(Poly),
}

impl<'a> Log<'a> {
    pub(super) fn new(ordered: &'a Ordered<'a>) -> Self {
        Self { ordered, entries: RefCell::default() }
    }

    /// Makes an entry, or a pattern for one, of a group's slots.
    fn entry(&self, group: usize, slots: usize) -> TokenStream {
        let (slots, mut range, mut ways) =
            ((0..slots).map(slot), 0..self.ordered.groups.len(), Vec::new());
        while range.len() > 1 {
            let middle = range.start.midpoint(range.end);
            ways.push(if group < middle { code!(__Ok) } else { code!(__Err) });
            range = if group < middle { range.start..middle } else { middle..range.end };
        }
        ways.into_iter().rfold(code!((#(#slots,)*)), |inner, way| code!(#way(#inner)))
    }
}

impl Replay {
    pub(super) fn value(&self, expr: &Expr) -> Option<TokenStream> {
        self.values.iter().find(|own| std::ptr::eq(own.0, expr)).map(|own| own.1.clone())
    }

    pub(super) fn subscripts(&self, access: &Access) -> Option<Vec<TokenStream>> {
        self.subscripts.iter().find(|own| own.0 == access.id).map(|own| own.1.clone())
    }
}

fn slot(number: usize) -> Ident {
    numbered("slot", number)
}

impl Scope<'_> {
    /// What takes the place of a statement that is in a group: the whole group for the first, and
    /// nothing for the others.
    pub(super) fn logged(&self, stmt: &Stmt) -> Option<TokenStream> {
        let log = self.log?;
        let mut groups = log.ordered.groups.iter().enumerate();
        let (number, group) =
            groups.find(|own| own.1.stmts.as_ptr_range().contains(&std::ptr::from_ref(stmt)))?;
        if !std::ptr::eq(stmt, &group.stmts[0]) {
            return Some(TokenStream::new());
        }

        let mut slots = Slots {
            scope: &Scope { log: None, is_cold: true, ..*self },
            group,
            varying: group.varying(),
            contents: Vec::new(),
        };
        let mut replays = Vec::new();
        // There are no braces around it all, since later statements may use a `let` that lies between two updates.
        let code = slots.iteration(&group.instances, 0, &mut replays);
        let names = (0..slots.contents.len()).map(slot);
        let (cursor, entry) = (self.cursor(), log.entry(number, slots.contents.len()));
        let row = log.ordered.owned.and_then(|access| {
            replays.iter().flat_map(|own| &own.subscripts).find(|own| own.0 == access.id)
        });
        let push = match row.map(|own| &own.2[0]) {
            Some(row) => code!(__cenju_push_for(#row, __entry, #entry)),
            None => code!(__cenju_push(__entry, #entry)),
        };
        log.entries.borrow_mut().insert(number, (slots.contents.len(), replays));
        Some(code!(#(let #names;)* #code unsafe { #cursor.#push };))
    }

    /// The loop over `__entries`.
    pub(super) fn apply(&self, log: &Log<'_>) -> TokenStream {
        let entries = log.entries.borrow();
        let arms = entries.iter().map(|(&number, (slots, replays))| {
            let instances = log.ordered.groups[number]
                .instances
                .iter()
                .zip(replays)
                .filter(|own| own.0.is_update);
            let updates = instances
                .map(|(own, replay)| Scope { replay: Some(replay), ..*self }.stmt(own.stmt));
            let pattern = log.entry(number, *slots);
            code!(#pattern => { #(#updates)* })
        });
        let prefetches = entries.iter().map(|(&number, (slots, replays))| {
            let (pattern, mut seen) = (log.entry(number, *slots), Set::new());
            let operands = log.ordered.groups[number].instances.iter().zip(replays).flat_map(
                |(own, replay)| own.operands.iter().map(move |operand| (operand, replay)),
            );
            let elements = operands.filter_map(|(operand, replay)| {
                let Operand::Element(access) = operand else { return None };
                let (view, ty, subscripts) = (
                    self.emitter.view(access.array),
                    witness(access.element),
                    replay.subscripts(access)?,
                );
                // Those that differ only by a constant are taken to share a cache line.
                let logged = replay.subscripts.iter().find(|own| own.0 == access.id)?.2.clone();
                (!logged.is_empty() && seen.insert((access.array, logged))).then(
                    || code!(__cenju::prefetch::<true, _>(unsafe { #view.pointer(#ty, [#(#subscripts),*]) });),
                )
            });
            code!(#pattern => { #(#elements)* })
        });
        let prefetches = (!log.ordered.state.arrays.is_empty())
            .then(|| code!(match __ahead { #(#prefetches)* }));
        code!(for (__each, __ahead) in unsafe { __entries.of(__entry) } { #prefetches match __each { #(#arms)* } })
    }
}

/// Writes the code that fills the slots of one group.
struct Slots<'s, 'a> {
    scope: &'s Scope<'s>,
    group: &'a Group<'a>,
    /// The variables that may differ from one unrolled iteration to the next.
    varying: Set<VariableId>,
    contents: Vec<Content<'a>>,
}

impl<'a> Slots<'_, 'a> {
    /// For the instances of one iteration of the `depth` loops that are unrolled around them.
    fn iteration(
        &mut self,
        instances: &'a [Instance<'a>],
        depth: usize,
        replays: &mut Vec<Replay>,
    ) -> TokenStream {
        let (scope, mut code) = (self.scope, TokenStream::new());
        let is_together = |one: &Instance<'_>, next: &Instance<'_>| {
            one.counters.len() > depth && one.counters.get(depth) == next.counters.get(depth)
        };
        for run in instances.chunk_by(is_together) {
            let Some(&(counter, value)) = run[0].counters.get(depth) else {
                let (own, replay) = self.instance(&run[0]);
                code.extend(own);
                replays.push(replay);
                continue;
            };
            let name = Name::Symbol(counter.into());
            let (body, used) = scope.emitter.declaring(&[name], || {
                scope.with_values(&[counter], || self.iteration(run, depth + 1, replays))
            });
            let names = used.into_iter().map(|name| scope.emitter.identifier(name));
            code.extend(code!({ #(let #names = __Int(#value);)* #body }));
        }
        code
    }

    fn instance(&mut self, instance: &'a Instance<'a>) -> (TokenStream, Replay) {
        let mut replay = Replay::default();
        if !instance.is_update {
            return (self.scope.stmt(instance.stmt), replay);
        }
        let first = self.place_first(instance);
        let operands = Vec::from_iter(
            instance.operands.iter().map(|own| self.operand(own, instance, &mut replay)),
        );
        (code!({ #first #(#operands)* }), replay)
    }

    /// An operator of the user's own has its place evaluated before its value, and so may panic there first.
    fn place_first(&self, instance: &Instance<'_>) -> Option<TokenStream> {
        let (Stmt::Assign { place, operator, .. }, region) =
            (instance.stmt, self.scope.emitter.region)
        else {
            return None;
        };
        let ty = witness(
            region
                .operations
                .get(&operator.token)?
                .ty
                .filter(|_| region.has_pure_operators && !self.group.has_effects)?,
        );
        let (checks, subscripts) = self.scope.subscripts(place.element()?);
        (!checks.is_empty())
            .then(|| code!(if !#ty.is_arithmetic() { #checks let _ = [#(#subscripts),*]; }))
    }

    fn operand(
        &mut self,
        operand: &Operand<'a>,
        instance: &'a Instance<'a>,
        replay: &mut Replay,
    ) -> TokenStream {
        let scope = self.scope;
        match *operand {
            Operand::Stmts(stmts) => stmts.iter().map(|stmt| scope.stmt(stmt)).collect(),
            Operand::Value(value, _) if scope.emitter.is_fixed(value) => TokenStream::new(),
            Operand::Value(value @ Expr::Variable(id), _)
                if instance.counters.iter().any(|own| own.0 == *id) =>
            {
                let model = scope.emitter.model;
                let int = scope.emitter.int(&instance.at(&model.bounds[id].value));
                let integer = integer(scope.emitter.region[*id].ty);
                replay.values.push((value, code!(#integer.to_value(#int))));
                TokenStream::new()
            }
            Operand::Value(value, expected) => {
                let (name, is_new) = self.slot_for(self.content(value, false, instance));
                replay.values.push((value, code!((unsafe { __cenju::duplicate(#name) }))));
                let Some(tokens) = is_new.then(|| scope.value(value)) else {
                    return TokenStream::new();
                };
                let value = match expected.map(witness) {
                    _ if Operand::is_copied(value) => {
                        code!(match &#tokens { __place => unsafe { __cenju::duplicate(__place) } })
                    }
                    Some(ty) => {
                        let ty = with_any_lifetimes(ty);
                        code!(#ty.pass(#tokens))
                    }
                    None => tokens,
                };
                // The borrow checker must not see that the operand could borrow something. The log makes sure that it does not.
                let detached = with_any_lifetimes(code!(__type));
                code!(#name = match (#value,) { (__value,) => { let __type = __unknown(); unsafe { #detached.to(__type) }.convert(__value) } };)
            }
            Operand::Element(access) => {
                let (before, ints) = scope.subscripts(access);
                let modelled = &scope.emitter.model.accesses[&access.id].subscripts;
                let (mut names, mut values, mut logged) = (Vec::new(), Vec::new(), Vec::new());
                let mut used = Vec::new();
                for ((written, affine), int) in access.subscripts.iter().zip(modelled).zip(&ints) {
                    let affine = affine.as_ref().map(|own| instance.at(own));
                    let constant = affine.as_ref().map_or(0, Poly::constant_term);
                    let content = match affine {
                        Some(own) if own.as_constant().is_some() => {
                            logged.push(code!(__Int(#constant)));
                            continue;
                        }
                        Some(own) => Content::Affine(&own + -constant),
                        None => self.content(written, true, instance),
                    };
                    let ((name, is_new), shift) =
                        (self.slot_for(content), (constant != 0).then_some(constant).into_iter());
                    let shifts = Vec::from_iter(shift);
                    logged.push(code!(__Int(*#name) #(+ __Int(#shifts))*));
                    used.push(name.clone());
                    names.extend(is_new.then_some(name));
                    values.extend(is_new.then(|| code!((#int #(- __Int(#shifts))*).0)));
                }
                replay.subscripts.push((access.id, logged, used));
                code!({ #before #(#names = #values;)* let _ = [#(#ints),*]; })
            }
        }
    }

    fn content(
        &self,
        expr: &'a Expr,
        is_subscript: bool,
        instance: &'a Instance<'a>,
    ) -> Content<'a> {
        let varies = !Node::Expr(expr).variables().is_disjoint(&self.varying);
        Content::Expr {
            expr,
            is_subscript,
            counters: if varies { &instance.counters } else { &[] },
        }
    }

    /// Also says whether the slot is new.
    fn slot_for(&mut self, wanted: Content<'a>) -> (Ident, bool) {
        let is_same = |own: &Content<'_>| match (own, &wanted) {
            (Content::Affine(one), Content::Affine(other)) => one == other,
            (
                Content::Expr { expr, is_subscript, counters },
                Content::Expr { expr: other, is_subscript: is_too, counters: theirs },
            ) => {
                (is_subscript, counters) == (is_too, theirs)
                    && !self.group.has_effects
                    && expr.is_same_value(other)
                    && (*is_subscript || expr.has_own_type())
            }
            _ => false,
        };
        let known = self.contents.iter().position(is_same);
        if known.is_none() {
            self.contents.push(wanted);
        }
        (slot(known.unwrap_or(self.contents.len() - 1)), known.is_none())
    }
}

impl Emitter<'_> {
    /// Whether an operand is the same throughout the region, and so need not be logged.
    fn is_fixed(&self, value: &Expr) -> bool {
        match value {
            Expr::Literal { .. } => true,
            Expr::Unary(_, operand) => matches!(**operand, Expr::Literal { .. }),
            Expr::Variable(id) => {
                self.region[*id].is_outer()
                    && !self.assigned.contains(id)
                    && !self.region[*id].is_exclusive()
            }
            _ => false,
        }
    }

    /// A `bool`: whether the language's own checks may fail for an update, out of the source's order.
    pub(super) fn may_fail_out_of_order(&self, ordered: &Ordered<'_>) -> TokenStream {
        let (mut tests, is_checked) = (Map::new(), self.is_overflow_checked());
        for own in ordered.updates() {
            let is_operand = |node: Node<'_>| matches!(node, Node::Expr(expr) if matches!(expr, Expr::Element(_)) || !ordered.state.is_in(node));
            let mut panics = Panics::of_all_but(own.stmt, &is_operand, self.region, self.model);
            let overflows = take(&mut panics.overflows)
                .into_iter()
                .map(witness)
                .map(|ty| code!(#ty.may_overflow(#is_checked || __IS_DEBUG)));
            let divisions = take(&mut panics.divisions)
                .into_iter()
                .map(witness)
                .map(|ty| code!(#ty.may_overflow(true)));
            let all = overflows
                .chain(divisions)
                .chain([self.test_of(&panics, &Set::new())])
                .chain(self.shorter_arrays(own));
            tests.extend(all.map(|test| (test.to_string(), test)));
        }
        let tests = tests.into_values();
        code!(#(#tests)|*)
    }

    /// The elements in the arm of a record are checked even if it is not taken. That cannot fail unless
    /// their arrays are shorter than that of the condition.
    fn shorter_arrays(&self, update: &Instance<'_>) -> Vec<TokenStream> {
        let Stmt::If { condition, then, .. } = update.stmt else { return Vec::new() };
        let (sure, mut tests) = (Node::Expr(condition).elements(), Vec::new());
        for operand in &update.operands {
            if let Operand::Element(access) = operand
                && then.iter().any(|stmt| Node::Stmt(stmt).accesses().contains(&access.id))
                && let Some(first) = sure.iter().find(|own| own.has_subscripts_of(access))
            {
                let [own, other] = [access.array, first.array].map(|id| self.view(id));
                tests.extend(
                    (0..access.subscripts.len())
                        .map(|level| code!((#own.length(#level) < #other.length(#level)))),
                );
            }
        }
        tests
    }
}
