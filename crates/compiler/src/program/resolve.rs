//! Finds what a path may mean. Where `cfg` or a gap in the reading leaves a doubt, there are several answers.

use std::collections::{HashMap, HashSet};

use super::Program;
use super::items::{CrateId, Import, ItemId, ItemKind, ModuleId, Visibility};
use super::lexer::Tokens;
use super::{libraries, macros};

/// What one expansion of a macro may match and make, in tokens.
const MOST_MACRO_STEPS: usize = 400_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Namespace {
    Type,
    Value,
    Macro,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Meaning {
    Module(ModuleId),
    /// With the names that follow it, such as a variant or an associated function.
    Item(ItemId, Vec<&'static str>),
    /// A whole path in one of the [known libraries](libraries).
    Library(Vec<&'static str>),
    /// The same, if the library has such a name: its module is imported with `*`.
    Perhaps(Vec<&'static str>),
    /// With the reason.
    Unknown(String),
}

/// What following a glob import is charged to a dependency's budget, in tokens. Expanding macros
/// among hundreds of globs that lead to each other would otherwise take minutes.
const GLOB_COST: usize = 16;

pub(super) type Key = (ModuleId, &'static str, Namespace);

type Declarations = Vec<(Meaning, Visibility)>;

/// The lookups that are under way. Imports may form a cycle, in which a lookup sees nothing of itself.
#[derive(Default)]
pub(super) struct Pending {
    /// Each with the place here of the outermost one that it has had to do without.
    stack: Vec<(Key, usize)>,
    /// For each of those, the partial answers that last as long as it does.
    dependants: Vec<Vec<Key>>,
    /// Answers that are kept only until the lookup at some place ends. Without them, a module's glob
    /// imports would be tried in every order.
    partial: HashMap<Key, (Declarations, usize)>,
}

impl Pending {
    fn answer(&mut self, key: Key) -> Option<Declarations> {
        let cycle = || Some((Vec::new(), self.stack.iter().position(|own| own.0 == key)?));
        let (found, place) = self.partial.get(&key).cloned().or_else(cycle)?;
        let (_, outermost) = self.stack.last_mut()?;
        *outermost = place.min(*outermost);
        Some(found)
    }

    fn begin(&mut self, key: Key) {
        self.stack.push((key, self.stack.len()));
        self.dependants.push(Vec::new());
    }

    /// Says whether `found` is complete.
    fn end(&mut self, found: &Declarations) -> bool {
        let (key, outermost) = self.stack.pop().expect("a lookup has begun");
        let (place, dependants) = (self.stack.len(), self.dependants.pop().unwrap_or_default());
        if outermost == place {
            dependants.iter().for_each(|own| _ = self.partial.remove(own));
        } else {
            for own in &dependants {
                self.partial.entry(*own).and_modify(|(_, place)| *place = outermost);
            }
            self.dependants[outermost].extend(dependants);
            self.stack[place - 1].1 = self.stack[place - 1].1.min(outermost);
        }
        if place > 0 {
            self.partial.insert(key, (found.clone(), outermost.min(place - 1)));
            self.dependants[outermost.min(place - 1)].push(key);
        }
        outermost == place
    }
}

/// Answers that hold only until some module gains a name, as one does while macros are expanded.
#[derive(Default)]
pub(super) struct Provisional {
    answers: HashMap<Key, Declarations>,
    /// What any answer has ever rested on. `*` stands for a module's glob imports and its gap.
    consulted: HashSet<(ModuleId, &'static str)>,
}

impl Provisional {
    pub(super) fn note_change(&mut self, module: ModuleId, name: &'static str) {
        if self.consulted.contains(&(module, name)) {
            self.forget();
        }
    }

    /// For a macro, which can be seen outside its module.
    pub(super) fn forget(&mut self) {
        self.answers.clear();
    }
}

pub(super) struct Expansions {
    pub(super) tokens: Vec<Tokens>,
    /// Whether the macro may be one of a known library's, which are not expanded.
    pub(super) may_be_library: bool,
}

impl Program {
    /// Nothing, for a local variable, a generic parameter or a name from the prelude.
    pub(super) fn resolve(
        &mut self,
        module: ModuleId,
        path: &[&'static str],
        namespace: Namespace,
    ) -> Vec<Meaning> {
        let (krate, named) = (self[module].krate, self.named_module(module));
        let space = |rest: &[_]| if rest.is_empty() { namespace } else { Namespace::Type };
        let (mut meanings, mut rest) = match path {
            [] => return Vec::new(),
            ["", name, rest @ ..] => match self.extern_crate(krate, name) {
                found if found.is_empty() => (self.in_root(krate, name, space(rest)), rest),
                found => (found, rest),
            },
            ["crate", rest @ ..] => (vec![Meaning::Module(self.crates[krate.0].root)], rest),
            ["self", rest @ ..] => (vec![Meaning::Module(named)], rest),
            ["super", ..] => (vec![Meaning::Module(named)], path),
            [name, rest @ ..] => {
                match name.strip_prefix("$module").and_then(|number| number.parse().ok()) {
                    Some(number) => (vec![Meaning::Module(ModuleId(number))], rest),
                    None => (self.lexical(module, name, space(rest)), rest),
                }
            }
        };
        while let [name, later @ ..] = rest {
            let found = std::mem::take(&mut meanings).into_iter().flat_map(|outer| match outer {
                Meaning::Module(outer) if *name == "super" => Vec::from_iter(
                    self[outer].parent.map(|own| Meaning::Module(self.named_module(own))),
                ),
                Meaning::Module(outer) => self.member(outer, name, space(later), module),
                other => vec![other.followed_by(name)],
            });
            (meanings, rest) = (distinct(found), later);
        }
        meanings
    }

    /// The first name of a path.
    fn lexical(
        &mut self,
        module: ModuleId,
        name: &'static str,
        namespace: Namespace,
    ) -> Vec<Meaning> {
        let (krate, mut found) = (self[module].krate, self.member(module, name, namespace, module));
        if namespace == Namespace::Macro {
            // Whether one is defined before the call or after it is not followed.
            let is_in_scope = |&&id: &&ItemId| {
                self.is_within(
                    module,
                    self.ancestors(self[id].module).find(|&own| !self[own].lends_macros),
                )
            };
            let own =
                self.crates[krate.0].macros.get(name).into_iter().flatten().filter(is_in_scope);
            found.extend(own.map(|&id| Meaning::Item(id, Vec::new())));
        }
        if let Some(outer) = self[module].parent.filter(|_| self[module].is_block) {
            // The blocks of a function are merged, so this one's names may be out of scope.
            found.extend(self.lexical(outer, name, namespace));
            return distinct(found);
        }
        if namespace == Namespace::Macro {
            for other in self.crates[krate.0].macro_crates.clone() {
                let is_standard = libraries::is_standard_macro(name);
                let exported = self.resolve(module, &["", other, name], namespace).into_iter();
                found.extend(
                    exported.filter(|own| !is_standard || matches!(own, Meaning::Item(..))),
                );
            }
        } else if namespace == Namespace::Type && !found.iter().any(Meaning::is_definite) {
            let is_guess =
                self.dependencies.is_none() && !found.is_empty() && !libraries::is_standard(name);
            let mut outer = if is_guess { Vec::new() } else { self.extern_crate(krate, name) };
            // An `extern crate` in the root is in scope everywhere.
            let root = self.crates[krate.0].root;
            if self[root]
                .imports
                .get(name)
                .is_some_and(|all| all.iter().any(|own| own.path[0].is_empty()))
            {
                outer = self.in_root(krate, name, namespace);
            }
            found.retain(|own| outer.is_empty() || !matches!(own, Meaning::Perhaps(_)));
            found.append(&mut outer);
        }
        distinct(found)
    }

    fn in_root(
        &mut self,
        krate: CrateId,
        name: &'static str,
        namespace: Namespace,
    ) -> Vec<Meaning> {
        let root = self.crates[krate.0].root;
        self.member(root, name, namespace, root)
    }

    /// What a module has under a name, as far as `viewer` can see.
    fn member(
        &mut self,
        module: ModuleId,
        name: &'static str,
        namespace: Namespace,
        viewer: ModuleId,
    ) -> Vec<Meaning> {
        let key = (module, name, namespace);
        let kept = self.members.get(&key).or_else(|| self.provisional.answers.get(&key));
        let all = kept.cloned().or_else(|| self.pending.answer(key)).unwrap_or_else(|| {
            let is_final =
                self.calls.is_empty() && namespace != Namespace::Macro && self.expanding == 0;
            self.provisional.consulted.extend([(module, name), (module, "*")]);
            self.pending.begin(key);
            let all = self.declarations(key);
            if self.pending.end(&all) {
                let answers =
                    if is_final { &mut self.members } else { &mut self.provisional.answers };
                answers.insert(key, all.clone());
            }
            all
        });
        distinct(
            all.into_iter()
                .filter(|&(_, own)| self.is_within(viewer, own))
                .map(|(meaning, _)| meaning),
        )
    }

    fn declarations(&mut self, (module, name, namespace): Key) -> Declarations {
        let (mut found, mut is_sure) = (Vec::new(), false);
        for &id in self[module].items.get(name).into_iter().flatten() {
            let item = &self[id];
            let meaning = match (item.kind, namespace) {
                (ItemKind::Module(inner), Namespace::Type) => Meaning::Module(inner),
                (
                    ItemKind::Enum | ItemKind::Alias | ItemKind::Trait | ItemKind::Struct,
                    Namespace::Type,
                )
                | (
                    ItemKind::Function | ItemKind::Constant | ItemKind::Effectful,
                    Namespace::Value,
                )
                | (ItemKind::Macro, Namespace::Macro) => Meaning::Item(id, Vec::new()),
                _ => continue,
            };
            is_sure |= !item.attributes.is_conditional;
            found.push((meaning, item.visibility));
        }
        for import in self[module].imports.get(name).cloned().unwrap_or_default() {
            let meanings = self.imported(module, &import, namespace);
            is_sure |= !import.is_conditional && meanings.iter().any(Meaning::is_read);
            found.extend(meanings.into_iter().map(|meaning| (meaning, import.visibility)));
        }
        if is_sure && !self[module].is_block {
            return found;
        }
        let globs = self[module].imports.get("*").cloned().unwrap_or_default();
        if let Some(krate) = self.reading {
            let budget = &mut self.crates[krate.0].budget;
            *budget = budget.saturating_sub(GLOB_COST * globs.len());
        }
        for glob in globs {
            for source in self.imported(module, &glob, Namespace::Type) {
                let meanings = match source {
                    Meaning::Module(source) => self.member(source, name, namespace, module),
                    Meaning::Item(id, _)
                        if self[id].body.iter().all(|token| token.text != name) =>
                    {
                        continue;
                    }
                    Meaning::Library(_) | Meaning::Perhaps(_) if libraries::is_in_prelude(name) => {
                        continue;
                    }
                    Meaning::Library(path) => vec![Meaning::Perhaps(path).followed_by(name)],
                    other => vec![other.followed_by(name)],
                };
                is_sure |= !glob.is_conditional && meanings.iter().any(Meaning::is_read);
                found.extend(meanings.into_iter().map(|meaning| (meaning, glob.visibility)));
            }
        }
        // Two globs that gave different things would make the name ambiguous.
        found.retain(|(meaning, _)| !is_sure || meaning.is_definite());
        let is_found = found.iter().any(|(meaning, _)| meaning.is_definite());
        found.retain(|(meaning, _)| !is_found || !matches!(meaning, Meaning::Perhaps(_)));
        found.extend(
            self[module].gap.clone().filter(|_| !is_found).map(|gap| (Meaning::Unknown(gap), None)),
        );
        found
    }

    pub(super) fn imported(
        &mut self,
        module: ModuleId,
        import: &Import,
        namespace: Namespace,
    ) -> Vec<Meaning> {
        let found = self.resolve(module, &import.path, namespace);
        let [first, ..] = import.path[..] else { return found };
        // A name that a library's glob import may bring in is only a guess.
        let is_sure = |all: &[Meaning]| all.iter().any(|own| !matches!(own, Meaning::Perhaps(_)));
        let start = &import.path[..1 + usize::from(first.is_empty())];
        if is_sure(&found) || is_sure(&self.resolve(module, start, Namespace::Type)) {
            return found;
        }
        // In the edition of 2015, the path of an import starts at the root.
        let (from_root, name) =
            ([&["crate"], &import.path[..]].concat(), import.path[usize::from(first.is_empty())]);
        let is_missing = import.path.len() > 1
            && !import.is_conditional
            && !libraries::is_in_prelude(name)
            && self.resolve(module, &from_root[..2], Namespace::Type).is_empty();
        match is_missing && found.is_empty() {
            true => vec![Meaning::Unknown(format!("the source of `{name}` was not found"))],
            false => Some(self.resolve(module, &from_root, namespace))
                .filter(|own| is_sure(own) || found.is_empty())
                .unwrap_or(found),
        }
    }

    /// It reads the crate, unless that is known already.
    fn extern_crate(&mut self, from: CrateId, name: &'static str) -> Vec<Meaning> {
        let key = (name, from == CrateId(0));
        if libraries::is_standard(name) {
            return vec![Meaning::Library(vec!["std"])];
        } else if let Some(known) = self.externs.get(&key) {
            return known.clone();
        }
        let Some(dependencies) = &self.dependencies else {
            return Vec::from_iter(libraries::is_known(name).then(|| Meaning::Library(vec![name])));
        };
        let is_name = name.starts_with(char::is_lowercase) && !libraries::is_in_prelude(name);
        let found = if is_name || key.1 { dependencies.find(name, key.1) } else { Vec::new() };
        let outer = std::mem::take(&mut self.pending);
        let found =
            distinct(found.into_iter().filter(|own| key.1 || own.root.is_some()).map(|library| {
                let (is_published, name) = (library.is_published(), &*library.name.leak());
                match (library.root, libraries::missing_feature(name)) {
                    _ if libraries::is_known(name) && (is_published || name == "cenju") => {
                        Meaning::Library(vec![name])
                    }
                    (_, Some(feature)) if is_published => {
                        Meaning::Unknown(format!("cenju's feature `{feature}` is off"))
                    }
                    _ if library.is_procedural => Meaning::Module(self.empty_module()),
                    (Some(root), _) => Meaning::Module(
                        self.roots
                            .get(&root)
                            .copied()
                            .unwrap_or_else(|| self.read_crate(name, &root)),
                    ),
                    (None, _) => Meaning::Unknown(format!("the source of `{name}` was not found")),
                }
            }));
        self.pending = outer;
        self.externs.insert(key, found.clone());
        found
    }

    /// The code that a call of a macro may become, or why that is not known.
    pub(super) fn expansions(
        &mut self,
        module: ModuleId,
        path: &[&'static str],
        arguments: Tokens,
    ) -> Result<Expansions, String> {
        let name = path.last().copied().unwrap_or_default();
        let is_standard = libraries::is_standard_macro(name);
        let mut meanings = self.resolve(module, path, Namespace::Macro);
        meanings
            .extend((is_standard && path.len() == 1).then(|| Meaning::Library(vec!["std", name])));
        if meanings.is_empty() && path.len() == 1 {
            // `local_inner_macros` lets a macro call the others of its crate so.
            let all = self.crates.iter().filter_map(|krate| krate.macros.get(name)).flatten();
            meanings.extend(
                all.filter(|&&id| self[id].attributes.has("macro_export"))
                    .map(|&id| Meaning::Item(id, Vec::new())),
            );
        }
        let mut expansions = Expansions { tokens: Vec::new(), may_be_library: false };
        for meaning in meanings {
            match meaning {
                Meaning::Item(id, _) => {
                    let (defining, calling) = (self[self[id].module].krate, self[module].krate);
                    let home = format!("$module{}", self.crates[defining.0].root.0).leak();
                    let allowed = self.crates[calling.0].budget.min(MOST_MACRO_STEPS);
                    let mut left = allowed;
                    let tokens = macros::expand(self[id].body, arguments, home, &mut left);
                    self.crates[calling.0].budget -= allowed - left;
                    expansions.tokens.extend(tokens.map(macros::flattened));
                    if left == 0 {
                        return Err(format!("`{name}!` is too large to expand"));
                    }
                }
                Meaning::Library(_) | Meaning::Perhaps(_) => expansions.may_be_library = true,
                Meaning::Unknown(reason) if !is_standard => return Err(reason),
                Meaning::Unknown(_) | Meaning::Module(_) => {}
            }
        }
        match expansions.may_be_library || !expansions.tokens.is_empty() {
            true => Ok(expansions),
            false => Err(format!("`{name}!` could not be expanded")),
        }
    }

    /// The traits with source whose methods a module can call, or why there may be others.
    pub(super) fn traits_in_scope(&mut self, module: ModuleId) -> Result<Vec<ItemId>, String> {
        if let Some(known) = self.scopes.get(&module) {
            return known.clone();
        }
        let (mut traits, mut sources, mut next) = (Ok(Vec::new()), vec![(module, module)], 0);
        while let Some(&(source, viewer)) = sources.get(next) {
            let mut found = Vec::from_iter(self[source].gap.clone().map(Meaning::Unknown));
            let items = self[source]
                .items
                .values()
                .flatten()
                .filter(|&&id| self.is_within(viewer, self[id].visibility));
            found.extend(items.map(|&id| Meaning::Item(id, Vec::new())));
            let outer = self[source].parent.filter(|_| self[source].is_block);
            let mut more = Vec::from_iter(outer.map(|outer| (outer, outer)));
            for (name, imports) in self[source].imports.clone() {
                for import in imports.iter().filter(|_| !name.starts_with(char::is_lowercase)) {
                    if self.is_within(viewer, import.visibility) {
                        for meaning in self.imported(source, import, Namespace::Type) {
                            match meaning {
                                Meaning::Module(inner) if name == "*" => more.push((inner, source)),
                                other => found.push(other),
                            }
                        }
                    }
                }
            }
            more.retain(|own| !sources.contains(own));
            (next, _) = (next + 1, sources.append(&mut more));
            for meaning in found {
                match (meaning, &mut traits) {
                    (Meaning::Item(id, _), Ok(traits)) if self[id].kind == ItemKind::Trait => {
                        traits.push(id)
                    }
                    // A tool that is not told of the dependencies takes them to add no methods.
                    (Meaning::Unknown(reason), Ok(_)) if self.dependencies.is_some() => {
                        traits = Err(reason)
                    }
                    _ => {}
                }
            }
        }
        traits.iter_mut().for_each(|all| all.sort());
        self.scopes.entry(module).or_insert(traits).clone()
    }

    /// The module that a block is in, or else the module itself.
    pub(super) fn named_module(&self, module: ModuleId) -> ModuleId {
        self.ancestors(module).find(|&own| !self[own].is_block).unwrap_or(module)
    }

    /// Itself first.
    pub(super) fn ancestors(&self, module: ModuleId) -> impl Iterator<Item = ModuleId> {
        std::iter::successors(Some(module), |&own| self[own].parent)
    }

    pub(super) fn is_within(&self, module: ModuleId, visibility: Visibility) -> bool {
        visibility.is_none_or(|limit| self.ancestors(module).any(|own| own == limit))
    }
}

impl Meaning {
    /// Whether something of that name is there for certain.
    fn is_definite(&self) -> bool {
        matches!(self, Self::Module(_) | Self::Item(..) | Self::Library(_))
    }

    /// Only then is its namespace known, and so whether it hides what a glob has of that name.
    fn is_read(&self) -> bool {
        matches!(self, Self::Module(_) | Self::Item(..))
    }

    fn followed_by(mut self, name: &'static str) -> Self {
        if let Self::Item(_, path) | Self::Library(path) | Self::Perhaps(path) = &mut self {
            path.push(name);
        }
        self
    }
}

fn distinct(all: impl IntoIterator<Item = Meaning>) -> Vec<Meaning> {
    let mut distinct = Vec::new();
    for meaning in all {
        if !distinct.contains(&meaning) {
            distinct.push(meaning);
        }
    }
    distinct
}
