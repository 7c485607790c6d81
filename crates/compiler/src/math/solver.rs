//! Decides whether linear constraints can have an integer solution.
//!
//! This is Pugh's Omega test. Equalities are solved first, which includes the GCD test. Then
//! unknowns are eliminated from the inequalities, which includes Banerjee's. The answer is exact,
//! except that it is "maybe" on overflow and past the budget.
//!
//! Macros are compiled without optimisation, and this is where they spend their time. Hence the
//! sparse rows, and the plain loops.

use super::{Monomial, Poly};
use crate::collections::Map;

const MOST_ROWS: usize = 400;
/// How many systems one question may split into.
const BUDGET: usize = 200;

/// No entry is `i128::MIN`, so negation is safe.
#[derive(Clone, Debug, Default)]
struct Row {
    /// By rising column. No coefficient is 0.
    terms: Vec<(usize, i128)>,
    constant: i128,
}

/// Whether some integers might make each of `zeros` zero and none of `naturals` negative.
///
/// A product of symbols counts as an unknown of its own, which can only add solutions.
pub(crate) fn may_hold<'p>(zeros: &'p [Poly], naturals: &'p [Poly]) -> bool {
    let mut columns = Map::<&Monomial, usize>::new();
    let mut row = |poly: &'p Poly| {
        let mut row = Row::default();
        for (monomial, coefficient) in poly.terms() {
            let next = columns.len();
            match monomial.0.len() {
                0 => row.constant = coefficient.into(),
                _ => row.terms.push((*columns.entry(monomial).or_insert(next), coefficient.into())),
            }
        }
        row.terms.sort_unstable_by_key(|term| term.0);
        row
    };
    let [zeros, naturals] = [zeros, naturals]
        .map(|polys| polys.iter().filter(|poly| !poly.is_lost()).map(&mut row).collect());
    solve(zeros, naturals, &mut { BUDGET }).unwrap_or(true)
}

/// `None` if it gave up.
fn solve(mut zeros: Vec<Row>, mut naturals: Vec<Row>, budget: &mut usize) -> Option<bool> {
    *budget = budget.checked_sub(1)?;
    while let Some(mut zero) = zeros.pop() {
        // Euclid's algorithm on the columns: each step is an invertible change of variables.
        while let Some(&(pivot, least)) = zero.terms.iter().min_by_key(|term| term.1.abs()) {
            let is_last = zero.terms.len() == 1;
            if is_last && zero.constant % least != 0 {
                return Some(false);
            }
            // The last unknown's value is known, so its column goes too.
            let quotients = zero.terms.iter().map(|&(column, entry)| (column, entry / least));
            let terms =
                quotients.filter(|&(column, entry)| entry != 0 && (is_last || column != pivot));
            let shift = Row { terms: terms.collect(), constant: zero.constant / least };
            for rows in [&mut zeros[..], &mut naturals, std::slice::from_mut(&mut zero)] {
                for row in rows {
                    match row.at(pivot) {
                        0 => {}
                        entry => *row = combine(1, row, -entry, &shift)?,
                    }
                }
            }
        }
        if zero.constant != 0 {
            return Some(false);
        }
    }
    eliminate(naturals, budget)
}

fn eliminate(mut new: Vec<Row>, budget: &mut usize) -> Option<bool> {
    let mut rows = Vec::new();
    loop {
        for row in new {
            if row.terms.is_empty() && row.constant < 0 {
                return Some(false);
            }
            add(&mut rows, row);
        }
        let Some((column, is_exact)) = easiest(&rows) else { return Some(true) };
        let bounds = Bounds::take(column, &mut rows);
        if rows.len() + bounds.lower.len() * bounds.upper.len() > MOST_ROWS {
            return None;
        }
        if !is_exact {
            return bounds.split(&rows, budget);
        }
        new = bounds.shadow(false)?;
    }
}

/// Of the rows that differ only in their constants, the tightest is kept.
fn add(rows: &mut Vec<Row>, mut row: Row) {
    let Some(&first) = row.terms.first() else { return };
    let divisor = row.terms.iter().fold(0, |divisor, term| gcd(divisor, term.1));
    row.terms.iter_mut().for_each(|term| term.1 /= divisor);
    row.constant = row.constant.div_euclid(divisor);
    for known in &mut *rows {
        if known.terms[0].0 == first.0 && known.terms == row.terms {
            return known.constant = known.constant.min(row.constant);
        }
    }
    rows.push(row);
}

/// The unknown whose elimination makes the fewest rows, and whether a real value between its bounds
/// implies an integer between them.
fn easiest(rows: &[Row]) -> Option<(usize, bool)> {
    // For the lower bounds and the upper: how many there are, and how many are not units.
    let mut counts: Vec<[[usize; 2]; 2]> = Vec::new();
    for row in rows {
        for &(column, entry) in &row.terms {
            if column >= counts.len() {
                counts.resize(column + 1, [[0; 2]; 2]);
            }
            let side = &mut counts[column][(entry < 0) as usize];
            *side = [side[0] + 1, side[1] + (entry != 1 && entry != -1) as usize];
        }
    }
    let (mut best, mut least) = (None, usize::MAX);
    for (column, &[[lower, steep_lower], [upper, steep_upper]]) in counts.iter().enumerate() {
        let is_exact = steep_lower == 0 || steep_upper == 0;
        let cost = lower * upper + if is_exact { 0 } else { MOST_ROWS * MOST_ROWS };
        if lower + upper > 0 && cost < least {
            (best, least) = (Some((column, is_exact)), cost);
        }
    }
    best
}

/// The rows that have one unknown.
struct Bounds {
    column: usize,
    lower: Vec<Row>,
    upper: Vec<Row>,
}

impl Bounds {
    fn take(column: usize, rows: &mut Vec<Row>) -> Self {
        let (mut bounds, mut index) = (Self { column, lower: Vec::new(), upper: Vec::new() }, 0);
        while index < rows.len() {
            match rows[index].at(column) {
                0 => index += 1,
                1.. => bounds.lower.push(rows.swap_remove(index)),
                _ => bounds.upper.push(rows.swap_remove(index)),
            }
        }
        bounds
    }

    /// The rows without the unknown. The real shadow holds if it has a real value. The dark one
    /// holds if the bounds are so far apart that it surely has an integer.
    fn shadow(&self, is_dark: bool) -> Option<Vec<Row>> {
        let mut rows = Vec::new();
        for lower in &self.lower {
            for upper in &self.upper {
                let (a, b) = (lower.at(self.column), -upper.at(self.column));
                let margin = if is_dark { (a - 1).checked_mul(b - 1)? } else { 0 };
                rows.push(combine(b, lower, a, upper)?.lowered(margin)?);
            }
        }
        Some(rows)
    }

    fn split(&self, rest: &[Row], budget: &mut usize) -> Option<bool> {
        if !solve(Vec::new(), [rest, &self.shadow(false)?].concat(), budget)? {
            return Some(false);
        }
        if solve(Vec::new(), [rest, &self.shadow(true)?].concat(), budget)? {
            return Some(true);
        }
        // A solution outside the dark shadow lies close to one of the lower bounds.
        let steepest = self.upper.iter().map(|upper| -upper.at(self.column)).max()?;
        for lower in &self.lower {
            let a = lower.at(self.column);
            for distance in 0..=(a.checked_mul(steepest - 1)? - steepest).div_euclid(steepest) {
                let all = [rest, &self.lower, &self.upper].concat();
                if solve(vec![lower.clone().lowered(distance)?], all, budget)? {
                    return Some(true);
                }
            }
        }
        Some(false)
    }
}

impl Row {
    fn at(&self, column: usize) -> i128 {
        let mut rest = &self.terms[..];
        while let [(own, entry), later @ ..] = rest {
            if *own == column {
                return *entry;
            }
            rest = later;
        }
        0
    }

    fn lowered(mut self, amount: i128) -> Option<Self> {
        self.constant = entry(1, self.constant, -1, amount)?;
        Some(self)
    }
}

/// `a * left + b * right`.
fn combine(a: i128, left: &Row, b: i128, right: &Row) -> Option<Row> {
    let mut terms = Vec::with_capacity(left.terms.len() + right.terms.len());
    let mut rests = (&left.terms[..], &right.terms[..]);
    loop {
        let (column, x, y);
        (column, x, y, rests) = match rests {
            ([(one, x), lefts @ ..], [(other, y), rights @ ..]) if *one == *other => {
                (*one, *x, *y, (lefts, rights))
            }
            ([(one, _), ..], [(other, y), rights @ ..]) if *other < *one => {
                (*other, 0, *y, (rests.0, rights))
            }
            ([(one, x), lefts @ ..], rights) => (*one, *x, 0, (lefts, rights)),
            ([], [(other, y), rights @ ..]) => (*other, 0, *y, (rests.0, rights)),
            ([], []) => {
                return Some(Row { terms, constant: entry(a, left.constant, b, right.constant)? });
            }
        };
        match entry(a, x, b, y)? {
            0 => {}
            sum => terms.push((column, sum)),
        }
    }
}

fn entry(a: i128, x: i128, b: i128, y: i128) -> Option<i128> {
    a.checked_mul(x)?.checked_add(b.checked_mul(y)?).filter(|&sum| sum != i128::MIN)
}

pub(crate) fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REACH: i128 = 4;

    /// From coefficients, then the constant.
    fn sparse(rows: &[Vec<i128>]) -> Vec<Row> {
        let row = |row: &Vec<i128>| {
            let (&constant, coefficients) = row.split_last().unwrap();
            let terms = coefficients.iter().copied().enumerate().filter(|term| term.1 != 0);
            Row { terms: terms.collect(), constant }
        };
        rows.iter().map(row).collect()
    }

    fn has_solution(zeros: &[Vec<i128>], naturals: &[Vec<i128>]) -> bool {
        let axis = || -REACH..=REACH;
        let mut points =
            axis().flat_map(|x| axis().flat_map(move |y| axis().map(move |z| [x, y, z, 1])));
        points.any(|point| {
            let value = |row: &Vec<i128>| row.iter().zip(point).map(|(a, x)| a * x).sum::<i128>();
            zeros.iter().all(|row| value(row) == 0) && naturals.iter().all(|row| value(row) >= 0)
        })
    }

    #[test]
    fn agrees_with_brute_force() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut solvable = 0;
        for _ in 0..5000 {
            let mut rows = |most: usize| -> Vec<Vec<i128>> {
                (0..random.usize(0..=most))
                    .map(|_| [7, 7, 7, 15].map(|reach| random.i128(-reach..=reach)).into())
                    .collect()
            };
            let (zeros, mut naturals) = (rows(2), rows(4));
            for (column, sign) in (0..3).flat_map(|column| [(column, 1), (column, -1)]) {
                let mut wall = vec![0, 0, 0, REACH];
                wall[column] = sign;
                naturals.push(wall);
            }
            let expected = has_solution(&zeros, &naturals);
            let answer = solve(sparse(&zeros), sparse(&naturals), &mut { usize::MAX });
            assert_eq!(answer, Some(expected), "{zeros:?} {naturals:?}");
            solvable += usize::from(expected);
        }
        assert!((1000..4000).contains(&solvable));
    }

    /// This has real solutions, and no integer one.
    #[test]
    fn looks_between_the_shadows() {
        let rows =
            || sparse(&[vec![11, 13, -27], vec![-11, -13, 45], vec![7, -9, 10], vec![-7, 9, 4]]);
        assert_eq!(solve(Vec::new(), rows(), &mut { BUDGET }), Some(false));
        assert_eq!(solve(Vec::new(), rows(), &mut 2), None);
    }

    #[test]
    fn gives_up_on_overflow() {
        let huge = i128::MAX / 2;
        assert_eq!(
            eliminate(sparse(&[vec![huge, huge - 1, 0], vec![-huge + 2, -huge + 5, -1]]), &mut {
                BUDGET
            }),
            None
        );
    }
}
