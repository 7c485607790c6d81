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

pub enum Peers {
    /// OpenMP and Polly.
    InC([&'static Library; 2]),
    Rayon(ThreadPool),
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
    pub unsafe fn build(is_rayon: bool) -> Result<Self> {
        let threads = threads_of_cenju()?;
        if is_rayon {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build()?;
            // Threads that were still starting would allocate on cenju's account.
            pool.broadcast(|_| ());
            return Ok(Self::Rayon(pool));
        }
        // Idle threads spin for a few milliseconds: through any wait within a call, but not through
        // the pause before the next contender.
        for (variable, value) in
            [("OMP_NUM_THREADS", &*threads.to_string()), ("KMP_BLOCKTIME", "3")]
        {
            // SAFETY: The caller promises that this is the only thread.
            unsafe { std::env::set_var(variable, value) };
        }
        compilers::build_all().map(Self::InC)
    }

    pub fn names(&self) -> &'static [&'static str] {
        match self {
            Self::InC(_) => &["OpenMP", "Polly"],
            Self::Rayon(_) => &["rayon"],
        }
    }

    pub fn have(&self, kernel: &Kernel) -> bool {
        matches!(self, Self::InC(_)) || by_hand(kernel).is_some()
    }

    /// In the order of their names. They must be given the catalogue's arguments for `kernel`.
    pub fn contenders(&self, kernel: &Kernel) -> Result<Vec<Contender<'_>>> {
        let (symbol, call) = kernel.in_c;
        let in_c = |(&name, library): (&&'static str, &&Library)| {
            // SAFETY: it is only taken as an address.
            let function = unsafe { *library.get::<*const ()>(symbol)? };
            // SAFETY: the C function has the kernel's parameters, and its library is never unloaded.
            Ok(Contender::new(name, move |arguments| unsafe { call(function, arguments) }))
        };
        match self {
            Self::InC(libraries) => self.names().iter().zip(libraries).map(in_c).collect(),
            Self::Rayon(pool) => {
                let in_pool = |call: fn(&mut Arguments)| {
                    Contender::new("rayon", move |arguments| pool.install(|| call(arguments)))
                };
                Ok(Vec::from_iter(by_hand(kernel).map(in_pool)))
            }
        }
    }
}

fn by_hand(kernel: &Kernel) -> Option<fn(&mut Arguments)> {
    with_rayon! { kernel.in_c.0;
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
    }
}

fn threads_of_cenju() -> Result<usize> {
    let setting = std::env::var("CENJU_PES").ok().and_then(|text| text.trim().parse().ok());
    let setting = setting.filter(|pes| (1..=cenju::Machine::MAX_PES).contains(pes));
    Ok(setting.unwrap_or(std::thread::available_parallelism()?.get()))
}
