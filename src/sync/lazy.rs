//! A static value that is computed on first use.

use std::ops::Deref;
use std::sync::OnceLock;

use super::fork;

/// As `LazyLock`, but no `fork` can copy it half made, for the child to wait on for ever.
pub(crate) struct Lazy<T> {
    value: OnceLock<T>,
    compute: fn() -> T,
}

impl<T> Lazy<T> {
    pub(crate) const fn new(compute: fn() -> T) -> Self {
        Self { value: OnceLock::new(), compute }
    }

    #[cold]
    fn initialise(&self) -> &T {
        let _no_fork = fork::postpone();
        self.value.get_or_init(self.compute)
    }
}

impl<T> Deref for Lazy<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.value.get().unwrap_or_else(|| self.initialise())
    }
}
