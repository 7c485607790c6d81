//! The closure that every PE runs.

use proc_macro2::TokenStream;

use super::dialect::Dialect;
use super::fast::Fast;
use super::names::{integer, numbered, witness};
use super::{Emitter, code};
use crate::ir::{Stmt, VariableId, VariableKind};
use crate::plan::{Placement, Step};
use crate::poly::Symbol;

impl Emitter<'_> {
    pub(super) fn body(&self) -> TokenStream {
        let fast = Fast::new(self);
        // Constants are spelt again, not captured, so that they fold as they do in the original.
        let values = self.region.variables.iter().enumerate().map(|(index, variable)| {
            let (name, ty) = (self.value(VariableId(index)), witness(variable.ty));
            match &variable.kind {
                VariableKind::Captured { constant: Some(constant), .. } => {
                    let constant = fast.expr(constant);
                    code!(let mut #name = #ty.pass(#constant);)
                }
                VariableKind::Captured { .. } | VariableKind::Length { .. } => {
                    code!(let mut #name = __cenju::Copied::get(&#name);)
                }
                _ => TokenStream::new(),
            }
        });
        let parameters = self.model.parameters.iter().map(|&id| {
            let (int, integer, value) = (
                self.symbol(Symbol::Parameter(id)),
                integer(self.region[id].ty),
                fast.variable(id),
            );
            code!(let #int = #integer.to_int(&#value);)
        });
        let blocks = self.plan.spaces.iter().enumerate().map(|(index, space)| {
            let (block, start, end) =
                (numbered("block", index), self.int(&space.start), self.int(&space.end));
            code!(let #block = __share.block(#start, #end);)
        });
        let steps = self.steps(&self.plan.steps, &fast);
        code!(#(#values)* #(#parameters)* #(#blocks)* #steps ::core::result::Result::Ok(()))
    }

    fn steps(&self, steps: &[Step<'_>], fast: &Fast<'_>) -> TokenStream {
        let step = |step: &Step<'_>| match step {
            Step::Repeat(inner, body) => {
                let bounds = &self.model.bounds[&inner.counter];
                let has_barrier = body.iter().any(|step| matches!(step, Step::Barrier));
                let (go_on, body) =
                    ((!has_barrier).then(|| code!(__share.go_on()?;)), self.steps(body, fast));
                fast.counted(
                    inner.counter,
                    &self.int(&bounds.start),
                    &self.int(&bounds.end),
                    code!(#go_on #body),
                )
            }
            Step::Branch { condition, then, otherwise } => {
                let (condition, then, otherwise) =
                    (fast.expr(condition), self.steps(then, fast), self.steps(otherwise, fast));
                code!(if #condition { #then } else { #otherwise })
            }
            Step::Phase(stmt, placement) => self.phase(stmt, placement, fast),
            Step::Barrier => code!(__share.barrier()?;),
        };
        steps.iter().map(step).collect()
    }

    fn phase(&self, stmt: &Stmt, placement: &Placement, fast: &Fast<'_>) -> TokenStream {
        let only_if = |condition: TokenStream| {
            let stmt = fast.stmt(stmt);
            code!(if #condition { #stmt })
        };
        let divided = |block: TokenStream, offset: TokenStream| {
            let Stmt::Loop(inner) = stmt else { unreachable!("only loops are divided") };
            fast.affine_loop(
                inner,
                code!(let (__start, __end) = #block.clip(__start, __end, #offset);),
            )
        };
        match placement {
            Placement::Everywhere => fast.stmt(stmt),
            Placement::First => only_if(code!(__share.is_first())),
            Placement::Owner { space, position } => {
                let (block, position) = (numbered("block", *space), self.int(position));
                only_if(code!(#block.owns(#position)))
            }
            Placement::Aligned { space, offset } => {
                let block = numbered("block", *space);
                divided(code!(#block), self.int(offset))
            }
            Placement::Blocks => divided(code!(__share.block(__start, __end)), self.int(&0.into())),
        }
    }
}
