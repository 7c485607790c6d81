//! What is known of the code around a region before it is lowered: the names in scope, the items of
//! the module, approximate types, liveness and borrows. It all comes from the source text.

mod approx_types;
mod field_loans;
mod liveness;
mod module_items;
mod numeric_methods;
mod scope;
mod sight;
mod summary;
mod type_env;
mod uses;

pub(crate) use approx_types::{ApproxTy, first_type, number_named};
pub(crate) use module_items::{Function, ImplHeader, ModuleItems};
pub(crate) use numeric_methods::{Method, numeric_method};
pub(crate) use scope::Scope;
pub(super) use scope::{Binding, is_same_hygiene};
pub(crate) use sight::{Instance, Sight};
pub(crate) use summary::used_subscripts;
pub(crate) use type_env::TypeEnv;
pub(crate) use uses::Uses;
