//! What a PE is doing, in the terms that an error message uses.

use std::any::type_name;
use std::fmt;
use std::panic::Location;

use typeid::ConstTypeId;

/// One call of a primitive.
#[derive(Clone, Copy)]
pub(crate) struct Call {
    pub(crate) operation: &'static Operation,
    pub(crate) site: &'static Location<'static>,
}

impl Call {
    #[inline]
    #[track_caller]
    pub(crate) fn here(operation: &'static Operation) -> Self {
        Self { operation, site: Location::caller() }
    }

    /// Whether two PEs that make these calls take part in the same collective.
    #[inline]
    pub(crate) fn matches(&self, other: &Self) -> bool {
        self.operation.is(other.operation)
    }

    #[inline]
    pub(crate) fn carries_the_same_as(&self, other: &Self) -> bool {
        self.operation.type_id() == other.operation.type_id()
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.operation.is_foreign {
            return write!(f, "`{}`", self.operation.name);
        }
        write!(f, "`{}` at {}", self.operation, self.site)
    }
}

/// A primitive, with the type that it carries.
pub struct Operation {
    name: &'static str,
    carries: Option<Type>,
    /// Whether another language calls it. Its name then tells its type, and its site is unknown.
    is_foreign: bool,
}

impl Operation {
    /// What a PE is in while it waits for the others to finish their requests.
    pub(crate) const RETURN: Self = Self::plain("return");

    pub(crate) const fn plain(name: &'static str) -> Self {
        Self { name, carries: None, is_foreign: false }
    }

    pub(crate) const fn on<T: 'static>(name: &'static str) -> Self {
        let carries = Some(Type { id: ConstTypeId::of::<T>(), name: type_name::<T> });
        Self { name, carries, is_foreign: false }
    }

    /// A function of another language's interface, which carries `T`.
    pub const fn foreign<T: 'static>(name: &'static str) -> Self {
        Self { is_foreign: true, ..Self::on::<T>(name) }
    }

    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        // The linker may or may not merge equal constants, so an address proves equality only.
        std::ptr::eq(self, other) || (self.name == other.name && self.type_id() == other.type_id())
    }

    /// Without the type.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The name of the type.
    pub(crate) fn carried(&self) -> Option<&'static str> {
        self.carries.as_ref().map(|carried| (carried.name)())
    }

    #[inline]
    fn type_id(&self) -> Option<ConstTypeId> {
        self.carries.as_ref().map(|carried| carried.id)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.carried() {
            Some(carried) => write!(f, "{}::<{carried}>", self.name),
            None => f.write_str(self.name),
        }
    }
}

struct Type {
    id: ConstTypeId,
    name: fn() -> &'static str,
}
