//! Decides whether linear constraints can have an integer solution.
//!
//! Equalities are solved exactly, which includes the GCD test. Inequalities go through
//! Fourier-Motzkin elimination, rounded to integers at each step, which includes Banerjee's.
//! "No" is a proof. "Maybe" is also the answer on overflow and past the budget.

use std::collections::BTreeMap;

use crate::poly::{Monomial, Poly};

/// Coefficients, then the constant.
type Row = Vec<i128>;

const MOST_ROWS: usize = 400;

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
    solve(rows(zeros), rows(naturals)).unwrap_or(true)
}

/// `None` if it gave up.
fn solve(mut zeros: Vec<Row>, mut naturals: Vec<Row>) -> Option<bool> {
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
    eliminate(naturals)
}

fn eliminate(mut rows: Vec<Row>) -> Option<bool> {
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
        let count =
            |column: usize, sign| rows.iter().filter(|row| row[column].signum() == sign).count();
        let (growth, column) = (0..first.len() - 1)
            .map(|column| (count(column, 1), count(column, -1), column))
            .filter(|(lower, upper, _)| lower + upper > 0)
            .map(|(lower, upper, column)| (lower * upper, column))
            .min()?;
        if rows.len() + growth > MOST_ROWS {
            return None;
        }
        let (bounds, mut rest): (Vec<_>, Vec<_>) =
            rows.into_iter().partition(|row| row[column] != 0);
        for lower in bounds.iter().filter(|row| row[column] > 0) {
            for upper in bounds.iter().filter(|row| row[column] < 0) {
                rest.push(combine(-upper[column], lower, lower[column], upper)?);
            }
        }
        rows = rest;
    }
}

/// `a * left + b * right`. No entry of the result is `i128::MIN`, so negation is safe.
fn combine(a: i128, left: &Row, b: i128, right: &Row) -> Option<Row> {
    let entry = |(x, y): (&i128, &i128)| {
        a.checked_mul(*x)?.checked_add(b.checked_mul(*y)?).filter(|&sum| sum != i128::MIN)
    };
    left.iter().zip(right).map(entry).collect()
}

fn gcd(a: i128, b: i128) -> i128 {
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
        let (mut unsolvable, mut proved) = (0, 0);
        for _ in 0..3000 {
            let mut rows = |most: usize| -> Vec<Row> {
                (0..random.usize(0..=most))
                    .map(|_| [3, 3, 3, 9].map(|reach| random.i128(-reach..=reach)).into())
                    .collect()
            };
            let (zeros, mut naturals) = (rows(2), rows(4));
            for (column, sign) in (0..3).flat_map(|column| [(column, 1), (column, -1)]) {
                let mut wall = vec![0, 0, 0, REACH];
                wall[column] = sign;
                naturals.push(wall);
            }
            let answer = solve(zeros.clone(), naturals.clone());
            if has_solution(&zeros, &naturals) {
                assert_eq!(answer, Some(true), "{zeros:?} {naturals:?}");
            } else {
                unsolvable += 1;
                proved += usize::from(answer == Some(false));
            }
        }
        assert!(
            unsolvable > 500 && proved * 100 > unsolvable * 97,
            "proved {proved} of {unsolvable}"
        );
    }

    #[test]
    fn gives_up_on_overflow() {
        let huge = i128::MAX / 2;
        assert_eq!(eliminate(vec![vec![huge, huge - 1, 0], vec![-huge + 2, -huge + 5, -1]]), None);
    }
}
