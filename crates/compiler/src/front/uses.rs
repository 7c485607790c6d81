//! Decides whether neighbouring loops can share a region without upsetting the borrow checker.
//!
//! A region borrows everything that it uses, all at once. Within one loop the original code does
//! too. But of two loops, the first may use a borrow of something that the second uses directly.

use std::collections::BTreeSet;

/// The locals of the function that some loops use.
#[derive(Default)]
pub(crate) struct Uses {
    all: BTreeSet<String>,
    written: BTreeSet<String>,
    borrowers: BTreeSet<String>,
}

impl Uses {
    pub(super) fn add(&mut self, name: &str, is_written: bool, may_borrow: bool) {
        self.all.insert(name.to_owned());
        self.written.extend(is_written.then(|| name.to_owned()));
        self.borrowers.extend(may_borrow.then(|| name.to_owned()));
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
