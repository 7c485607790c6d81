//! The loop IR: the statements of one region, with names resolved and nothing else known.

use std::fmt;
use std::ops::Index;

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
    /// A type that only rustc knows. Generated code finds it out, and checks it before the region.
    TypeId
    /// Some of the user's tokens, which the front end keeps for code generation.
    Token
}

#[derive(Default)]
pub(crate) struct Region {
    pub(crate) body: Vec<Stmt>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) arrays: Vec<Array>,
    /// What the fields that the region uses are fields of.
    pub(crate) bases: Vec<Base>,
    /// For messages: what has each type.
    pub(crate) types: Vec<String>,
}

impl TypeId {
    /// The type of every subscript.
    pub(crate) const USIZE: Self = Self(0);
}

pub(crate) struct Variable {
    pub(crate) name: String,
    pub(crate) ty: TypeId,
    pub(crate) kind: VariableKind,
}

pub(crate) enum VariableKind {
    Counter,
    /// Declared in the region, and so private to a PE.
    Local {
        is_assigned: bool,
    },
    /// A local of the function, or a field of anything. If its value is made of literals, that is `constant`.
    Captured {
        name: Token,
        constant: Option<Expr>,
    },
    /// `name.len()`, for a local of the function.
    Length {
        name: Token,
        method: Token,
    },
    /// A `const` or a `static`. The type of an associated constant may depend on its context.
    Item {
        path: Token,
        is_associated: bool,
    },
}

pub(crate) struct Base {
    /// The variable that it is, or is part of.
    pub(crate) root: String,
    pub(crate) place: Token,
    pub(crate) ty: TypeId,
}

pub(crate) struct Array {
    pub(crate) name: String,
    /// The variable that it is part of, unless it is one itself.
    pub(crate) root: Option<String>,
    pub(crate) path: Token,
    /// How many subscripts reach an element.
    pub(crate) depth: usize,
    pub(crate) is_written: bool,
    /// The types of the first subscript and of the element, as `first_access` has them.
    pub(crate) key: TypeId,
    pub(crate) element: TypeId,
    pub(crate) first_access: AccessId,
}

pub(crate) enum Stmt {
    Loop(Loop),
    If {
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    Let(Let),
    /// `operator` is `=`, or a compound assignment such as `+=`.
    Assign {
        place: Place,
        operator: Operator,
        value: Expr,
    },
}

pub(crate) struct Loop {
    pub(crate) counter: VariableId,
    pub(crate) start: Expr,
    pub(crate) end: Expr,
    pub(crate) is_inclusive: bool,
    pub(crate) adaptors: Vec<Adaptor>,
    pub(crate) body: Vec<Stmt>,
}

/// A method that is called on a loop's range. Each occurs at most once.
pub(crate) enum Adaptor {
    Rev(Token),
    StepBy(Token, Expr),
}

pub(crate) struct Let {
    pub(crate) variable: VariableId,
    pub(crate) annotation: Option<Token>,
    pub(crate) value: Expr,
}

pub(crate) enum Place {
    Local(VariableId),
    Element(Access),
}

pub(crate) struct Access {
    pub(crate) id: AccessId,
    pub(crate) array: ArrayId,
    pub(crate) subscripts: Vec<Expr>,
}

/// Evaluating an expression writes nothing.
pub(crate) enum Expr {
    /// `integer` is the value of an integer literal.
    Literal {
        token: Token,
        integer: Option<i64>,
    },
    Variable(VariableId),
    Element(Access),
    Paren(Box<Expr>),
    Unary(Operator, Box<Expr>),
    Binary(Box<Expr>, Operator, Box<Expr>),
    Cast {
        operand: Box<Expr>,
        target: Token,
        ty: TypeId,
        is_to_float: bool,
    },
    Method(Box<MethodCall>),
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Block(Vec<Let>, Box<Expr>),
}

#[derive(Clone, Copy)]
pub(crate) struct Operator {
    pub(crate) symbol: &'static str,
    pub(crate) token: Token,
}

pub(crate) struct MethodCall {
    pub(crate) receiver: Expr,
    pub(crate) receiver_type: TypeId,
    /// Tells whether inference had settled the receiver's type when it met the call.
    pub(crate) settled_type: TypeId,
    pub(crate) method: Method,
    pub(crate) name: Token,
    pub(crate) spelling: String,
    pub(crate) arguments: Vec<Expr>,
}

/// A method of the primitive types that has no effects.
#[derive(Clone, Copy)]
pub(crate) struct Method {
    /// On any other class of receiver, the name can only mean a user's trait.
    pub(crate) classes: &'static [Class],
    pub(crate) speed: Speed,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Class {
    Float,
    Signed,
    Unsigned,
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

/// A statement or an expression.
#[derive(Clone, Copy)]
pub(crate) enum Node<'a> {
    Stmt(&'a Stmt),
    Expr(&'a Expr),
}

impl<'a> Node<'a> {
    /// Shows `visit` this node and all below it, outer ones first.
    pub(crate) fn walk(self, visit: &mut impl FnMut(Node<'a>)) {
        visit(self);
        self.children().into_iter().for_each(|child| child.walk(visit));
    }

    pub(crate) fn children(self) -> Vec<Node<'a>> {
        let stmts = |stmts: &'a [Stmt]| stmts.iter().map(Node::Stmt);
        let exprs = |exprs: &'a [Expr]| exprs.iter().map(Node::Expr);
        match self {
            Self::Stmt(Stmt::Loop(inner)) => [&inner.start, &inner.end]
                .into_iter()
                .chain(inner.step())
                .map(Node::Expr)
                .chain(stmts(&inner.body))
                .collect(),
            Self::Stmt(Stmt::If { condition, then, otherwise }) => [Node::Expr(condition)]
                .into_iter()
                .chain(stmts(then))
                .chain(stmts(otherwise))
                .collect(),
            Self::Stmt(Stmt::Assign { place: Place::Element(access), value, .. }) => {
                exprs(&access.subscripts).chain([Node::Expr(value)]).collect()
            }
            Self::Stmt(Stmt::Let(Let { value, .. }) | Stmt::Assign { value, .. }) => {
                vec![Node::Expr(value)]
            }
            Self::Expr(Expr::Literal { .. } | Expr::Variable(_)) => Vec::new(),
            Self::Expr(Expr::Element(access)) => exprs(&access.subscripts).collect(),
            Self::Expr(
                Expr::Paren(operand) | Expr::Unary(_, operand) | Expr::Cast { operand, .. },
            ) => {
                vec![Node::Expr(operand)]
            }
            Self::Expr(Expr::Binary(left, _, right)) => vec![Node::Expr(left), Node::Expr(right)],
            Self::Expr(Expr::Method(call)) => {
                [Node::Expr(&call.receiver)].into_iter().chain(exprs(&call.arguments)).collect()
            }
            Self::Expr(Expr::If { condition, then, otherwise }) => {
                [condition, then, otherwise].map(|part| Node::Expr(part)).into()
            }
            Self::Expr(Expr::Block(lets, tail)) => lets
                .iter()
                .map(|binding| Node::Expr(&binding.value))
                .chain([Node::Expr(tail)])
                .collect(),
        }
    }

    /// The accesses at or below this node, in source order.
    pub(crate) fn accesses(self) -> Vec<AccessId> {
        let mut found = Vec::new();
        self.walk(&mut |node| match node {
            Node::Stmt(Stmt::Assign { place: Place::Element(access), .. })
            | Node::Expr(Expr::Element(access)) => found.push(access.id),
            _ => {}
        });
        found
    }

    /// A local that is assigned below this node but declared outside it, if there is one.
    pub(crate) fn assigned_outer_local(self) -> Option<VariableId> {
        let (mut declared, mut outer) = (Vec::new(), None);
        self.walk(&mut |node| match node {
            Node::Stmt(Stmt::Let(binding)) => declared.push(binding.variable),
            Node::Stmt(Stmt::Assign { place: Place::Local(local), .. })
                if !declared.contains(local) =>
            {
                outer = outer.or(Some(*local));
            }
            _ => {}
        });
        outer
    }

    /// The loops at or below this node, outer ones first.
    pub(crate) fn loops(self) -> Vec<&'a Loop> {
        let mut found = Vec::new();
        self.walk(&mut |node| {
            if let Node::Stmt(Stmt::Loop(inner)) = node {
                found.push(inner);
            }
        });
        found
    }
}

impl Loop {
    pub(crate) fn step(&self) -> Option<&Expr> {
        self.adaptors.iter().find_map(|adaptor| {
            if let Adaptor::StepBy(_, step) = adaptor { Some(step) } else { None }
        })
    }

    pub(crate) fn is_innermost(&self) -> bool {
        self.body.iter().all(|stmt| Node::Stmt(stmt).loops().is_empty())
    }

    /// Those of the body.
    pub(crate) fn accesses(&self) -> Vec<AccessId> {
        self.body.iter().flat_map(|stmt| Node::Stmt(stmt).accesses()).collect()
    }
}

impl Region {
    /// Whether the region writes a part of the variable `root`.
    pub(crate) fn writes_part_of(&self, root: &str) -> bool {
        self.arrays
            .iter()
            .any(|array| array.is_written && array.root.as_deref().unwrap_or(&array.name) == root)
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

/// Why some code stays sequential, worded for the user.
#[derive(Clone, Debug)]
pub(crate) struct Refusal(pub(crate) String);

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Returns a [`Refusal`] with a formatted message.
macro_rules! refuse {
    ($($message:tt)*) => {
        return Err($crate::ir::Refusal(format!($($message)*)))
    };
}
pub(crate) use refuse;
