//! The fixed point of the analysis: the types that may have values, and the items that may run.

use std::sync::Arc;

use super::mentions::{Mention, mentions};
use super::{Effect, Summary};
use crate::collections::{Map, Set};
use crate::program::impls::{Header, Implemented};
use crate::program::items::{ItemId, ItemKind, ModuleId};
use crate::program::lexer::{Kind, Tokens, lex};
use crate::program::read::{Context, DEEPEST_NESTING};
use crate::program::resolve::{Meaning, Namespace};
use crate::program::{Program, libraries};

/// The methods of libraries that can make a value from a shared reference to one.
const CLONING: [&str; 9] = [
    "concat",
    "extend_from_slice",
    "from",
    "into",
    "into_owned",
    "join",
    "repeat",
    "to_owned",
    "to_vec",
];
/// Those that may format a value.
const FORMATTING: [&str; 6] = ["expect", "expect_err", "fmt", "to_string", "unwrap", "unwrap_err"];
/// The traits by which a library makes a value of a type that is only inferred, with parts of the names that lead there.
const MAKING: [(&str, &str); 7] = [
    ("Default", "default"),
    ("From", "from into"),
    ("FromIterator", "collect from_iter partition unzip"),
    ("FromStr", "from_str parse"),
    ("Product", "product"),
    ("Sum", "sum"),
    ("TryFrom", "try_from try_into"),
];
/// Past this many items, the code is taken to have an effect.
const MOST_ITEMS: usize = 5000;

/// How the code may have a value of a type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hold {
    /// It cannot make, change or drop one. So the fields that it does not name do not matter.
    Shared,
    Owned,
}

/// The item that has led to something. `None` is the fragment itself.
type Cause = Option<ItemId>;

pub(super) struct Analysis<'a> {
    program: &'a mut Program,
    pure: &'a [String],
    state: State,

    macro_depth: usize,
}

#[derive(Clone, Default)]
struct State {
    /// A trait stands for its `dyn` type.
    types: Map<ItemId, Hold>,
    /// Every type and every item that has been reached.
    causes: Map<ItemId, Cause>,
    unscanned: Vec<ItemId>,
    /// By name and number of arguments.
    methods: Map<(&'static str, Option<usize>), Cause>,
    /// The names in paths that follow a type, or follow something unknown such as a parameter.
    associated: Map<(Option<ItemId>, &'static str), Cause>,
    fields: Set<&'static str>,
    /// The fields whose types have been followed, by their places in their structs.
    followed: Set<(ItemId, usize, Hold)>,
    /// The modules in which a method is called.
    callers: Map<ModuleId, Cause>,
    /// The traits with source whose `impl`s matter, and those of them that some type has.
    traits: Set<ItemId>,
    implemented: Set<ItemId>,
    clones: bool,
    formats: bool,
    is_unsafe: bool,
    macros_may_jump: bool,
    has_operators: bool,
}

impl State {
    /// The names of the methods and of the associated items.
    fn called(&self) -> impl Iterator<Item = &'static str> {
        self.methods.keys().map(|own| own.0).chain(self.associated.keys().map(|own| own.1))
    }
}

/// Where some tokens stand.
#[derive(Clone, Copy)]
struct Site {
    module: ModuleId,
    /// The function or the type that they are a part of.
    item: ItemId,
    cause: Cause,
    /// For the type of a field: how its struct is held.
    field_of: Option<Hold>,
}

impl<'a> Analysis<'a> {
    pub(super) fn new(program: &'a mut Program, pure: &'a [String]) -> Self {
        Self { program, pure, state: State::default(), macro_depth: 0 }
    }

    pub(super) fn start(&mut self, function: ItemId, code: &str) -> Result<(), Effect> {
        let site = Site {
            module: self.program.scope_of(function),
            item: function,
            cause: None,
            field_of: None,
        };
        // Its bounds give methods to its type parameters, whether or not their traits are in scope.
        for owner in self.program[function].parent.into_iter().chain([function]) {
            let signature = [self.program[owner].generics, self.program[owner].header];
            signature
                .into_iter()
                .for_each(|tokens| self.bring_traits(tokens, self.program[owner].module));
        }
        self.state.traits.extend(
            self.program[function].parent.filter(|&own| self.program[own].kind == ItemKind::Trait),
        );
        let tokens = lex(code.to_owned().leak())
            .ok_or_else(|| self.unread(None, "has code that could not be read".into()))?;
        self.scan_statements(tokens, site)
    }

    /// Admits a type, unless that would bring an effect.
    pub(super) fn attempt(&mut self, ty: ItemId, hold: Hold) {
        if self.state.types.get(&ty) < Some(&hold)
            && (hold == Hold::Shared || self.state.types.contains_key(&ty))
        {
            let before = self.state.clone();
            if self.hold(ty, hold, None).and_then(|()| self.finish()).is_err() {
                self.state = before;
            }
        }
    }

    /// The functions that may run.
    pub(super) fn reached(&self) -> Vec<ItemId> {
        self.state
            .causes
            .keys()
            .copied()
            .filter(|&id| self.program[id].kind == ItemKind::Function)
            .collect()
    }

    pub(super) fn summary(self) -> Summary {
        let has_power = self.state.called().any(|name| matches!(name, "powf" | "powi"));
        let State { types, is_unsafe, macros_may_jump, has_operators, fields, .. } = self.state;
        let paths = |hold| {
            types
                .iter()
                .filter(|own| *own.1 == hold)
                .map(|(&ty, _)| self.program.type_name(ty))
                .collect()
        };

        Summary {
            types: paths(Hold::Owned),
            shared_types: paths(Hold::Shared),
            fields,
            is_unsafe,
            macros_may_jump,
            has_operators,
            has_power,
            ..Summary::default()
        }
    }

    /// Runs until nothing more is found.
    pub(super) fn finish(&mut self) -> Result<(), Effect> {
        let size = |state: &State| {
            let held: usize = state.types.values().map(|&hold| hold as usize).sum();
            state.causes.len()
                + held
                + state.followed.len()
                + state.traits.len()
                + state.implemented.len()
        };
        loop {
            while let Some(id) = self.state.unscanned.pop() {
                self.scan_item(id)?;
            }
            let before = size(&self.state);
            self.bring_traits_in_scope()?;
            for (ty, hold) in self.state.types.clone() {
                self.follow_type(ty, hold)?;
            }
            let keys = Vec::from_iter(self.state.types.keys().chain(&self.state.traits).copied());
            let crates = Set::from_iter(
                self.state
                    .causes
                    .keys()
                    .chain(&keys)
                    .map(|&id| self.program[self.program[id].module].krate.0),
            );
            self.program.file_impls(|krate| crates.contains(&krate));
            for key in keys {
                self.program
                    .impls_of(key)
                    .into_iter()
                    .try_for_each(|id| self.follow_impl(id, key))?;
            }
            if size(&self.state) == before {
                return Ok(());
            }
        }
    }

    pub(super) fn hold(&mut self, ty: ItemId, hold: Hold, cause: Cause) -> Result<(), Effect> {
        let item = &self.program[ty];
        if self.state.types.get(&ty) >= Some(&hold) || self.is_pure(&["", item.name]) {
            return Ok(());
        }
        self.state.types.insert(ty, hold);
        self.state.causes.entry(ty).or_insert(cause);
        let mut derives = item.attributes.derives.iter().flat_map(|(names, _)| names);
        if let Some(name) = item
            .attributes
            .rewriter
            .or(derives.find(|name| !libraries::is_plain_derive(name)).copied())
        {
            return Err(self.unread(Some(ty), format!("has code from the macro `{name}`")));
        } else if let Some(gap) = &self.program.crates[self.program[item.module].krate.0].gap {
            return Err(
                self.unread(Some(ty), format!("may have methods that were not read, since {gap}"))
            );
        }
        if item.kind == ItemKind::Trait { self.hold_implementors(ty, hold) } else { Ok(()) }
    }

    /// Behind a `dyn`, no guard can see the type. So all that implement the trait must be in sight.
    fn hold_implementors(&mut self, of_trait: ItemId, hold: Hold) -> Result<(), Effect> {
        let item = &self.program[of_trait];
        if !self.program.is_program
            && (item.visibility.is_none() || !self.program.is_own(item.module))
        {
            return Err(self.unread(
                Some(of_trait),
                "may be implemented by a crate that uses this one".into(),
            ));
        }
        self.state.traits.insert(of_trait);
        // A crate that has not been read could implement it only if it depended on the trait's.
        if !self.program.is_own(item.module) {
            return Err(self.unread(Some(of_trait), "may be implemented by any dependency".into()));
        }
        if self.program.macro_arguments.contains(item.name) {
            return Err(self.unread(Some(of_trait), "may be implemented by a macro".into()));
        }
        for id in self.program.implementations(of_trait) {
            if self.program[id].generic_names().next().is_some() {
                return Err(self.unread(Some(of_trait), "has a generic `impl`".into()));
            }
            let site = Site {
                module: self.program[id].module,
                item: id,
                cause: Some(of_trait),
                field_of: Some(hold),
            };
            self.scan(self.program[id].implemented().1, site)?;
        }
        Ok(())
    }

    /// Follows the fields that the code can reach.
    fn follow_type(&mut self, ty: ItemId, mut hold: Hold) -> Result<(), Effect> {
        let headers =
            self.program.impls_of(ty).into_iter().map(|id| self.program.header(id).implemented);
        let implemented = Vec::from_iter(headers);
        let item = &self.program[ty];
        let derives = |names: &[&str]| {
            item.attributes.derives.iter().flat_map(|(own, _)| own).any(|own| names.contains(own))
        };
        let has = |name| derives(&[name]) || implemented.contains(&Implemented::Library(name));
        let may_be_made = |&(name, ways): &(&'static str, &str)| {
            has(name)
                && self.state.called().any(|own| ways.split(' ').any(|way| own.ends_with(way)))
        };
        // The name of a unit struct is a value of it, even after a `&`.
        let is_unit = item.kind == ItemKind::Struct && item.fields().next().is_none();
        if is_unit
            || derives(&["Copy"])
            || self.state.clones && has("Clone")
            || MAKING.iter().any(may_be_made)
        {
            hold = Hold::Owned;
            self.state.types.insert(ty, hold);
        }
        let is_whole = hold == Hold::Owned
            || derives(&["PartialEq", "PartialOrd", "Hash"])
            || self.state.formats && derives(&["Debug"]);
        let site = Site { module: item.module, item: ty, cause: Some(ty), field_of: Some(hold) };
        let mut parts = vec![(None, item.generics)];
        match item.kind {
            ItemKind::Struct => parts.extend(item.fields().map(|field| (field.name, field.ty))),
            ItemKind::Enum => parts.extend(item.variants().map(|fields| (None, fields))),
            _ => {}
        }
        for (place, (name, tokens)) in parts.into_iter().enumerate() {
            self.state.fields.extend(name.filter(|_| is_whole));
            if name.is_none_or(|name| self.state.fields.contains(name))
                && self.state.followed.insert((ty, place, hold))
            {
                self.scan(tokens, site)?;
            }
        }
        Ok(())
    }

    /// `key` is the type or the trait that it is filed under.
    fn follow_impl(&mut self, id: ItemId, key: ItemId) -> Result<(), Effect> {
        let Header { owner, implemented, types, bounds, is_out_of_reach, .. } =
            self.program.header(id);
        if is_out_of_reach
            || !types.iter().all(|any| any.iter().any(|ty| self.state.types.contains_key(ty)))
        {
            return Ok(());
        }
        self.state.traits.extend(bounds.iter().flatten());
        if !bounds.iter().all(|any| any.iter().any(|own| self.state.implemented.contains(own))) {
            return Ok(());
        }
        let mut members = self.program[id].members.clone();
        if let Implemented::Read(traits) = &implemented {
            self.state.implemented.extend(traits);
            let defaults = traits.iter().flat_map(|&own| &self.program[own].members);
            let is_replaced = |own: ItemId| {
                members.iter().any(|&other| {
                    self.program[other].name == self.program[own].name
                        && !self.program[other].attributes.is_conditional
                })
            };
            members.extend(Vec::from_iter(defaults.filter(|&&own| !is_replaced(own))));
            // Its supertraits' methods can be called wherever its own can.
            traits.iter().for_each(|&own| {
                self.bring_traits(self.program[own].header, self.program[own].module)
            });
        }
        let is_shared = owner.is_some_and(|own| self.state.types.get(&own) == Some(&Hold::Shared));
        let is_for_reference = self.program.header(id).is_for_reference;
        for member in members {
            let item = &self.program[member];
            let receiver = item.receiver();
            let is_callable = !is_shared
                || is_for_reference
                || receiver.is_some_and(|own| {
                    !own.iter().any(|token| token.text == "mut") || own[0].text == "mut"
                });
            let count = receiver.map(|_| item.parameters().count() - 1);
            let named = |ty| self.state.associated.get(&(ty, item.name));
            let by_method = [None, count]
                .into_iter()
                .find_map(|count| self.state.methods.get(&(item.name, count)))
                .filter(|_| receiver.is_some() && is_callable);
            let by_path = named(owner)
                .filter(|_| owner.is_some())
                .or(named(None).filter(|_| implemented != Implemented::Inherent));
            let is_implicit = match implemented {
                _ if item.kind == ItemKind::Alias => true,
                Implemented::Library(_) => {
                    (is_callable || receiver.is_none() && !is_shared)
                        && (item.name != "fmt" || self.state.formats)
                }
                _ => false,
            };
            self.state.has_operators |=
                matches!(implemented, Implemented::Library(name) if is_operator(name));
            if let Some(cause) = by_method.or(by_path).copied().or(is_implicit.then_some(Some(key)))
                && !self.is_pure(&[owner.map_or("", |own| self.program[own].name), item.name])
            {
                self.reach(member, cause)?;
            }
        }
        Ok(())
    }

    /// A method call can go to a trait that is in scope, if that has a method of the name.
    fn bring_traits_in_scope(&mut self) -> Result<(), Effect> {
        for (module, cause) in self.state.callers.clone() {
            let traits = self.program.traits_in_scope(module);
            let traits = traits.map_err(|reason| {
                self.unread(
                    cause,
                    format!("calls a method where a trait may be unknown, since {reason}"),
                )
            })?;
            let is_called = |name| {
                self.state.methods.first_key_from(&(name, None)).is_some_and(|key| key.0 == name)
                    || self.state.associated.contains_key(&(None, name))
            };
            let is_used = |&id: &ItemId| {
                self.program[id].members.iter().any(|&own| is_called(self.program[own].name))
            };
            let used = Vec::from_iter(traits.into_iter().filter(is_used));
            self.state.traits.extend(used);
        }
        Ok(())
    }

    /// Brings into play the traits that a signature names.
    fn bring_traits(&mut self, tokens: Tokens, module: ModuleId) {
        for mention in self.program.mentions(tokens, module).iter() {
            let Mention::Path { names, .. } = mention else { continue };
            for meaning in self.program.resolve(module, names, Namespace::Type) {
                if let Meaning::Item(id, _) = meaning
                    && self.program[id].kind == ItemKind::Trait
                    && self.state.traits.insert(id)
                {
                    self.bring_traits(self.program[id].header, self.program[id].module);
                }
            }
        }
    }

    fn reach(&mut self, id: ItemId, cause: Cause) -> Result<(), Effect> {
        if !self.state.causes.contains_key(&id) {
            self.state.causes.insert(id, cause);
            self.state.unscanned.push(id);
        }
        match self.state.causes.len() > MOST_ITEMS {
            true => Err(self.unread(None, format!("reaches more than {MOST_ITEMS} functions"))),
            false => Ok(()),
        }
    }

    /// `pure(Vec3::new)` covers `geometry::Vec3::new`, but not `Random::new`.
    fn is_pure(&self, path: &[&str]) -> bool {
        self.pure
            .iter()
            .any(|own| own.rsplit("::").zip(path.iter().rev()).all(|(one, other)| one == *other))
    }

    fn scan_item(&mut self, id: ItemId) -> Result<(), Effect> {
        let item = &self.program[id];
        let site =
            Site { module: self.program.scope_of(id), item: id, cause: Some(id), field_of: None };
        let (tokens, result, body) = (item.tokens, item.result(), item.body);
        match (item.kind, item.attributes.rewriter) {
            (_, Some(name)) => {
                Err(self.unread(Some(id), format!("is rewritten by the macro `{name}`")))
            }
            // Its value is made when it is compiled, so only what that can hold matters.
            (ItemKind::Constant, _) => {
                self.scan(result, Site { field_of: Some(Hold::Owned), ..site })
            }
            (ItemKind::Alias, _) => self.scan(body, Site { field_of: Some(Hold::Owned), ..site }),
            _ => {
                if let Some(parent) = item.parent {
                    self.bring_traits(self.program[parent].generics, site.module);
                    self.bring_traits(self.program[parent].header, site.module);
                }
                self.scan(tokens, site)
            }
        }
    }

    /// For code that is no part of an item as that was read.
    fn scan_statements(&mut self, tokens: Tokens, site: Site) -> Result<(), Effect> {
        let block = self.program.read_block(tokens, "", Context::of(site.module));
        self.program.expand_calls();
        self.scan(tokens, Site { module: block.unwrap_or(site.module), ..site })
    }

    fn scan(&mut self, tokens: Tokens, site: Site) -> Result<(), Effect> {
        let cause = site.cause;
        for mention in self.program.mentions(tokens, site.module).iter() {
            match *mention {
                Mention::Path { ref names, is_borrowed, is_dyn, is_called } => {
                    let hold = if is_borrowed {
                        Hold::Shared
                    } else {
                        site.field_of.unwrap_or(Hold::Owned)
                    };
                    self.path(names, hold, is_dyn && site.field_of.is_some(), is_called, site)?
                }
                Mention::Method(name, count) => {
                    self.member(name, site)?;
                    self.state.methods.entry((name, count)).or_insert(cause);
                }
                Mention::Associated(name) => self.associated(None, name, site)?,
                Mention::Field(name) => _ = self.state.fields.insert(name),
                Mention::Macro(ref path, arguments) => self.macro_call(path, arguments, site)?,
                Mention::Unsafe => self.state.is_unsafe = true,
                Mention::RawPointer => return Err(self.unread(cause, "has a raw pointer".into())),
                // As a parameter it comes from code that has been read.
                Mention::FunctionPointer if site.field_of.is_none() => {}
                Mention::FunctionPointer => {
                    return Err(self.unread(cause, "holds a function that could be any".into()));
                }
            }
        }
        Ok(())
    }

    /// A method or an associated item, of whatever type.
    fn member(&mut self, name: &'static str, site: Site) -> Result<(), Effect> {
        self.state.callers.entry(site.module).or_insert(site.cause);
        self.state.clones |= name.contains("clone") || CLONING.contains(&name);
        self.state.formats |= FORMATTING.contains(&name);
        match libraries::is_exception(name) {
            true => Err(self.unread(site.cause, format!("calls `{name}`"))),
            false => Ok(()),
        }
    }

    fn associated(
        &mut self,
        ty: Option<ItemId>,
        name: &'static str,
        site: Site,
    ) -> Result<(), Effect> {
        self.state.associated.entry((ty, name)).or_insert(site.cause);
        // A trait with a blanket `impl` may give the type that name too.
        self.state.associated.entry((None, name)).or_insert(site.cause);
        self.member(name, site)
    }

    /// `is_stored` says that it follows a `dyn`, in a place that other code may have filled.
    fn path(
        &mut self,
        names: &[&'static str],
        hold: Hold,
        is_stored: bool,
        is_called: bool,
        site: Site,
    ) -> Result<(), Effect> {
        let (cause, spelt) = (site.cause, || names.join("::"));
        let parent =
            self.program[site.item].parent.filter(|&own| self.program[own].kind == ItemKind::Impl);
        if self.is_pure(names) {
            return Ok(());
        }
        let mut meanings = Vec::new();
        if let ["Self", rest @ ..] = names {
            meanings.extend(
                parent
                    .and_then(|own| self.program.header(own).owner)
                    .map(|own| Meaning::Item(own, rest.to_vec())),
            );
        } else {
            meanings.extend(
                [Namespace::Type, Namespace::Value]
                    .map(|own| self.program.resolve(site.module, names, own))
                    .concat(),
            );
        }
        let is_parameter = || {
            [Some(site.item), self.program[site.item].parent]
                .into_iter()
                .flatten()
                .any(|own| self.program[own].generic_names().any(|name| name == names[0]))
        };
        if meanings.is_empty() || is_parameter() {
            let is_type = libraries::is_in_prelude(names[0])
                || names[0].starts_with(char::is_uppercase)
                || is_parameter();
            if is_stored || names.len() > 1 && !is_type {
                return Err(
                    self.unread(cause, format!("uses `{}`, whose code is not in sight", spelt()))
                );
            }
            return names[1..].iter().try_for_each(|name| self.associated(None, name, site));
        }
        for meaning in meanings {
            match meaning {
                Meaning::Module(_) => {}
                Meaning::Unknown(reason) => {
                    return Err(self.unread(cause, format!("uses `{}`, and {reason}", spelt())));
                }
                Meaning::Library(path) | Meaning::Perhaps(path)
                    if libraries::is_plain(&path) && !is_stored =>
                {
                    self.state.has_operators |= libraries::has_vectors(path[0])
                        && path[path.len() - 1].starts_with(char::is_uppercase);
                    // As in `Add::add` and `f64::from`, the last name may be one of any `impl`.
                    self.associated(None, path[path.len() - 1], site)?
                }
                // A module such as `time` is no value, so a variable has that name.
                Meaning::Library(_)
                    if names.len() == 1 && !is_called && path_is_module(names[0], &meaning) => {}
                Meaning::Library(_) | Meaning::Perhaps(_) => {
                    return Err(self.effect(cause, format!("uses `{}`", spelt())));
                }
                Meaning::Item(id, rest) => self.item(id, &rest, hold, is_stored, site)?,
            }
        }
        Ok(())
    }

    fn item(
        &mut self,
        id: ItemId,
        rest: &[&'static str],
        hold: Hold,
        is_stored: bool,
        site: Site,
    ) -> Result<(), Effect> {
        let (cause, item) = (site.cause, &self.program[id]);
        let mut owners = vec![None];
        match item.kind {
            ItemKind::Effectful if item.tokens.first().is_some_and(|own| own.text == "fn") => {
                return Err(self.unread(
                    cause,
                    format!("calls `{}`, which is not written in Rust", item.name),
                ));
            }
            ItemKind::Effectful => return Err(self.effect(cause, format!("uses `{}`", item.name))),
            ItemKind::Struct | ItemKind::Enum => {
                self.hold(id, if rest.is_empty() { hold } else { Hold::Shared }, cause)?;
                // A variant makes a value. A function that does names the type again.
                if self.program[id].kind == ItemKind::Enum && !rest.is_empty() {
                    self.hold(id, Hold::Owned, cause)?;
                }
                owners = vec![Some(id)];
            }
            ItemKind::Trait => {
                self.state.traits.insert(id);
                self.bring_traits(item.header, item.module);
                if is_stored {
                    self.hold(id, hold, cause)?;
                }
            }
            ItemKind::Alias => {
                self.reach(id, cause)?;
                owners.extend(self.program.aliased_types(id).into_iter().map(Some));
            }
            _ => self.reach(id, cause)?,
        }
        owners.into_iter().try_for_each(|owner| {
            rest.iter().try_for_each(|name| self.associated(owner, name, site))
        })
    }

    fn macro_call(
        &mut self,
        path: &[&'static str],
        arguments: Tokens,
        site: Site,
    ) -> Result<(), Effect> {
        let name = path[path.len() - 1];
        let expansions = self.program.expansions(site.module, path, arguments);
        let expansions = expansions
            .map_err(|reason| self.unread(site.cause, format!("calls `{name}!`, and {reason}")))?;
        if expansions.may_be_library {
            if libraries::is_standard_macro(name) && !libraries::is_plain_macro(name)
                || path.len() > 2 && libraries::is_standard(path[0])
            {
                return Err(self.effect(site.cause, format!("calls `{name}!`")));
            }
            // A name in a format string may be a static's.
            for text in
                arguments.iter().filter(|token| token.kind == Kind::Literal).map(|token| token.text)
            {
                for hole in text.split('{').skip(1) {
                    self.state.formats = true;
                    let name = hole
                        .split(|own: char| !own.is_alphanumeric() && own != '_')
                        .next()
                        .unwrap_or_default();
                    if name.starts_with(char::is_uppercase) {
                        self.path(&[name], Hold::Shared, false, false, site)?;
                    }
                }
            }
            self.state.formats |= name.ends_with("_eq") || name.ends_with("_ne");
            if name.starts_with("write") {
                self.member("write_fmt", site)?;
                self.state.methods.entry(("write_fmt", None)).or_insert(site.cause);
            }
        }
        if self.macro_depth == DEEPEST_NESTING {
            return Err(
                self.unread(site.cause, format!("calls `{name}!`, which is too deep to expand"))
            );
        }
        let mut tokens = expansions.tokens.iter().copied().flatten();
        self.state.macros_may_jump |= site.cause.is_none()
            && tokens
                .any(|own| matches!(own.text, "await" | "break" | "continue" | "return" | "?"));
        self.macro_depth += 1;
        let scanned =
            expansions.tokens.into_iter().try_for_each(|tokens| self.scan_statements(tokens, site));
        self.macro_depth -= 1;
        scanned
    }

    fn effect(&self, cause: Cause, deed: String) -> Effect {
        let chain =
            std::iter::successors(cause, |own| self.state.causes.get(own).copied().flatten());
        let mut chain =
            Vec::from_iter(chain.take(self.state.causes.len()).map(|id| self.program.title(id)));
        chain.reverse();
        Effect { chain, deed, is_unread: false }
    }

    fn unread(&self, cause: Cause, deed: String) -> Effect {
        Effect { is_unread: true, ..self.effect(cause, deed) }
    }
}

fn path_is_module(name: &str, meaning: &Meaning) -> bool {
    matches!(meaning, Meaning::Library(path) if path.len() == 2 && name.starts_with(char::is_lowercase))
}

fn is_operator(name: &str) -> bool {
    matches!(
        name.trim_end_matches("Assign"),
        "Add"
            | "Sub"
            | "Mul"
            | "Div"
            | "Rem"
            | "Neg"
            | "Not"
            | "BitAnd"
            | "BitOr"
            | "BitXor"
            | "Shl"
            | "Shr"
    )
}

impl Program {
    pub(in crate::program) fn mentions(
        &mut self,
        tokens: Tokens,
        module: ModuleId,
    ) -> Arc<[Mention]> {
        let key = (tokens.as_ptr().addr(), tokens.len());
        if !self.mentions.contains_key(&key) {
            self.mentions.insert(key, mentions(tokens, self.settings(module)).into());
        }
        self.mentions[&key].clone()
    }
}
