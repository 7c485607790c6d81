mod advice;
mod architecture;
mod decomposition;
mod editors;
#[expect(dead_code, reason = "`tests/compiled` uses the rest")]
mod generator;
mod hidden_items;
mod nests;
mod random;
mod schedules;
mod tasks;

use crate::analysis::Model;
use crate::front::{Code, Guesses, Scope, lower};
use crate::ir::Region;
use crate::options::Options;
use crate::refusal::Refusal;
use crate::regions::Search;
use crate::schedule::{Goal, Schedule};

/// The whole body of a function, as one region.
fn lowered(options: &str, function: &str) -> Result<Region, Refusal> {
    let function: syn::ItemFn = syn::parse_str(function).unwrap();
    let options = Options::parse(options.parse().unwrap(), crate::Host::default()).unwrap();
    let scope = Scope::of(&function.sig, &function.block, Default::default(), None, &options.host);
    Ok(lower(
        Code::Stmts(&function.block.stmts),
        &scope,
        &options,
        Guesses { verbatim: true, ..Guesses::USUAL },
        &Default::default(),
    )?
    .region)
}

fn with_schedule<T>(
    options: &str,
    parameters: &str,
    body: &str,
    check: impl FnOnce(Schedule<'_>) -> T,
) -> Result<T, Refusal> {
    let region = lowered(options, &format!("fn f({parameters}) {{ {body} }}"))?;
    let model = Model::of(&region)?;
    let in_parts = model.with_parts(&region);
    let rating = |model| Search::for_loops(&region, model).parallel_loops();
    let model =
        in_parts.as_ref().filter(|in_parts| rating(in_parts) > rating(&model)).unwrap_or(&model);
    let mut search = Search::for_loops(&region, model);
    if let Some(refusal) = search.failure.take() {
        search = Search::new(&region, model, Goal::Tasks);
        search.failure.is_none().then_some(()).ok_or(refusal)?;
    }
    Ok(check(search.optimise()?))
}
