use ndarray::{Array2, Axis, Zip, azip, s};

use super::basin::{Basin, DRAG, DT, DX, GRAVITY};

pub fn with_drag(speed: f64) -> f64 {
    speed * (1.0 - DT * DRAG * speed.abs())
}

#[cenju::parallel]
fn momentum(basin: &mut Basin) {
    let Basin { eta, u, v, wind, .. } = basin;
    let rise_x = &eta.slice(s![.., 1..]) - &eta.slice(s![.., ..-1]);
    let mut inner = u.slice_mut(s![.., 1..-1]);
    inner -= &(GRAVITY * DT / DX * rise_x);
    for (mut row, &push) in inner.axis_iter_mut(Axis(0)).zip(wind.iter()) {
        row += DT * push;
    }
    azip!((v in v.slice_mut(s![1..-1, ..]), &north in eta.slice(s![1.., ..]), &south in eta.slice(s![..-1, ..])) {
        *v -= GRAVITY * DT / DX * (north - south);
    });
    u.mapv_inplace(with_drag);
    v.mapv_inplace(with_drag);
}

#[cenju::parallel]
fn continuity(basin: &mut Basin, flux_x: &mut Array2<f64>, flux_y: &mut Array2<f64>) {
    let h = &basin.depth + &basin.eta;
    let h_x = 0.5 * (&h.slice(s![.., ..-1]) + &h.slice(s![.., 1..]));
    let h_y = 0.5 * (&h.slice(s![..-1, ..]) + &h.slice(s![1.., ..]));
    flux_x.slice_mut(s![.., 1..-1]).assign(&(h_x * basin.u.slice(s![.., 1..-1])));
    flux_y.slice_mut(s![1..-1, ..]).assign(&(h_y * basin.v.slice(s![1..-1, ..])));
    Zip::from(&mut basin.eta)
        .and(flux_x.slice(s![.., 1..]))
        .and(flux_x.slice(s![.., ..-1]))
        .and(flux_y.slice(s![1.., ..]))
        .and(flux_y.slice(s![..-1, ..]))
        .for_each(|eta, &east, &west, &north, &south| {
            *eta -= DT / DX * (east - west + north - south);
        });
}

pub fn run(basin: &mut Basin, steps: usize) {
    let mut flux_x = Array2::zeros(basin.u.dim());
    let mut flux_y = Array2::zeros(basin.v.dim());
    for _ in 0..steps {
        momentum(basin);
        continuity(basin, &mut flux_x, &mut flux_y);
    }
}
