//! Decides whether linear constraints can have an integer solution.
//!
//! This is Pugh's Omega test. Equalities are solved first, which includes the GCD test. Then
//! unknowns are eliminated from the inequalities, which includes Banerjee's. The answer is exact,
//! except that it is "maybe" on overflow and past the budget.

use std::collections::BTreeMap;

use crate::poly::{Monomial, Poly};

/// Coefficients, then the constant.
type Row = Vec<i128>;

const MOST_ROWS: usize = 400;
/// How many systems one question may split into.
const BUDGET: usize = 200;

/// Whether some integers might make each of `zeros` zero and none of `naturals` negative.
///
/// A product of symbols counts as an unknown of its own, which can only add solutions.
pub(crate) fn may_hold(zeros: &[Poly], naturals: &[Poly]) -> bool {
    let mut columns = BTreeMap::<&Monomial, usize>::new();
    for (monomial, _) in zeros.iter().chain(naturals).flat_map(Poly::terms) {
        if !monomial.0.is_empty() {
            let next = columns.len();
            columns.entry(monomial).or_insert(next);
        }
    }
    let rows = |polys: &[Poly]| {
        let row = |poly: &Poly| {
            let mut row = vec![0; columns.len() + 1];
            for (monomial, coefficient) in poly.terms() {
                row[columns.get(monomial).copied().unwrap_or(columns.len())] = coefficient.into();
            }
            row
        };
        polys.iter().filter(|poly| !poly.is_lost()).map(row).collect()
    };
    solve(rows(zeros), rows(naturals), &mut { BUDGET }).unwrap_or(true)
}

/// `None` if it gave up.
fn solve(mut zeros: Vec<Row>, mut naturals: Vec<Row>, budget: &mut usize) -> Option<bool> {
    *budget = budget.checked_sub(1)?;
    while let Some(mut zero) = zeros.pop() {
        // Euclid's algorithm on the columns: each step is an invertible change of variables.
        loop {
            let unknowns = || (0..zero.len() - 1).filter(|&column| zero[column] != 0);
            let constant = zero[zero.len() - 1];
            let Some(pivot) = unknowns().min_by_key(|&column| zero[column].unsigned_abs()) else {
                if constant != 0 {
                    return Some(false);
                }
                break;
            };
            let is_last = unknowns().count() == 1;
            if is_last && constant % zero[pivot] != 0 {
                return Some(false);
            }
            let mut shift: Row = zero.iter().map(|entry| entry / zero[pivot]).collect();
            // The last unknown's value is known, so its column goes too.
            shift[pivot] = is_last.into();
            for row in zeros.iter_mut().chain(&mut naturals).chain([&mut zero]) {
                *row = combine(1, row, row[pivot].checked_neg()?, &shift)?;
            }
        }
    }
    eliminate(naturals, budget)
}

fn eliminate(mut rows: Vec<Row>, budget: &mut usize) -> Option<bool> {
    loop {
        let mut tightest = BTreeMap::<Row, i128>::new();
        for mut row in rows {
            let constant = row.pop()?;
            match row.iter().fold(0, |divisor, &entry| gcd(divisor, entry)) {
                0 if constant < 0 => return Some(false),
                0 => {}
                divisor => {
                    row.iter_mut().for_each(|entry| *entry /= divisor);
                    let known = tightest.entry(row).or_insert(i128::MAX);
                    *known = constant.div_euclid(divisor).min(*known);
                }
            }
        }
        rows = tightest.into_iter().map(|(row, constant)| [row, vec![constant]].concat()).collect();

        let Some(first) = rows.first() else { return Some(true) };
        let all_bounds = (0..first.len() - 1).map(|column| Bounds::of(column, &rows));
        let bounds = all_bounds
            .filter(|bounds| !bounds.lower.is_empty() || !bounds.upper.is_empty())
            .min_by_key(|bounds| (!bounds.is_exact(), bounds.lower.len() * bounds.upper.len()))?;
        if rows.len() + bounds.lower.len() * bounds.upper.len() > MOST_ROWS {
            return None;
        }
        if !bounds.is_exact() {
            return bounds.split(budget);
        }
        rows = bounds.shadow(false)?;
    }
}

/// A system as seen from one unknown.
struct Bounds<'a> {
    column: usize,
    rows: &'a [Row],
    lower: Vec<&'a Row>,
    upper: Vec<&'a Row>,
}

impl<'a> Bounds<'a> {
    fn of(column: usize, rows: &'a [Row]) -> Self {
        let with_sign = |sign| rows.iter().filter(|row| row[column].signum() == sign).collect();
        Self { column, rows, lower: with_sign(1), upper: with_sign(-1) }
    }

    /// Whether a real value between the bounds implies an integer between them.
    fn is_exact(&self) -> bool {
        [&self.lower, &self.upper]
            .iter()
            .any(|side| side.iter().all(|row| row[self.column].abs() == 1))
    }

    /// The system without the unknown. The real shadow holds if it has a real value. The dark one
    /// holds if the bounds are so far apart that it surely has an integer.
    fn shadow(&self, is_dark: bool) -> Option<Vec<Row>> {
        let mut rows: Vec<_> =
            self.rows.iter().filter(|row| row[self.column] == 0).cloned().collect();
        for (lower, upper) in
            self.lower.iter().flat_map(|lower| self.upper.iter().map(move |upper| (lower, upper)))
        {
            let (a, b) = (lower[self.column], -upper[self.column]);
            let margin = if is_dark { (a - 1).checked_mul(b - 1)? } else { 0 };
            rows.push(lowered(&combine(b, lower, a, upper)?, margin)?);
        }
        Some(rows)
    }

    fn split(&self, budget: &mut usize) -> Option<bool> {
        if !solve(Vec::new(), self.shadow(false)?, budget)? {
            return Some(false);
        }
        if solve(Vec::new(), self.shadow(true)?, budget)? {
            return Some(true);
        }
        // A solution outside the dark shadow lies close to one of the lower bounds.
        let steepest = self.upper.iter().map(|upper| -upper[self.column]).max()?;
        for lower in &self.lower {
            let a = lower[self.column];
            for distance in 0..=(a.checked_mul(steepest - 1)? - steepest).div_euclid(steepest) {
                if solve(vec![lowered(lower, distance)?], self.rows.to_vec(), budget)? {
                    return Some(true);
                }
            }
        }
        Some(false)
    }
}

/// `row` with `amount` taken from its constant.
fn lowered(row: &Row, amount: i128) -> Option<Row> {
    let (constant, coefficients) = row.split_last()?;
    Some(
        [coefficients, &[constant.checked_sub(amount).filter(|&rest| rest != i128::MIN)?]].concat(),
    )
}

/// `a * left + b * right`. No entry of the result is `i128::MIN`, so negation is safe.
fn combine(a: i128, left: &Row, b: i128, right: &Row) -> Option<Row> {
    let entry = |(x, y): (&i128, &i128)| {
        a.checked_mul(*x)?.checked_add(b.checked_mul(*y)?).filter(|&sum| sum != i128::MIN)
    };
    left.iter().zip(right).map(entry).collect()
}

pub(crate) fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REACH: i128 = 4;

    fn has_solution(zeros: &[Row], naturals: &[Row]) -> bool {
        let axis = || -REACH..=REACH;
        let mut points =
            axis().flat_map(|x| axis().flat_map(move |y| axis().map(move |z| [x, y, z, 1])));
        points.any(|point| {
            let value = |row: &Row| row.iter().zip(point).map(|(a, x)| a * x).sum::<i128>();
            zeros.iter().all(|row| value(row) == 0) && naturals.iter().all(|row| value(row) >= 0)
        })
    }

    #[test]
    fn agrees_with_brute_force() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut solvable = 0;
        for _ in 0..5000 {
            let mut rows = |most: usize| -> Vec<Row> {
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
            let answer = solve(zeros.clone(), naturals.clone(), &mut { usize::MAX });
            assert_eq!(answer, Some(expected), "{zeros:?} {naturals:?}");
            solvable += usize::from(expected);
        }
        assert!((1000..4000).contains(&solvable));
    }

    /// This has real solutions, and no integer one.
    #[test]
    fn looks_between_the_shadows() {
        let rows = || vec![vec![11, 13, -27], vec![-11, -13, 45], vec![7, -9, 10], vec![-7, 9, 4]];
        assert_eq!(solve(Vec::new(), rows(), &mut { BUDGET }), Some(false));
        assert_eq!(solve(Vec::new(), rows(), &mut 2), None);
    }

    #[test]
    fn gives_up_on_overflow() {
        let huge = i128::MAX / 2;
        assert_eq!(
            eliminate(vec![vec![huge, huge - 1, 0], vec![-huge + 2, -huge + 5, -1]], &mut {
                BUDGET
            }),
            None
        );
    }
}
