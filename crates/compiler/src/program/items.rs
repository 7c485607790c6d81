//! The crates, modules and items of a program. An item's parts stay tokens until someone asks.

use std::collections::HashMap;
use std::path::PathBuf;

use super::attributes::{Attributes, Settings};
use super::cursor::{Cursor, separated};
use super::lexer::{Kind, Tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ItemId(pub(super) usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ModuleId(pub(super) usize);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct CrateId(pub(super) usize);

pub(super) struct Crate {
    pub(super) root: ModuleId,
    /// Every `macro_rules!`, by name.
    pub(super) macros: HashMap<&'static str, Vec<ItemId>>,
    /// The crates that are imported with `#[macro_use]`.
    pub(super) macro_crates: Vec<&'static str>,
    /// The `impl`s that are not yet filed under their types.
    pub(super) unfiled: Vec<ItemId>,
    /// Why some of its items could not be read. They may add methods to any of its types.
    pub(super) gap: Option<String>,
    /// How many more tokens it may have, with those that its macros make.
    pub(super) budget: usize,
}

/// A module, or all the blocks of one function.
pub(crate) struct Module {
    pub(super) name: &'static str,
    pub(super) krate: CrateId,
    pub(super) parent: Option<ModuleId>,
    pub(super) is_block: bool,
    /// It has `#[macro_use]`, so its macros are in scope around it too.
    pub(super) lends_macros: bool,
    pub(super) items: HashMap<&'static str, Vec<ItemId>>,
    /// Those with `*` or `as _`, under those names.
    pub(super) imports: HashMap<&'static str, Vec<Import>>,
    /// Why it may have names that were not read.
    pub(super) gap: Option<String>,
}

#[derive(Clone)]
pub(super) struct Import {
    pub(super) path: Vec<&'static str>,
    pub(super) visibility: Visibility,
    pub(super) is_conditional: bool,
}

/// The module outside which a thing cannot be named, if there is one.
pub(super) type Visibility = Option<ModuleId>;

/// Where the files of the modules that some items declare are.
#[derive(Clone, Default)]
pub(super) struct Folders {
    pub(super) of_file: PathBuf,
    pub(super) of_paths: PathBuf,
    pub(super) of_modules: PathBuf,
    /// How many files and macros it is inside. A cycle of them must end.
    pub(super) depth: usize,
}

pub(crate) struct Item {
    pub(super) name: &'static str,
    pub(super) kind: ItemKind,
    pub(super) module: ModuleId,
    pub(super) visibility: Visibility,
    pub(super) attributes: Attributes,
    /// The `impl` or the trait that it is a member of.
    pub(super) parent: Option<ItemId>,
    pub(super) members: Vec<ItemId>,
    /// The module of its body's own items, if it has any.
    pub(super) block: Option<ModuleId>,
    /// All of it, from after its visibility.
    pub(super) tokens: Tokens,
    pub(super) generics: Tokens,
    /// What lies between the generics and the body.
    pub(super) header: Tokens,
    /// Without its brackets. For a constant or an alias, it is what follows the `=`.
    pub(super) body: Tokens,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ItemKind {
    Module(ModuleId),
    Function,
    /// Also a `static` that is not `mut`.
    Constant,
    /// A `static mut`, a thread-local, or anything in an `extern` block.
    Effectful,
    Struct,
    Enum,
    Alias,
    Trait,
    Impl,
    Macro,
}

pub(super) struct Field {
    /// `None` in a tuple struct.
    pub(super) name: Option<&'static str>,
    pub(super) visibility: Tokens,
    pub(super) ty: Tokens,
    pub(super) is_conditional: bool,
}

impl Item {
    /// It is public, and has no tokens.
    pub(super) fn new(name: &'static str, kind: ItemKind, module: ModuleId) -> Self {
        let (visibility, attributes, parent, members, block) = Default::default();
        let [tokens, generics, header, body]: [Tokens; 4] = Default::default();
        Self {
            name,
            kind,
            module,
            visibility,
            attributes,
            parent,
            members,
            block,
            tokens,
            generics,
            header,
            body,
        }
    }

    pub(super) fn is_type(&self) -> bool {
        matches!(self.kind, ItemKind::Struct | ItemKind::Enum)
    }

    /// Of a struct.
    pub(super) fn fields(&self) -> impl Iterator<Item = Field> + use<> {
        let unnamed = Cursor(self.header).group("(");
        separated(unnamed.unwrap_or(self.body)).map(move |mut field| {
            let Attributes { is_conditional, is_excluded, .. } =
                Attributes::read(&mut field, Settings::Unknown);
            let visibility = visibility(&mut field);
            let name = unnamed.is_none().then(|| (field.peek(), field = field.after().after()).0);
            Field { name, visibility, ty: field.0, is_conditional: is_conditional || is_excluded }
        })
    }

    /// Of an enum: the fields of each variant, in their brackets.
    pub(super) fn variants(&self) -> impl Iterator<Item = Tokens> + use<> {
        let mut cursor = Cursor(self.body);
        std::iter::from_fn(move || cursor.tree()).filter(|tree| matches!(tree[0].text, "(" | "{"))
    }

    /// Of a function.
    pub(super) fn parameters(&self) -> impl Iterator<Item = Cursor> + use<> {
        separated(Cursor(self.header).group("(").unwrap_or_default())
    }

    /// A function's `self` parameter.
    pub(super) fn receiver(&self) -> Option<Tokens> {
        let first = self.parameters().next().filter(|_| self.kind == ItemKind::Function)?;
        { first }.until(&[":"]).iter().any(|token| token.text == "self").then_some(first.0)
    }

    /// A function's result type, or a constant's type.
    pub(super) fn result(&self) -> Tokens {
        let mut header = Cursor(self.header);
        header.group("(");
        if header.eat("->") || header.eat(":") { header.until(&["where"]) } else { &[] }
    }

    /// The trait of an `impl`, and its type.
    pub(super) fn implemented(&self) -> (Option<Tokens>, Tokens) {
        let mut header = Cursor(self.header);
        let first = header.until(&["for", "where"]);
        if header.eat("for") { (Some(first), header.until(&["where"])) } else { (None, first) }
    }

    /// The names of its type and constant parameters.
    pub(super) fn generic_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        separated(self.generics).filter_map(|mut parameter| {
            parameter.eat("const");
            parameter.word()
        })
    }

    /// The first path in each bound of its parameters and its `where` clause.
    pub(super) fn bounds(&self) -> Vec<Vec<&'static str>> {
        let (mut header, mut bounds) = (Cursor(self.header), Vec::new());
        header.until(&["where"]);
        for mut predicate in separated(self.generics).chain(separated(header.0)) {
            let is_constant = predicate.peek() == "const";
            predicate.until(&[":"]);
            while !is_constant && predicate.tree().is_some() {
                let mut bound = Cursor(predicate.until(&["+"]));
                if bound.kind() == Some(Kind::Word) && bound.peek() != "for" {
                    bounds.push(bound.path());
                }
            }
        }
        bounds
    }
}

/// Passes over a `pub` and its restriction.
pub(super) fn visibility(cursor: &mut Cursor) -> Tokens {
    let start = *cursor;
    if cursor.eat("pub")
        && cursor.peek() == "("
        && matches!(cursor.0[1].text, "crate" | "super" | "self" | "in")
    {
        cursor.tree();
    }
    cursor.since(start)
}
