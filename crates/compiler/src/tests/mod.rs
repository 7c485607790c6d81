mod generator;
mod plans;
mod random;
