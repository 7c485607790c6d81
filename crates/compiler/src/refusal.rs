//! Why some code stays sequential, worded for the user.

use proc_macro2::Span;

use crate::advice::Advice;

pub(crate) type Result<T, E = Refusal> = std::result::Result<T, E>;

/// Why some code stays sequential.
#[derive(Clone, Debug, Default)]
pub struct Refusal {
    /// One clause, without a capital or a full stop.
    pub reason: String,
    /// The code that is to blame, and what to say of each piece.
    pub labels: Vec<(Span, String)>,
    /// What the user could change. It is boxed since each frame of the front end has room for refusals.
    pub advice: Option<Box<Advice>>,
    /// What would still keep the loop sequential without this.
    pub others: Vec<Refusal>,
    /// The innermost statement of the region that could not be lowered.
    pub(crate) statement: Option<Span>,
    /// The code is too large or too deep, and might be parallel otherwise.
    pub(crate) is_limit: bool,
    /// It would vanish if the outermost bounds were evaluated first.
    pub(crate) is_in_bounds: bool,
    /// It is the kind of iterator that is not understood.
    pub(crate) is_in_iterator: bool,
    /// The first label is something that each iteration may change as a whole.
    pub(crate) changes_whole: bool,
    /// A test at run time might show that there is no such obstacle.
    pub(crate) may_be_guarded: bool,
    /// Keeping the code around it as it is written would not help.
    pub(crate) is_final: bool,
    /// If that is the obstacle.
    pub dependence: Option<Box<Dependence>>,
}

/// What ties one iteration of a loop to a later one.
#[derive(Clone, Debug)]
pub struct Dependence {
    /// "flow", "anti", "output" or "control".
    pub kind: &'static str,
    /// For that loop and those inside it: the counter, and a number of iterations, `+`, `-` or `*`.
    pub distances: Vec<(String, String)>,
}

impl Refusal {
    pub(crate) fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }

    pub(crate) fn limit(reason: String) -> Self {
        Self { is_limit: true, ..Self::new(reason) }
    }

    pub(crate) fn label(mut self, span: Span, label: impl Into<String>) -> Self {
        self.labels.push((span, label.into()));
        self
    }

    /// Blames `span`, unless something inside it has been blamed already.
    pub(crate) fn or_at(self, span: Span) -> Self {
        if self.labels.is_empty() { self.label(span, "") } else { self }
    }

    pub(crate) fn span(&self) -> Span {
        self.labels.first().map_or_else(Span::call_site, |&(span, _)| span)
    }

    pub(crate) fn may_be_guarded(&self) -> bool {
        self.may_be_guarded && self.others.iter().all(Self::may_be_guarded)
    }

    pub(crate) fn finally(self) -> Self {
        Self { is_final: true, ..self }
    }

    pub(crate) fn advise(self, advice: impl Into<Option<Advice>>) -> Self {
        Self { advice: advice.into().map(Box::new), ..self }
    }

    /// The first of some obstacles, with the rest as its `others`.
    pub(crate) fn all(mut obstacles: Vec<Self>) -> Result<()> {
        match obstacles.is_empty() {
            true => Ok(()),
            false => Err(Self { others: obstacles.split_off(1), ..obstacles.remove(0) }),
        }
    }
}

/// Returns a [`Refusal`] with a formatted reason, and with a variant of [`Advice`] if that follows a `;`.
macro_rules! refuse {
    ($reason:literal $(, $argument:expr)* $(,)? $(; $($advice:tt)+)?) => {
        return Err($crate::refusal::Refusal::new(format!($reason $(, $argument)*))$(.advise($crate::advice::Advice::$($advice)+))?)
    };
}
pub(crate) use refuse;
