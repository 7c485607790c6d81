//! The methods of the primitive types that a region may call.
//!
//! Each takes `self` by value and is inherent, or comes from `Ord` in the prelude. On the classes
//! listed, and once the receiver's type is settled, a user's trait with the same name would lose,
//! or would make the call ambiguous.

use crate::ir::Class::{Float, Signed, Unsigned};
use crate::ir::{Method, Speed};

pub(super) fn named(name: &str) -> Option<Method> {
    let (classes, speed): (&[_], _) = match name {
        "min" | "max" | "clamp" => (&[Float, Signed, Unsigned], Speed::Quick),
        "rem_euclid" | "div_euclid" => (&[Float, Signed, Unsigned], Speed::Slow),
        "abs" | "signum" => (&[Float, Signed], Speed::Quick),
        "floor" | "ceil" | "round" | "trunc" | "fract" | "mul_add" | "copysign" | "powi"
        | "is_nan" | "is_finite" | "is_infinite" | "to_radians" | "to_degrees" | "to_bits" => {
            (&[Float], Speed::Quick)
        }
        "sqrt" | "recip" => (&[Float], Speed::Slow),
        "powf" | "exp" | "exp2" | "exp_m1" | "ln" | "ln_1p" | "log" | "log2" | "log10" | "cbrt"
        | "hypot" | "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "atan2" | "sinh"
        | "cosh" | "tanh" | "asinh" | "acosh" | "atanh" => (&[Float], Speed::Call),
        "pow" | "abs_diff" | "wrapping_add" | "wrapping_sub" | "wrapping_mul" | "wrapping_neg"
        | "saturating_add" | "saturating_sub" | "saturating_mul" | "rotate_left"
        | "rotate_right" | "count_ones" | "leading_zeros" | "trailing_zeros" => {
            (&[Signed, Unsigned], Speed::Quick)
        }
        _ => return None,
    };
    Some(Method { classes, speed })
}
