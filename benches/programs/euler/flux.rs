use super::state::State;

#[derive(Clone, Copy)]
pub enum Axis {
    X,
    Y,
}

fn normal_velocity(q: State, axis: Axis) -> f64 {
    match axis {
        Axis::X => q.velocity().0,
        Axis::Y => q.velocity().1,
    }
}

fn physical_flux(q: State, axis: Axis) -> State {
    let (speed, p) = (normal_velocity(q, axis), q.pressure());
    let mut flux = speed * q;
    match axis {
        Axis::X => flux.mx += p,
        Axis::Y => flux.my += p,
    }
    flux.energy += p * speed;
    flux
}

/// The approximate Riemann solver of Harten, Lax and van Leer.
pub fn hll(left: State, right: State, axis: Axis) -> State {
    let (ul, ur) = (normal_velocity(left, axis), normal_velocity(right, axis));
    let (cl, cr) = (left.sound_speed(), right.sound_speed());
    let (sl, sr) = ((ul - cl).min(ur - cr), (ul + cl).max(ur + cr));
    let (fl, fr) = (physical_flux(left, axis), physical_flux(right, axis));
    if sl >= 0.0 {
        return fl;
    }
    if sr <= 0.0 {
        return fr;
    }
    1.0 / (sr - sl) * (sr * fl - sl * fr + sl * sr * (right - left))
}
