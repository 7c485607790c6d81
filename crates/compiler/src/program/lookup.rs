//! The questions that the front end asks of the program. An answer is given only if it is certain.

use std::path::Path;

use super::Program;
use super::cursor::{Cursor, printed, separated};
use super::impls::Implemented;
use super::items::{Field, ItemId, ItemKind, ModuleId};
use crate::collections::Set;

use super::lexer::{Kind, Token, is_keyword, lex};
use super::resolve::{Meaning, Namespace};
use super::{libraries, macros};

/// What a path means.
#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Definition {
    /// A struct or an enum, with the names that follow it.
    Type(ItemId, Vec<&'static str>),
    Alias(ItemId, Vec<&'static str>),
    Function(ItemId),
    Constant(ItemId),
    /// The first and the last name of a path in a known library.
    Library(&'static str, &'static str),
    Other,
}

/// Of a macro.
pub(crate) struct Expansion {
    pub(crate) text: String,
    /// The names that come from its definition, and might be variables.
    pub(crate) free_names: Vec<&'static str>,
    /// It is defined in a function, and so can use that function's variables.
    pub(crate) is_local: bool,
}

/// How a function can reach a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FieldAccess {
    Direct,
    /// Through the methods that the attribute adds beside an `impl` of its struct.
    Exported,
    /// So it could, if this `impl` had the attribute.
    Exportable(ItemId),
    Private,
}

impl Program {
    /// The function whose name is at a place. `None` if a macro has made several of it.
    pub(crate) fn locate(
        &mut self,
        name: &str,
        file: &Path,
        line: usize,
        column: usize,
    ) -> Option<ItemId> {
        let mut all = self.functions_at(name, file, line, column)?;
        if all.len() > 1 {
            all.retain(|&id| self[id].attributes.is_parallel);
        }
        if let [only] = all[..] { Some(only) } else { None }
    }

    pub(crate) fn functions_at(
        &mut self,
        name: &str,
        file: &Path,
        line: usize,
        column: usize,
    ) -> Option<Vec<ItemId>> {
        let place = self.files.text_at(file, line, column)?.trim_start_matches("r#");
        let all = self
            .functions
            .get(name.trim_start_matches("r#"))
            .or(self.functions.get(name))?
            .iter()
            .copied();
        Some(
            all.filter(|&id| self[id].name.trim_start_matches("r#").as_ptr() == place.as_ptr())
                .collect(),
        )
    }

    /// Where the names in an item's body are looked up.
    pub(crate) fn scope_of(&self, item: ItemId) -> ModuleId {
        self[item].block.unwrap_or(self[item].module)
    }

    /// All that a path may mean, where it is written in `item`. `Self` and parameters mean nothing.
    pub(crate) fn definitions(
        &mut self,
        item: ItemId,
        path: &[String],
        namespace: Namespace,
    ) -> Vec<Definition> {
        let owners = [Some(item), self[item].parent].into_iter().flatten();
        if owners.flat_map(|own| self[own].generic_names()).any(|name| name == path[0]) {
            return Vec::new();
        }
        let path = Vec::from_iter(path.iter().map(|name| self.intern(name)));
        let meanings = self.resolve(self.scope_of(item), &path, namespace).into_iter();
        let definition = |meaning| match meaning {
            Meaning::Item(id, _) if self[id].attributes.rewriter.is_some() => Definition::Other,
            Meaning::Item(id, rest) => match self[id].kind {
                ItemKind::Struct | ItemKind::Enum => Definition::Type(id, rest),
                ItemKind::Alias => Definition::Alias(id, rest),
                ItemKind::Function => Definition::Function(id),
                ItemKind::Constant => Definition::Constant(id),
                _ => Definition::Other,
            },
            Meaning::Library(path) | Meaning::Perhaps(path) => {
                Definition::Library(path[0], path[path.len() - 1])
            }
            _ => Definition::Other,
        };
        meanings.map(definition).collect()
    }

    pub(super) fn intern(&mut self, name: &str) -> &'static str {
        let known = self.names.get(name).copied().unwrap_or_else(|| name.to_owned().leak());
        self.names.insert(known);
        known
    }

    pub(crate) fn parent(&self, item: ItemId) -> Option<ItemId> {
        self[item].parent
    }

    pub(crate) fn is_function(&self, item: ItemId) -> bool {
        self[item].kind == ItemKind::Function
    }

    /// The `type` of that name in the `impl` that a function is in.
    pub(crate) fn associated_type(&self, function: ItemId, name: &str) -> Option<ItemId> {
        let members = &self[self[function].parent?].members;
        members
            .iter()
            .copied()
            .find(|&id| self[id].kind == ItemKind::Alias && self[id].name == name)
    }

    /// An item as Rust, without its attributes and its visibility.
    pub(crate) fn text(&self, item: ItemId) -> String {
        printed(self[item].tokens)
    }

    /// The same for a function or an `impl`, with nothing in its braces.
    pub(crate) fn outline(&self, item: ItemId) -> String {
        format!("{} {{}}", printed(Cursor(self[item].tokens).until(&["{", ";"])))
    }

    /// In tokens.
    pub(crate) fn size(&self, item: ItemId) -> usize {
        self[item].tokens.len()
    }

    /// Whether two items see the same names, but for those that their bodies declare.
    pub(crate) fn share_a_module(&self, one: ItemId, other: ItemId) -> bool {
        self[one].module == self[other].module
    }

    /// The members of that name in the `impl`s of a type, each with its trait unless it is inherent.
    /// `None` if there may be others.
    pub(crate) fn members(
        &mut self,
        ty: ItemId,
        name: &str,
    ) -> Option<Vec<(ItemId, Option<&'static str>)>> {
        let item = &self[ty];
        let is_hidden = item
            .attributes
            .derives
            .iter()
            .any(|(names, _)| !names.iter().all(|own| libraries::is_plain_derive(own)));
        (self.crates[self[item.module].krate.0].gap.is_none() && !is_hidden).then_some(())?;
        let mut found = Vec::new();
        for id in self.impls_of(ty) {
            let members = Vec::from_iter(
                self[id].members.iter().copied().filter(|&own| self[own].name == name),
            );
            if members.is_empty() && self[id].attributes.rewriter.is_none()
                || self.header(id).owner != Some(ty)
            {
                continue;
            }
            let header = self.header(id);
            let of_trait = match header.implemented {
                _ if header.is_for_reference => Some(""),
                Implemented::Inherent => None,
                Implemented::Library(name) => Some(name),
                Implemented::Read(_) | Implemented::Unknown => Some(""),
            };
            self[id].attributes.rewriter.is_none().then_some(())?;
            found.extend(members.into_iter().map(|member| (member, of_trait)));
        }
        Some(found)
    }

    /// Whether what was read of it is what is compiled.
    pub(crate) fn is_certain(&self, item: ItemId) -> bool {
        let item = &self[item];
        item.attributes.rewriter.is_none() && !item.attributes.is_conditional
    }

    pub(crate) fn tracks_caller(&self, function: ItemId) -> bool {
        self[function].attributes.has("track_caller")
    }

    pub(crate) fn is_visible(&self, item: ItemId, from: ItemId) -> bool {
        self.is_within(self[from].module, self[item].visibility)
    }

    /// A path by which `from` can name an item of its own crate.
    pub(crate) fn path_to(&self, item: ItemId, from: ItemId) -> Option<String> {
        let mut names = vec![self[item].name];
        for module in self.ancestors(self[item].module) {
            let Some(parent) = self[module].parent else { break };
            let mut declarations = self[parent].items.get(self[module].name)?.iter();
            let declaration =
                declarations.find(|&&id| self[id].kind == ItemKind::Module(module))?;
            self.is_visible(*declaration, from).then(|| names.push(self[module].name))?;
        }
        names.push("crate");
        names.reverse();
        (self.is_own(self[item].module) && self.is_visible(item, from)).then(|| names.join("::"))
    }

    /// `None` if the struct may have no such field.
    pub(crate) fn field_access(
        &mut self,
        ty: ItemId,
        name: &str,
        from: ItemId,
    ) -> Option<FieldAccess> {
        let mut fields =
            self[ty].fields().enumerate().filter(|_| self[ty].kind == ItemKind::Struct);
        let (_, field) = fields.find(|(place, field)| {
            field.name.map_or(name == place.to_string(), |own| own == name)
        })?;
        (self[ty].fields().all(|own| !own.is_conditional) && self[ty].tokens[0].text == "struct")
            .then_some(())?;
        Some(
            match self
                .is_within(self[from].module, self.visibility(field.visibility, self[ty].module))
            {
                true => FieldAccess::Direct,
                false if self.lends_inline_beside_others(ty) => FieldAccess::Private,
                false if self.exporter(ty).is_some() => FieldAccess::Exported,
                false => {
                    self.possible_exporter(ty).map_or(FieldAccess::Private, FieldAccess::Exportable)
                }
            },
        )
    }

    /// Borrowing a whole struct for one field would end the borrow of another whose elements lie inside it.
    fn lends_inline_beside_others(&self, ty: ItemId) -> bool {
        let heads = self[ty].fields().map(|field| Cursor(field.ty).peek());
        let others =
            Vec::from_iter(heads.filter(|head| !libraries::is_primitive(head) && *head != "("));
        others.len() > 1
            && others
                .iter()
                .any(|head| !matches!(*head, "Vec" | "Box" | "&" | "String" | "PhantomData"))
    }

    /// The `impl`s that would export a struct's fields if they had the attribute.
    fn exporting_impls(&mut self, ty: ItemId) -> Vec<ItemId> {
        let item = &self[ty];
        // A method could not return a reference to any of these.
        let is_unsized = |field: &Field| {
            field.is_conditional
                || matches!(field.ty, [open, ..] if open.text == "[" && field.ty.iter().all(|own| own.text != ";"))
                || matches!(Cursor(field.ty).peek(), "str" | "dyn")
        };
        let is_packed = item.attributes.is_packed
            || item.fields().any(|own| is_unsized(&own))
            || item.generics.iter().any(|own| own.text == "?");
        let has_container =
            item.fields().any(|own| !libraries::is_primitive(Cursor(own.ty).peek()))
                && item.fields().any(|own| own.visibility.len() != 1)
                && item.tokens[0].text == "struct";
        let may_export = item.kind == ItemKind::Struct
            && self.is_own(item.module)
            && self.is_certain(ty)
            && !is_packed
            && has_container;
        let mut all = if may_export { self.impls_of(ty) } else { Vec::new() };
        all.retain(|&id| {
            self.is_certain(id) && self.share_a_module(id, ty) && self.header(id).owner == Some(ty)
        });
        all
    }

    /// The shortest of them, in which the attribute would have least else to do.
    fn possible_exporter(&mut self, ty: ItemId) -> Option<ItemId> {
        let all = self.exporting_impls(ty).into_iter();
        let has_function =
            |id: &ItemId| self[*id].members.iter().any(|&own| self[own].kind == ItemKind::Function);
        all.filter(has_function).min_by_key(|&id| self[id].tokens.len())
    }

    /// The first function of the first `impl` beside a struct that has the attribute. That `impl` exports its fields.
    pub(crate) fn exporter(&mut self, ty: ItemId) -> Option<ItemId> {
        let mut all = self.exporting_impls(ty);
        all.retain(|&id| self[id].attributes.is_parallel);
        let functions = all.into_iter().flat_map(|id| self[id].members.clone());
        let is_single = |id: ItemId| {
            self.functions[self[id].name]
                .iter()
                .filter(|&&own| {
                    self[own].name.as_ptr() == self[id].name.as_ptr()
                        && self[own].attributes.is_parallel
                })
                .count()
                == 1
        };
        functions
            .into_iter()
            .find(|&id| self[id].kind == ItemKind::Function && self.is_certain(id) && is_single(id))
    }

    /// The struct or enum of the `impl` that a function is in.
    pub(crate) fn owner(&mut self, function: ItemId) -> Option<ItemId> {
        let parent = self[function].parent.filter(|&own| self[own].kind == ItemKind::Impl)?;
        let header = self.header(parent);
        header.owner.filter(|_| !header.is_for_reference)
    }

    /// Whether a macro of this name may be another than the standard one.
    pub(crate) fn redefines_macro(&mut self, function: Option<ItemId>, name: &str) -> bool {
        let (module, name) =
            (function.map_or(self.crates[0].root, |own| self.scope_of(own)), self.intern(name));
        self.resolve(module, &[name], Namespace::Macro)
            .iter()
            .any(|own| matches!(own, Meaning::Item(..)))
    }

    /// What a call of one of the user's macros becomes, if that declares nothing and calls no macro that could quote it.
    pub(crate) fn expression_macro(
        &mut self,
        function: ItemId,
        name: &str,
        arguments: &str,
    ) -> Option<Expansion> {
        let (module, name) = (self.scope_of(function), self.intern(name));
        let [Meaning::Item(id, _)] = self.resolve(module, &[name], Namespace::Macro)[..] else {
            return None;
        };
        (self.is_own(self[id].module) && self.is_certain(id)).then_some(())?;
        let (rules, arguments) = (self[id].body, lex(self.intern(arguments))?);
        let tokens = macros::expand(rules, arguments, "crate", &mut 100_000)?;
        let is_own =
            |token: &Token| rules.iter().any(|own| own.text.as_ptr() == token.text.as_ptr());
        let mut free_names = Vec::new();
        for (place, token) in tokens.iter().enumerate().filter(|(_, token)| is_own(token)) {
            let [before, after] = [place.wrapping_sub(1), place + 1]
                .map(|own| tokens.get(own).map_or("", |token| token.text));
            let declares = matches!(token.text, "|" | "||" | ";" | "=>")
                || token.kind == Kind::Lifetime
                || is_keyword(token.text)
                    && !matches!(
                        token.text,
                        "as" | "else" | "false" | "if" | "mut" | "true" | "unsafe"
                    );
            (!(declares || after == "!" && libraries::is_standard_macro(token.text)))
                .then_some(())?;
            free_names.extend(
                (token.kind == Kind::Word
                    && !matches!(before, "." | "::")
                    && !matches!(after, "::" | "!"))
                .then_some(token.text),
            );
        }
        // A type or a path in brackets would not parse, and one token needs none.
        let mut words = Vec::from_iter(tokens.iter().map(|token| token.text));
        for (place, token) in tokens
            .iter()
            .enumerate()
            .filter(|(_, own)| own.kind == Kind::Open && own.text.is_empty() && own.width > 3)
        {
            (words[place], words[place + token.width as usize - 1]) = ("(", ")");
        }
        Some(Expansion {
            text: words.join(" "),
            free_names,
            is_local: self[self[id].module].is_block,
        })
    }

    /// Whether a library's trait of this name may be in scope, under any name.
    pub(crate) fn may_import(&mut self, function: ItemId, name: &str) -> bool {
        let (scope, name) = (self.scope_of(function), self.intern(name));
        let modules = Vec::from_iter(self.ancestors(scope));
        let mut imports = modules.iter().flat_map(|&own| self[own].imports.values().flatten());
        imports.any(|import| import.path.last() == Some(&name))
            || !self.resolve(scope, &[name], Namespace::Type).is_empty()
    }

    /// How many traits may have a method of this name that comes before the one of a standard container,
    /// or of `ty`.
    pub(crate) fn rival_methods(
        &mut self,
        function: Option<ItemId>,
        name: &str,
        ty: Option<ItemId>,
    ) -> usize {
        let in_scope =
            function.and_then(|function| self.traits_in_scope(self.scope_of(function)).ok());
        let traits = in_scope.unwrap_or_else(|| {
            (0..self.items.len())
                .map(ItemId)
                .filter(|&id| self[id].kind == ItemKind::Trait)
                .collect()
        });
        let is_rival = |&id: &ItemId| {
            self[id].members.iter().any(|&own| self[own].name == name)
                && (self.is_own(self[id].module) || self.may_be_implemented(id, ty, 0))
        };
        Set::from_iter(traits).into_iter().filter(is_rival).count()
    }

    /// For a type other than a slice, whose own methods come first.
    fn may_be_implemented(&mut self, of_trait: ItemId, ty: Option<ItemId>, depth: usize) -> bool {
        let mut all = self.impls_of(of_trait);
        let own = ty.map(|ty| self.impls_of(ty)).unwrap_or_default();
        all.extend(own.into_iter().filter(|&id| matches!(self.header(id).implemented, Implemented::Read(traits) if traits.contains(&of_trait))));
        all.into_iter().any(|id| {
            let is_slice = matches!(self[id].implemented().1, [open, _, _] if open.text == "[");
            let bounds = self.header(id).bounds.concat();
            !(is_slice && depth == 0)
                && bounds.into_iter().all(|bound| {
                    bound != of_trait
                        && (depth > 3 || self.may_be_implemented(bound, ty, depth + 1))
                })
        })
    }

    pub(crate) fn changes_receiver(&self, method: ItemId) -> bool {
        self[method]
            .receiver()
            .is_some_and(|receiver| receiver[1..].iter().any(|token| token.text == "mut"))
    }

    /// Whether some method of the user's with this name takes `&mut self`.
    pub(crate) fn may_change_receiver(&self, name: &str) -> bool {
        self.functions
            .get(name)
            .into_iter()
            .flatten()
            .any(|&id| self.is_own(self[id].module) && self.changes_receiver(id))
    }

    /// The names of the types that a function is generic over.
    pub(crate) fn type_parameters(&self, function: ItemId) -> Vec<&'static str> {
        let owners =
            [Some(function), self[function].parent].into_iter().flatten().map(|own| &self[own]);
        let names = owners.flat_map(|owner| {
            let parameters = separated(owner.generics)
                .filter(|own| own.peek() != "const")
                .filter_map(|mut own| own.word());
            parameters
                .chain(matches!(owner.kind, ItemKind::Trait | ItemKind::Impl).then_some("Self"))
        });
        names.collect()
    }

    /// Whether some function of this name never returns.
    pub(crate) fn may_diverge(&self, name: &str) -> bool {
        self.functions
            .get(name)
            .into_iter()
            .flatten()
            .any(|&id| matches!(self[id].result(), [only] if only.text == "!"))
    }

    /// The `type_name`s of those of a function's likely types that derive all of `traits` in one list.
    pub(crate) fn types_deriving(&mut self, function: ItemId, traits: &[&str]) -> Vec<String> {
        let has_all = |(names, is_sure): &(Vec<&str>, bool)| {
            *is_sure && traits.iter().all(|name| names.contains(name))
        };
        let mut types = self.likely_types(function);
        // A generic function is most likely given the types that are declared around it.
        let around = self
            .ancestors(self[function].module)
            .flat_map(|own| self[own].items.values().flatten().copied());
        types.extend(around.filter(|&id| self[id].is_type()));
        types.sort();
        types.dedup();
        // Under `cfg`, another type may have its name.
        let is_alone = |id: ItemId| {
            self[self[id].module].items[self[id].name]
                .iter()
                .filter(|&&own| self[own].is_type())
                .count()
                == 1
        };
        types.retain(|&id| {
            self[id].attributes.derives.iter().any(has_all)
                && self[id].attributes.rewriter.is_none()
                && is_alone(id)
        });
        types.into_iter().map(|id| self.type_name(id)).collect()
    }

    /// As `std::any::type_name` spells it, without its arguments.
    pub(crate) fn type_name(&self, item: ItemId) -> String {
        let modules = self.ancestors(self[item].module).map(|own| self[own].name);
        let mut names = Vec::from_iter(
            [self[item].name].into_iter().chain(modules).filter(|own| !own.is_empty()),
        );
        names.reverse();
        names.join("::")
    }

    /// What `module_path!()` gives in a function, unless the crate's name is not known.
    pub(crate) fn module_path(&self, function: ItemId) -> Option<String> {
        let modules = self.ancestors(self[function].module).filter(|&own| !self[own].is_block);
        let mut names = Vec::from_iter(modules.map(|own| self[own].name));
        names.reverse();
        self.dependencies.as_ref().map(|_| names.join("::"))
    }

    /// For messages.
    pub(super) fn title(&self, item: ItemId) -> String {
        let owner = self[item].parent.map(|own| match self[own].kind {
            ItemKind::Impl => Cursor(self[own].implemented().1).path().pop().unwrap_or_default(),
            _ => self[own].name,
        });
        owner
            .into_iter()
            .filter(|own| !own.is_empty())
            .chain([self[item].name])
            .collect::<Vec<_>>()
            .join("::")
    }
}
