//! Takes some code through the passes, in order.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;

use crate::front::{self, Code, Lowered, Scope, Uses};
use crate::ir::{Form, Node};
use crate::model::Model;
use crate::names::code;
use crate::options::Options;
use crate::plan::{Division, Plan};
use crate::refusal::Refusal;
use crate::{emit, report};

pub(super) struct Compiler<'a> {
    pub(super) function: String,
    pub(super) scope: Scope,
    pub(super) options: &'a Options,
    pub(super) explains: bool,
}

pub(super) struct Compiled {
    pub(super) tokens: TokenStream,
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
}

impl From<Refusal> for Box<Declined> {
    fn from(summary: Refusal) -> Self {
        Box::new(Declined { summary, own: None, is_tiny: false })
    }
}

impl Compiler<'_> {
    pub(super) fn region(&self, code: Code<'_>) -> Result<Compiled, Box<Declined>> {
        self.divided(code, |lowered, model, division| self.compiled(code, lowered, model, division))
    }

    /// A region for code in which no loop can be divided, if some can run side by side.
    pub(super) fn with_tasks(&self, code: Code<'_>) -> Option<Compiled> {
        let lowered = front::lower(code, &self.scope, self.options, true).ok()?;
        lowered.uses.check_ranges().ok()?;
        (lowered.region.nodes().flat_map(Node::loops).count() > 1).then_some(())?;
        let model = Model::of(&lowered.region).ok()?;
        let division = Division::of_tasks(&lowered.region, &model);
        division.failure.is_none().then(|| self.compiled(code, &lowered, &model, division).ok())?
    }

    /// For the report: the `let` that stands in the way, if `stmts` would make a graph otherwise.
    pub(super) fn hindrance(&self, stmts: &[syn::Stmt], names: &[syn::Ident]) -> Option<Refusal> {
        self.explains.then_some(())?;
        let code = Code::Declaring(stmts, names);
        let refusal = front::lower(code, &self.scope, self.options, true).err()?;
        self.with_tasks(Code::Stmts(stmts)).map(|_| refusal)
    }

    /// What a statement uses and whether it has a long loop, if it is understood and is sequential.
    pub(super) fn task_candidate(&self, stmt: &syn::Stmt) -> Option<(Uses, bool)> {
        let code = Code::Stmts(std::slice::from_ref(stmt));
        let Lowered { region, uses, .. } =
            front::lower(code, &self.scope, self.options, true).ok()?;
        (!region.diverges()).then_some(())?;
        let loops = Vec::from_iter(region.nodes().flat_map(Node::outermost_loops));
        if loops.is_empty() {
            return Some((uses, false));
        }
        uses.check_ranges().ok()?;
        let model = Model::of(&region).ok()?;
        let has_long_loop = loops.iter().any(|inner| !model.is_tiny(inner));
        (!Division::of(&region, &model).divides()).then_some((uses, has_long_loop))
    }

    /// What a statement uses, if it is fit to share a region with its neighbours.
    pub(super) fn candidate(&self, stmt: &syn::Stmt, is_glue: bool) -> Option<Uses> {
        let code = Code::Stmts(std::slice::from_ref(stmt));
        if !is_glue {
            return self
                .divided(code, |lowered, _, division| {
                    let is_fit = !division.is_speculative && !lowered.region.diverges();
                    Ok(is_fit.then(|| lowered.uses.clone()))
                })
                .ok()?;
        }
        // A probe that fails here would take the loops with it.
        let Lowered { region, uses, .. } =
            front::lower(code, &self.scope, self.options, true).ok()?;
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
        model: &Model,
        mut division: Division<'_>,
    ) -> Result<Compiled, Refusal> {
        let obstacles = std::mem::take(&mut division.obstacles);
        let plan = Plan::of(&lowered.region, model, division)?;
        let (span, original) = match code {
            Code::Stmts(stmts) | Code::Declaring(stmts, []) => {
                let original = quote::quote!(#(#stmts)*);
                (original.span(), original)
            }
            Code::Declaring(stmts, names) => {
                // What needs the `mut` may come after the region.
                let allowed = stmts.iter().map(|stmt| match stmt {
                    syn::Stmt::Local(_) => code!(#[allow(unused_mut)] #stmt),
                    _ => stmt.to_token_stream(),
                });
                (quote::quote!(#(#stmts)*).span(), code!(#(#allowed)* (#(#names,)*)))
            }
            Code::Value(value, _) => (value.span(), value.to_token_stream()),
        };
        let (loops, region) = match self.explains {
            true => report::describe(&lowered.region, model, &plan, obstacles, span),
            false => (Vec::new(), report::Region::at(Span::call_site())),
        };
        let tokens = emit::region(&self.function, lowered, model, &plan, original);
        Ok(Compiled { tokens, loops, region })
    }

    fn divided<T>(
        &self,
        code: Code<'_>,
        finish: impl FnOnce(&Lowered, &Model, Division<'_>) -> Result<T, Refusal>,
    ) -> Result<T, Box<Declined>> {
        let mut first_failure = None;
        for guesses_writes in [true, false] {
            let lowered = front::lower(code, &self.scope, self.options, guesses_writes)?;
            lowered.uses.check_ranges()?;
            let model = Model::of(&lowered.region)?;
            let mut division = Division::of(&lowered.region, &model);
            let Some(summary) = division.failure.take() else {
                return Ok(finish(&lowered, &model, division)?);
            };
            first_failure.get_or_insert(Declined {
                summary,
                own: division.obstacles.pop().map(|(_, own)| own),
                is_tiny: lowered
                    .region
                    .nodes()
                    .flat_map(Node::outermost_loops)
                    .all(|inner| model.is_tiny(inner)),
            });
            if !lowered.has_guessed_writes {
                break;
            }
        }
        Err(Box::new(first_failure.expect("the loop has run")))
    }
}
