//! Guesses the types of a function's variables from the names in it. A wrong guess fails a guard.

use super::mentions::Mention;
use crate::program::Program;
use crate::program::impls::Implemented;
use crate::program::items::{ItemId, ItemKind, ModuleId};
use crate::program::lexer::Tokens;
use crate::program::resolve::{Meaning, Namespace};

/// Each costs a run of the analysis, and a name in the generated code.
const MOST_GUESSES: usize = 64;

impl Program {
    /// The types that it names, those of their fields, those that its calls give, and those that meet its bounds.
    pub(in crate::program) fn likely_types(&mut self, function: ItemId) -> Vec<ItemId> {
        if let Some(known) = self.likely_types.get(&function) {
            return known.clone();
        }
        let (mut found, mut methods) = (Vec::new(), Vec::new());
        let mut parts =
            Vec::from_iter(self[function].parent.map(|own| (self[own].module, self[own].generics)));
        parts.extend(self[function].parent.map(|own| (self[own].module, self[own].header)));
        parts.push((self.scope_of(function), self[function].tokens));
        let (mut seen, mut next) = (vec![function], 0);
        while let Some(&(module, tokens)) = parts.get(next).filter(|_| found.len() < MOST_GUESSES) {
            for id in self.named_items(module, tokens, &mut methods) {
                if seen.contains(&id) {
                    continue;
                }
                seen.push(id);
                let mut members = vec![id];
                if self[id].is_type() {
                    found.push(id);
                    let all =
                        self.impls_of(id).into_iter().flat_map(|own| self[own].members.clone());
                    members.extend(all.filter(|&own| methods.contains(&self[own].name)));
                } else if self[id].kind == ItemKind::Trait {
                    found.push(id);
                    members.extend(self.implementations(id));
                }
                for item in members.into_iter().map(|own| &self[own]) {
                    let types = match item.kind {
                        ItemKind::Function | ItemKind::Constant => [item.result(), &[]],
                        ItemKind::Trait | ItemKind::Impl => [item.header, &[]],
                        _ => [item.header, item.body],
                    };
                    parts.extend(types.map(|tokens| (item.module, tokens)));
                }
            }
            next += 1;
        }
        // A parameter whose bounds are all a library's is most likely a type with operators.
        let is_generic = |id: ItemId| self[id].generic_names().next().is_some();
        if is_generic(function) || self[function].parent.is_some_and(is_generic) {
            for id in self.operator_types() {
                if !seen.contains(&id) {
                    seen.push(id);
                    found.push(id);
                }
            }
        }
        found.truncate(MOST_GUESSES);
        self.likely_types.entry(function).or_insert(found).clone()
    }

    fn named_items(
        &mut self,
        module: ModuleId,
        tokens: Tokens,
        methods: &mut Vec<&'static str>,
    ) -> Vec<ItemId> {
        let mut items = Vec::new();
        for mention in self.mentions(tokens, module).iter() {
            match mention {
                Mention::Method(name, _) | Mention::Associated(name) => methods.push(name),
                Mention::Path { names, .. } => {
                    methods.extend(&names[1..]);
                    for namespace in [Namespace::Type, Namespace::Value] {
                        let meanings = self.resolve(module, names, namespace);
                        items.extend(meanings.into_iter().filter_map(|own| {
                            if let Meaning::Item(id, _) = own { Some(id) } else { None }
                        }));
                    }
                }
                _ => {}
            }
        }
        items
    }

    /// The `impl`s of a trait in the user's crate and in its own.
    pub(super) fn implementations(&mut self, of_trait: ItemId) -> Vec<ItemId> {
        if let Some(known) = self.implementations.get(&of_trait) {
            return known.clone();
        }
        let home = self[self[of_trait].module].krate;
        let all = (0..self.items.len()).map(ItemId).filter(|&id| {
            self[id].kind == ItemKind::Impl
                && (self.is_own(self[id].module) || self[self[id].module].krate == home)
                && (self.headers.contains_key(&id) || self[id].implemented().0.is_some())
        });
        let mut all = Vec::from_iter(all);
        all.retain(|&id| matches!(self.header(id).implemented, Implemented::Read(traits) if traits.contains(&of_trait)));
        self.implementations.entry(of_trait).or_insert(all).clone()
    }

    /// The types to which the user has given `+`, `-` or `*`.
    fn operator_types(&mut self) -> Vec<ItemId> {
        if let Some(known) = &self.operator_types {
            return known.clone();
        }
        let is_operator =
            |path: Tokens| path.iter().any(|own| matches!(own.text, "Add" | "Sub" | "Mul"));
        let all = Vec::from_iter((0..self.items.len()).map(ItemId).filter(|&id| {
            self[id].kind == ItemKind::Impl
                && self.is_own(self[id].module)
                && self[id].implemented().0.is_some_and(is_operator)
        }));
        let owners = all.into_iter().filter_map(|own| self.header(own).owner).collect();
        self.operator_types.insert(owners).clone()
    }
}
