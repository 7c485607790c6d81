//! A Lennard-Jones fluid in a periodic box, in reduced units, with Verlet neighbour lists.

pub const CUTOFF: f64 = 2.5;
/// The lists reach this much farther, so that they last for several steps.
pub const SKIN: f64 = 0.3;
pub const TIME_STEP: f64 = 0.005;

pub struct Fluid {
    pub size: [f64; 3],
    pub positions: Vec<[f64; 3]>,
    pub velocities: Vec<[f64; 3]>,
    pub forces: Vec<[f64; 3]>,
    /// Atom `i` has the neighbours `neighbours[starts[i]..starts[i + 1]]`, each of which comes after it.
    pub starts: Vec<usize>,
    pub neighbours: Vec<u32>,
    pub potential_energy: f64,
}

/// The shortest of the periodic images of a distance.
pub fn nearest_image(distance: f64, size: f64) -> f64 {
    if distance > 0.5 * size {
        distance - size
    } else if distance < -0.5 * size {
        distance + size
    } else {
        distance
    }
}

#[cenju::parallel]
impl Fluid {
    /// A face-centred cubic crystal of so many cells, with random velocities.
    #[cenju::sequential]
    pub fn crystal(cells: [usize; 3], density: f64, temperature: f64) -> Self {
        const BASIS: [[f64; 3]; 4] = [[0.0; 3], [0.5, 0.5, 0.0], [0.5, 0.0, 0.5], [0.0, 0.5, 0.5]];
        let (spacing, mut random) = ((4.0 / density).cbrt(), fastrand::Rng::with_seed(1));
        let mut positions = Vec::new();
        for cell in 0..cells[0] * cells[1] * cells[2] {
            let corner = [cell / cells[2] / cells[1], cell / cells[2] % cells[1], cell % cells[2]];
            positions
                .extend(BASIS.map(|at| [0, 1, 2].map(|k| (corner[k] as f64 + at[k]) * spacing)));
        }
        let speed = (12.0 * temperature).sqrt();
        let velocity = |_| [(); 3].map(|()| speed * (random.f64() - 0.5));
        Self {
            size: cells.map(|count| count as f64 * spacing),
            velocities: (0..positions.len()).map(velocity).collect(),
            forces: vec![[0.0; 3]; positions.len()],
            starts: vec![0; positions.len() + 1],
            positions,
            neighbours: Vec::new(),
            potential_energy: 0.0,
        }
    }

    pub fn find_neighbours(&mut self) {
        let n = self.positions.len();
        self.neighbours.clear();
        for i in 0..n {
            for j in i + 1..n {
                let mut r2 = 0.0;
                for k in 0..3 {
                    let d =
                        nearest_image(self.positions[i][k] - self.positions[j][k], self.size[k]);
                    r2 += d * d;
                }
                if r2 < (CUTOFF + SKIN) * (CUTOFF + SKIN) {
                    self.neighbours.push(j as u32);
                }
            }
            self.starts[i + 1] = self.neighbours.len();
        }
    }

    pub fn compute_forces(&mut self) {
        let n = self.positions.len();
        self.forces.fill([0.0; 3]);
        let mut energy = 0.0;
        for i in 0..n {
            for pair in self.starts[i]..self.starts[i + 1] {
                let j = self.neighbours[pair] as usize;
                let mut d = [0.0; 3];
                for k in 0..3 {
                    d[k] = nearest_image(self.positions[i][k] - self.positions[j][k], self.size[k]);
                }
                let r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2];
                if r2 < CUTOFF * CUTOFF {
                    let inverse2 = 1.0 / r2;
                    let inverse6 = inverse2 * inverse2 * inverse2;
                    let f = 48.0 * inverse2 * inverse6 * (inverse6 - 0.5);
                    for k in 0..3 {
                        self.forces[i][k] += f * d[k];
                        self.forces[j][k] -= f * d[k];
                    }
                    energy += 4.0 * inverse6 * (inverse6 - 1.0);
                }
            }
        }
        self.potential_energy = energy;
    }

    /// One step of velocity Verlet.
    pub fn step(&mut self) {
        let n = self.positions.len();
        for i in 0..n {
            for k in 0..3 {
                self.velocities[i][k] += 0.5 * TIME_STEP * self.forces[i][k];
                let x = self.positions[i][k] + TIME_STEP * self.velocities[i][k];
                self.positions[i][k] = x - self.size[k] * (x / self.size[k]).floor();
            }
        }
        self.compute_forces();
        for i in 0..n {
            for k in 0..3 {
                self.velocities[i][k] += 0.5 * TIME_STEP * self.forces[i][k];
            }
        }
    }
}
