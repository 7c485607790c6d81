//! Other ways to run ten of the kernels in parallel.

mod compilers;
mod with_rayon;

use anyhow::Result;
use libloading::Library;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::arguments::Arguments;
use crate::measure::Contender;

/// After rayon, in the order of `compilers::build_all`.
pub const NAMES: [&str; 4] = ["rayon", "OpenMP", "Polly", "GCC"];

pub struct Peers {
    pool: ThreadPool,
    libraries: [&'static Library; 3],
}

/// Each entry gives the parameters of the functions in `with_rayon.rs` and `kernels.c`.
macro_rules! contenders {
    ($peers:ident, $kernel:ident; $(
        $name:literal => $function:ident($($size:ident),*; $($scalar:ident),*; $($array:ident),*),
    )*) => {
        match $kernel {
            $($name => {
                type InC =
                    unsafe extern "C" fn($($size: i32,)* $($scalar: f64,)* $($array: *mut f64),*);
                let call = |in_c: Option<InC>| move |arguments: &mut Arguments| {
                    let Arguments { sizes, scalars, arrays } = arguments;
                    let (&[$($size),*], &[$($scalar),*], [$($array),*]) =
                        (&sizes[..], &scalars[..], &mut arrays[..])
                    else {
                        panic!("the arguments are another kernel's")
                    };
                    $(let $array = $array.slice::<f64>();)*
                    match in_c {
                        None => $peers.pool.install(|| {
                            with_rayon::$function($($size,)* $($scalar,)* $($array),*)
                        }),
                        // SAFETY: The arrays are distinct, and the catalogue made them as long as
                        // these sizes require, all of which fit an `int`.
                        Some(in_c) => unsafe {
                            in_c($($size as i32,)* $($scalar,)* $($array.as_mut_ptr()),*)
                        },
                    }
                };
                let mut contenders = vec![Contender::new(NAMES[0], call(None))];
                for (name, library) in NAMES[1..].iter().zip($peers.libraries) {
                    // SAFETY: `kernels.c` has this signature, and the library is never unloaded.
                    let in_c = unsafe { *library.get::<InC>(stringify!($function))? };
                    contenders.push(Contender::new(name, call(Some(in_c))));
                }
                contenders
            })*
            _ => Vec::new(),
        }
    };
}

impl Peers {
    /// # Safety
    ///
    /// It sets environment variables, so no other thread may be running.
    pub unsafe fn build() -> Result<Self> {
        let threads = threads_of_cenju()?;
        // Idle threads spin for a few milliseconds: through any wait within a call, but not through
        // the pause before the next contender.
        let settings = [
            ("OMP_NUM_THREADS", &*threads.to_string()),
            ("KMP_BLOCKTIME", "3"),
            ("GOMP_SPINCOUNT", "100000"),
        ];
        for (variable, value) in settings {
            // SAFETY: The caller promises that this is the only thread.
            unsafe { std::env::set_var(variable, value) };
        }
        let libraries = compilers::build_all(threads)?;
        let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
        // Threads that were still starting would allocate on cenju's account.
        pool.broadcast(|_| ());
        Ok(Self { pool, libraries })
    }

    /// One for each of `NAMES`, or none. They must be given the catalogue's arguments for `kernel`.
    pub fn contenders(&self, kernel: &str) -> Result<Vec<Contender<'_>>> {
        Ok(contenders! { self, kernel;
            "covariance" => covariance(m, n; float_n; data, cov, mean),
            "gemm" => gemm(ni, nj, nk; alpha, beta; c, a, b),
            "syrk" => syrk(m, n; alpha, beta; c, a),
            "2mm" => two_mm(ni, nj, nk, nl; alpha, beta; tmp, a, b, c, d),
            "atax" => atax(m, n; ; a, x, y, tmp),
            "mvt" => mvt(n; ; x1, x2, y1, y2, a),
            "lu" => lu(n; ; a),
            "fdtd-2d" => fdtd_2d(tmax, nx, ny; ; ex, ey, hz, fict),
            "heat-3d" => heat_3d(tsteps, n; ; a, b),
            "jacobi-2d" => jacobi_2d(tsteps, n; ; a, b),
        })
    }
}

fn threads_of_cenju() -> Result<usize> {
    let setting = std::env::var("CENJU_PES").ok().and_then(|text| text.trim().parse().ok());
    let setting = setting.filter(|pes| (1..=cenju::Machine::MAX_PES).contains(pes));
    Ok(setting.unwrap_or(std::thread::available_parallelism()?.get()))
}
