//! Completes the compiler's proof that code which it has not lowered has no effects.
//!
//! The proof holds for operands that are made of certain types, and that the code does not change.

use std::any::type_name;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::witness::Type;

/// The starts of the paths of the standard types that hold nothing but their arguments and plain data.
const STANDARD: [&str; 21] = [
    "alloc::alloc::Global",
    "alloc::borrow::",
    "alloc::boxed::",
    "alloc::collections::",
    "alloc::string::",
    "alloc::sync::Arc",
    "alloc::vec::",
    "core::array::iter::",
    "core::cmp::",
    "core::convert::",
    "core::iter::",
    "core::marker::",
    "core::mem::maybe_uninit::",
    "core::num::",
    "core::ops::range::",
    "core::option::",
    "core::result::",
    "core::slice::",
    "core::time::Duration",
    "std::collections::hash::",
    "std::hash::",
];

/// Instantiations of one generic function, whose names need not be read again.
const REMEMBERED: usize = 4;

/// The types that one region's operands may be made of. A path that ends in `::` stands for a whole crate.
pub struct Admitted {
    owned: &'static [&'static str],
    /// Only behind a shared reference.
    shared: &'static [&'static str],
    /// The addresses of names that have failed, and of those that have passed. No other data depends on them.
    verdicts: [[AtomicUsize; REMEMBERED]; 2],
}

impl Admitted {
    pub const fn new(owned: &'static [&'static str], shared: &'static [&'static str]) -> Self {
        Self { owned, shared, verdicts: [const { [const { AtomicUsize::new(0) }; REMEMBERED] }; 2] }
    }

    /// Each argument is a tuple of witnesses: of the operands that may be changed, of those that are
    /// only read, and of the types that are declared pure.
    #[inline]
    pub fn __cenju_admits<Owned, Shared, Pure>(&self, _: Owned, _: Shared, _: Pure) -> bool {
        // The name of one tuple is never the start of another's, so equal addresses mean equal names.
        let key = type_name::<(Owned, Shared, Pure)>().as_ptr().addr();
        let has = |verdict: bool| {
            self.verdicts[usize::from(verdict)].iter().any(|own| own.load(Relaxed) == key)
        };
        has(true)
            || !has(false)
                && self.compare(
                    key,
                    [type_name::<Owned>(), type_name::<Shared>(), type_name::<Pure>()],
                )
    }

    #[cold]
    fn compare(&self, key: usize, [owned, shared, pure]: [&str; 3]) -> bool {
        let pure = Vec::from_iter(words(pure));
        let passes = is_made_of(owned, &[self.owned, &pure])
            && is_made_of(shared, &[self.owned, self.shared, &pure]);
        let slots = &self.verdicts[usize::from(passes)];
        slots
            .iter()
            .find(|own| own.load(Relaxed) == 0)
            .unwrap_or(&slots[key % REMEMBERED])
            .store(key, Relaxed);
        passes
    }
}

/// The paths, keywords and numbers in the name of a type, and each `*`.
fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|own: char| " ,;&+=<>()[]".contains(own)).filter(|word| !word.is_empty())
}

fn is_made_of(name: &str, lists: &[&[&str]]) -> bool {
    let witness = words(type_name::<Type<()>>()).next();
    let listed = || lists.iter().copied().flatten();
    let mut is_after_dyn = false;
    words(name).all(|word| {
        let is_trait = std::mem::replace(&mut is_after_dyn, word == "dyn");
        let starts = STANDARD.iter().chain(listed().filter(|own| own.ends_with("::")));
        let is_primitive = !word.contains([':', '*']) && word != "fn";
        let is_library = { starts }.any(|start| word.starts_with(start)) && !word.contains('{');
        listed().any(|own| *own == word)
            || !is_trait && (is_primitive || is_library || Some(word) == witness)
    })
}

/// Turns a pointer into a place that lives as long as the user's code needs. rustc chooses whether to
/// borrow it mutably, as it does for an element of a `Vec`.
pub struct Places<'a>(PhantomData<&'a ()>);

#[inline(always)]
pub fn places<'a>() -> &'a mut Places<'a> {
    Box::leak(Box::new(Places(PhantomData)))
}

/// A place that a probe has shown not to be changed.
pub struct Unchanged<'a, T: ?Sized>(pub &'a T);

/// A place that may be changed.
pub struct Changeable<'a, T: ?Sized>(*mut T, PhantomData<&'a T>);

impl<T: ?Sized> Changeable<'_, T> {
    /// # Safety
    ///
    /// No other PE uses the place while the references that are made from it are in use. Those do not
    /// conflict with each other, since rustc has accepted them in the original code.
    #[inline(always)]
    pub unsafe fn new(place: *mut T) -> Self {
        Self(place, PhantomData)
    }
}

impl<'a, T: ?Sized> Index<Unchanged<'a, T>> for Places<'a> {
    type Output = T;

    #[inline(always)]
    fn index(&self, place: Unchanged<'a, T>) -> &T {
        place.0
    }
}

impl<'a, T: ?Sized> IndexMut<Unchanged<'a, T>> for Places<'a> {
    fn index_mut(&mut self, _: Unchanged<'a, T>) -> &mut T {
        panic!("cenju: a call wants to change a value that all iterations share")
    }
}

impl<'a, T: ?Sized> Index<Changeable<'a, T>> for Places<'a> {
    type Output = T;

    #[inline(always)]
    fn index(&self, place: Changeable<'a, T>) -> &T {
        // SAFETY: by the contract of `Changeable::new`.
        unsafe { &*place.0 }
    }
}

impl<'a, T: ?Sized> IndexMut<Changeable<'a, T>> for Places<'a> {
    #[inline(always)]
    fn index_mut(&mut self, place: Changeable<'a, T>) -> &mut T {
        // SAFETY: by the contract of `Changeable::new`.
        unsafe { &mut *place.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Body;
    trait Shape {}

    fn is_plain<T: ?Sized>(listed: &[&str]) -> bool {
        is_made_of(type_name::<Type<T>>(), &[listed])
    }

    #[test]
    fn every_part_of_a_type_must_be_known() {
        let (body, shape) = (type_name::<Body>(), &type_name::<dyn Shape>()[4..]);
        assert!(is_plain::<(&mut [Vec<Option<f64>>], [Box<str>; 3])>(&[]));
        assert!(is_plain::<std::collections::HashMap<u8, Body>>(&[body]));
        assert!(is_plain::<Box<dyn Shape + Send>>(&[shape]));
        assert!(is_plain::<Body>(&["cenju::"]));
        assert!(!is_plain::<Vec<Body>>(&[shape]));
        assert!(!is_plain::<Box<dyn Shape>>(&["cenju::"]));
        assert!(!is_plain::<&std::sync::Mutex<u8>>(&[]));
        assert!(!is_plain::<[AtomicUsize]>(&[]));
        assert!(!is_plain::<fn(f64) -> f64>(&[]));
        assert!(!is_plain::<&dyn Fn(f64)>(&[]));
        assert!(!is_plain::<*mut f64>(&[]));
    }
}
