use rayon::prelude::*;

use super::kernels::Plate;

pub fn relax(Plate { now, next }: &mut Plate, steps: usize) {
    let (rows, cols) = (now.rows(), now.cols());
    for _ in 0..steps {
        let inside = next.as_mut_slice()[cols..(rows - 1) * cols].par_chunks_mut(cols);
        inside.enumerate().with_min_len(16).for_each(|(i, new)| {
            let (centre, n) = ((i + 1) * cols + 1, cols - 2);
            let [at, up, down, left, right] =
                [centre, centre - cols, centre + cols, centre - 1, centre + 1]
                    .map(|start| &now.as_slice()[start..][..n]);
            for (j, new) in new[1..][..n].iter_mut().enumerate() {
                *new = 0.2 * (at[j] + up[j] + down[j] + left[j] + right[j]);
            }
        });
        std::mem::swap(now, next);
    }
}
