//! The changes that a user can be advised to make. `tests/advice.rs` makes each, and checks that
//! the loop is then divided.

use std::fmt;

/// A change to the user's code or to the attribute. A `String` is the name of what it concerns.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "`Display` describes each")]
pub enum Advice {
    Pure,
    Reassociate,
    ShareAttribute,
    Export(String),
    OldValues(String),
    SecondArray(String),
    OnlyUpdate(String),
    OwnPart(String),
    AssignFirst(String),
    Flag,
    SeparateEffect,
    NameWithLet(&'static str),
    RemoveMove,
    HoistItem,
    CountedLoop,
    ClosureTypes,
    PassParts,
    FullLength,
    WriteAtCounter,
}

impl Advice {
    /// Whether it asks for an attribute or an option, and leaves the code as it is.
    pub fn is_of_attribute(&self) -> bool {
        use Advice::{Export, Pure, Reassociate, ShareAttribute};
        matches!(self, Pure | Reassociate | ShareAttribute | Export(_))
    }
}

impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (text, subject) = match self {
            Self::Pure => (
                "if the callee touches nothing but its arguments, name it in the option `pure(..)`",
                "",
            ),
            Self::Reassociate => {
                ("add the option `reassociate`, if a different rounding will do", "")
            }
            Self::ShareAttribute => {
                ("put the attribute on an `impl` or an inline `mod` that holds both functions", "")
            }
            Self::Export(name) => (
                "put the attribute on an `impl` of `{}` too, so that the loop can reach its private fields",
                &**name,
            ),
            Self::OldValues(array) => (
                "if the old values of `{}` would do, read them from a copy that is made before the loop",
                &**array,
            ),
            Self::SecondArray(array) => {
                ("write to a second array, and swap that with `{}` after the loop", &**array)
            }
            Self::OnlyUpdate(array) => (
                "use `{}` only in updates such as `{}[j] += x`, and read it after the loop",
                &**array,
            ),
            Self::OwnPart(name) => (
                "if no iteration needs what another leaves in `{}`, declare it inside the loop, or give each its own part",
                &**name,
            ),
            Self::AssignFirst(name) => (
                "if a different rounding will do, compute `{}` from the counter in each iteration",
                &**name,
            ),
            Self::Flag => {
                ("if the later iterations may run too, set a flag, and test it after the loop", "")
            }
            Self::SeparateEffect => (
                "do that in a loop of its own, and keep the values that pass between the two in an array",
                "",
            ),
            Self::NameWithLet(what) => ("give {} a name with `let`", *what),
            Self::RemoveMove => ("remove `move`", ""),
            Self::HoistItem => ("declare it before the loop", ""),
            Self::CountedLoop => ("index the arrays in a loop over a range", ""),
            Self::ClosureTypes => ("give the closure's parameters their types", ""),
            Self::PassParts => ("pass on only the parts that the loop does not change", ""),
            Self::FullLength => ("make it at its full length, and assign its elements", ""),
            Self::WriteAtCounter => {
                ("write each array at the loop's counter plus a constant, along one dimension", "")
            }
        };
        f.write_str(&text.replace("{}", subject))
    }
}
