//! The accesses so far to what one argument refers to, as a tree of its fields and elements.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};

use super::value::{Scalar, Value, ValueNumber};

#[derive(Default)]
pub struct Memory {
    parts: BTreeMap<ValueNumber, Memory>,
    last_store: Option<usize>,
    loads_since: Vec<usize>,
    /// What was last loaded or stored, if nothing can have changed it since.
    value: Option<Value>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Read,
    Write,
}

impl Memory {
    /// The value of the longest start of `path` that has one, and the rest of the path.
    pub fn known<'p>(&self, path: &'p [Scalar]) -> Option<(&Value, &'p [Scalar])> {
        let inner =
            path.split_first().and_then(|(key, rest)| self.parts.get(&key.number)?.known(rest));
        inner.or(self.value.as_ref().map(|value| (value, path)))
    }

    /// Adds the operations that an access must follow to `earlier`. Returns the steps it took.
    pub fn prepare(&mut self, access: Access, path: &[Scalar], earlier: &mut Vec<usize>) -> usize {
        earlier.extend(self.last_store);
        if access == Access::Write {
            earlier.extend(&self.loads_since);
            self.value = None;
        }
        let Some((&Scalar { number, .. }, rest)) = path.split_first() else {
            let steps = self.parts.values_mut().map(|part| part.prepare(access, path, earlier));
            return 1 + steps.sum::<usize>();
        };
        // Of the subscripts with the same base, only the same one can be the same element.
        let first_of = |base| ValueNumber { base, offset: i64::MIN };
        let candidates = [
            (Unbounded, Excluded(first_of(number.base))),
            (Included(number), Included(number)),
            (Included(first_of(number.base + 1)), Unbounded),
        ];
        let mut steps = 1;
        for keys in candidates {
            for (_, part) in self.parts.range_mut(keys) {
                steps += part.prepare(access, rest, earlier);
            }
        }
        steps
    }

    /// `value` is what the place now holds, if that is known.
    pub fn record(
        &mut self,
        access: Access,
        path: &[Scalar],
        operation: usize,
        value: Option<Value>,
    ) {
        let place = path.iter().fold(self, |place, key| place.parts.entry(key.number).or_default());
        match access {
            Access::Write => {
                *place = Self { last_store: Some(operation), value, ..Self::default() }
            }
            Access::Read => {
                place.loads_since.push(operation);
                place.value = value.or(place.value.take());
            }
        }
    }
}
