//! OpenBLAS, with the best of its kernels that the host can run.

use std::ffi::{CStr, c_char};

use anyhow::{Context, Result};
use libloading::Library;

type Gemm = unsafe extern "C" fn(
    i32,
    i32,
    i32,
    i32,
    i32,
    i32,
    f64,
    *const f64,
    i32,
    *const f64,
    i32,
    f64,
    *mut f64,
    i32,
);
type Dot = unsafe extern "C" fn(i32, *const f64, i32, *const f64, i32) -> f64;

const ROW_MAJOR: i32 = 101;
const NOT_TRANSPOSED: i32 = 111;

pub struct OpenBlas {
    gemm: Gemm,
    dot: Dot,
}

impl OpenBlas {
    /// # Safety
    ///
    /// It sets environment variables, so no other thread may be running.
    pub unsafe fn load() -> Result<Self> {
        // SAFETY: the caller promises that this is the only thread. The signatures are those of `cblas.h`,
        // and the library is never unloaded.
        unsafe {
            // It falls back on old kernels for a processor that it does not know, and images often ask for those.
            #[cfg(target_arch = "x86_64")]
            if is_x86_feature_detected!("avx512vl") {
                std::env::set_var("OPENBLAS_CORETYPE", "SkylakeX");
            }
            // Idle threads spin for 2²² cycles: between two calls, but not into the next contender's turn.
            std::env::set_var("OPENBLAS_THREAD_TIMEOUT", "22");
            let library =
                Library::new("libopenblas.so.0").context("`benches/run` installs OpenBLAS")?;
            let library = &*Box::leak(Box::new(library));
            let configuration =
                library.get::<unsafe extern "C" fn() -> *const c_char>("openblas_get_config")?();
            println!("{}", CStr::from_ptr(configuration).to_string_lossy());
            Ok(Self { gemm: *library.get("cblas_dgemm")?, dot: *library.get("cblas_ddot")? })
        }
    }

    /// C ← AB + C.
    pub fn product(&self, n: usize, a: &[f64], b: &[f64], c: &mut [f64]) {
        assert_eq!([a.len(), b.len(), c.len()], [n * n; 3]);
        let (n, a, b, c) =
            (i32::try_from(n).expect("the side fits"), a.as_ptr(), b.as_ptr(), c.as_mut_ptr());
        // SAFETY: each matrix has that size.
        unsafe {
            (self.gemm)(
                ROW_MAJOR,
                NOT_TRANSPOSED,
                NOT_TRANSPOSED,
                n,
                n,
                n,
                1.0,
                a,
                n,
                b,
                n,
                1.0,
                c,
                n,
            )
        }
    }

    pub fn dot(&self, x: &[f64], y: &[f64]) -> f64 {
        let length = i32::try_from(x.len().min(y.len())).expect("the length fits");
        // SAFETY: both have that many elements.
        unsafe { (self.dot)(length, x.as_ptr(), 1, y.as_ptr(), 1) }
    }
}
