//! The user's statements on the fast path.

use proc_macro2::{Group, Ident, TokenStream, TokenTree};
use quote::ToTokens;

use super::Emitter;
use super::panics::{advance, piece};
use super::predication::Predicated;
use super::trees::Sweep;
use crate::ir::{
    Access, AccessId, Adaptor, Apply, Arm, ArrayId, Expr, Loop, Node, Operation, Operator,
    Requirement, Stmt, VariableId, VariableKind,
};
use crate::names::{OPERAND, code, integer, known, numbered, seemingly_finite, witness};
use crate::nest::{Leaf, Run};
use crate::plan::{Cut, Increment, Line, Phase, Placement, Role};
use crate::poly::Symbol;

#[derive(Clone, Copy)]
pub(super) struct Fast<'a> {
    pub(super) emitter: &'a Emitter<'a>,
    phase: Option<&'a Phase<'a>>,
    pub(super) instance: Option<Instance<'a>>,
    /// The reads whose values have been saved.
    pub(super) saved: &'a [AccessId],
    /// The subscripts for which the innermost loop has made one test.
    pub(super) predicated: &'a [Predicated],
    is_in_source_order: bool,
}

/// Where in a restructured nest the statements are.
#[derive(Clone, Copy)]
pub(super) struct Instance<'a> {
    pub(super) run: &'a Run,
    pub(super) leaf: &'a Leaf<'a>,
    pub(super) sweep: Option<Sweep<'a>>,
}

impl<'a> Fast<'a> {
    pub(super) fn new(emitter: &'a Emitter<'a>) -> Self {
        Self {
            emitter,
            phase: None,
            instance: None,
            saved: &[],
            predicated: &[],
            is_in_source_order: false,
        }
    }

    pub(super) fn in_source_order(self) -> Self {
        Self { is_in_source_order: true, ..self }
    }

    pub(super) fn in_phase(emitter: &'a Emitter<'a>, phase: &'a Phase<'a>) -> Self {
        Self { phase: Some(phase), ..Self::new(emitter) }
    }

    pub(super) fn in_instance(self, instance: Instance<'a>) -> Self {
        Self { instance: Some(instance), ..self }
    }

    pub(super) fn reading(self, saved: &'a [AccessId]) -> Self {
        Self { saved, ..self }
    }

    pub(super) fn stmts(&self, stmts: &[Stmt]) -> TokenStream {
        stmts.iter().map(|stmt| self.stmt(stmt)).collect()
    }

    /// Those of a phase that is not simply divided at its top.
    fn cuts(&self) -> &'a [Cut<'a>] {
        self.phase
            .filter(|phase| phase.placement == Placement::Cuts)
            .map_or(&[], |phase| &phase.cuts)
    }

    pub(super) fn stmt(&self, stmt: &Stmt) -> TokenStream {
        self.cuts().iter().fold(self.on_any_pe(stmt), |tokens, cut| {
            let Some(part) = cut.part_at(stmt) else { return tokens };
            let after = self.advance(cut, code!(__cenju::Int::FIRST));
            if part.counter.is_some() {
                return code!(#tokens #after);
            }
            let (block, position) =
                (numbered("block", cut.space), self.emitter.int(&part.position));
            code!(#after if #block.owns(#position) { #tokens } #after)
        })
    }

    /// Every PE passes each part of a cut, so counting them keeps the PEs' positions comparable.
    fn advance(&self, cut: &Cut<'_>, piece: TokenStream) -> Option<TokenStream> {
        (!matches!(self.emitter.plan.space(cut.space).line, Line::Columns)).then(|| advance(piece))
    }

    fn on_any_pe(&self, stmt: &Stmt) -> TokenStream {
        let emitter = self.emitter;
        match stmt {
            Stmt::Loop(inner) => match emitter.plan.nests.get(&inner.counter) {
                Some(nest) if !self.is_in_source_order && self.instance.is_none() => {
                    self.nest(nest)
                }
                _ => {
                    let go_on = self.must_poll(inner).then(|| {
                        code!(if __may_panic {
                            __share.go_on()?;
                        })
                    });
                    let fast = Fast { predicated: &emitter.predicated(inner), ..*self };
                    let body = fast.stmts(&inner.body);
                    fast.any_loop(inner, code!(#go_on #body))
                }
            },
            Stmt::If { condition, then, otherwise } => {
                let otherwise = (!otherwise.is_empty()).then(|| self.stmts(otherwise)).into_iter();
                let (condition, then) = (self.expr(condition), self.stmts(then));
                code!(if #condition { #then } #(else { #otherwise })*)
            }
            // The witness gives a local the type that it has in the original, which has more uses.
            Stmt::Let { variable, annotation, value } => {
                let (name, ty) = (emitter.value(*variable), emitter.region[*variable].ty);
                let (witness, known, annotation) =
                    (witness(ty), known(ty), annotation.iter().map(|&ty| &emitter.source[ty]));
                let zeroed = || {
                    (emitter.plan.numbers.contains(variable)
                        || self.slot(*variable, true).is_some())
                    .then(|| code!(#known.zeroed()))
                };
                match value.as_ref().map(|value| self.value(value)).or_else(zeroed) {
                    Some(value) => {
                        let write_back = self.write_back(*variable);
                        code!(let mut #name #(: #annotation)* = #value; #witness.is(&#name); #write_back)
                    }
                    None => {
                        code!(let mut #name #(: #annotation)*; if false && __cenju::never() { #witness.is(&#name); })
                    }
                }
            }
            Stmt::Assign { place, operator, value } => {
                self.tally(stmt, place).unwrap_or_else(|| self.assignment(place, *operator, value))
            }
            Stmt::Eval(value) => {
                let value = self.expr(value);
                code!(#value;)
            }
            Stmt::Break(counter) | Stmt::Continue(counter) => {
                let label = emitter.label(*counter);
                if matches!(stmt, Stmt::Break(_)) {
                    code!(break #label;)
                } else {
                    code!(continue #label;)
                }
            }
            Stmt::Require(required) => self.requirement(required),
            Stmt::Swap(arrays) => self.swap(*arrays),
        }
    }

    pub(super) fn swap(&self, arrays: [ArrayId; 2]) -> TokenStream {
        let emitter = self.emitter;
        let [left, right] = arrays.map(|id| emitter.view(id));
        let [one, other] = arrays.map(|id| emitter.beside_array("tag", id));
        let replicas = emitter.region.is_distributed.then(|| {
            let [left, right] = arrays.map(|id| emitter.replica(id));
            code!(::core::mem::swap(&mut #left, &mut #right);)
        });
        code!(unsafe { __cenju::swap(&mut #left, &mut #right) }; (#one, #other) = (#other, #one); #replicas)
    }

    /// A PE may be running although an earlier statement has panicked on another, and then nothing says
    /// that its loops end. A task may be one long loop.
    fn must_poll(&self, inner: &Loop) -> bool {
        let model = self.emitter.model;
        let is_along_array = || {
            let mut touches = inner.accesses().into_iter().map(|id| &model.accesses[&id]);
            touches.any(|touch| {
                touch.subscripts.iter().flatten().any(|own| own.has_counter(inner.counter))
            })
        };
        self.emitter.may_not_end(inner)
            || self.phase.is_some_and(|phase| phase.placement == Placement::Task)
                && model.bounds.contains_key(&inner.counter)
                && self.instance.is_none()
                && !self.is_in_source_order
                && !model.is_unrolled(inner.counter)
                && !is_along_array()
    }

    fn assignment(&self, target: &Expr, operator: Operator, value: &Expr) -> TokenStream {
        let (place, symbol, tokens) = (
            self.operand(target, operator),
            &self.emitter.source[operator.token],
            self.value(value),
        );
        let flag = target
            .root()
            .filter(|id| self.emitter.flagged.contains(id))
            .map(|id| self.emitter.flag(id))
            .into_iter();
        let write_back = target.root().and_then(|id| self.write_back(id));
        // For a type that is not primitive the place comes first, and is borrowed while the value
        // may still read it.
        let region = self.emitter.region;
        let is_read_again = target.element().is_some_and(|own| {
            let is_same = |other: &&Access| region[other.array].class == region[own.array].class;
            Node::Expr(value).elements().iter().any(is_same)
        });
        let assignment = match region.operations.get(&operator.token) {
            None => code!(#place #symbol #tokens;),
            Some(Operation { site, .. }) if is_read_again => {
                let name = Ident::new("__value", *site);
                code!({ let #name = #tokens; #place #symbol #name; })
            }
            // Brackets around the value would be linted as needless.
            Some(Operation { site, .. }) => {
                let value = code!(as *site => (#tokens,).0);
                code!(#place #symbol #value;)
            }
        };
        code!(#assignment #(#flag = true;)* #write_back)
    }

    fn tally(&self, stmt: &Stmt, place: &Expr) -> Option<TokenStream> {
        let (emitter, id) = (self.emitter, place.root()?);
        let Role::Tally { only_rises } = self.phase?.scalars.get(&id)? else { return None };
        let increment = Increment::of(stmt, id)?;
        let (value, part, integer) =
            (emitter.value(id), emitter.beside("part", id), integer(emitter.region[id].ty));
        let (term, sign) =
            (self.expr(increment.term), if increment.adds() { code!(1) } else { code!(-1) });
        // The user's operator gives the term its type.
        let typing = increment.operator.map(|operator| {
            let symbol = &emitter.source[operator.token];
            let sum = if increment.is_term_first {
                code!(__term #symbol #value)
            } else {
                code!(#value #symbol __term)
            };
            code!(if false && __cenju::never() { let _ = #sum; })
        });
        Some(
            code!({ let __term = #term; #typing #integer.tally::<#only_rises, _>(&mut #part, #sign, &__term); }),
        )
    }

    fn requirement(
        &self,
        Requirement { id, condition, failure, is_for_debugging, .. }: &Requirement,
    ) -> TokenStream {
        let Some(failure) = failure.as_ref().filter(|_| !self.emitter.model.guarded.contains(id))
        else {
            return self.dropped(condition);
        };
        let (condition, failure) = (self.expr(condition), self.expr(failure));
        let check = code!(if #condition {} else { #failure; });
        if *is_for_debugging { code!(if ::core::cfg!(debug_assertions) { #check }) } else { check }
    }

    /// What is left of an expression whose value the model supplies.
    pub(super) fn dropped(&self, expr: &Expr) -> TokenStream {
        let has_statements = Node::Expr(expr).any(|node| matches!(node, Node::Stmt(_)));
        // Some witnesses learn their types from nothing but the fast path.
        if !has_statements && !Node::Expr(expr).has_form(|_| true) {
            return TokenStream::new();
        }
        let expr = self.expr(expr);
        if has_statements {
            code!(let _ = #expr;)
        } else {
            code!(if false && __cenju::never() { let _ = #expr; })
        }
    }

    pub(super) fn header(&self, inner: &Loop) -> TokenStream {
        inner.header().map(|bound| self.dropped(bound)).collect()
    }

    pub(super) fn any_loop(&self, inner: &Loop, body: TokenStream) -> TokenStream {
        let emitter = self.emitter;
        if let Some(bounds) = emitter.model.bounds.get(&inner.counter) {
            let (header, [start, end], iterations) =
                (self.header(inner), emitter.range(bounds), self.iterations(inner, body));
            let clips = self.cuts().iter().filter_map(|cut| {
                let part = cut.parts.iter().find(|part| part.counter == Some(inner.counter))?;
                let (block, offset) = (numbered("block", cut.space), emitter.int(&part.offset()));
                let advance = self.advance(cut, piece(bounds.is_reversed));
                Some(code!(let (__start, __end) = #block.clip(__start, __end, #offset); #advance))
            });
            return code!({ #header let (__start, __end) = (#start, #end); #(#clips)* #iterations });
        }
        let label = self.label(inner);
        let Some(range) = &inner.range else { return code!(#label loop { #body }) };
        let (counter, ty) =
            (emitter.value(inner.counter), witness(emitter.region[inner.counter].ty));
        let (start, end) = (self.expr(&range.start), range.end.as_ref().map(|end| self.expr(end)));
        let limits = if range.is_inclusive { code!(..=) } else { code!(..) };
        let adapt = |range: TokenStream, adaptor: &Adaptor| {
            let (name, argument) = match adaptor {
                Adaptor::Rev(name) => (name, None),
                Adaptor::StepBy(name, step) => (name, Some(self.expr(step))),
            };
            let name = &emitter.source[*name];
            code!(#range.#name(#argument))
        };
        if self.predicated.is_empty() {
            let range = range.adaptors.iter().fold(code!((#ty.pass(#start) #limits #end)), adapt);
            return code!(#label for #counter in #range { #body });
        }
        let (range, test) =
            (range.adaptors.iter().fold(code!(__range), adapt), emitter.predicate(self.predicated));
        code!({
            let __range = #ty.pass(#start)..#end;
            let __to = __cenju::read_usize(&__range.end);
            let __range = #range;
            #test
            #label for #counter in __range { #body }
        })
    }

    /// Those from `__start` to `__end`. `body` has the counter both as an `Int` and in its own type.
    pub(super) fn iterations(&self, inner: &Loop, body: TokenStream) -> TokenStream {
        let (emitter, counter) = (self.emitter, inner.counter);
        let (int, value, integer) = (
            emitter.symbol(Symbol::Counter(counter)),
            emitter.value(counter),
            integer(emitter.region[counter].ty),
        );
        let bounds = &emitter.model.bounds[&counter];
        let (label, users, range) =
            (self.label(inner), emitter.int(&bounds.value), code!(__start.0..__end.0));
        let range =
            if bounds.is_reversed { code!(::core::iter::Iterator::rev(#range)) } else { range };
        self.in_windows(
            counter,
            code! {
                #label for #int in #range {
                    let #int = __cenju::Int(#int);
                    let #value = #integer.to_value(#users);
                    #body
                }
            },
        )
    }

    fn label(&self, inner: &Loop) -> Option<TokenStream> {
        let is_target = inner.exits().iter().any(|exit| matches!(exit, Stmt::Break(target) | Stmt::Continue(target) if *target == inner.counter));
        let label = self.emitter.label(inner.counter);
        is_target.then(|| code!(#label:))
    }

    pub(super) fn variable(&self, id: VariableId) -> TokenStream {
        let (emitter, value) = (self.emitter, self.emitter.value(id));
        match emitter.region[id].kind {
            VariableKind::Bound(token)
            | VariableKind::Item { path: token, is_associated: false } => {
                emitter.source[token].clone()
            }
            VariableKind::Item { path, .. } => {
                let (ty, path) = (witness(emitter.region[id].ty), &emitter.source[path]);
                code!(#ty.pass(#path))
            }
            VariableKind::Borrowed(_) => code!((*#value)),
            _ => value.into_token_stream(),
        }
    }

    /// One that generated code goes on to use.
    fn value(&self, value: &Expr) -> TokenStream {
        let tokens = self.expr(value);
        if self.emitter.region.never_gives(value) { seemingly_finite(tokens) } else { tokens }
    }

    /// An operation's span runs from its first token to its last, and a panic has that location.
    fn operand(&self, operand: &Expr, operator: Operator) -> TokenStream {
        let tokens = self.expr(operand);
        match self.emitter.region.operations.get(&operator.token) {
            Some(Operation { site, ty: Some(_) }) if operator.may_panic() => {
                code!(as *site => (#tokens))
            }
            _ => tokens,
        }
    }

    /// It needs no brackets around it, wherever it stands.
    pub(super) fn expr(&self, expr: &Expr) -> TokenStream {
        let source = self.emitter.source;
        match expr {
            Expr::Literal { token, .. } => source[*token].clone(),
            Expr::Variable(variable) => self.variable(*variable),
            Expr::Extent(array, dimension) => {
                let view = self.emitter.view(*array);
                code!(#view.length(#dimension))
            }
            Expr::Element(access) => self.element(access),
            Expr::Unary(operator, operand) => {
                let (symbol, operand) = (&source[operator.token], self.operand(operand, *operator));
                code!((#symbol #operand))
            }
            Expr::Binary(left, operator, right) => {
                let [left, right] = [left, right].map(|operand| self.operand(operand, *operator));
                let symbol = &source[operator.token];
                code!((#left #symbol #right))
            }
            Expr::Apply(Apply { template, operands, .. }) => fill(
                source[*template].clone(),
                &mut operands.iter().map(|operand| self.expr(operand)),
            ),
            Expr::If { condition, then, otherwise } => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|part| self.expr(part));
                code!((if #condition { #then } else { #otherwise }))
            }
            Expr::Match(scrutinee, arms) => {
                let arms = arms.iter().map(|Arm { pattern, guard, body, .. }| {
                    let (pattern, guard, body) = (
                        &source[*pattern],
                        guard.iter().map(|guard| self.expr(guard)),
                        self.expr(body),
                    );
                    code!(#pattern #(if #guard)* => #body,)
                });
                let scrutinee = self.expr(scrutinee);
                code!((match #scrutinee { #(#arms)* }))
            }
            Expr::Block(stmts, tail) => {
                let (stmts, tail) = (self.stmts(stmts), tail.as_ref().map(|tail| self.expr(tail)));
                code!(({ #stmts #tail }))
            }
        }
    }
}

pub(super) fn fill(
    template: TokenStream,
    operands: &mut dyn Iterator<Item = TokenStream>,
) -> TokenStream {
    let fill_tree = |tree| match tree {
        TokenTree::Ident(name) if name == OPERAND => {
            operands.next().expect("each placeholder has an operand")
        }
        TokenTree::Group(group) => {
            let mut filled = Group::new(group.delimiter(), fill(group.stream(), operands));
            filled.set_span(group.span());
            filled.into_token_stream()
        }
        tree => tree.into_token_stream(),
    };
    template.into_iter().map(fill_tree).collect()
}
