//! `mem::swap` of two whole arrays, or of two of the user's containers.
//!
//! The PEs swap only their views. Two containers must therefore differ in nothing that the region uses, but
//! for one array each.

use quote::ToTokens;

use super::{AccessPath, LValue};
use crate::front::lower::Lowerer;
use crate::front::resolve::ApproxTy;
use crate::front::syntax::{quoted, quoted_whole, unbracketed};
use crate::ir::{ArrayId, Expr, Node, Stmt, VariableId, VariableKind};
use crate::names::code;
use crate::refusal::{Result, refuse};

impl Lowerer<'_> {
    pub(crate) fn swap(
        &mut self,
        call: &syn::ExprCall,
        arguments: [&syn::Expr; 2],
    ) -> Result<Expr> {
        let [one, other] = self.array_in(arguments)?.map_or([None, None], |paths| paths.map(Some));
        let [left, right] = [self.swapped(arguments[0], one)?, self.swapped(arguments[1], other)?];
        self.demand_function(call, &[["core::mem::swap<", ""]]);
        let [kept, merged] = [left, right].map(|array| self.region[array].class);
        let arrays = self.region.arrays.iter_mut();
        arrays
            .filter(|own| own.class == kept.max(merged))
            .for_each(|own| own.class = kept.min(merged));
        Ok(Expr::Block(vec![Stmt::Swap([left, right])], None))
    }

    /// `inner` is the array in it, if it is a container.
    fn swapped(&mut self, argument: &syn::Expr, inner: Option<AccessPath>) -> Result<ArrayId> {
        let (place, is_borrowed_here) = borrowed(argument);
        let lvalue: LValue = self.lvalue(place)?;
        let is_list = !matches!(self.approx(place).pointee(), ApproxTy::Number(_));
        let Some(path) =
            lvalue.path().filter(|_| is_list && !(is_borrowed_here && lvalue.reference.is_some()))
        else {
            let place = quoted(place);
            refuse!("`{place}` is swapped, but is not a whole array from outside the loop");
        };
        // Which place it is depends on how the reference was made, and on coercions since.
        let tokens = &path.tokens;
        let is_reborrowed = lvalue.reference.map_or(!is_borrowed_here, |_| lvalue.is_reborrowed);
        let own = if is_reborrowed { code!((*#tokens)) } else { tokens.to_token_stream() };
        self.note_use(path, true, true);
        let array = self.array(inner.as_ref().unwrap_or(path), true)?;
        let known = self.source.containers[array.0].swapped_as;
        if known.is_some_and(|known| quoted_whole(&self.source[known]) != quoted_whole(&own)) {
            refuse!("`{}` is swapped in two different ways", path.name);
        }
        self.source.containers[array.0].swapped_as = Some(self.intern(&own));
        let [expected, actual] = [(); 2].map(|()| self.new_type(format!("`{}`", path.name)));
        self.typing.extend(code!(#expected.is(&*#argument);));
        self.source.outer_typing.extend(code!(#actual.is(&#own);));
        self.demand_same(actual, expected);
        Ok(array)
    }

    /// The path of the one array in two containers that are swapped. `None` if they are arrays themselves.
    fn array_in(&mut self, [left, right]: [&syn::Expr; 2]) -> Result<Option<[AccessPath; 2]>> {
        if self.approx(left).definition().is_none() {
            return Ok(None);
        }
        let [one, other] =
            [left, right].map(|own| self.lvalue(borrowed(own).0).map(|own| own.path().cloned()));
        let (Some(one), Some(other)) = (one?, other?) else { return Ok(None) };
        let arrays = || self.outer.arrays.iter().map(|array| &array.path);
        let Some((array, whole)) = [&one, &other]
            .into_iter()
            .find_map(|whole| Some((arrays().find(|own| whole.contains(own))?, whole)))
        else {
            refuse!("`{}` is swapped before its elements are used", one.name);
        };
        let paths = [&one, &other].map(|own| array.moved(whole, own));
        self.revision.swapped.insert(other.name.clone(), [one, other]);
        Ok(Some(paths))
    }

    /// A size of one of two swapped containers stands for that of the other too, so that the model sees one shape.
    pub(super) fn shared_by_swapped(&mut self, path: &AccessPath) -> AccessPath {
        let pairs = self.feedback.swapped.values().filter(|pair| {
            pair.iter().any(|whole| whole.contains(path) && whole.name != path.name)
        });
        let mut shared = path.clone();
        for [one, other] in pairs {
            let whole = if one.contains(path) { one } else { other };
            let [first, second] = [one, other].map(|own| path.moved(whole, own));
            let (left, right) = (&first.tokens, &second.tokens);
            let test = code!(__cenju::are_same_number(&{ #left }, &{ #right }));
            self.source.probes.push((
                test,
                format!("`{}` is swapped, and differs from `{}`", first.name, second.name),
            ));
            shared = first;
        }
        shared
    }

    /// Refuses if the region uses more of a swapped container than one array, and numbers that it only reads.
    pub(crate) fn check_swapped(&self) -> Result<()> {
        let assigned = Vec::from_iter(self.region.nodes().flat_map(Node::assigned));
        for whole in self.feedback.swapped.values().flatten() {
            let arrays = self.outer.arrays.iter().filter(|own| whole.contains(&own.path)).count();
            let is_unfit = |(id, path): &(VariableId, AccessPath)| {
                let is_number = matches!(self.region[*id].kind, VariableKind::Captured { .. })
                    && !assigned.contains(id)
                    && self.region[*id].number.is_some();
                let is_length = matches!(self.region[*id].kind, VariableKind::Length { .. })
                    && self.outer.arrays.iter().any(|own| own.path.name == path.name);
                (whole.contains(path) || path.contains(whole)) && !is_number && !is_length
            };
            if arrays > 1 || self.outer.variables.values().any(is_unfit) {
                refuse!(
                    "`{}` is swapped, and the loop uses more of it than one array and its sizes",
                    whole.name
                );
            }
        }
        Ok(())
    }
}

/// The place in an argument, and whether it is borrowed there.
fn borrowed(argument: &syn::Expr) -> (&syn::Expr, bool) {
    match unbracketed(argument) {
        syn::Expr::Reference(reference) => (&*reference.expr, true),
        other => (other, false),
    }
}
