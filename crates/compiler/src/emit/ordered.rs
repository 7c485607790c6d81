//! A loop whose updates keep their order: the steps that the runtime asks for, and the state that the
//! turn carries.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;

use super::Emitter;
use super::names::Name;

use super::trees::Scope;
use super::updates::Log;
use crate::analysis::{Fold, Ordered, Role, follows};
use crate::ir::{Expr, Loop, Node, Stmt, Store};
use crate::names::{code, known, witness};

/// A number that travels with the turn.
struct Carried {
    name: Ident,
    /// Its `Known`, and its `Type`.
    proofs: [TokenStream; 2],
    fold: Option<Fold>,
}

impl<'a> Scope<'a> {
    /// `whole` is the loop's range, and `tile` the pattern for a chunk of it. `run` gives what comes
    /// before a chunk, and the chunk itself.
    pub(super) fn ordered(
        &self,
        ordered: &'a Ordered<'a>,
        whole: TokenStream,
        tile: TokenStream,
        run: &dyn Fn(&Scope<'_>) -> [TokenStream; 2],
    ) -> TokenStream {
        let (emitter, is_in_blocks) = (self.emitter, ordered.is_in_blocks);
        let inner = self.phase.and_then(|phase| phase.divided()).expect("the phase is a loop");
        let carried = emitter.carried(ordered);
        let (names, knowns): (Vec<_>, Vec<_>) =
            carried.iter().map(|own| (&own.name, &own.proofs[0])).unzip();
        let (bits, places) = (code!([#(#knowns.bits(&#names)),*]), 0..carried.len());
        let values = Vec::from_iter(
            places.zip(&knowns).map(|(place, known)| code!(#known.value(__values[#place]))),
        );
        let adopt = (!names.is_empty())
            .then(|| code!(let __values = __loop.__cenju_values(); #(#names = #values;)*));

        let arrays = ordered
            .folds
            .iter()
            .filter_map(|own| if let Store::Array(id) = own.0 { Some(id) } else { None });
        let targets = arrays.zip(carried.len()..).map(|(id, place)| {
            let view = emitter.view(id);
            code!(let #view = unsafe { __loop.__cenju_target(#place, #view) };)
        });
        let targets = Vec::from_iter(targets);
        let copies = (!targets.is_empty()).then(|| emitter.allow_copies(ordered, inner, &carried));

        let [before, body] = run(self);
        let has_log = ordered.has_log || ordered.owned.is_some();
        let (log, entry) = (Log::new(ordered), has_log.then(|| code!(let __entry = __unknown();)));
        let (allow_log, logged) = match has_log {
            true => {
                let ([before, body], may_fail) = (
                    run(&Scope { log: Some(&log), ..*self }),
                    emitter.may_fail_out_of_order(ordered),
                );
                let (apply, used) = emitter
                    .uses_of(|| Scope { phase: self.phase, ..Scope::new(emitter) }.apply(&log));
                // As in a kernel, what the closure borrows would be loaded again after each store.
                let inputs = used.into_iter().filter_map(|name| match name {
                    Name::Value(id) if ordered.state.variables.contains(&id) => None,
                    Name::View(_) => Some(emitter.used(name)).map(|view| code!(let #view = #view;)),
                    _ => emitter.input(name),
                });
                let inputs = Vec::from_iter(inputs);
                let owners = ordered.owned.map(|access| emitter.view(access.array)).into_iter();
                let before = match ordered.owned {
                    Some(_) => code!(if !__loop.__cenju_is_repeated() { #before }),
                    None => before,
                };
                (
                    code!(.log(__pe.is_alone(), __entry, #may_fail) #(.owners(#owners))*),
                    code! {
                        __cenju::Step::Log #tile => { #before #body }
                        __cenju::Step::Prepare => __loop.__cenju_apply_with(|__entries, __values| {
                            #(#inputs)* #(let mut #names = #values;)* #apply #bits
                        }),
                    },
                )
            }
            false => {
                (TokenStream::new(), code!(_ => __loop.__cenju_apply_with(|_, __values| __values),))
            }
        };
        code!({
            static __LOOP: __cenju::LoopSite = __cenju::LoopSite::new();
            #entry
            let __methods = __cenju::Methods::NONE #allow_log #copies;
            let mut __loop = __pe.ordered(&__LOOP, #whole, (__methods, #is_in_blocks), #bits)?;
            while let __Some(__step) = __loop.__cenju_next()? {
                match __step {
                    __cenju::Step::Run #tile => { #before #adopt #(#targets)* #body __loop.__cenju_leave(#bits)?; }
                    #logged
                }
            }
            #adopt
        })
    }
}

impl Emitter<'_> {
    fn carried(&self, ordered: &Ordered<'_>) -> Vec<Carried> {
        let mut carried = Vec::new();
        for &id in ordered.state.variables.iter().filter(|&&id| !self.region[id].is_exclusive()) {
            let (ty, fold) =
                (self.region[id].ty, ordered.folds.iter().find(|own| own.0 == Store::Local(id)));
            let proofs = [known(ty), witness(ty)].map(ToTokens::into_token_stream);
            carried.push(Carried { name: self.value(id), proofs, fold: fold.map(|own| own.1) });
            if self.flagged.contains(&id) {
                let ty = code!(__cenju::Type::of(&true));
                let proofs = [code!(#ty.number()), ty];
                carried.push(Carried {
                    name: self.flag(id),
                    proofs,
                    fold: Some(Fold::Exact(Role::Or)),
                });
            }
        }
        carried
    }

    fn allow_copies(
        &self,
        ordered: &Ordered<'_>,
        inner: &Loop,
        carried: &[Carried],
    ) -> TokenStream {
        let (is_checked, may_regroup) = (self.is_overflow_checked(), ordered.may_regroup);
        let target = |kind: TokenStream, subject: TokenStream, fold: Fold| {
            let fold = match fold {
                Fold::Exact(Role::And) => code!(And),
                Fold::Exact(Role::Or) => code!(Or),
                Fold::Exact(Role::Xor) => code!(Xor),
                Fold::Exact(Role::WrappingSum) => code!(WrappingSum),
                Fold::Exact(Role::Best { wins, .. }) if wins[0].is_gt() => code!(Max),
                Fold::Exact(_) => code!(Min),
                Fold::Sum | Fold::Product => code!(Sum),
            };
            code!(__cenju::Reducible::#kind(#subject, __cenju::Fold::#fold, #is_checked || __IS_DEBUG, #may_regroup))
        };
        let variables = carried
            .iter()
            .filter_map(|own| Some(target(code!(variable), own.proofs[1].clone(), own.fold?)));
        let arrays = ordered.folds.iter().filter_map(|&(store, fold)| {
            let Store::Array(id) = store else { return None };
            let mut places = ordered.updates().filter_map(|own| Node::Stmt(own.stmt).target());
            let (place, access) = places
                .find_map(|place| Some((place, place.element().filter(|own| own.array == id)?)))?;
            let (view, ty) = (self.view(id), witness(access.element));
            let numbers = if matches!(place, Expr::Element(_)) {
                code!(#view.element())
            } else {
                code!((&#ty).__cenju_peel())
            };
            Some(target(code!(array), code!(#view, #numbers), fold))
        });
        let targets = Vec::from_iter(variables.chain(arrays));
        // A loop over a row of a sparse matrix goes through all of an array in the end.
        let totals = inner
            .nodes()
            .flat_map(Node::loops)
            .filter(|own| !self.model.bounds.contains_key(&own.counter));
        let totals = totals.filter_map(|own| {
            let is_walked =
                |subscripts: &[Expr]| matches!(subscripts, [only] if follows(only, own.counter));
            let walked = own
                .nodes()
                .flat_map(Node::elements)
                .find(|access| is_walked(&access.subscripts))?;
            let (view, each) = (self.view(walked.array), self.update_count(ordered, &own.body));
            Some(code!(.max(__Int(0).to(#view.extent(0)).times(#each))))
        });
        let (totals, guess) = (
            Vec::from_iter(totals),
            self.each(inner, code!(times), || self.update_count(ordered, &inner.body)),
        );
        code!(.copies(__pe.is_alone(), [#(#targets),*], #guess #(#totals)*))
    }

    /// An `f64` that depends on the sizes alone.
    fn update_count(&self, ordered: &Ordered<'_>, stmts: &[Stmt]) -> TokenStream {
        let own = stmts.iter().fold(0.0, |sum, stmt| sum + ordered.count(stmt, &|_| 1.0));
        let loops = stmts.iter().flat_map(|stmt| Node::Stmt(stmt).outermost_loops());
        let loops = loops.filter(|inner| inner.nodes().any(|node| ordered.state.is_in(node)));
        let counts = Vec::from_iter(loops.map(|inner| {
            self.each(inner, code!(times), || self.update_count(ordered, &inner.body))
        }));
        code!(#own #(+ #counts)*)
    }
}
