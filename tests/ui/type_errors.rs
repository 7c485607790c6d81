#[cenju::parallel]
fn mismatched(n: usize, a: &mut [f64], b: &[f32]) {
    for i in 0..n {
        a[i] = b[i];
    }
}

#[cenju::parallel]
fn misspelt(n: usize, a: &mut [f64]) {
    for i in 0..n {
        a[i] *= FACTOR;
    }
}

fn main() {}
