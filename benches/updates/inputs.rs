//! What the programs start from.

use fastrand::Rng;

/// The nodes and the elements of a distorted square mesh, and the rows and columns of its matrix.
pub struct Mesh {
    pub nodes: Vec<[f64; 2]>,
    pub elements: Vec<[usize; 4]>,
    pub starts: Vec<usize>,
    pub columns: Vec<u32>,
}

pub fn mesh(side: usize) -> Mesh {
    let (mut random, n) = (Rng::with_seed(1), side + 1);
    let nodes =
        (0..n * n).map(|node| [node / n, node % n].map(|at| at as f64 + 0.3 * random.f64()));
    let corners = |cell: usize| [0, n, n + 1, 1].map(|step| cell / side * n + cell % side + step);
    let (mut starts, mut columns) = (vec![0], Vec::new());
    for node in 0..n * n {
        let near = |at: usize| at.saturating_sub(1)..n.min(at + 2);
        columns
            .extend(near(node / n).flat_map(|i| near(node % n).map(move |j| (i * n + j) as u32)));
        starts.push(columns.len());
    }
    Mesh {
        nodes: nodes.collect(),
        elements: (0..side * side).map(corners).collect(),
        starts,
        columns,
    }
}

/// Positions and velocities, in no order.
pub fn particles(count: usize, side: usize) -> Vec<[f64; 4]> {
    let mut random = Rng::with_seed(2);
    let mut particle = || {
        let [x, y, u, v] = [(); 4].map(|()| random.f64());
        [x * side as f64, y * side as f64, u - 0.5, v - 0.5]
    };
    (0..count).map(|_| particle()).collect()
}

/// Around so many centres.
pub fn points<const D: usize>(count: usize, centres: usize) -> Vec<[f64; D]> {
    let mut random = Rng::with_seed(3);
    let centres = Vec::from_iter((0..centres).map(|_| [(); D].map(|()| 4.0 * random.f64())));
    (0..count).map(|_| centres[random.usize(..centres.len())].map(|at| at + random.f64())).collect()
}

pub fn keys(count: usize, bins: u32) -> Vec<u32> {
    let mut random = Rng::with_seed(4);
    (0..count).map(|_| random.u32(..bins)).collect()
}

/// The starts, the sources and the out-degrees of a graph. A page's links in fall as a power of its
/// number, as they do where the oldest pages come first.
pub fn web(pages: usize) -> (Vec<usize>, Vec<u32>, Vec<u32>) {
    let (mut random, mut starts, mut sources, mut degrees) =
        (Rng::with_seed(5), vec![0], Vec::new(), vec![1; pages]);
    for page in 0..pages {
        let links = (4.0 * (pages as f64 / (page + 1) as f64).powf(0.8)) as usize;
        sources.extend((0..links.min(pages)).map(|_| random.u32(..pages as u32)));
        starts.push(sources.len());
    }
    sources.iter().for_each(|&source| degrees[source as usize] += 1);
    (starts, sources, degrees)
}
