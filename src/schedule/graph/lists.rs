//! Many short lists in one allocation.

use std::ops::Index;

#[derive(Clone, Debug)]
pub(crate) struct Lists<T> {
    /// List `k` is `items[bounds[k]..bounds[k + 1]]`.
    bounds: Vec<u32>,
    items: Vec<T>,
}

impl<T> Default for Lists<T> {
    fn default() -> Self {
        Self { bounds: vec![0], items: Vec::new() }
    }
}

impl<T> Lists<T> {
    /// `count` lists, of the items that `pairs` gives with each list's index. It is called twice.
    pub(crate) fn grouped<I>(count: usize, pairs: impl Fn() -> I) -> Self
    where
        I: Iterator<Item = (usize, T)>,
        T: Copy + Default,
    {
        let mut bounds = vec![0; count + 1];
        pairs().for_each(|(list, _)| bounds[list + 1] += 1);
        // Each list's end starts at its beginning, and moves up as the list fills.
        let mut total = 0;
        for end in &mut bounds[1..] {
            total += std::mem::replace(end, total);
        }
        let mut items = vec![T::default(); total as usize];
        pairs().for_each(|(list, item)| {
            items[bounds[list + 1] as usize] = item;
            bounds[list + 1] += 1;
        });
        Self { bounds, items }
    }

    pub(crate) fn push(&mut self, list: impl IntoIterator<Item = T>) {
        // A list whose iterator panicked has left its first items behind.
        self.items.truncate(self.bounds[self.len()] as usize);
        self.items.extend(list);
        self.bounds.push(u32::try_from(self.items.len()).expect("the lists are too long"));
    }

    pub(crate) fn len(&self) -> usize {
        self.bounds.len() - 1
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &[T]> {
        self.bounds.windows(2).map(|ends| &self.items[ends[0] as usize..ends[1] as usize])
    }

    /// Every list, end to end.
    pub(crate) fn items(&self) -> &[T] {
        &self.items
    }
}

impl<T> Index<usize> for Lists<T> {
    type Output = [T];

    #[inline]
    fn index(&self, list: usize) -> &[T] {
        &self.items[self.bounds[list] as usize..self.bounds[list + 1] as usize]
    }
}

impl<T, L: IntoIterator<Item = T>> FromIterator<L> for Lists<T> {
    fn from_iter<I: IntoIterator<Item = L>>(lists: I) -> Self {
        let mut all = Self::default();
        lists.into_iter().for_each(|list| all.push(list));
        all
    }
}
