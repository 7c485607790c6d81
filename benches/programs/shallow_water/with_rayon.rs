use ndarray::{Array2, Axis, Zip, s};

use super::basin::{Basin, DT, DX, GRAVITY};
use super::solver::with_drag;

/// Three passes a step and no temporaries. The velocities at the walls stay zero, drag or no drag.
pub fn run(Basin { depth, eta, u, v, wind }: &mut Basin, steps: usize) {
    let mut flux_x = Array2::zeros(u.dim());
    let mut flux_y = Array2::zeros(v.dim());
    let (west, east, inner_x) = (s![.., ..-1], s![.., 1..], s![.., 1..-1]);
    let (south, north, inner_y) = (s![..-1, ..], s![1.., ..], s![1..-1, ..]);
    for _ in 0..steps {
        Zip::from(u.slice_mut(inner_x).axis_iter_mut(Axis(0)))
            .and(flux_x.slice_mut(inner_x).axis_iter_mut(Axis(0)))
            .and(eta.rows())
            .and(depth.rows())
            .and(&*wind)
            .par_for_each(|u, flux, eta, depth, &push| {
                Zip::from(u)
                    .and(flux)
                    .and(eta.slice(s![..-1]))
                    .and(eta.slice(s![1..]))
                    .and(depth.slice(s![..-1]))
                    .and(depth.slice(s![1..]))
                    .for_each(|u, flux, &eta_w, &eta_e, &depth_w, &depth_e| {
                        *u = with_drag(*u - GRAVITY * DT / DX * (eta_e - eta_w) + DT * push);
                        *flux = 0.5 * ((depth_w + eta_w) + (depth_e + eta_e)) * *u;
                    });
            });
        Zip::from(v.slice_mut(inner_y))
            .and(flux_y.slice_mut(inner_y))
            .and(eta.slice(south))
            .and(eta.slice(north))
            .and(depth.slice(south))
            .and(depth.slice(north))
            .par_for_each(|v, flux, &eta_s, &eta_n, &depth_s, &depth_n| {
                *v = with_drag(*v - GRAVITY * DT / DX * (eta_n - eta_s));
                *flux = 0.5 * ((depth_s + eta_s) + (depth_n + eta_n)) * *v;
            });
        Zip::from(&mut *eta)
            .and(flux_x.slice(east))
            .and(flux_x.slice(west))
            .and(flux_y.slice(north))
            .and(flux_y.slice(south))
            .par_for_each(|eta, &east, &west, &north, &south| {
                *eta -= DT / DX * (east - west + north - south);
            });
    }
}
