//! Iterators and slices, which become counted loops.

use crate::harness::{grid, in_parallel, noise, pair};

twins! {
    [require]

    pub fn doubled(a: &mut [f64]) {
        for x in a.iter_mut() { *x *= 2.0; }
    }

    pub fn by_reference(a: &mut Vec<f64>, b: &mut [f64]) {
        for x in &mut *a { *x += 1.0; }
        for x in b { *x = x.sqrt(); }
        a.push(0.0);
    }

    pub fn zipped(a: &mut [f64], b: &[f64], c: &[f64]) {
        for (i, ((x, y), &z)) in a.iter_mut().zip(b).zip(c.iter().rev()).enumerate() { *x = y * z + i as f64; }
    }

    pub fn adapted(a: &mut [f64], b: &[f64]) {
        for (x, y) in a.iter_mut().skip(2).step_by(2).zip(b.iter().copied().take(15)) { *x -= y; }
    }

    pub fn consumed(a: &mut [f64], b: Vec<f64>) {
        for (i, y) in b.into_iter().enumerate() { a[i] = y; }
    }

    pub fn rows(width: usize, a: &mut [f64], b: &[f64]) {
        for (i, row) in a.chunks_mut(width).enumerate() {
            for (j, x) in row.iter_mut().enumerate() { *x += b[i] * j as f64; }
        }
    }

    pub fn exact_rows(width: usize, a: &mut [f64], b: &[f64]) {
        a.chunks_exact_mut(width).zip(b.chunks_exact(width)).for_each(|(to, from)| {
            for j in 1..width { to[j] = from[j - 1]; }
        });
    }

    pub fn differences(a: &mut [f64], b: &[f64]) {
        for (x, pair) in a[1..].iter_mut().zip(b.windows(2)) { *x = pair[1] - pair[0]; }
    }

    pub fn named_rows(n: usize, a: &mut [f64], b: &[f64]) {
        for i in 1..n {
            let above = &b[(i - 1) * n..i * n];
            let row = &mut a[i * n..(i + 1) * n];
            for j in 0..n { row[j] = above[j] + above[n - 1 - j]; }
        }
    }

    pub fn nested(a: &mut [Vec<f64>], b: &[Vec<f64>]) {
        for (i, row) in a.iter_mut().enumerate() {
            for (j, x) in row.iter_mut().enumerate() { *x = b[j][i]; }
        }
    }

    pub fn references(n: usize, a: &mut [Vec<f64>]) {
        for i in 0..n {
            let row = &mut a[i];
            for j in 1..n { let left = row[j - 1]; let x = &mut row[j]; *x += left; }
        }
    }

    pub fn mapped(a: &mut [f64], b: &[f64]) {
        (0..a.len()).for_each(|i| a[i] -= 0.5);
        a.iter_mut().zip(b).map(|(x, y)| (x, y * 3.0)).for_each(|(x, y)| *x += y);
        a.iter_mut().zip(b.iter()).for_each(|(x, y)| *x = x.max(*y));
    }

    pub fn filled(a: &mut [f64], b: &mut [f64]) {
        a[3..].fill(0.25);
        b[..20].copy_from_slice(&a[1..21]);
    }

    pub fn copied_rows(n: usize, a: &mut [f64], b: &[f64]) {
        for i in 0..n { a[i * n..i * n + n].copy_from_slice(&b[..n]); }
    }

    pub fn pixels(a: &mut [f64], cells: &mut [[f64; 3]]) {
        for (pixel, cell) in a.chunks_exact_mut(3).zip(cells.iter_mut()) {
            cell.swap(0, 2);
            pixel.copy_from_slice(&[cell[0], cell[0], 1.0]);
        }
    }

    pub fn products(a: &[Vec<f64>], x: &[f64], y: &mut [f64]) {
        for (y, row) in y.iter_mut().zip(a) { *y = row.iter().zip(x).map(|(a, x)| a * x).sum(); }
    }

    pub fn sparse(starts: &[usize], columns: &[usize], values: &[f64], x: &[f64], y: &mut [f64]) {
        for i in 0..y.len() {
            y[i] = (starts[i]..starts[i + 1]).map(|k| values[k] * x[columns[k]]).sum::<f64>();
            let range = &columns[starts[i]..starts[i + 1]];
            for &column in range { y[i] += x[column]; }
        }
    }

    pub fn lists(rows: &[Vec<(usize, f64)>], x: &[f64], y: &mut [f64]) {
        for (i, row) in rows.iter().enumerate() {
            let mut sum = 0.0;
            for &(column, value) in row { sum += value * x[column]; }
            y[i] = sum;
        }
    }

    #[expect(clippy::needless_borrow, reason = "it is the subject")]
    pub fn neighbours(pairs: &[(usize, f64)], a: &mut [f64], b: &[f64]) {
        for i in 1..b.len() - 1 {
            for step in [-1, 1] { a[i] += b[(i as isize + step) as usize]; }
            for &(place, weight) in &[(i, 0.5), (0, 0.25)] { a[i] += weight * b[place]; }
            for (_, value) in (&pairs[1..]).iter() { a[i] -= value; }
            a[i] *= pairs.iter().map(|&(_, value)| value).sum::<f64>();
        }
    }

    pub fn collected(a: &[f64]) -> Vec<f64> {
        a.iter().map(|x| x * x).collect()
    }

    pub fn collected_rows(n: usize) -> Vec<Vec<usize>> {
        (0..n).map(|i| (0..i).map(|j| i * j).collect()).collect()
    }

    pub fn collected_pairs(a: &[f64]) -> usize {
        let pairs = a.iter().enumerate().map(|(i, &x)| (i, x)).collect::<Vec<_>>();
        pairs.len() + pairs[7].0
    }

    pub fn totals(a: &[f64], counts: &[u32]) -> (u32, usize, f64) {
        let total: u32 = counts.iter().sum();
        (total, a.iter().filter(|&&x| x > 0.5).count(), a.iter().copied().fold(0.0, f64::max))
    }

    pub fn pushed(n: usize, a: &[f64], out: &mut Vec<f64>) -> Vec<usize> {
        for i in 1..n { out.push(a[i] - a[i - 1]); }
        let mut table = Vec::with_capacity(n);
        for i in 0..n { for j in 0..3 { table.push(i * j); } }
        table
    }
}

#[test]
fn loops_over_iterators() {
    in_parallel(|| {
        for length in [20, 23, 41] {
            same!(noise(length, 1), |a| doubled(a));
            same!(pair(length), |(a, b)| by_reference(a, b));
            same!(pair(length), |(a, b)| zipped(a, b, &noise(22, 3)));
            same!(pair(length), |(a, b)| adapted(a, b));
            same!(pair(length), |(a, b)| consumed(a, b.clone()));
            same!(pair(length), |(a, b)| differences(a, b));
            same!(pair(length), |(a, b)| mapped(a, b));
            same!(pair(length), |(a, b)| neighbours(&[(1, 0.3), (2, 0.7)], a, b));
        }
    });
}

#[test]
fn rows_and_sub_slices() {
    in_parallel(|| {
        same!(pair(103), |(a, b)| rows(10, a, b));
        same!(pair(103), |(a, b)| exact_rows(10, a, b));
        same!(pair(100), |(a, b)| named_rows(10, a, b));
        same!((grid(9, 11, 1), grid(11, 9, 2)), |(a, b)| nested(a, b));
        same!(grid(9, 9, 1), |a| references(9, a));
        same!(pair(30), |(a, b)| filled(a, b));
        same!((noise(30, 1), [[1.0, 2.0, 3.0]; 10]), |(a, cells)| pixels(a, cells));
        same!(pair(100), |(a, b)| copied_rows(10, a, b));
    });
}

#[test]
fn matrices_times_vectors() {
    in_parallel(|| {
        same!(pair(12), |(x, y)| products(&grid(12, 12, 3), x, y));
        let starts: Vec<_> = (0..=12).map(|row| row * row / 4).collect();
        let columns: Vec<_> = (0..36).map(|k| k * 5 % 12).collect();
        same!(pair(12), |(x, y)| sparse(&starts, &columns, &noise(36, 3), x, y));
        let ragged: Vec<Vec<_>> =
            (0..12).map(|i| (0..i % 4).map(|j| (j * 3, 0.3)).collect()).collect();
        same!(pair(12), |(x, y)| lists(&ragged, x, y));
    });
}

#[test]
fn values() {
    in_parallel(|| {
        same!(noise(30, 1), |a| collected(a));
        same!((), |_| collected_rows(12));
        same!(noise(30, 1), |a| collected_pairs(a));
        same!(noise(30, 1), |a| totals(a, &[7; 19]));
        same!(pair(30), |(a, out)| pushed(30, a, out));
    });
}
