//! Lloyd's algorithm for k-means.

pub const DIMENSIONS: usize = 8;

pub type Point = [f64; DIMENSIONS];

pub fn squared_distance(a: &Point, b: &Point) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b) * (a - b)).sum()
}

/// Moves the centres once, and returns the sum of the squared distances to the old ones.
#[cenju::parallel]
pub fn improve(points: &[Point], centres: &mut [Point], labels: &mut [usize]) -> f64 {
    let k = centres.len();
    let (mut sums, mut counts) = (vec![[0.0; DIMENSIONS]; k], vec![0_usize; k]);
    let mut inertia = 0.0;
    for i in 0..points.len() {
        let (mut nearest, mut least) = (0, f64::INFINITY);
        for c in 0..k {
            let distance = squared_distance(&points[i], &centres[c]);
            if distance < least {
                (nearest, least) = (c, distance);
            }
        }
        labels[i] = nearest;
        inertia += least;
        counts[nearest] += 1;
        for d in 0..DIMENSIONS {
            sums[nearest][d] += points[i][d];
        }
    }
    for c in 0..k {
        for d in 0..DIMENSIONS {
            centres[c][d] = sums[c][d] / counts[c].max(1) as f64;
        }
    }
    inertia
}
