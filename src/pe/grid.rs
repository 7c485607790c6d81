//! PEs arranged as a Cartesian grid.

use std::array::from_fn;
use std::fmt;
use std::ops::Range;

use bytemuck::Pod;

use super::{Group, Pe};
use crate::barrier::Member;
use crate::call::Call;
use crate::node::Axis;

/// PEs arranged in `D` dimensions, in row-major order of their numbers. See [`Pe::grid`].
///
/// ```
/// cenju::Machine::new(4)?.run(|pe| {
///     let ring = pe.grid([0], [true]);
///     let mut cells = [0, pe.id(), 0];
///     ring.exchange_halos(&mut cells, [1], [1]);
///     assert_eq!(cells, [(pe.id() + 3) % 4, pe.id(), (pe.id() + 1) % 4]);
/// })?;
/// # Ok::<(), cenju::Error>(())
/// ```
pub struct Grid<'pe, const D: usize> {
    group: Group<'pe>,
    shape: [usize; D],
    periodic: [bool; D],
}

/// `$owner` comes before the name in messages, `$members` is the receiver in the example, and `$pe`
/// is the lifetime of the PE.
macro_rules! grid {
    ($owner:literal, $members:literal, $pe:lifetime) => {
        /// Arranges the members as a grid of that `shape`, whose `periodic` axes wrap around.
        ///
        /// Each 0 in `shape` is chosen so that the grid has all the members and is as square as it
        /// can be, with the longer axes first. Every member must make the same call, and it is a
        /// barrier.
        ///
        /// ```
        /// cenju::Machine::new(6)?.run(|pe| {
        #[doc = concat!("    assert_eq!(", $members, ".grid([0, 1, 0], [false; 3]).shape(), [3, 1, 2]);")]
        /// })?;
        /// # Ok::<(), cenju::Error>(())
        /// ```
        #[track_caller]
        pub fn grid<const D: usize>(&self, shape: [usize; D], periodic: [bool; D]) -> Grid<$pe, D> {
            let (pe, member) = self.membership();
            Grid::new(pe, member, shape, periodic, call!(concat!($owner, "grid")))
        }
    };
}

impl Pe {
    grid!("", "pe", '_);
}

impl<'pe> Group<'pe> {
    grid!("Group::", "pe.group(0)", 'pe);
}

impl<'pe, const D: usize> Grid<'pe, D> {
    fn new(
        pe: &'pe Pe,
        member: Member<'_>,
        wanted: [usize; D],
        periodic: [bool; D],
        call: Call,
    ) -> Self {
        let shape = pe.attempt(|node| {
            let pes = member.size();
            let shape = complete(wanted, pes).ok_or_else(|| {
                node.misuse(call, format_args!("no grid of shape {wanted:?} has {pes} PEs"))
            })?;
            for (extent, wraps) in shape.into_iter().zip(periodic) {
                let arguments = [("axes", D), ("extent", extent), ("periodic", wraps.into())];
                node.agree(member, call, &arguments)?;
            }
            Ok(shape)
        });
        Self { group: Group::split_from(pe, member, 0, call), shape, periodic }
    }

    /// The number of PEs along each axis.
    ///
    /// ```
    /// let shapes = cenju::Machine::new(4)?.run(|pe| pe.grid([0, 0], [false; 2]).shape())?;
    /// assert_eq!(shapes, [[2, 2]; 4]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn shape(&self) -> [usize; D] {
        self.shape
    }

    /// This PE's place along each axis.
    ///
    /// ```
    /// let places = cenju::Machine::new(4)?.run(|pe| pe.grid([2, 2], [false; 2]).coordinates())?;
    /// assert_eq!(places, [[0, 0], [0, 1], [1, 0], [1, 1]]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn coordinates(&self) -> [usize; D] {
        from_fn(|axis| self.group.rank() / self.stride(axis) % self.shape[axis])
    }

    /// The number of the PE at `offset` from this one, or `None` beyond an edge that does not wrap.
    ///
    /// ```
    /// let machine = cenju::Machine::new(4)?;
    /// let diagonal = machine.run(|pe| pe.grid([2, 2], [false, true]).neighbour([1, 1]))?;
    /// assert_eq!(diagonal, [Some(3), Some(2), None, None]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn neighbour(&self, offset: [isize; D]) -> Option<usize> {
        let (own, mut rank) = (self.coordinates(), 0);
        for (axis, extent) in self.shape.into_iter().enumerate() {
            let place = if self.periodic[axis] {
                (own[axis] + offset[axis].rem_euclid(extent as isize) as usize) % extent
            } else {
                own[axis].checked_add_signed(offset[axis]).filter(|&place| place < extent)?
            };
            rank = rank * extent + place;
        }
        Some(self.group.members()[rank])
    }

    /// This PE's block of an array with those `extents`. Along an axis the blocks differ in length
    /// by at most 1, and the longer come first.
    ///
    /// ```
    /// let blocks = cenju::Machine::new(2)?.run(|pe| pe.grid([2, 1], [false; 2]).block([5, 8]))?;
    /// assert_eq!(blocks, [[0..3, 0..8], [3..5, 0..8]]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    pub fn block(&self, extents: [usize; D]) -> [Range<usize>; D] {
        let own = self.coordinates();
        from_fn(|axis| {
            let (cells, pes) = (extents[axis], self.shape[axis]);
            let start = |place: usize| place * (cells / pes) + place.min(cells % pes);
            start(own[axis])..start(own[axis] + 1)
        })
    }

    /// The group of the PEs whose coordinates differ from this one's only along `axis`. Every PE of
    /// the grid must call this, and it is a barrier.
    ///
    /// ```
    /// let machine = cenju::Machine::new(4)?;
    /// let columns = machine.run(|pe| pe.grid([2, 2], [false; 2]).along(0).members().to_vec())?;
    /// assert_eq!(columns, [[0, 2], [1, 3], [0, 2], [1, 3]]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn along(&self, axis: usize) -> Group<'pe> {
        let ((pe, member), call) = (self.group.membership(), call!("Grid::along"));
        pe.attempt(|node| {
            if axis >= D {
                return Err(node.misuse(call, format_args!("the grid has no axis {axis}")));
            }
            node.agree(member, call, &[("axis", axis)])
        });
        let first = member.rank - self.coordinates()[axis] * self.stride(axis);
        Group::split_from(pe, member, first, call)
    }

    /// Fills the halo around this PE's `cells` from its neighbours' interiors, corners included.
    ///
    /// `cells` is in row-major order, with `halo[axis] + interior[axis] + halo[axis]` cells along
    /// each axis. Every PE of the grid must call this with the same `halo`, and waits only for its
    /// neighbours. A PE may be its own neighbour.
    ///
    /// Beyond an edge that does not wrap, the halo is the program's, for its boundary values. Where
    /// that part overlaps a neighbour's, it gets the neighbour's values.
    ///
    /// ```
    /// let blocks = cenju::Machine::new(2)?.run(|pe| {
    ///     let own = pe.id() + 1;
    ///     let mut rows = [[0, 0], [own, 10 * own], [0, 0]];
    ///     pe.grid([2, 1], [false; 2]).exchange_halos(rows.as_flattened_mut(), [1, 2], [1, 0]);
    ///     rows
    /// })?;
    /// assert_eq!(blocks, [[[0, 0], [1, 10], [2, 20]], [[1, 10], [2, 20], [0, 0]]]);
    /// # Ok::<(), cenju::Error>(())
    /// ```
    #[track_caller]
    pub fn exchange_halos<T: Pod>(&self, cells: &mut [T], interior: [usize; D], halo: [usize; D]) {
        let call = call!("Grid::exchange_halos", T);
        let axes: [Axis; D] = from_fn(|axis| {
            let towards =
                |side| self.neighbour(from_fn(|other| if other == axis { side } else { 0 }));
            Axis { interior: interior[axis], halo: halo[axis], neighbours: [-1, 1].map(towards) }
        });
        self.group
            .pe
            .perform(|node| node.exchange_halos(self.group.next_tag(), cells, &axes, call));
    }

    /// How far apart the ranks of neighbours along `axis` are.
    fn stride(&self, axis: usize) -> usize {
        self.shape[axis + 1..].iter().product()
    }
}

impl<const D: usize> fmt::Debug for Grid<'_, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("Grid").field("shape", &self.shape).field("periodic", &self.periodic))
            .field("coordinates", &self.coordinates())
            .finish()
    }
}

/// Replaces the zeros of `shape` so that its product is `pes`.
fn complete<const D: usize>(mut shape: [usize; D], pes: usize) -> Option<[usize; D]> {
    let given = shape.iter().try_fold(1_usize, |all, &extent| all.checked_mul(extent.max(1)))?;
    let rest = pes.is_multiple_of(given).then_some(pes / given)?;
    let open = Vec::from_iter(shape.iter_mut().filter(|extent| **extent == 0));
    let chosen = factors(rest, open.len(), rest)?;
    open.into_iter().zip(chosen).for_each(|(extent, factor)| *extent = factor);
    Some(shape)
}

/// `count` factors of `product` in falling order, none above `most`, and as even as they can be.
#[inline]
fn factors(product: usize, count: usize, most: usize) -> Option<Vec<usize>> {
    if count == 0 {
        return (product == 1).then(Vec::new);
    }
    let mut divisors = (1..=most).filter(|&first| product.is_multiple_of(first));
    divisors
        .find_map(|first| Some([vec![first], factors(product / first, count - 1, first)?].concat()))
}
