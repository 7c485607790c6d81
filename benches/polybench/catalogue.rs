//! Each kernel's name, sizes and arguments.

use crate::arguments::{Arguments, Array};
use crate::inputs::{autocorrelations, bases, distances, dominant, noise, pixels};
use crate::{parallel, plain};

pub struct Kernel {
    pub name: &'static str,
    /// PolyBench 4.2.1's MINI, MEDIUM and LARGE.
    pub sizes: [&'static [usize]; 3],
    /// The same sizes always give the same arguments.
    pub arguments: fn(&[usize]) -> Arguments,
    pub plain: fn(&mut Arguments),
    pub cenju: fn(&mut Arguments),
    /// The name of its C functions, and how to call one at an address.
    #[allow(dead_code, reason = "the tests have no peers")]
    pub in_c: (&'static str, unsafe fn(*const (), &mut Arguments)),
}

/// An entry is `"name" MINI MEDIUM LARGE function(sizes; scalars; arrays)`.
macro_rules! catalogue {
    ($($name:literal $mini:tt $medium:tt $large:tt $function:ident $parameters:tt)*) => {
        &[$(Kernel {
            name: $name,
            sizes: [&$mini, &$medium, &$large],
            arguments: arguments! $parameters,
            plain: call!(plain::$function, $parameters),
            cenju: call!(parallel::$function, $parameters),
            in_c: (stringify!($function), call_c! $parameters),
        }),*]
    };
}

macro_rules! arguments {
    (
        $($size:ident),*; $($scalar:ident = $value:expr),*;
        $($array:ident: $access:ident $contents:expr),*
    ) => {
        |sizes| {
            #[allow(unused_variables, reason = "no array depends on a number of steps")]
            let &[$($size),*] = sizes else { panic!("wrong number of sizes") };
            fastrand::seed(1);
            let arrays = vec![$(Array::new($contents, is_written!($access))),*];
            Arguments { sizes: sizes.to_vec(), scalars: vec![$($value),*], arrays }
        }
    };
}

macro_rules! is_written {
    (mut) => {
        true
    };
    (ref) => {
        false
    };
}

macro_rules! call {
    ($function:path, (
        $($size:ident),*; $($scalar:ident = $value:expr),*;
        $($array:ident: $access:ident $contents:expr),*
    )) => {
        |Arguments { sizes, scalars, arrays }| {
            let (&[$($size),*], &[$($scalar),*], [$($array),*]) =
                (&sizes[..], &scalars[..], &mut arrays[..])
            else {
                panic!("the arguments are another kernel's")
            };
            $function($($size,)* $($scalar as _,)* $($array.slice()),*)
        }
    };
}

/// The function must take the same parameters, as `int`s, `double`s and pointers.
macro_rules! call_c {
    (
        $($size:ident),*; $($scalar:ident = $value:expr),*;
        $($array:ident: $access:ident $contents:expr),*
    ) => {
        |function, Arguments { sizes, scalars, arrays }| {
            let (&[$($size),*], &[$($scalar),*], [$($array),*]) =
                (&sizes[..], &scalars[..], &mut arrays[..])
            else {
                panic!("the arguments are another kernel's")
            };
            type InC = unsafe extern "C" fn($($size: i32,)* $($scalar: f64,)* $($array: *mut u8),*);
            // SAFETY: the caller has promised that signature. The arrays are distinct, and as long as the sizes require.
            unsafe {
                let function = std::mem::transmute::<*const (), InC>(function);
                function($($size as i32,)* $($scalar,)* $($array.address()),*)
            }
        }
    };
}

pub const KERNELS: &[Kernel] = catalogue! {
    "correlation" [28, 32] [240, 260] [1200, 1400]
    correlation(m, n; float_n = n as f64;
        data: mut noise(n * m), corr: mut noise(m * m), mean: mut noise(m), stddev: mut noise(m))

    "covariance" [28, 32] [240, 260] [1200, 1400]
    covariance(m, n; float_n = n as f64;
        data: mut noise(n * m), cov: mut noise(m * m), mean: mut noise(m))

    "gemm" [20, 25, 30] [200, 220, 240] [1000, 1100, 1200]
    gemm(ni, nj, nk; alpha = 1.5, beta = 1.2;
        c: mut noise(ni * nj), a: ref noise(ni * nk), b: ref noise(nk * nj))

    "gemver" [40] [400] [2000]
    gemver(n; alpha = 1.5, beta = 1.2;
        a: mut noise(n * n), u1: ref noise(n), v1: ref noise(n), u2: ref noise(n), v2: ref noise(n),
        w: mut noise(n), x: mut noise(n), y: ref noise(n), z: ref noise(n))

    "gesummv" [30] [250] [1300]
    gesummv(n; alpha = 1.5, beta = 1.2;
        a: ref noise(n * n), b: ref noise(n * n),
        tmp: mut noise(n), x: ref noise(n), y: mut noise(n))

    "symm" [20, 30] [200, 240] [1000, 1200]
    symm(m, n; alpha = 1.5, beta = 1.2;
        c: mut noise(m * n), a: ref noise(m * m), b: ref noise(m * n))

    "syr2k" [20, 30] [200, 240] [1000, 1200]
    syr2k(m, n; alpha = 1.5, beta = 1.2;
        c: mut noise(n * n), a: ref noise(n * m), b: ref noise(n * m))

    "syrk" [20, 30] [200, 240] [1000, 1200]
    syrk(m, n; alpha = 1.5, beta = 1.2; c: mut noise(n * n), a: ref noise(n * m))

    "trmm" [20, 30] [200, 240] [1000, 1200]
    trmm(m, n; alpha = 1.5; a: ref noise(m * m), b: mut noise(m * n))

    "2mm" [16, 18, 22, 24] [180, 190, 210, 220] [800, 900, 1100, 1200]
    two_mm(ni, nj, nk, nl; alpha = 1.5, beta = 1.2;
        tmp: mut noise(ni * nj), a: ref noise(ni * nk), b: ref noise(nk * nj),
        c: ref noise(nj * nl), d: mut noise(ni * nl))

    "3mm" [16, 18, 20, 22, 24] [180, 190, 200, 210, 220] [800, 900, 1000, 1100, 1200]
    three_mm(ni, nj, nk, nl, nm; ;
        e: mut noise(ni * nj), a: ref noise(ni * nk), b: ref noise(nk * nj),
        f: mut noise(nj * nl), c: ref noise(nj * nm), d: ref noise(nm * nl), g: mut noise(ni * nl))

    "atax" [38, 42] [390, 410] [1900, 2100]
    atax(m, n; ; a: ref noise(m * n), x: ref noise(n), y: mut noise(n), tmp: mut noise(m))

    "bicg" [38, 42] [390, 410] [1900, 2100]
    bicg(m, n; ;
        a: ref noise(n * m), s: mut noise(m), q: mut noise(n), p: ref noise(m), r: ref noise(n))

    "doitgen" [8, 10, 12] [40, 50, 60] [140, 150, 160]
    doitgen(nq, nr, np; ; a: mut noise(nr * nq * np), c4: ref noise(np * np), sum: mut noise(np))

    "mvt" [40] [400] [2000]
    mvt(n; ;
        x1: mut noise(n), x2: mut noise(n), y1: ref noise(n), y2: ref noise(n), a: ref noise(n * n))

    "cholesky" [40] [400] [2000]
    cholesky(n; ; a: mut dominant(n))

    "durbin" [40] [400] [2000]
    durbin(n; ; r: ref autocorrelations(n), y: mut noise(n), z: mut noise(n))

    "gramschmidt" [20, 30] [200, 240] [1000, 1200]
    gramschmidt(m, n; ; a: mut noise(m * n), r: mut noise(n * n), q: mut noise(m * n))

    "lu" [40] [400] [2000]
    lu(n; ; a: mut dominant(n))

    "ludcmp" [40] [400] [2000]
    ludcmp(n; ; a: mut dominant(n), b: ref noise(n), x: mut noise(n), y: mut noise(n))

    "trisolv" [40] [400] [2000]
    trisolv(n; ; l: ref dominant(n), x: mut noise(n), b: ref noise(n))

    "deriche" [64, 64] [720, 480] [4096, 2160]
    deriche(w, h; alpha = 0.25;
        img_in: ref pixels(w * h), img_out: mut pixels(w * h),
        y1: mut pixels(w * h), y2: mut pixels(w * h))

    "floyd-warshall" [60] [500] [2800]
    floyd_warshall(n; ; path: mut distances(n * n))

    "nussinov" [60] [500] [2500]
    nussinov(n; ; seq: ref bases(n), table: mut vec![0; n * n])

    "adi" [20, 20] [100, 200] [500, 1000]
    adi(tsteps, n; ;
        u: mut noise(n * n), v: mut noise(n * n), p: mut noise(n * n), q: mut noise(n * n))

    "fdtd-2d" [20, 20, 30] [100, 200, 240] [500, 1000, 1200]
    fdtd_2d(tmax, nx, ny; ;
        ex: mut noise(nx * ny), ey: mut noise(nx * ny), hz: mut noise(nx * ny),
        fict: ref noise(tmax))

    "heat-3d" [20, 10] [100, 40] [500, 120]
    heat_3d(tsteps, n; ; a: mut noise(n * n * n), b: mut noise(n * n * n))

    "jacobi-1d" [20, 30] [100, 400] [500, 2000]
    jacobi_1d(tsteps, n; ; a: mut noise(n), b: mut noise(n))

    "jacobi-2d" [20, 30] [100, 250] [500, 1300]
    jacobi_2d(tsteps, n; ; a: mut noise(n * n), b: mut noise(n * n))

    "seidel-2d" [20, 40] [100, 400] [500, 2000]
    seidel_2d(tsteps, n; ; a: mut noise(n * n))
};
