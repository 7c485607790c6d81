//! Files each `impl` under the type or the trait that brings it into play.

use super::Program;
use super::cursor::Cursor;
use super::items::{ItemId, ItemKind, ModuleId};
use super::lexer::{Kind, Tokens};
use super::libraries;
use super::resolve::{Meaning, Namespace};

/// The header of an `impl`, with its names resolved.
#[derive(Clone, Default)]
pub(super) struct Header {
    /// The struct or enum that it is for, unless that is a library's or a parameter.
    pub(super) owner: Option<ItemId>,
    /// Whether it is for a reference to the owner.
    pub(super) is_for_reference: bool,
    pub(super) implemented: Implemented,
    /// For each name in it of a struct or an enum with source: those that it may mean.
    pub(super) types: Vec<Vec<ItemId>>,
    /// The same for the traits that its parameters must have.
    pub(super) bounds: Vec<Vec<ItemId>>,
    /// It names a library's type that is not plain, of which no loop can have a value.
    pub(super) is_out_of_reach: bool,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) enum Implemented {
    #[default]
    Inherent,
    /// Traits with source, whose methods only code with source calls.
    Read(Vec<ItemId>),
    /// One of a known library, with its name. That library's code may call any of its methods.
    Library(&'static str),
    Unknown,
}

impl Program {
    /// Those for a struct or an enum, or those of a trait that name no such type.
    pub(super) fn impls_of(&mut self, item: ItemId) -> Vec<ItemId> {
        // An `impl` is in the crate of its type or its trait, or in one that depends on that.
        let home = self[self[item].module].krate.0;
        let is_wanted = |krate| krate == home || krate == 0;
        self.file_impls(is_wanted);
        self.impls.get(&item).cloned().unwrap_or_default()
    }

    pub(super) fn file_impls(&mut self, is_wanted: impl Fn(usize) -> bool) {
        for krate in (0..self.crates.len()).filter(|&krate| is_wanted(krate)) {
            for id in std::mem::take(&mut self.crates[krate].unfiled) {
                let (implemented, own) = self[id].implemented();
                let types = [own, implemented.unwrap_or_default()]
                    .into_iter()
                    .find_map(|part| self.named_types(id, part).0.into_iter().next());
                let keys = types.unwrap_or_else(|| match self.header(id).implemented {
                    Implemented::Read(traits) => traits,
                    _ => Vec::new(),
                });
                keys.into_iter().for_each(|key| self.impls.entry(key).or_default().push(id));
            }
        }
    }

    pub(super) fn header(&mut self, id: ItemId) -> Header {
        if let Some(known) = self.headers.get(&id) {
            return known.clone();
        }
        let ((of_trait, own), module) = (self[id].implemented(), self[id].module);
        let ((mut types, is_foreign), mut head) = (self.named_types(id, own), Cursor(own));
        let (arguments, has_foreign) = self.named_types(id, of_trait.unwrap_or_default());
        while head.kind() == Some(Kind::Lifetime) || matches!(head.peek(), "&" | "mut") {
            head.tree();
        }
        let is_for_reference = head.0.len() < own.len();
        let owner = self
            .named_types(id, { head }.until(&["<"]))
            .0
            .first()
            .filter(|_| head.kind() == Some(Kind::Word))
            .and_then(|all| all.first().copied());
        types.extend(arguments);
        let implemented = of_trait
            .map_or(Implemented::Inherent, |path| self.implemented(module, &Cursor(path).path()));
        let bounds = self[id].bounds().into_iter().filter_map(|bound| {
            match self.implemented(module, &bound) {
                Implemented::Read(traits) => Some(traits),
                _ => None,
            }
        });
        let (bounds, is_out_of_reach) = (bounds.collect(), is_foreign || has_foreign);
        let header =
            Header { owner, is_for_reference, implemented, types, bounds, is_out_of_reach };
        self.headers.entry(id).or_insert(header).clone()
    }

    /// The structs and enums that an alias names.
    pub(super) fn aliased_types(&mut self, alias: ItemId) -> Vec<ItemId> {
        self.named_types(alias, self[alias].body).0.concat()
    }

    fn implemented(&mut self, module: ModuleId, path: &[&'static str]) -> Implemented {
        let (meanings, mut traits) = (self.resolve(module, path, Namespace::Type), Vec::new());
        for meaning in &meanings {
            match meaning {
                Meaning::Item(id, _) => traits.push(*id),
                Meaning::Library(path) | Meaning::Perhaps(path) => {
                    return Implemented::Library(path[path.len() - 1]);
                }
                _ => return Implemented::Unknown,
            }
        }
        match path {
            [name] if meanings.is_empty() => Implemented::Library(name),
            _ if meanings.is_empty() => Implemented::Unknown,
            _ => Implemented::Read(traits),
        }
    }

    /// As [`Header::types`] and [`Header::is_out_of_reach`], for some tokens of an item.
    fn named_types(&mut self, item: ItemId, tokens: Tokens) -> (Vec<Vec<ItemId>>, bool) {
        let (mut types, mut is_foreign, mut cursor) = (Vec::new(), false, Cursor(tokens));
        let parameters = Vec::from_iter(self[item].generic_names());
        // The trait's own name is no value's type.
        if self[item].kind == ItemKind::Impl
            && self[item].implemented().0.is_some_and(|own| own.as_ptr() == tokens.as_ptr())
        {
            cursor.path();
        }
        while let [_, rest @ ..] = cursor.0 {
            let path = cursor.path();
            if path.first().is_none_or(|first| parameters.contains(first)) {
                cursor.0 = rest;
                continue;
            }
            let (mut alternatives, meanings) =
                (Vec::new(), self.resolve(self[item].module, &path, Namespace::Type));
            is_foreign |=
                matches!(&meanings[..], [Meaning::Library(path)] if !libraries::is_plain(path));
            for meaning in meanings {
                let Meaning::Item(id, _) = meaning else { continue };
                if self[id].kind == ItemKind::Alias && !self.aliases.contains(&id) {
                    self.aliases.push(id);
                    alternatives.extend(self.aliased_types(id));
                    self.aliases.pop();
                }
                alternatives.extend(self[id].is_type().then_some(id));
            }
            types.extend((!alternatives.is_empty()).then_some(alternatives));
        }
        (types, is_foreign)
    }
}
