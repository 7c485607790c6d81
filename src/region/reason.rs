//! Why a region runs as it was written.

use std::fmt;

/// The `&str`s are fragments of the user's source, or descriptions of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// Worded by the compiler.
    Stated(&'static str),
    TooLittleWork,
    Slower,
    Disabled,
    NotPrimitive(&'static str),
    NotInteger(&'static str),
    TooLarge(&'static str),
    ForeignMethod(&'static str),
    ForeignArray(&'static str),
    Ragged(&'static str),
    Axes(&'static str),
    CopyOnWrite(&'static str),
    Divided(&'static str),
    NotCopy(&'static str),
    NotSync(&'static str),
    NotPlain(&'static str),
}

impl Reason {
    /// Whether the region could have run, and was not wanted.
    #[inline]
    pub(super) fn is_choice(self) -> bool {
        matches!(self, Self::TooLittleWork | Self::Slower | Self::Disabled)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stated(text) => f.write_str(text),
            Self::TooLittleWork => f.write_str("too little work"),
            Self::Slower => f.write_str("the original code has been faster"),
            Self::Disabled => f.write_str("CENJU_PES is 0"),
            Self::NotPrimitive(what) => write!(f, "{what} is not a number or a `bool`"),
            Self::NotInteger(what) => write!(f, "{what} is not a primitive integer"),
            Self::TooLarge(what) => {
                write!(f, "{what} is too large for a subscript or a loop bound")
            }
            Self::ForeignMethod(what) => write!(f, "{what} may not be the standard library's"),
            Self::ForeignArray(what) => write!(
                f,
                "{what} is not a slice, an array or a `Vec`, nor a standard pointer to one"
            ),
            Self::Axes(what) => {
                write!(
                    f,
                    "{what} is an ndarray or a `DistArray` whose elements are subscripted too"
                )
            }
            Self::Divided(what) => {
                write!(f, "{what} is divided among the ranks, and this call does not span them")
            }
            Self::CopyOnWrite(what) => write!(f, "{what} shares its elements until one is written"),
            Self::NotCopy(what) => write!(f, "{what} is not `Copy` and `Sync`"),
            Self::NotSync(what) => write!(f, "{what} is not `Send` and `Sync`"),
            Self::NotPlain(what) => {
                write!(f, "{what} is not a number or `Pod`, so a PE cannot have a copy of its own")
            }
            Self::Ragged(what) => write!(f, "the rows of {what} differ in length"),
        }
    }
}

#[inline]
pub fn guard(holds: bool, otherwise: &'static str) -> Result<(), Reason> {
    if holds { Ok(()) } else { Err(Reason::Stated(otherwise)) }
}

/// The complaint of the first of some tests that has failed.
#[derive(Clone, Copy)]
pub struct Checks(Option<&'static str>);

impl Checks {
    pub const PASSED: Self = Self(None);

    #[inline]
    pub fn and(self, holds: bool, otherwise: &'static str) -> Self {
        if holds || self.0.is_some() { self } else { Self(Some(otherwise)) }
    }

    #[inline]
    pub fn result(self) -> Result<(), Reason> {
        self.0.map_or(Ok(()), |complaint| Err(Reason::Stated(complaint)))
    }
}
