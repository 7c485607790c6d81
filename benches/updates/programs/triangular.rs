//! Forward substitution with a matrix in compressed rows.

#[cenju::parallel]
pub fn solve(
    starts: &[u32],
    columns: &[u32],
    entries: &[f64],
    inverse_diagonal: &[f64],
    b: &[f64],
    x: &mut [f64],
) {
    for row in 0..x.len() {
        let mut rest = b[row];
        for k in starts[row] as usize..starts[row + 1] as usize {
            rest -= entries[k] * x[columns[k] as usize];
        }
        x[row] = rest * inverse_diagonal[row];
    }
}
