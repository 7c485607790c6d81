//! The classes of operations, and how long each takes.

use std::ops::RangeInclusive;

use clap::ValueEnum;
use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    Logic,
    Add,
    Convert,
    Multiply,
    Divide,
    Root,
    Maths,
    Load,
    Store,
    Call,
}

/// A time that the user gives for a class.
#[derive(Clone)]
pub struct Time {
    class: Class,
    cycles: RangeInclusive<u32>,
}

impl Class {
    /// The last of `given` for this class, or else its default.
    pub fn cycles(self, given: &[Time]) -> RangeInclusive<u32> {
        let default = match self {
            Self::Logic | Self::Store => 1..=1,
            Self::Add | Self::Convert => 2..=2,
            Self::Multiply => 3..=4,
            Self::Divide => 12..=20,
            Self::Root => 14..=22,
            Self::Maths => 30..=60,
            Self::Load => 1..=4,
            Self::Call => 10..=100,
        };
        given.iter().rfind(|time| time.class == self).map_or(default, |time| time.cycles.clone())
    }

    pub fn of_operator(symbol: &str, operands: usize) -> Self {
        match symbol {
            "+" | "-" if operands == 2 => Self::Add,
            "*" => Self::Multiply,
            "/" | "%" => Self::Divide,
            _ => Self::Logic,
        }
    }

    /// For a method of the primitive numbers.
    pub fn of_method(name: &str) -> Option<Self> {
        let prefixes = ["wrapping_", "saturating_", "overflowing_"];
        let operator = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix));
        Some(match (operator, operator.unwrap_or(name)) {
            (Some(_), "neg" | "shl" | "shr") => Self::Logic,
            (Some(_), "add" | "sub") => Self::Add,
            (Some(_), "mul") => Self::Multiply,
            (Some(_), "div" | "rem") => Self::Divide,
            (_, "abs" | "min" | "max" | "clamp" | "signum" | "copysign") => Self::Logic,
            (_, "is_nan" | "is_finite" | "to_bits" | "from_bits" | "swap_bytes") => Self::Logic,
            (_, "rotate_left" | "rotate_right" | "count_ones") => Self::Logic,
            (_, "leading_zeros" | "trailing_zeros") => Self::Logic,
            (_, "abs_diff" | "midpoint") => Self::Add,
            (_, "floor" | "ceil" | "round" | "round_ties_even" | "trunc") => Self::Convert,
            (_, "fract" | "from" | "into") => Self::Convert,
            (_, "mul_add" | "to_degrees" | "to_radians") => Self::Multiply,
            (_, "recip" | "div_euclid" | "rem_euclid" | "div_ceil") => Self::Divide,
            (_, "sqrt" | "isqrt") => Self::Root,
            (_, "pow" | "powi" | "powf" | "cbrt" | "hypot" | "exp" | "exp2") => Self::Maths,
            (_, "exp_m1" | "ln" | "ln_1p" | "log" | "log2" | "log10") => Self::Maths,
            (_, "sin" | "cos" | "tan" | "sin_cos" | "asin" | "acos" | "atan") => Self::Maths,
            (_, "atan2" | "sinh" | "cosh" | "tanh" | "asinh" | "acosh" | "atanh") => Self::Maths,
            _ => return None,
        })
    }

    pub fn name(self) -> String {
        self.to_possible_value().expect("no class is skipped").get_name().to_owned()
    }
}

impl std::str::FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let form = "write it as `multiply=3..5` or `multiply=4`";
        let (class, cycles) = text.split_once('=').ok_or(form)?;
        let class = Class::from_str(class.trim(), true).map_err(|_| {
            let names = Vec::from_iter(Class::value_variants().iter().map(|class| class.name()));
            format!("the classes are {}", names.join(", "))
        })?;
        let range = cycles.split_once("..=").or(cycles.split_once(".."));
        let (least, greatest) = range.unwrap_or((cycles, cycles));
        let number = |text: &str| text.trim().parse().map_err(|error| format!("{error}; {form}"));
        let cycles = number(least)?..=number(greatest)?;
        if cycles.is_empty() {
            return Err("the least time must come first".to_owned());
        }
        Ok(Self { class, cycles })
    }
}
