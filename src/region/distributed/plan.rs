//! Works out who sends what to whom, so that each PE gets the part of an array that it wants.

use std::sync::Arc;

use super::coordinates::Spans;
use super::indices;
use super::link::Link;
use super::message::Message;
use super::ownership::{Indices, Key, Ownership, Plan, Use};
use super::replica::{Part, Replica};
use super::section::Section;

impl Part<'_> {
    /// Its plan, and whether the elements are fresh. `None` if every PE has all of them.
    ///
    /// # Safety
    ///
    /// As for [`Link::fetch`]. All PEs call it together.
    #[inline]
    pub(super) unsafe fn plan(&self, link: Link<'_>) -> Option<(Arc<Plan>, bool)> {
        let replica = self.replica;
        if self.is_for_shares && replica.share().is_none()
            || replica.with_ownership(|own| own.layout.is_all())
        {
            return None;
        }
        let key = self.key();
        if let Some(known) = replica.with_ownership(|own| own.refresh(&key)) {
            return Some(known);
        }
        let plan = Arc::new(match self.indices {
            // SAFETY: the contract is the same.
            Some(_) => replica.plan_by_request(link, unsafe { self.wanted(link) }),
            None => replica.plan_for(link, &self.section),
        });
        replica.with_ownership(|own| own.remember(key, plan.clone()));
        Some((plan, false))
    }

    #[inline]
    fn key(&self) -> Key {
        let indices = self.indices.as_ref().map(|(usage, part)| {
            let (array, version) = (part.replica, part.replica.with_ownership(|own| own.version));
            let array = (array.name, array.share().map(|own| own.id));
            Box::new(Indices { usage: *usage, array, version, key: part.key() })
        });
        Key { axes: self.replica.axes.clone(), section: self.section.clone(), indices }
    }

    /// By this PE. It fetches the indices that it needs in order to tell.
    #[inline]
    unsafe fn wanted(&self, link: Link<'_>) -> Option<Spans> {
        let all = self.replica.spans(&[(&self.section, link.pe.id())]);
        let Some((usage, part)) = &self.indices else { return all };
        let Some(read) = part.replica.read_integers else { return all };
        let mut indices = Message::default();
        // SAFETY: the caller's contract is the same.
        let spans = unsafe {
            link.fetch(std::slice::from_ref(part));
            part.wanted(link)
        };
        part.replica.add(&spans?, &mut indices);
        let (Use::Subscripts(dimension) | Use::Bounds(dimension)) = *usage;
        let (all, extent) = (all?, self.replica.extents[dimension]);
        let mut named = all.clone();
        // SAFETY: the reader is that array's, and a region never writes an array that it takes for indices.
        named.0[dimension] = unsafe { indices::subscripts(*usage, indices.runs(), read, extent) };
        all.intersection(&named)
    }
}

impl Replica<'_> {
    /// Each PE can tell what every other wants.
    #[inline]
    pub(super) fn plan_for(&self, link: Link<'_>, section: &Section) -> Plan {
        let own = link.pe.id();
        self.with_ownership(|Ownership { axes, layout, .. }| {
            let moved = |from, to| match *axes == self.axes {
                true => self.spans(&[(layout, from), (section, to), (&self.hull, to)]),
                false => self.spans(&[(section, to)])?.intersection(&Spans::of(
                    &[(layout, from)],
                    axes,
                    &self.extents,
                )?),
            };
            Plan {
                wanted: self.spans(&[(section, own)]),
                sends: link.others().filter_map(|to| Some((to, moved(own, to)?))).collect(),
                receives: link
                    .others()
                    .filter_map(|from| Some((from, moved(from, own)?)))
                    .collect(),
            }
        })
    }

    /// Only this PE knows what it wants, so it tells the owners.
    #[inline]
    fn plan_by_request(&self, link: Link<'_>, wanted: Option<Spans>) -> Plan {
        let receives = self.with_ownership(|Ownership { axes, layout, .. }| {
            let request = |from| {
                let owned = Spans::of(&[(layout, from), (&self.hull, from)], axes, &self.extents)?;
                Some((from, wanted.as_ref()?.intersection(&owned)?))
            };
            Vec::from_iter(link.others().filter_map(request))
        });
        let mut requests = vec![Vec::new(); link.pe.count()];
        for (from, Spans(dimensions)) in &receives {
            for (dimension, spans) in dimensions.iter().enumerate() {
                requests[*from].extend(spans.iter().map(|span| [dimension, span.start, span.end]));
            }
        }
        let requested = |(to, request): (usize, Vec<[usize; 3]>)| {
            let along =
                |spans: &[[usize; 3]]| spans.iter().map(|&[_, start, end]| start..end).collect();
            let dimensions = request.chunk_by(|one, next| one[0] == next[0]).map(along);
            (!request.is_empty()).then(|| (to, Spans(dimensions.collect())))
        };
        let sends =
            link.pe.all_to_all(requests).into_iter().enumerate().filter_map(requested).collect();
        Plan { wanted, sends, receives }
    }
}
