//! Ordered maps and sets in sorted vectors.
//!
//! Every user's clean build compiles this crate, without optimisation. There each type of `BTreeMap`
//! costs over a hundred functions, and at our sizes it is no faster.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt::{self, Debug};
use std::ops::{BitAnd, BitOr, Index, Sub};
use std::{slice, vec};

/// Where the sought item is among `len` rising ones, or else where it belongs. `compare` compares
/// one of them with it.
fn search(len: usize, compare: &dyn Fn(usize) -> Ordering) -> Result<usize, usize> {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = (low + high) / 2;
        match compare(middle) {
            Ordering::Less => low = middle + 1,
            Ordering::Equal => return Ok(middle),
            Ordering::Greater => high = middle,
        }
    }
    Err(low)
}

/// As `BTreeSet`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Set<T>(Vec<T>);

impl<T> Set<T> {
    pub(crate) const fn new() -> Self {
        Self(Vec::new())
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn iter(&self) -> slice::Iter<'_, T> {
        self.0.iter()
    }

    pub(crate) fn first(&self) -> Option<&T> {
        self.0.first()
    }

    pub(crate) fn last(&self) -> Option<&T> {
        self.0.last()
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&T) -> bool) {
        self.0.retain(keep);
    }
}

impl<T: Ord> Set<T> {
    fn search<Q: Ord + ?Sized>(&self, item: &Q) -> Result<usize, usize>
    where
        T: Borrow<Q>,
    {
        search(self.0.len(), &|place| self.0[place].borrow().cmp(item))
    }

    pub(crate) fn contains<Q: Ord + ?Sized>(&self, item: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        self.search(item).is_ok()
    }

    /// Whether it is new.
    pub(crate) fn insert(&mut self, item: T) -> bool {
        let Err(place) = self.search(&item) else { return false };
        self.0.insert(place, item);
        true
    }

    /// Whether it was there.
    pub(crate) fn remove<Q: Ord + ?Sized>(&mut self, item: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        let Ok(place) = self.search(item) else { return false };
        self.0.remove(place);
        true
    }

    pub(crate) fn is_subset(&self, other: &Self) -> bool {
        self.iter().all(|item| other.contains(item))
    }

    pub(crate) fn is_disjoint(&self, other: &Self) -> bool {
        !self.iter().any(|item| other.contains(item))
    }

    pub(crate) fn intersection(&self, other: &Self) -> impl Iterator<Item = &T> {
        self.iter().filter(|&item| other.contains(item))
    }

    pub(crate) fn difference(&self, other: &Self) -> impl Iterator<Item = &T> {
        self.iter().filter(|&item| !other.contains(item))
    }
}

impl<T: Ord + Clone> BitAnd for &Set<T> {
    type Output = Set<T>;

    fn bitand(self, other: Self) -> Set<T> {
        self.intersection(other).cloned().collect()
    }
}

impl<T: Ord + Clone> BitOr for &Set<T> {
    type Output = Set<T>;

    fn bitor(self, other: Self) -> Set<T> {
        self.iter().chain(other).cloned().collect()
    }
}

impl<T: Ord + Clone> Sub for &Set<T> {
    type Output = Set<T>;

    fn sub(self, other: Self) -> Set<T> {
        self.difference(other).cloned().collect()
    }
}

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Debug> Debug for Set<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self).finish()
    }
}

impl<T: Ord> Extend<T> for Set<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        for item in items {
            self.insert(item);
        }
    }
}

impl<'a, T: Ord + Copy> Extend<&'a T> for Set<T> {
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, items: I) {
        for &item in items {
            self.insert(item);
        }
    }
}

impl<T: Ord> FromIterator<T> for Set<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut set = Self::new();
        set.extend(items);
        set
    }
}

impl<T: Ord, const N: usize> From<[T; N]> for Set<T> {
    fn from(items: [T; N]) -> Self {
        Self::from_iter(items)
    }
}

impl<T> IntoIterator for Set<T> {
    type Item = T;
    type IntoIter = vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Set<T> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// As `BTreeMap`. With the keys apart, maps share code wherever they share a type.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Map<K, V> {
    keys: Set<K>,
    values: Vec<V>,
}

impl<K, V> Map<K, V> {
    pub(crate) const fn new() -> Self {
        Self { keys: Set::new(), values: Vec::new() }
    }

    pub(crate) fn len(&self) -> usize {
        self.keys.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub(crate) fn iter(&self) -> Pairs<slice::Iter<'_, K>, slice::Iter<'_, V>> {
        Pairs(self.keys(), self.values())
    }

    pub(crate) fn keys(&self) -> slice::Iter<'_, K> {
        self.keys.iter()
    }

    pub(crate) fn values(&self) -> slice::Iter<'_, V> {
        self.values.iter()
    }

    pub(crate) fn values_mut(&mut self) -> slice::IterMut<'_, V> {
        self.values.iter_mut()
    }

    pub(crate) fn into_keys(self) -> vec::IntoIter<K> {
        self.keys.into_iter()
    }

    pub(crate) fn into_values(self) -> vec::IntoIter<V> {
        self.values.into_iter()
    }

    pub(crate) fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        for (key, mut value) in std::mem::take(self) {
            if keep(&key, &mut value) {
                self.keys.0.push(key);
                self.values.push(value);
            }
        }
    }
}

impl<K: Ord, V> Map<K, V> {
    pub(crate) fn contains_key<Q: Ord + ?Sized>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.keys.contains(key)
    }

    pub(crate) fn get<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        Some(&self.values[self.keys.search(key).ok()?])
    }

    pub(crate) fn get_key_value(&self, key: &K) -> Option<(&K, &V)> {
        let place = self.keys.search(key).ok()?;
        Some((&self.keys.0[place], &self.values[place]))
    }

    /// The least key that is not less than `key`.
    pub(crate) fn first_key_from(&self, key: &K) -> Option<&K> {
        let (Ok(place) | Err(place)) = self.keys.search(key);
        self.keys.0.get(place)
    }

    pub(crate) fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        Some(&mut self.values[self.keys.search(key).ok()?])
    }

    /// Returns the value that it replaces.
    pub(crate) fn insert(&mut self, key: K, value: V) -> Option<V> {
        let entry = self.entry(key);
        let Ok(place) = entry.place else {
            entry.or_insert(value);
            return None;
        };
        Some(std::mem::replace(&mut self.values[place], value))
    }

    pub(crate) fn remove<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let place = self.keys.search(key).ok()?;
        self.keys.0.remove(place);
        Some(self.values.remove(place))
    }

    pub(crate) fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        Entry { place: self.keys.search(&key), map: self, key }
    }
}

/// A key's place in a [`Map`], which may be vacant.
pub(crate) struct Entry<'a, K, V> {
    map: &'a mut Map<K, V>,
    key: K,
    place: Result<usize, usize>,
}

impl<'a, K, V> Entry<'a, K, V> {
    pub(crate) fn and_modify(self, modify: impl FnOnce(&mut V)) -> Self {
        if let Ok(place) = self.place {
            modify(&mut self.map.values[place]);
        }
        self
    }

    pub(crate) fn or_insert(self, value: V) -> &'a mut V {
        let (Ok(place) | Err(place)) = self.place;
        if self.place.is_err() {
            self.map.keys.0.insert(place, self.key);
            self.map.values.insert(place, value);
        }
        &mut self.map.values[place]
    }

    pub(crate) fn or_insert_with(self, make: impl FnOnce() -> V) -> &'a mut V {
        match self.place {
            Ok(place) => &mut self.map.values[place],
            Err(_) => self.or_insert(make()),
        }
    }

    pub(crate) fn or_default(self) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }
}

/// The keys of a [`Map`] with their values.
#[derive(Clone)]
pub(crate) struct Pairs<K, V>(K, V);

impl<K: Iterator, V: Iterator> Iterator for Pairs<K, V> {
    type Item = (K::Item, V::Item);

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next().zip(self.1.next())
    }
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Ord, V: Ord> Ord for Map<K, V> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.iter().cmp(other)
    }
}

impl<K: Ord, V: Ord> PartialOrd for Map<K, V> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<K: Debug, V: Debug> Debug for Map<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl<K: Ord + Borrow<Q>, Q: Ord + ?Sized, V> Index<&Q> for Map<K, V> {
    type Output = V;

    #[track_caller]
    fn index(&self, key: &Q) -> &V {
        self.get(key).expect("the map has the key")
    }
}

impl<K: Ord, V> Extend<(K, V)> for Map<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, pairs: I) {
        for (key, value) in pairs {
            self.insert(key, value);
        }
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for Map<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut map = Self::new();
        map.extend(pairs);
        map
    }
}

impl<K: Ord, V, const N: usize> From<[(K, V); N]> for Map<K, V> {
    fn from(pairs: [(K, V); N]) -> Self {
        Self::from_iter(pairs)
    }
}

impl<K, V> IntoIterator for Map<K, V> {
    type Item = (K, V);
    type IntoIter = Pairs<vec::IntoIter<K>, vec::IntoIter<V>>;

    fn into_iter(self) -> Self::IntoIter {
        Pairs(self.keys.into_iter(), self.values.into_iter())
    }
}

impl<'a, K, V> IntoIterator for &'a Map<K, V> {
    type Item = (&'a K, &'a V);
    type IntoIter = Pairs<slice::Iter<'a, K>, slice::Iter<'a, V>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    #[test]
    fn a_map_does_what_the_standard_one_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut own, mut standard) = (Map::new(), BTreeMap::new());
        for value in 0..2000 {
            let (key, earlier) = (random.u8(..30), (own.clone(), standard.clone()));
            match random.u8(..4) {
                0 => assert_eq!(own.insert(key, value), standard.insert(key, value)),
                1 => assert_eq!(own.remove(&key), standard.remove(&key)),
                2 => assert_eq!(
                    own.entry(key).and_modify(|old| *old += 1).or_default(),
                    standard.entry(key).and_modify(|old| *old += 1).or_default()
                ),
                _ => {
                    own.retain(|own, _| own % 11 != key);
                    standard.retain(|own, _| own % 11 != key);
                }
            }
            assert!(own.iter().eq(&standard));
            assert_eq!(own.cmp(&earlier.0), standard.cmp(&earlier.1));
            assert_eq!(own.first_key_from(&key), standard.keys().find(|&&own| own >= key));
        }
    }

    #[test]
    fn sets_combine_as_the_standard_ones_do() {
        let lists = [&[][..], &[3, 1, 3], &[2, 4], &[4, 1, 3]];
        for (one, other) in lists.iter().flat_map(|&one| lists.map(|other| (one, other))) {
            let [a, b] = [one, other].map(Set::from_iter);
            let [x, y] = [one, other].map(BTreeSet::from_iter);
            assert!((&a & &b).iter().eq(&(&x & &y)));
            assert!((&a | &b).iter().eq(&(&x | &y)));
            assert!((&a - &b).iter().eq(&(&x - &y)));
            assert_eq!((a.is_subset(&b), a.is_disjoint(&b)), (x.is_subset(&y), x.is_disjoint(&y)));
        }
    }
}
