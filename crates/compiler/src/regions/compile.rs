//! Takes some code through the passes, in order.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit::Visit;

use super::Search;
use crate::advice::Advice;
use crate::analysis::{Model, Panics};
use crate::collections::Set;
use crate::front::{self, Code, Guesses, Lowered, Scope, Uses};
use crate::ir::{Form, Node, Reread};
use crate::names::code;
use crate::options::Options;
use crate::refusal::Refusal;
use crate::schedule::{Goal, Trees};
use crate::target::Feature;
use crate::{emit, report};

pub(super) struct Compiler<'a> {
    pub(super) function: String,
    pub(super) scope: Scope,
    pub(super) options: &'a Options,
    pub(super) explains: bool,
    /// See [`Guesses::in_place`].
    pub(super) in_place: bool,
}

pub(super) struct Compiled {
    pub(super) expansion: emit::Expansion,
    /// What is tried next if a guard fails.
    pub(super) alternative: Option<emit::Expansion>,
    /// What runs if no guards pass.
    pub(super) original: TokenStream,
    /// Whether that may be the usual case, so that the loops inside are worth regions of their own.
    pub(super) has_untaken_arms: bool,
    pub(super) loops: Vec<report::Loop>,
    pub(super) region: report::Region,
}

pub(super) struct Declined {
    /// What the user most likely wants to know.
    pub(super) summary: Refusal,
    /// What keeps the outermost loop itself from being divided, if the analysis got that far.
    pub(super) own: Option<Refusal>,
    /// Its loops all have a few iterations, so that a line for the trace would cost more than they do.
    pub(super) is_tiny: bool,
    /// It changes a variable that may be of the user's own type.
    pub(super) has_objects: bool,
    /// Without the statements that could not be lowered, it would be divided. Only `explain` finds that out.
    pub(super) has_other_work: bool,
}

impl Declined {
    /// Takes the reason why the loop cannot run in batches, if its own is only that its iterator is unknown.
    pub(super) fn prefer(&mut self, refusal: Refusal, code: &syn::Expr) {
        // Batches cannot share an array, but a loop over a range can.
        let is_indexed =
            |(span, _): &(Span, String)| refusal.changes_whole && is_indexed_at(*span, code);
        if self.summary.is_in_iterator && !refusal.labels.first().is_some_and(is_indexed) {
            self.summary = refusal;
        }
    }
}

fn is_indexed_at(place: Span, code: &syn::Expr) -> bool {
    struct Search(Span, bool);

    impl Visit<'_> for Search {
        fn visit_expr_index(&mut self, index: &syn::ExprIndex) {
            self.1 |= index.expr.span().start() == self.0.start();
            syn::visit::visit_expr_index(self, index);
        }
    }

    let mut search = Search(place, false);
    search.visit_expr(code);
    search.1
}

impl From<Refusal> for Box<Declined> {
    fn from(summary: Refusal) -> Self {
        Box::new(Declined {
            summary,
            own: None,
            is_tiny: false,
            has_objects: false,
            has_other_work: false,
        })
    }
}

impl Compiler<'_> {
    pub(super) fn region(&self, code: Code<'_>) -> Result<Compiled, Box<Declined>> {
        self.divided(code, |lowered, model, search| {
            // Only the sizes can tell whether an offset is within a row, or is that of another grid.
            let alternative = model.with_parts(&lowered.region).and_then(|in_parts| {
                let mut guess = Search::for_loops(&lowered.region, &in_parts);
                guess.is_speculative = true;
                (guess.parallel_loops() >= search.parallel_loops())
                    .then(|| self.compiled(code, lowered, guess, true).ok())?
            });
            let compiled = self.compiled(code, lowered, search, alternative.is_none())?;
            Ok(Compiled { alternative: alternative.map(|other| other.expansion), ..compiled })
        })
    }

    /// A region for code in which no loop can be divided, if some can run side by side.
    pub(super) fn with_tasks(&self, code: Code<'_>) -> Option<Compiled> {
        let lowered =
            front::lower(code, &self.scope, self.options, Guesses::USUAL, &Set::new()).ok()?;
        lowered.uses.check_ranges().ok()?;
        (lowered.region.nodes().flat_map(Node::loops).count() > 1).then_some(())?;
        let model = Model::of(&lowered.region).ok()?;
        let search = Search::new(&lowered.region, &model, Goal::Tasks);
        search.failure.is_none().then(|| self.compiled(code, &lowered, search, true).ok())?
    }

    /// For the report: the `let` that stands in the way, if `stmts` would make a graph otherwise.
    pub(super) fn obstacle(&self, stmts: &[syn::Stmt], names: &[syn::Ident]) -> Option<Refusal> {
        self.explains.then_some(())?;
        let code = Code::Declaring(stmts, names);
        let refusal =
            front::lower(code, &self.scope, self.options, Guesses::USUAL, &Set::new()).err()?;
        self.with_tasks(Code::Stmts(stmts)).map(|_| refusal)
    }

    /// What a statement uses and whether it has a long loop, if it is understood and is sequential.
    pub(super) fn task_candidate(&self, stmt: &syn::Stmt) -> Option<(Uses, bool)> {
        let code = Code::Stmts(std::slice::from_ref(stmt));
        let Lowered { region, uses, .. } =
            front::lower(code, &self.scope, self.options, Guesses::USUAL, &Set::new()).ok()?;
        (!region.diverges()).then_some(())?;
        let loops = Vec::from_iter(region.nodes().flat_map(Node::outermost_loops));
        if loops.is_empty() {
            return Some((uses, false));
        }
        uses.check_ranges().ok()?;
        let model = Model::of(&region).ok()?;
        let has_long_loop = loops.iter().any(|inner| !model.is_tiny(inner));
        (!Search::for_loops(&region, &model).schedule.trees.is_parallel())
            .then_some((uses, has_long_loop))
    }

    /// What a statement uses, if it is fit to share a region with its neighbours.
    pub(super) fn candidate(&self, stmt: &syn::Stmt, is_glue: bool) -> Option<Uses> {
        let code = Code::Stmts(std::slice::from_ref(stmt));
        if !is_glue {
            return self
                .divided(code, |lowered, _, search| {
                    let is_fit = !search.is_risky()
                        && lowered.region.untaken_arms.is_empty()
                        && !lowered.region.diverges();
                    Ok(is_fit.then(|| lowered.uses.clone()))
                })
                .ok()?;
        }
        // A probe that fails here would take the loops with it.
        let Lowered { region, uses, .. } =
            front::lower(code, &self.scope, self.options, Guesses::USUAL, &Set::new()).ok()?;
        let is_simple = |node: Node<'_>| {
            node.assigned().iter().all(|&id| region[id].number.is_some())
                && !node.has_form(|form| *form == Form::Opaque)
        };
        region.nodes().all(is_simple).then_some(uses)
    }

    fn compiled(
        &self,
        code: Code<'_>,
        lowered: &Lowered,
        search: Search<'_>,
        is_last_resort: bool,
    ) -> Result<Compiled, Refusal> {
        let is_brief = self.options.is_brief && !self.options.distributed;
        let schedule = if is_brief { search.partition() } else { search.optimise() }?;
        let undivided = &schedule.context.boundary.undivided;
        if let Some((_, reason)) =
            undivided.iter().find(|(array, _)| lowered.region[**array].is_divided)
        {
            return Err(Refusal::new(reason.clone()));
        }
        let (span, original) = match code {
            Code::Stmts(stmts) | Code::Declaring(stmts, []) => {
                let original = quote::quote!(#(#stmts)*);
                (original.span(), original)
            }
            Code::Declaring(stmts, names) => {
                // What needs the `mut` may come after the region.
                let allowed = stmts.iter().map(|stmt| match stmt {
                    syn::Stmt::Local(local) => {
                        let pat = syn::Pat::Verbatim(emit::hidden(local.pat.to_token_stream()));
                        syn::Local { pat, ..local.clone() }.into_token_stream()
                    }
                    _ => stmt.to_token_stream(),
                });
                (quote::quote!(#(#stmts)*).span(), code!(#(#allowed)* (#(#names,)*)))
            }
            Code::Value(value, _) => (value.span(), value.to_token_stream()),
        };
        let has_untaken_arms = !lowered.region.untaken_arms.is_empty();
        let compiled = |expansion, original, loops, region| Compiled {
            expansion,
            alternative: None,
            original,
            has_untaken_arms,
            loops,
            region,
        };
        #[cfg(feature = "explain")]
        if self.explains {
            let (loops, region) = report::describe(&schedule, span);
            let region =
                report::Region { unseen_types: lowered.unseen_types(&self.scope), ..region };
            return Ok(compiled(emit::Expansion::default(), original, loops, region));
        }
        let site = emit::Site {
            function: &self.function,
            options: self.options,
            is_required: self.options.require && is_last_resort,
            tracks_caller: self.scope.tracks_caller,
        };
        let expansion = emit::region(site, lowered, &schedule, &original);
        Ok(compiled(expansion, original, Vec::new(), report::Region::at(Span::call_site())))
    }

    fn divided<T>(
        &self,
        code: Code<'_>,
        finish: impl FnOnce(&Lowered, &Model, Search<'_>) -> Result<T, Refusal>,
    ) -> Result<T, Box<Declined>> {
        let mut first_failure = None;
        let mut guesses = Guesses {
            writes: true,
            untaken_arms: matches!(code, Code::Stmts([_]))
                && self.options.target().has(Feature::Speculation),
            work_arrays: true,
            verbatim: true,
            in_place: self.in_place,
        };
        loop {
            let (lowered, model) = match self.modelled(code, guesses) {
                Ok(modelled) => modelled,
                Err((_, true)) if guesses.untaken_arms => {
                    guesses.untaken_arms = false;
                    continue;
                }
                Err((refusal, _)) => return Err(refusal.into()),
            };
            let region = &lowered.region;
            let (mut model, mut search) = (&model, Search::for_loops(region, &model));
            let in_parts =
                (!search.shares_outermost_loops()).then(|| model.with_parts(region)).flatten();
            if let Some(in_parts) = &in_parts
                && let mut guess = Search::for_loops(region, in_parts)
                && guess.parallel_loops() > search.parallel_loops()
            {
                guess.is_speculative = true;
                (model, search) = (in_parts, guess);
            }
            if lowered.has_described_calls
                && !(search.shares_outermost_loops() && region.may_read_ahead())
            {
                guesses.work_arrays = false;
                continue;
            }
            // Leaving out an arm must gain more than the regions inside the loop would.
            if !region.untaken_arms.is_empty() && !search.shares_outermost_loops() {
                guesses.untaken_arms = false;
                continue;
            }
            // The loops in such code could not be regions of their own.
            if lowered.has_verbatim_code && search.failure.is_none() && !search.divides_all_calls()
            {
                search.failure = Some(search.first_obstacle());
            }
            let Some(summary) = search.failure.take() else {
                return Ok(finish(&lowered, model, search)?);
            };
            let declined = first_failure.take().unwrap_or_else(|| Declined {
                summary,
                own: search.schedule.context.obstacles.pop().map(|(_, own)| own),
                is_tiny: region
                    .nodes()
                    .flat_map(Node::outermost_loops)
                    .all(|inner| model.is_tiny(inner)),
                has_other_work: false,
                has_objects: region.has_pure_operators
                    && region
                        .nodes()
                        .flat_map(Node::assigned)
                        .any(|id| region[id].is_outer() && region[id].number.is_none()),
            });
            if !(guesses.writes && lowered.has_guessed_writes) {
                return Err(Box::new(declined));
            }
            (first_failure, guesses.writes) = (Some(declined), false);
        }
    }

    /// A refusal comes with whether an arm may have been left out on the way to it.
    fn modelled(
        &self,
        code: Code<'_>,
        guesses: Guesses,
    ) -> Result<(Lowered, Model), (Refusal, bool)> {
        let mut called = Set::new();
        loop {
            let lowered = front::lower(code, &self.scope, self.options, guesses, &called)
                .map_err(|refusal| (refusal, true))?;
            let has_untaken_arms = !lowered.region.untaken_arms.is_empty();
            let model = lowered.uses.check_ranges().and_then(|()| Model::of(&lowered.region));
            let (model, before) =
                (model.map_err(|refusal| (refusal, has_untaken_arms))?, called.len());
            for (id, panics) in Panics::of_rereads(&lowered.region, &model) {
                let Reread { key, name, span, is_required, .. } = &lowered.region.rereads[id.0];
                if *is_required && panics.is_possible {
                    let refusal = Refusal::new(format!(
                        "`{name}` may panic in a way that no guard can foresee, and is not under the same attribute"
                    ));
                    return Err((
                        refusal.or_at(*span).advise(Advice::ShareAttribute),
                        has_untaken_arms,
                    ));
                }
                called.extend((!is_required).then(|| key.clone()));
            }
            if called.len() == before {
                return Ok((lowered, model));
            }
        }
    }
}
