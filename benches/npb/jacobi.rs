//! Jacobi's iteration on a square, with two buffers that trade places.

pub fn jacobi(steps: usize, n: usize, a: &mut Vec<f64>, b: &mut Vec<f64>) {
    for _ in 0..steps {
        for i in 1..n - 1 {
            for j in 1..n - 1 {
                let c = i * n + j;
                b[c] = 0.25 * (a[c - 1] + a[c + 1] + a[c - n] + a[c + n]);
            }
        }
        std::mem::swap(a, b);
    }
}
