use std::ops::{Add, Mul, Sub, SubAssign};

pub const GAMMA: f64 = 1.4;

/// The conserved quantities of an ideal gas, or their fluxes.
#[derive(Clone, Copy, Default)]
pub struct State {
    pub rho: f64,
    pub mx: f64,
    pub my: f64,
    pub energy: f64,
}

impl State {
    pub fn at_rest(rho: f64, pressure: f64) -> Self {
        Self { rho, mx: 0.0, my: 0.0, energy: pressure / (GAMMA - 1.0) }
    }

    pub fn velocity(&self) -> (f64, f64) {
        (self.mx / self.rho, self.my / self.rho)
    }

    pub fn pressure(&self) -> f64 {
        let (u, v) = self.velocity();
        (GAMMA - 1.0) * (self.energy - 0.5 * (self.mx * u + self.my * v))
    }

    pub fn sound_speed(&self) -> f64 {
        (GAMMA * self.pressure() / self.rho).sqrt()
    }

    pub fn signal_speed(&self) -> f64 {
        let (u, v) = self.velocity();
        u.abs().max(v.abs()) + self.sound_speed()
    }
}

impl Add for State {
    type Output = Self;

    fn add(self, o: Self) -> Self {
        Self {
            rho: self.rho + o.rho,
            mx: self.mx + o.mx,
            my: self.my + o.my,
            energy: self.energy + o.energy,
        }
    }
}

impl Sub for State {
    type Output = Self;

    fn sub(self, o: Self) -> Self {
        Self {
            rho: self.rho - o.rho,
            mx: self.mx - o.mx,
            my: self.my - o.my,
            energy: self.energy - o.energy,
        }
    }
}

impl SubAssign for State {
    fn sub_assign(&mut self, o: Self) {
        *self = *self - o;
    }
}

impl Mul<State> for f64 {
    type Output = State;

    fn mul(self, q: State) -> State {
        State { rho: self * q.rho, mx: self * q.mx, my: self * q.my, energy: self * q.energy }
    }
}
