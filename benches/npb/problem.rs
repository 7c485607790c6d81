//! What the kernels share. Every array is `[k][j][i]`, stored flat, and those of the five unknowns
//! have a last index `m`.

pub type Five = [f64; 5];
pub type Block = [Five; 5];

/// What `compute_rhs` derives from the unknowns at each point.
#[derive(Clone, PartialEq)]
pub struct Fields {
    pub rho_i: Vec<f64>,
    pub us: Vec<f64>,
    pub vs: Vec<f64>,
    pub ws: Vec<f64>,
    pub square: Vec<f64>,
    pub qs: Vec<f64>,
}

pub const C1: f64 = 1.4;
pub const C2: f64 = 0.4;
pub const DT: f64 = 0.0008;
pub const DSSP: f64 = 0.25;
pub const DIFFUSION: f64 = 0.75;
pub const VISCOSITY: f64 = 0.1;
pub const CONDUCTION: f64 = 0.196;
pub const ADVECTION: f64 = 0.5;
pub const OMEGA: f64 = 1.2;

#[derive(Clone, PartialEq)]
pub struct Problem {
    pub n: usize,
    pub u: Vec<Five>,
    pub forcing: Vec<Five>,
    pub fields: Fields,
    pub rhs: Vec<Five>,
    pub fluxes: Vec<Block>,
    pub uppers: Vec<Block>,
}

impl Problem {
    pub fn new(n: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = |least: f64| {
            Vec::from_iter((0..n * n * n).map(|_| [(); 5].map(|()| least + 0.1 * random.f64())))
        };
        let [rho_i, us, vs, ws, square, qs] = [(); 6].map(|()| vec![0.0; n * n * n]);
        let [fluxes, uppers] = [(); 2].map(|()| vec![Block::default(); n]);
        let fields = Fields { rho_i, us, vs, ws, square, qs };
        Self { n, u: noise(1.0), forcing: noise(0.0), fields, rhs: noise(0.5), fluxes, uppers }
    }
}
