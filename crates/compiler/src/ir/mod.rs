//! The loop IR: the statements of one region, with names resolved and nothing else known.
//!
//! Iterators have become counted loops, references to elements have become subscripts, and calls
//! that could be seen into have been inlined.

mod flow;
mod invariant;
mod rename;
mod walk;

use std::ops::Index;

use proc_macro2::Span;

pub(crate) use invariant::{Invariant, Invariants};
pub(crate) use walk::Node;

use crate::collections::{Map, Set};
use crate::target::Target;

macro_rules! ids {
    ($($(#[$doc:meta])* $id:ident)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $id(pub(crate) usize);
    )*};
}

ids! {
    /// A loop is identified by its counter.
    VariableId
    ArrayId
    AccessId
    RereadId
    /// A type that only rustc knows. Generated code finds it out, and checks it before the region.
    TypeId
    /// Some tokens, which the front end keeps for code generation.
    Token
}

impl TypeId {
    /// The type of every subscript.
    pub(crate) const USIZE: Self = Self(0);
}

#[derive(Default)]
pub(crate) struct Region {
    pub(crate) body: Vec<Stmt>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) arrays: Vec<Array>,
    /// Where each access is, and how it is spelt.
    pub(crate) sites: Vec<(Span, String)>,
    /// Each loop that a jump may end, and where that jump is.
    pub(crate) endings: Vec<(VariableId, Span)>,
    /// The locals that make up its value.
    pub(crate) outputs: Vec<VariableId>,
    /// The requirements that stand for arms which were not understood, and so must not be taken.
    pub(crate) untaken_arms: Set<Token>,
    /// Those that keep a range without an end from overflowing.
    pub(crate) open_ranges: Set<Token>,
    /// Those that keep the remainder in the start of a `step_by` from being negative.
    pub(crate) stepped_ranges: Set<Token>,
    /// The locals that are declared as `[value; length]`.
    pub(crate) local_arrays: Set<VariableId>,
    /// The templates of `panic!` and its kin.
    pub(crate) panics: Set<Token>,
    /// The user's operators, methods of numbers and subscripts inside values, by their tokens.
    pub(crate) operations: Map<Token, Operation>,
    /// Whether it has the user's `unsafe` code, which may rely on an earlier check not having panicked.
    pub(crate) is_unsafe: bool,
    /// Whether floating-point sums and products may be regrouped.
    pub(crate) may_reassociate: bool,
    /// Whether an operator may be the user's own, on a type that is declared pure.
    pub(crate) has_pure_operators: bool,
    /// Whether all the code that it calls has been read, and soon returns or panics, whatever it is given.
    pub(crate) has_finite_calls: bool,
    /// The variables that may have another type on the fast path than their witnesses.
    pub(crate) untied: Set<VariableId>,
    /// The templates around a callee's body that never runs, and only shows the analysis what the call does.
    pub(crate) descriptions: Set<Token>,
    /// Those of calls to the user's functions in which nothing else could panic.
    pub(crate) plain_calls: Set<Token>,
    pub(crate) rereads: Vec<Reread>,
    /// The operations, requirements and accesses that are a part of each.
    pub(crate) reread_tokens: Map<Token, RereadId>,
    pub(crate) reread_accesses: Map<AccessId, RereadId>,
    /// The templates of verbatim code in which an operand may be inside a closure.
    pub(crate) closures: Set<Token>,
    /// The tests that choose a copy of a loop's body for the iterations that are far from its ends.
    pub(crate) interiors: Set<Token>,
    pub(crate) target: Target,
    pub(crate) strategy: Strategy,
}

/// A call whose body was read from its file and inlined. A panic in that would have the wrong line.
pub(crate) struct Reread {
    /// The whole text of the call, and the start of it.
    pub(crate) key: String,
    pub(crate) name: String,
    pub(crate) span: Span,
    /// Where its loops are placed. `None` for an accessor, which has none.
    pub(crate) loops: Option<Span>,
    /// It changes something, so that calling it would keep its loop sequential.
    pub(crate) is_required: bool,
}

/// Something that the user wrote, and that may panic.
#[derive(Clone, Copy)]
pub(crate) struct Operation {
    /// The location that its panic has.
    pub(crate) site: Span,
    /// The type that it works on. `None` is surely a float.
    pub(crate) ty: Option<TypeId>,
}

/// How the owners of the arrays are chosen.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Strategy {
    #[default]
    Default,
    /// By the writes alone, with no halos and no grids.
    Paper,
    /// A loop at a time, likewise, and with none repeated.
    ProgramOrder,
}

impl Strategy {
    pub(crate) fn uses_grids(self) -> bool {
        self == Self::Default
    }
}

pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) ty: TypeId,
    pub(crate) kind: VariableKind,
    /// A guess from the source text. It steers the schedule, which then checks it.
    pub(crate) number: Option<Number>,
    pub(crate) span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    Integer,
    Float,
}

pub(crate) enum VariableKind {
    Counter,
    /// Declared in the region, and so private to a PE.
    Local,
    /// A local that a `match` arm binds. It keeps its name, which might be a constant's.
    Bound(Token),
    /// A local of the function, or a field of anything, of which each PE has a copy. If its value
    /// is made of literals, that is `constant`.
    Captured {
        name: Token,
        constant: Option<Expr>,
    },
    /// The same, when the region only looks at it in place.
    Borrowed(Token),
    /// One that the region changes in place, such as a `Vec` that it pushes to. There is only the one.
    Exclusive {
        name: Token,
        is_list: bool,
    },
    /// `name.call`, where the call is `len()` or the like.
    Length {
        name: Token,
        call: Token,
        /// The type is known to be nalgebra's, which no probe could show.
        is_of_matrix: bool,
    },
    /// A `const` or a `static`. The type of an associated constant may depend on its context.
    Item {
        path: Token,
        is_associated: bool,
    },
}

pub(crate) struct Array {
    pub(crate) name: String,
    /// How many subscripts reach an element.
    pub(crate) depth: usize,
    pub(crate) is_written: bool,
    /// The source shows that it is a `DistArray`, so no rank has room for all of it.
    pub(crate) is_divided: bool,
    /// The least of the arrays that it trades places with, itself included.
    pub(crate) class: ArrayId,
    /// Set if it is the spare capacity of a `Vec`, and this counts what has been pushed.
    pub(crate) pushes: Option<VariableId>,
}

/// Something that holds elements: an array from outside the region, or a local.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Store {
    Array(ArrayId),
    Local(VariableId),
}

#[derive(Clone)]
pub(crate) enum Stmt {
    Loop(Loop),
    If {
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    Let {
        variable: VariableId,
        annotation: Option<Token>,
        value: Option<Expr>,
    },
    /// `operator` is `=`, or a compound assignment such as `+=`.
    Assign {
        place: Expr,
        operator: Operator,
        value: Expr,
    },
    Eval(Expr),
    Break(VariableId),
    Continue(VariableId),
    Require(Requirement),
    /// `mem::swap` of two whole arrays.
    Swap([ArrayId; 2]),
}

#[derive(Clone)]
pub(crate) struct Loop {
    pub(crate) counter: VariableId,
    /// `None` goes on until a `break`.
    pub(crate) range: Option<Range>,
    pub(crate) body: Vec<Stmt>,
}

#[derive(Clone)]
pub(crate) struct Range {
    pub(crate) start: Expr,
    pub(crate) end: Option<Expr>,
    pub(crate) is_inclusive: bool,
    pub(crate) adaptors: Vec<Adaptor>,
}

/// A method that is called on a loop's range. Each occurs at most once.
#[derive(Clone)]
pub(crate) enum Adaptor {
    Rev(Token),
    StepBy(Token, Expr),
}

/// An assertion, or the bounds check of a reference or a slice. A guard may take it over.
#[derive(Clone)]
pub(crate) struct Requirement {
    /// Only its identity counts.
    pub(crate) id: Token,
    pub(crate) condition: Expr,
    /// It panics. Without it, a guard must take the requirement over.
    pub(crate) failure: Option<Expr>,
    pub(crate) array: Option<ArrayId>,
    pub(crate) is_for_debugging: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Usage {
    Read,
    /// All of the old value is replaced, unseen.
    Write,
    Update,
}

#[derive(Clone)]
pub(crate) struct Access {
    pub(crate) id: AccessId,
    pub(crate) array: ArrayId,
    pub(crate) subscripts: Vec<Expr>,
    pub(crate) brackets: Brackets,
    pub(crate) element: TypeId,
    /// If only one field of the element is used.
    pub(crate) field: Option<(String, Token)>,
    pub(crate) usage: Usage,
    /// A guess from the source text, for an element that is changed.
    pub(crate) number: Option<Number>,
    /// Makes it a reference to a sub-slice. The last subscript then adds the counter of this
    /// loop, which has no body.
    pub(crate) run: Option<Box<Loop>>,
    /// For a run that is lent to a call: the only values of the last subscript that the callee's
    /// source uses, unless other accesses stand for them. The call borrows the whole run all the same.
    pub(crate) reach: Option<Vec<Expr>>,
    /// An element of a constant is spelt again, so that it folds as it does in the original.
    pub(crate) is_respelt: bool,
    /// rustc decides whether the element is borrowed mutably, and so no reference is made before that.
    pub(crate) is_lazy: bool,
}

/// How the user wrote the subscripts of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Brackets {
    /// `a[i][j]`
    Chained,
    /// `a[(i, j)]`
    Tuple,
    /// `a[[i, j]]`
    Array,
}

/// Operands are evaluated in order.
#[derive(Clone)]
pub(crate) enum Expr {
    /// Also the name of a variant. `integer` is the value of an integer literal.
    Literal {
        token: Token,
        text: String,
        integer: Option<i64>,
    },
    Variable(VariableId),
    /// The length of an array in one dimension.
    Extent(ArrayId, usize),
    Element(Access),
    Unary(Operator, Box<Expr>),
    Binary(Box<Expr>, Operator, Box<Expr>),
    Apply(Apply),
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Match(Box<Expr>, Vec<Arm>),
    Block(Vec<Stmt>, Option<Box<Expr>>),
}

#[derive(Clone, Copy)]
pub(crate) struct Operator {
    pub(crate) symbol: &'static str,
    pub(crate) token: Token,
}

/// Any other syntax around some operands.
#[derive(Clone)]
pub(crate) struct Apply {
    pub(crate) form: Form,
    /// With a placeholder for each operand.
    pub(crate) template: Token,
    pub(crate) operands: Vec<Expr>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Form {
    /// It gives its operand back, as a value of this type.
    Identity(TypeId),
    Cast {
        ty: TypeId,
        is_to_float: bool,
    },
    /// A function of numbers that has no effects.
    Method(&'static str, Speed),
    /// A field, an item or the target of the first operand, which is a place.
    Part(String),
    /// A reference to a place, which may be implicit.
    Borrow {
        is_mutable: bool,
    },
    /// A tuple, an array, a standard macro, or anything else that runs none of the user's code.
    Build,
    /// A function that the user has declared pure.
    Opaque,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Speed {
    /// About one instruction.
    Quick,
    /// Like a division.
    Slow,
    /// A call into the maths library, which no vector instruction replaces.
    Call,
}

#[derive(Clone)]
pub(crate) struct Arm {
    pub(crate) pattern: Token,
    pub(crate) takes: Takes,
    pub(crate) variables: Vec<VariableId>,
    pub(crate) guard: Option<Expr>,
    pub(crate) body: Expr,
}

/// The values that a pattern matches.
#[derive(Clone, Copy)]
pub(crate) enum Takes {
    All,
    Integer(i64),
    Some,
}

impl Variable {
    pub(crate) fn is_exclusive(&self) -> bool {
        matches!(self.kind, VariableKind::Exclusive { .. })
    }

    pub(crate) fn is_outer(&self) -> bool {
        !matches!(self.kind, VariableKind::Counter | VariableKind::Local | VariableKind::Bound(_))
    }
}

impl Form {
    /// Whether the method of numbers with this name does, as opposed to a pair or an `Option`.
    pub(crate) fn gives_number(method: &str) -> bool {
        !matches!(method, "sin_cos" | "to_polar") && !method.starts_with("checked")
    }
}

impl Operator {
    /// Whether it can on integers, if overflow is checked.
    pub(crate) fn may_panic(self) -> bool {
        matches!(self.symbol.trim_end_matches('='), "+" | "-" | "*" | "/" | "%" | "<<" | ">>")
    }
}

impl Access {
    /// Whether the two are at the same place in their arrays, if nothing changes between them.
    pub(crate) fn has_subscripts_of(&self, other: &Self) -> bool {
        self.subscripts.len() == other.subscripts.len()
            && self
                .subscripts
                .iter()
                .zip(&other.subscripts)
                .all(|(one, other)| one.is_same_value(other))
    }
}

impl Range {
    pub(crate) fn step(&self) -> Option<&Expr> {
        self.adaptors.iter().find_map(|adaptor| {
            if let Adaptor::StepBy(_, step) = adaptor { Some(step) } else { None }
        })
    }
}

impl Expr {
    /// Looks through conversions that change nothing.
    pub(crate) fn bare(&self) -> &Self {
        match self {
            Self::Apply(Apply { form: Form::Identity(_), operands, .. }) => operands[0].bare(),
            _ => self,
        }
    }

    /// The operator or the template, which identifies an operation.
    pub(crate) fn token(&self) -> Option<Token> {
        match self {
            Self::Unary(operator, _) | Self::Binary(_, operator, _) => Some(operator.token),
            Self::Apply(apply) => Some(apply.template),
            _ => None,
        }
    }

    /// Whether it is the result of an operator, a cast or a method of numbers.
    pub(crate) fn is_arithmetic(&self) -> bool {
        matches!(
            self.bare(),
            Self::Unary(..)
                | Self::Binary(..)
                | Self::Apply(Apply { form: Form::Cast { .. } | Form::Method(..), .. })
        )
    }

    pub(crate) fn is_variable(&self, variable: VariableId) -> bool {
        matches!(self.bare(), Self::Variable(own) if *own == variable)
    }

    /// Whether the two are spelt alike, and give one value if nothing changes between them.
    pub(crate) fn is_same_value(&self, other: &Self) -> bool {
        let are_same = |left: &[Self], right: &[Self]| {
            left.len() == right.len()
                && left.iter().zip(right).all(|(left, right)| left.is_same_value(right))
        };
        match (self.bare(), other.bare()) {
            (Self::Literal { text: left, .. }, Self::Literal { text: right, .. }) => left == right,
            (Self::Variable(left), Self::Variable(right)) => left == right,
            (Self::Extent(one, first), Self::Extent(other, second)) => {
                (one, first) == (other, second)
            }
            (Self::Element(left), Self::Element(right)) => {
                let key = |access: &Access| {
                    (access.array, access.field.clone().map(|(name, _)| name), access.run.is_some())
                };
                key(left) == key(right)
                    && left.run.is_none()
                    && are_same(&left.subscripts, &right.subscripts)
            }
            (Self::Unary(one, left), Self::Unary(other, right)) => {
                one.symbol == other.symbol && left.is_same_value(right)
            }
            (Self::Binary(first, one, second), Self::Binary(third, other, fourth)) => {
                one.symbol == other.symbol
                    && first.is_same_value(third)
                    && second.is_same_value(fourth)
            }
            (Self::Apply(left), Self::Apply(right)) => {
                // `u8::leading_zeros(1 << k)` is not `u64::leading_zeros(1 << k)`.
                (matches!(left.form, Form::Cast { .. } | Form::Part(_)) || self.has_own_type())
                    && left.form == right.form
                    && are_same(&left.operands, &right.operands)
            }
            _ => false,
        }
    }

    /// Whether its type follows from its variables and elements, and not from where it stands.
    pub(crate) fn has_own_type(&self) -> bool {
        match self.bare() {
            Self::Variable(_) | Self::Extent(..) | Self::Element(_) => true,
            Self::Unary(_, operand) => operand.has_own_type(),
            Self::Binary(left, operator, right) => {
                left.has_own_type()
                    || !matches!(operator.symbol, "<<" | ">>") && right.has_own_type()
            }
            Self::Apply(Apply { form: Form::Cast { .. }, .. }) => true,
            Self::Apply(Apply { form: Form::Method("from" | "new", _), .. }) => false,
            Self::Apply(Apply { form: Form::Method(..) | Form::Part(_), operands, .. }) => {
                operands.first().is_some_and(Self::has_own_type)
            }
            _ => false,
        }
    }

    /// The element that this place or reference lies in.
    pub(crate) fn element(&self) -> Option<&Access> {
        match self {
            Self::Element(access) => Some(access),
            Self::Apply(Apply {
                form: Form::Part(_) | Form::Borrow { .. } | Form::Identity(_),
                operands,
                ..
            }) => operands[0].element(),
            _ => None,
        }
    }

    /// The variable that this place is, or is a part of.
    pub(crate) fn root(&self) -> Option<VariableId> {
        match self {
            Self::Variable(variable) => Some(*variable),
            Self::Apply(Apply { form: Form::Part(_), operands, .. }) => operands[0].root(),
            _ => None,
        }
    }
}

impl Region {
    /// Whether the caller can read elements before the region, for an invariant or an inspector.
    pub(crate) fn may_read_ahead(&self) -> bool {
        !self.arrays.iter().any(|array| array.is_divided)
    }

    pub(crate) fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        self.body.iter().map(Node::Stmt)
    }

    pub(crate) fn variable_ids(&self) -> impl Iterator<Item = VariableId> + use<> {
        (0..self.variables.len()).map(VariableId)
    }

    pub(crate) fn array_ids(&self) -> impl Iterator<Item = ArrayId> + use<> {
        (0..self.arrays.len()).map(ArrayId)
    }

    /// Whether the code after the region may use the variable.
    pub(crate) fn outlives(&self, id: VariableId) -> bool {
        self[id].is_outer() || self.outputs.contains(&id)
    }

    /// Those whose `let` leaves them to be assigned later.
    pub(crate) fn variables_without_value(&self) -> Set<VariableId> {
        let unset = |node| match node {
            Node::Stmt(&Stmt::Let { variable, value: None, .. }) => Some(variable),
            _ => None,
        };
        Stmt::descendants(&self.body).into_iter().filter_map(unset).collect()
    }

    /// Those that trade places with `array`, itself included.
    pub(crate) fn class_of(&self, array: ArrayId) -> Vec<ArrayId> {
        self.array_ids().filter(|&other| self[other].class == self[array].class).collect()
    }
}

impl Index<VariableId> for Region {
    type Output = Variable;

    fn index(&self, id: VariableId) -> &Variable {
        &self.variables[id.0]
    }
}

impl Index<ArrayId> for Region {
    type Output = Array;

    fn index(&self, id: ArrayId) -> &Array {
        &self.arrays[id.0]
    }
}
