//! Takes some code through the passes, in order.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;

use crate::front::{self, Code, Lowered, Scope, Uses};
use crate::ir::{Form, Node};
use crate::model::Model;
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
        self.divided(code, |lowered, model, mut division| {
            let obstacles = std::mem::take(&mut division.obstacles);
            let plan = Plan::of(&lowered.region, model, division)?;
            let original = match code {
                Code::Stmts(stmts) => quote::quote!(#(#stmts)*),
                Code::Value(value, _) => value.to_token_stream(),
            };
            let (loops, region) = match self.explains {
                true => report::describe(&lowered.region, model, &plan, obstacles, original.span()),
                false => (Vec::new(), report::Region::at(Span::call_site())),
            };
            Ok(Compiled {
                tokens: emit::region(&self.function, lowered, model, &plan, original),
                loops,
                region,
            })
        })
    }

    /// What a statement uses, if it is fit to share a region with its neighbours.
    pub(super) fn candidate(&self, stmt: &syn::Stmt, is_glue: bool) -> Option<Uses> {
        let code = Code::Stmts(std::slice::from_ref(stmt));
        if !is_glue {
            return self
                .divided(code, |lowered, _, division| {
                    Ok((!division.is_speculative).then(|| lowered.uses.clone()))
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
