//! Keeps a region from upsetting the borrow checker.
//!
//! A region borrows all that it uses at once, and the original code follows it. Within a loop's
//! body that is no more than the original does. But a borrow may have ended by the time that the
//! body starts, or the next loop does, and the borrowed variable may be in use again.

use syn::ext::IdentExt;

use super::scope::Binding;
use crate::collections::Set;
use crate::refusal::{Refusal, Result};

/// The locals of the function that some loops use.
#[derive(Clone, Default)]
pub(crate) struct Uses {
    all: Set<String>,
    written: Set<String>,
    in_bodies: Set<String>,
    borrowers: Set<String>,
    /// Borrowers in the ranges of outermost loops, each with what it may have borrowed from.
    in_ranges: Vec<(String, Set<String>)>,
}

impl Uses {
    /// `place` is the variable `root`, or a field of it.
    pub(in crate::front) fn add(
        &mut self,
        root: &str,
        place: &str,
        binding: &Binding,
        is_written: bool,
        is_in_body: bool,
    ) {
        let root_if = |condition: bool| condition.then(|| root.to_owned());
        self.all.extend([root, place].map(str::to_owned));
        self.written.extend(is_written.then(|| place.to_owned()));
        self.in_bodies.extend(root_if(is_in_body));
        self.borrowers.extend(root_if(binding.may_borrow));
        self.in_ranges.extend(
            root_if(binding.may_borrow && !is_in_body).map(|root| (root, binding.origins.clone())),
        );
    }

    /// Notes that a variable is a whole bound of a range, and so is no reference.
    pub(in crate::front) fn owns_its_value(&mut self, name: &str) {
        self.in_ranges.retain(|(borrower, _)| borrower != name);
    }

    /// Leaves out the locals that the region itself declares, and so does not borrow.
    pub(crate) fn without(mut self, own: &[&syn::Ident]) -> Self {
        for name in own.iter().map(|name| name.unraw().to_string()) {
            for names in [&mut self.all, &mut self.written, &mut self.borrowers] {
                names.remove(&name);
            }
        }
        self
    }

    /// Refuses a loop whose range may borrow from a variable that its body uses.
    pub(crate) fn check_ranges(&self) -> Result<()> {
        for (borrower, origins) in
            self.in_ranges.iter().filter(|(name, _)| !self.in_bodies.contains(name))
        {
            if let Some(owner) = origins.intersection(&self.in_bodies).next() {
                let refusal = Refusal::new(format!("`{borrower}` may borrow from `{owner}`"));
                return Err(Refusal { is_in_bounds: true, ..refusal });
            }
        }
        Ok(())
    }

    /// Adds the next loop's uses, unless it might need what an earlier borrow has let go of.
    pub(crate) fn admit(&mut self, next: Self) -> bool {
        let borrows_go_on = self.borrowers.is_subset(&next.all);
        let needs_nothing_new =
            next.all.is_subset(&self.all) && next.written.is_subset(&self.written);
        let admitted = borrows_go_on || needs_nothing_new;
        if admitted {
            self.all.extend(next.all);
            self.written.extend(next.written);
            self.borrowers.extend(next.borrowers);
        }
        admitted
    }
}
