use std::ops::{Add, AddAssign, Mul, Sub};

#[derive(Clone, Copy, Debug, Default)]
pub struct Vec3 {
    pub x: f64,
    y: f64,
    z: f64,
}

macro_rules! operators {
    ($($name:ident $method:ident $symbol:tt),*) => {$(
        impl $name for Vec3 {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::new(self.x $symbol other.x, self.y $symbol other.y, self.z $symbol other.z)
            }
        }
    )*};
}
operators!(Add add +, Sub sub -);

impl Mul<f64> for Vec3 {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self::new(self.x * factor, self.y * factor, self.z * factor)
    }
}

impl AddAssign for Vec3 {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Vec3 {
    pub fn new(x: f64, y: f64, z: f64) -> Self {
        Self { x, y, z }
    }

    pub fn norm(self) -> f64 {
        [self.x, self.y, self.z].iter().map(|part| part * part).sum::<f64>().sqrt()
    }

    pub fn unit(self) -> Self {
        self * self.norm().recip()
    }

    pub fn scale(&mut self, factor: f64) {
        *self = *self * factor;
    }

    #[expect(dead_code, reason = "no loop calls it, so its effect must not matter")]
    pub fn show(&self) {
        println!("{self:?}");
    }
}

pub trait Nudge {
    fn nudged(&mut self) -> f64;
}

impl Nudge for Vec3 {
    fn nudged(&mut self) -> f64 {
        self.x += 1.0;
        self.x
    }
}

pub trait Potential {
    fn energy(&self, distance: f64) -> f64;

    fn twice(&self, distance: f64) -> f64 {
        2.0 * self.energy(distance)
    }
}

pub struct Well(pub f64);
pub struct Wall;

impl Potential for Well {
    fn energy(&self, distance: f64) -> f64 {
        (-self.0 * distance).exp()
    }
}

pub trait Shape {
    fn height(&self, place: f64) -> f64;
}

impl Shape for Well {
    fn height(&self, place: f64) -> f64 {
        -self.energy(place)
    }
}

impl Shape for Wall {
    fn height(&self, place: f64) -> f64 {
        place.powi(-12)
    }
}

pub fn mix<T: Copy + Add<Output = T> + Mul<Output = T>>(left: T, right: T) -> T {
    left * right + left
}

pub fn fibonacci(n: u32) -> u64 {
    if n < 2 { n.into() } else { fibonacci(n - 1) + fibonacci(n - 2) }
}
