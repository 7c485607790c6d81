//! Takes flat subscripts apart: `i * n + j` becomes the coordinates `i` and `j`.
//!
//! If `q * s + r == q' * s + r'`, and both remainders are in `0..s`, then `q == q'` and `r == r'`.
//! That range is an obligation, so the choice of strides here is only a guess, and a bad guess
//! costs speed and nothing else.

use std::cmp::Reverse;
use std::rc::Rc;

use super::parts::{self, Bases};
use super::{ArrayRef, Axis, Bounds, Domain, Hazard, Model, Obligation};
use crate::collections::{Map, Set};
use crate::ir::{ArrayId, Region, VariableId};
use crate::math::{Poly, Symbol};
use crate::target::Feature;

/// A literal step this long is taken for a row, beside a step of unknown length.
const LEAST_ROW: i64 = 16;

pub(super) fn arrays(region: &Region, model: &mut Model, bases: &Bases) {
    let Model { accesses, bounds, obligations, optional_obligations, axes, .. } = model;
    for (id, array) in region.array_ids().zip(&region.arrays).filter(|(id, own)| own.class == *id) {
        // Arrays that trade places are compared with each other, and so are taken apart alike.
        let mut references: Vec<_> =
            accesses.values_mut().filter(|reference| reference.class == id).collect();
        references.iter_mut().for_each(|reference| reference.coordinates.clear());
        let own = match bases.get(&id) {
            Some(bases) => in_parts(references, bases, bounds, obligations),
            None => {
                let obligations =
                    if array.is_written { &mut *obligations } else { &mut *optional_obligations };
                let along = |dimension| {
                    let grid = Grid::of(&references, dimension, &0.into(), bounds);
                    // Messages are made of whole rows, and so need to know which stride is the row's.
                    let grid = if !region.target.has(Feature::RemoteReads) {
                        obligations.extend(grid.positive_strides(id));
                        grid
                    } else {
                        grid.in_any_order(&references, bounds)
                    };
                    grid.apply(&mut references, obligations)
                };
                (0..array.depth).flat_map(along).collect()
            }
        };
        axes.insert(id, own);
    }
}

/// The first coordinate is the number of the part. No one set of axes describes all the parts, so
/// those returned say only how many coordinates there are.
fn in_parts(
    mut references: Vec<&mut ArrayRef>,
    bases: &[Poly],
    bounds: &Map<VariableId, Bounds>,
    obligations: &mut Vec<Obligation>,
) -> Vec<Axis> {
    let mut done = Vec::new();
    for (base, number) in bases.iter().zip(0_i64..) {
        let is_own = |reference: &mut &mut ArrayRef| parts::base(reference).as_ref() == Some(base);
        let mut own = Vec::from_iter(references.extract_if(.., is_own));
        own.iter_mut().for_each(|reference| reference.coordinates.push(Some(number.into())));
        if own.iter().any(|reference| reference.is_write()) {
            Grid::of(&own, 0, base, bounds).in_any_order(&own, bounds).apply(&mut own, obligations);
        }
        done.extend(own);
    }
    let count = done.iter().map(|reference| reference.coordinates.len()).max().unwrap_or(0);
    done.iter_mut().for_each(|reference| reference.coordinates.resize(count, Some(0.into())));
    (0..count).map(|_| Axis { dimension: 0, stride: 1.into(), base: 0.into() }).collect()
}

/// One way to take a subscript apart, in each access to an array.
struct Grid {
    dimension: usize,
    origin: Poly,
    /// The last has a stride of 1.
    axes: Vec<Axis>,
    /// By axis, and then by access.
    coordinates: Vec<Vec<Option<Poly>>>,
    obligations: Vec<Obligation>,
}

impl Grid {
    /// Subscripts are counted from `origin`.
    fn of(
        references: &[&mut ArrayRef],
        dimension: usize,
        origin: &Poly,
        bounds: &Map<VariableId, Bounds>,
    ) -> Self {
        Self::with(strides(references, dimension, bounds), references, dimension, origin, bounds)
    }

    fn with(
        strides: Vec<Poly>,
        references: &[&mut ArrayRef],
        dimension: usize,
        origin: &Poly,
        bounds: &Map<VariableId, Bounds>,
    ) -> Self {
        let from_origin =
            |reference: &&mut ArrayRef| Some(reference.subscripts[dimension].as_ref()? - origin);
        let mut rests = Vec::from_iter(references.iter().map(from_origin));
        let (mut axes, mut coordinates, mut obligations) = (Vec::new(), Vec::new(), Vec::new());
        for stride in strides {
            let stride = dividing(stride, &rests);
            let mut splits: Vec<_> = (references.iter().zip(&rests))
                .map(|(reference, rest)| {
                    Split::of(rest.as_ref()?, &stride, &reference.domain.counters, bounds)
                })
                .collect();
            drop_common_offset(&mut splits);
            shift_to_row_start(&mut splits);
            let rows = splits.iter().flatten().filter(|split| split.names_a_row());
            let of_rows: Set<_> = rows.flat_map(Split::symbols).chain(stride.symbols()).collect();
            let (mut base, mut own) = (Poly::default(), Vec::new());
            for ((reference, rest), split) in references.iter().zip(&mut rests).zip(splits) {
                let split = split.filter(|split| {
                    split.names_a_row() || split.stays_in_first_row(&stride, &of_rows)
                });
                if let (Some(Split { quotient, remainder, .. }), Some(whole)) = (&split, &rest) {
                    base = &(whole - remainder) - &(quotient * &stride);
                }
                let coordinate;
                (coordinate, *rest) = split.map(|split| (split.quotient, split.remainder)).unzip();
                own.push(coordinate);
                if let Some(rest) = rest {
                    let (last, hazard) = (&stride + -1, Hazard::OutOfRow(reference.class));
                    obligations.extend(Obligation::between(
                        &0.into(),
                        rest,
                        &last,
                        &reference.domain,
                        hazard,
                    ));
                }
            }
            axes.push(Axis { dimension, stride, base });
            coordinates.push(own);
        }
        axes.push(Axis { dimension, stride: 1.into(), base: 0.into() });
        coordinates.push(rests);
        Self { dimension, origin: origin.clone(), axes, coordinates, obligations }
    }

    /// In `a[i * across + j * along]` either stride may be the greater. If each order of the strides
    /// gives the same coordinates, only the obligations of the true order need hold.
    fn in_any_order(self, references: &[&mut ArrayRef], bounds: &Map<VariableId, Bounds>) -> Self {
        let strides = Vec::from_iter(self.axes.iter().map(|axis| &axis.stride));
        let may_lead = |stride: &Poly| {
            stride.as_constant().map_or(stride.degree() == 1, |literal| literal >= LEAST_ROW)
        };
        let orders: &[&[usize]] = match strides.split_last() {
            Some((_, rest)) if rest.iter().any(|stride| !may_lead(stride)) => return self,
            Some((_, rest)) if rest.iter().all(|stride| stride.degree() == 0) => return self,
            Some((_, [_, _])) => &[&[0, 1], &[1, 0]],
            Some((_, [_, _, _])) => {
                &[&[0, 1, 2], &[0, 2, 1], &[1, 0, 2], &[1, 2, 0], &[2, 0, 1], &[2, 1, 0]]
            }
            _ => return self,
        };
        let mut obligations = Vec::new();
        for order in orders {
            let sorted = order.iter().map(|&axis| strides[axis].clone()).collect();
            let other = Self::with(sorted, references, self.dimension, &self.origin, bounds);
            let places = order.iter().copied().chain([order.len()]);
            if !places.map(|axis| &self.coordinates[axis]).eq(&other.coordinates) {
                return self;
            }
            // Equal strides count as being in their first order, so just one order is true.
            let gap = |pair: &[usize]| {
                &(strides[pair[0]] - strides[pair[1]]) + -i64::from(pair[0] > pair[1])
            };
            let is_true = [Vec::from_iter(order.windows(2).map(gap))];
            obligations.extend(
                other.obligations.into_iter().map(|obligation| obligation.within(&is_true)),
            );
        }
        Self { obligations, ..self }
    }

    /// A message names elements by their coordinates, even if no access with some stride is reached.
    fn positive_strides(&self, class: ArrayId) -> impl Iterator<Item = Obligation> {
        let domain = Rc::new(Domain {
            counters: Vec::new(),
            cases: vec![Vec::new()],
            congruences: Vec::new(),
        });
        self.axes.iter().map(move |axis| Obligation {
            natural: &axis.stride + -1,
            domain: domain.clone(),
            otherwise: Hazard::OutOfRow(class),
        })
    }

    /// Appends the coordinates to those of `references`.
    fn apply(
        self,
        references: &mut [&mut ArrayRef],
        obligations: &mut Vec<Obligation>,
    ) -> Vec<Axis> {
        for along in self.coordinates {
            references
                .iter_mut()
                .zip(along)
                .for_each(|(reference, own)| reference.coordinates.push(own));
        }
        obligations.extend(self.obligations);
        self.axes
    }
}

/// In `a[(2 * i + 1) * n * m + 2 * j * m]`, what the planes leave is no multiple of `2 * m`, but is one of `m`.
fn dividing(stride: Poly, rests: &[Option<Poly>]) -> Poly {
    let (unit, _) = stride.divide(&stride.leading_coefficient().into());
    let leaves_rows = |rest: &Poly| rest.divide(&stride).1.divide(&unit).0.degree() > 0;
    let is_term = stride.terms().count() == 1 && stride.degree() > 0;
    if is_term && rests.iter().flatten().any(leaves_rows) { unit } else { stride }
}

/// In `a[offset + i * stride]` the offset need not be less than the stride, if all rows share it.
fn drop_common_offset(splits: &mut [Option<Split>]) {
    let mut offsets =
        splits.iter().flatten().filter(|split| split.names_a_row()).map(|split| &split.remainder);
    let Some(offset) = offsets.next().filter(|offset| offset.is_invariant()).cloned() else {
        return;
    };
    if offsets.all(|other| *other == offset) {
        for split in splits {
            split.take_if(|split| split.remainder != offset);
            split.iter_mut().for_each(|split| split.remainder = Poly::default());
        }
    }
}

/// In `a[base + i * n + j]` a row may begin anywhere, so long as all accesses agree on where.
fn shift_to_row_start(splits: &mut [Option<Split>]) {
    let has_base = |split: &Split| {
        let is_invariant = |symbols: &[Symbol]| {
            !symbols.is_empty() && symbols.iter().all(|&symbol| Poly::from(symbol).is_invariant())
        };
        split.remainder.terms().any(|(monomial, _)| is_invariant(&monomial.0))
    };
    let lows: Option<Vec<_>> =
        splits.iter().flatten().map(|split| has_base(split).then(|| split.low_end())).collect();
    let Some(lows @ [first, ..]) = lows.as_deref() else { return };
    let Some(gaps) =
        lows.iter().map(|&low| (low - first).as_constant()).collect::<Option<Vec<_>>>()
    else {
        return;
    };
    let start = *first + gaps.into_iter().min().unwrap_or(0);
    for Split { remainder, ends: [first, last], .. } in splits.iter_mut().flatten() {
        [remainder, first, last].into_iter().for_each(|value| *value = &*value - &start);
    }
}

/// What the counters are multiplied by, largest first as far as one can tell.
fn strides(
    references: &[&mut ArrayRef],
    dimension: usize,
    bounds: &Map<VariableId, Bounds>,
) -> Vec<Poly> {
    let (mut candidates, mut widths) = (Vec::new(), Vec::new());
    for reference in references {
        let Some(subscript) = &reference.subscripts[dimension] else { continue };
        // In `w[i - tile * k]`, where `i` begins at `tile * k`, the tiles do not move the subscript.
        let from_starts =
            reference.domain.counters.iter().rev().fold(subscript.clone(), |poly, id| {
                poly.substitute(*id, &(&Poly::counter(*id) + &bounds[id].start))
            });
        let steps: Vec<_> = (reference.domain.counters.iter())
            .filter(|&&counter| from_starts.is_lost() || from_starts.has_counter(counter))
            .map(|&counter| subscript.coefficient(counter))
            .filter(|step| step.leading_coefficient() != 0)
            .map(|step| if step.leading_coefficient() < 0 { -&step } else { step })
            .collect();
        let is_unit = |id: &&VariableId| subscript.coefficient(**id).as_constant() == Some(1);
        let units = reference.domain.counters.iter().filter(is_unit);
        widths.extend(units.map(|id| &bounds[id].end - &bounds[id].start));
        // A literal is a stride only beside a step that may be smaller, as in `i * 64 + j`.
        let least = steps.iter().map(|step| step.as_constant().unwrap_or(LEAST_ROW - 1)).min();
        let strides = steps
            .iter()
            .filter(|step| step.as_constant().is_none_or(|literal| Some(literal) > least));
        candidates.extend(strides.map(|stride| (stride.clone(), steps.len())));
    }
    // Of `n`, `2 * n` and the diagonal's `n + 1`, the row is `n`.
    candidates.sort_by_key(|(stride, counters)| (stride.leading_coefficient(), *counters == 1));
    let mut strides: Vec<Poly> = Vec::new();
    for (candidate, _) in candidates {
        if !strides
            .iter()
            .any(|stride| *stride == candidate || is_about_a_multiple(&candidate, stride))
        {
            strides.push(candidate);
        }
    }
    // The sorts are stable, so among equals the outer loop's stride comes first. But a stride that
    // is the length of a run of neighbours, as a tile's side is, comes just above those.
    strides.sort_by_key(|stride| {
        (Reverse((stride.degree(), stride.as_constant())), widths.contains(stride))
    });
    strides
}

fn is_about_a_multiple(large: &Poly, small: &Poly) -> bool {
    let (factor, remainder) = large.divide(small);
    large.degree() > 0 && factor.as_constant().is_some() && remainder.as_constant().is_some()
}

/// A subscript as `quotient * stride + remainder`, with the remainder likely to be in `0..stride`.
struct Split {
    quotient: Poly,
    remainder: Poly,
    /// The remainder in the first iteration and in the last.
    ends: [Poly; 2],
}

impl Split {
    fn of(
        subscript: &Poly,
        stride: &Poly,
        counters: &[VariableId],
        bounds: &Map<VariableId, Bounds>,
    ) -> Option<Self> {
        let (quotient, remainder) = subscript.divide(stride);
        let at = |end: fn(&Bounds) -> Poly| {
            let substitute = |value: Poly, counter: &VariableId| {
                value.substitute(*counter, &end(&bounds[counter]))
            };
            counters.iter().rev().fold(remainder.clone(), substitute)
        };
        let ends = [at(|bounds| bounds.start.clone()), at(|bounds| &bounds.end + -1)];
        let twice_typical = &ends[0] + &ends[1];
        let carry = match (stride.as_constant(), twice_typical.as_constant()) {
            (Some(stride), Some(twice_typical)) => (twice_typical / 2).div_euclid(stride),
            (Some(stride), None) => (remainder.constant_term() + stride / 2).div_euclid(stride),
            (None, _)
                if ends[0].as_constant().is_some_and(|first| first >= 0)
                    && remainder.leading_coefficient() > 0 =>
            {
                0
            }
            // `i * n + n - 1` divides into `i + 1` and -1, but is the end of row `i`.
            (None, _) => -i64::from(twice_typical.leading_coefficient() < 0),
        };
        let (quotient, remainder) = (&quotient + carry, &remainder - &(stride * &carry.into()));
        let width = (&ends[1] - &ends[0]).as_constant();
        let spans_rows =
            width.zip(stride.as_constant()).is_some_and(|(width, stride)| width.abs() >= stride);
        (quotient.is_affine() && remainder.is_affine() && !spans_rows).then_some(Self {
            quotient,
            remainder,
            ends,
        })
    }

    fn low_end(&self) -> &Poly {
        &self.ends[usize::from((&self.ends[1] - &self.ends[0]).leading_coefficient() < 0)]
    }

    fn names_a_row(&self) -> bool {
        self.quotient.as_constant() != Some(0)
    }

    /// `a[j]` may be the first row, but it may as well run through them all. It is taken for a
    /// row only if its range is spelt with the symbols that rows are.
    fn stays_in_first_row(&self, stride: &Poly, of_rows: &Set<Symbol>) -> bool {
        self.ends.iter().all(|end| end.degree() <= stride.degree().max(1))
            && self.symbols().all(|symbol| of_rows.contains(&symbol))
    }

    fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.ends.iter().flat_map(Poly::symbols)
    }
}
