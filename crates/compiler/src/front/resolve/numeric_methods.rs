//! The methods of numbers that a region may call.
//!
//! Each is inherent, or comes from `Ord` in the prelude. On the classes listed, and once the
//! receiver's type is settled, a user's trait with the same name would lose, or would make the
//! call ambiguous.

use Class::{Complex, Float, Signed, Unsigned};

use crate::ir::Speed::{Call, Quick, Slow};
use crate::ir::{Form, Number, Speed};

#[derive(Clone, Copy)]
pub(crate) struct Method {
    pub(crate) name: &'static str,
    /// On any other class of receiver, the name can only mean a user's trait.
    pub(crate) classes: &'static [Class],
    pub(crate) speed: Speed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Float,
    Signed,
    Unsigned,
    Complex,
}

const TABLE: &[(&[Class], Speed, &str)] = &[
    (&[Float, Signed, Unsigned], Quick, "min max clamp"),
    (&[Float, Signed, Unsigned], Slow, "rem_euclid div_euclid"),
    (&[Float, Signed], Quick, "abs signum"),
    (&[Float], Quick, "floor ceil round round_ties_even trunc fract mul_add copysign to_bits"),
    (&[Float], Quick, "to_radians to_degrees is_sign_positive is_sign_negative"),
    (&[Float], Slow, "recip"),
    (&[Float], Call, "exp_m1 ln_1p hypot atan2 sin_cos"),
    (&[Float, Complex], Quick, "powi is_nan is_finite is_infinite is_normal"),
    (&[Float, Complex], Slow, "sqrt"),
    (&[Float, Complex], Call, "powf exp exp2 ln log log2 log10 cbrt sin cos tan asin acos atan"),
    (&[Float, Complex], Call, "sinh cosh tanh asinh acosh atanh"),
    (&[Complex], Quick, "conj norm_sqr l1_norm scale powu"),
    (&[Complex], Slow, "inv unscale"),
    (&[Complex], Call, "norm arg powc to_polar"),
    (&[Signed, Unsigned], Quick, "pow abs_diff rotate_left rotate_right swap_bytes reverse_bits"),
    (&[Signed, Unsigned], Quick, "wrapping_add wrapping_sub wrapping_mul wrapping_neg"),
    (&[Signed, Unsigned], Quick, "wrapping_shl wrapping_shr saturating_add saturating_sub"),
    (&[Signed, Unsigned], Quick, "saturating_mul count_ones count_zeros leading_zeros"),
    (&[Signed, Unsigned], Quick, "trailing_zeros ilog2 isqrt checked_add checked_sub checked_mul"),
    (&[Signed], Quick, "unsigned_abs is_positive is_negative"),
    (&[Unsigned], Quick, "wrapping_add_signed saturating_add_signed checked_add_signed"),
    (&[Unsigned], Quick, "is_power_of_two next_power_of_two"),
    (&[Unsigned], Slow, "div_ceil is_multiple_of"),
];

pub(crate) fn numeric_method(name: &str) -> Option<Method> {
    TABLE.iter().find_map(|&(classes, speed, names)| {
        names.split(' ').find(|known| *known == name).map(|name| Method { name, classes, speed })
    })
}

impl Method {
    /// As in `f64::from(count)`.
    pub(crate) const FROM: Self = Self { name: "from", classes: &[], speed: Quick };

    pub(crate) fn is_of_integers(self) -> bool {
        self.classes.iter().any(|class| matches!(class, Signed | Unsigned))
    }

    pub(crate) fn form(self) -> Form {
        Form::Method(self.name, self.speed)
    }

    pub(crate) fn result(self, receiver: Option<Number>) -> Option<Number> {
        let is_integer = |class: &Class| matches!(class, Signed | Unsigned);
        match self.classes {
            _ if !Form::gives_number(self.name) || self.name.starts_with("is_") => None,
            _ if self.name == "to_bits" || self.classes.iter().all(is_integer) => {
                Some(Number::Integer)
            }
            classes if !classes.iter().any(is_integer) => Some(Number::Float),
            _ => receiver,
        }
    }
}
