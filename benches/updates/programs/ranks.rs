//! PageRank by power iteration.

pub const DAMPING: f64 = 0.85;

/// Page `v` is linked from `sources[starts[v]..starts[v + 1]]`.
pub struct Web {
    pub starts: Vec<usize>,
    pub sources: Vec<u32>,
    pub out_degrees: Vec<u32>,
}

#[cenju::parallel]
pub fn rank(web: &Web, iterations: usize, tolerance: f64) -> Vec<f64> {
    let n = web.out_degrees.len();
    let (mut ranks, mut shares) = (vec![1.0 / n as f64; n], vec![0.0; n]);
    for _ in 0..iterations {
        for v in 0..n {
            shares[v] = ranks[v] / web.out_degrees[v] as f64;
        }
        let mut change = 0.0;
        for v in 0..n {
            let mut sum = 0.0;
            for &source in &web.sources[web.starts[v]..web.starts[v + 1]] {
                sum += shares[source as usize];
            }
            let rank = (1.0 - DAMPING) / n as f64 + DAMPING * sum;
            change += (rank - ranks[v]).abs();
            ranks[v] = rank;
        }
        if change < tolerance {
            break;
        }
    }
    ranks
}
