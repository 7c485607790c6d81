//! Other ways to run the kernels in parallel: all of them in C, and ten with rayon.

mod compilers;
mod products;
mod with_rayon;

use anyhow::Result;
use libloading::Library;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::arguments::Arguments;
use crate::catalogue::Kernel;
use crate::measure::Contender;

/// Those in C come first, in the order of `compilers::build_all`.
pub const NAMES: [&str; 3] = ["OpenMP", "Polly", "rayon"];

pub struct Peers {
    pool: ThreadPool,
    libraries: [&'static Library; 2],
}

/// Each entry gives the parameters of a function in `with_rayon.rs`.
macro_rules! with_rayon {
    ($name:expr; $($function:ident($($size:ident),*; $($scalar:ident),*; $($array:ident),*),)*) => {
        match $name {
            $(stringify!($function) => Some(|Arguments { sizes, scalars, arrays }| {
                let (&[$($size),*], &[$($scalar),*], [$($array),*]) =
                    (&sizes[..], &scalars[..], &mut arrays[..])
                else {
                    panic!("the arguments are another kernel's")
                };
                with_rayon::$function($($size,)* $($scalar,)* $($array.slice()),*)
            }),)*
            _ => None,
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
        for (variable, value) in
            [("OMP_NUM_THREADS", &*threads.to_string()), ("KMP_BLOCKTIME", "3")]
        {
            // SAFETY: The caller promises that this is the only thread.
            unsafe { std::env::set_var(variable, value) };
        }
        let libraries = compilers::build_all()?;
        let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
        // Threads that were still starting would allocate on cenju's account.
        pool.broadcast(|_| ());
        Ok(Self { pool, libraries })
    }

    /// In the order of `NAMES`. They must be given the catalogue's arguments for `kernel`.
    pub fn contenders(&self, kernel: &Kernel) -> Result<Vec<Contender<'_>>> {
        let ((symbol, call), mut contenders) = (kernel.in_c, Vec::new());
        for (name, library) in NAMES.into_iter().zip(self.libraries) {
            // SAFETY: it is only taken as an address.
            let function = unsafe { *library.get::<*const ()>(symbol)? };
            // SAFETY: the C function has the kernel's parameters, and its library is never unloaded.
            contenders
                .push(Contender::new(name, move |arguments| unsafe { call(function, arguments) }));
        }
        let by_hand: Option<fn(&mut Arguments)> = with_rayon! { symbol;
            covariance(m, n; float_n; data, cov, mean),
            gemm(ni, nj, nk; alpha, beta; c, a, b),
            syrk(m, n; alpha, beta; c, a),
            two_mm(ni, nj, nk, nl; alpha, beta; tmp, a, b, c, d),
            atax(m, n; ; a, x, y, tmp),
            mvt(n; ; x1, x2, y1, y2, a),
            lu(n; ; a),
            fdtd_2d(tmax, nx, ny; ; ex, ey, hz, fict),
            heat_3d(tsteps, n; ; a, b),
            jacobi_2d(tsteps, n; ; a, b),
        };
        contenders.extend(by_hand.map(|call| {
            Contender::new(NAMES[2], move |arguments| self.pool.install(|| call(arguments)))
        }));
        Ok(contenders)
    }
}

fn threads_of_cenju() -> Result<usize> {
    let setting = std::env::var("CENJU_PES").ok().and_then(|text| text.trim().parse().ok());
    let setting = setting.filter(|pes| (1..=cenju::Machine::MAX_PES).contains(pes));
    Ok(setting.unwrap_or(std::thread::available_parallelism()?.get()))
}
