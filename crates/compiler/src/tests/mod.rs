mod decomposition;
#[expect(dead_code, reason = "`tests/compiled` uses the rest")]
mod generator;
mod nests;
mod plans;
mod print;
mod random;
mod tasks;

use crate::front::{Code, Guesses, Scope, lower};
use crate::ir::Region;
use crate::model::Model;
use crate::options::Options;
use crate::plan::{Division, Plan};
use crate::refusal::Refusal;

/// Plans the whole body of a function as one region.
fn with_plan<T>(
    options: &str,
    parameters: &str,
    body: &str,
    check: impl FnOnce(&Region, &Model, Plan<'_>) -> T,
) -> Result<T, Refusal> {
    let function: syn::ItemFn =
        syn::parse_str(&format!("fn f({parameters}) {{ {body} }}")).unwrap();
    let options = Options::parse(options.parse().unwrap(), crate::Host::default()).unwrap();
    let scope = Scope::of(&function.sig, &function.block, Default::default(), None);
    let region =
        lower(Code::Stmts(&function.block.stmts), &scope, &options, Guesses::USUAL)?.region;
    let model = Model::of(&region)?;
    let in_parts = model.with_parts(&region);
    let reach = |model| Division::of(&region, model).reach();
    let model =
        in_parts.as_ref().filter(|in_parts| reach(in_parts) > reach(&model)).unwrap_or(&model);
    let mut division = Division::of(&region, model);
    if let Some(refusal) = division.failure.take() {
        division = Division::of_tasks(&region, model);
        division.failure.is_none().then_some(()).ok_or(refusal)?;
    }
    Ok(check(&region, model, Plan::of(&region, model, division)?))
}
