//! What a PE is doing, in the terms that an error message uses.

use std::any::{TypeId, type_name};
use std::fmt;
use std::panic::Location;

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
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` at {}", self.operation, self.site)
    }
}

/// A primitive, with the type that it carries.
pub(crate) struct Operation {
    name: &'static str,
    carries: Option<Type>,
}

impl Operation {
    pub(crate) const fn plain(name: &'static str) -> Self {
        Self { name, carries: None }
    }

    pub(crate) const fn on<T: 'static>(name: &'static str) -> Self {
        Self { name, carries: Some(Type { id: TypeId::of::<T>(), name: type_name::<T> }) }
    }

    #[inline]
    fn is(&self, other: &Self) -> bool {
        // The linker may or may not merge equal constants, so an address proves equality only.
        let type_id = |operation: &Self| operation.carries.as_ref().map(|carried| carried.id);
        std::ptr::eq(self, other) || (self.name == other.name && type_id(self) == type_id(other))
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.carries {
            Some(carried) => write!(f, "{}::<{}>", self.name, (carried.name)()),
            None => f.write_str(self.name),
        }
    }
}

struct Type {
    id: TypeId,
    name: fn() -> &'static str,
}
