//! Spells a function so that it means the same inside a function of another module.

use super::effects::Mention;
use super::items::{ItemId, ItemKind};
use super::lexer::{Kind, Tokens, is_keyword};
use super::resolve::{Meaning, Namespace};
use super::{Program, libraries};
use crate::collections::{Map, Set};

impl Program {
    /// The text of `callee`, for use in `caller`. `None` if it names something that `caller` cannot.
    pub(crate) fn transplanted(&mut self, callee: ItemId, caller: ItemId) -> Option<String> {
        if self.share_a_module(callee, caller) {
            return Some(self.text(callee));
        }
        let (tokens, home) = (self[callee].tokens, self[callee].module);
        let words = Set::from_iter(tokens.iter().map(|token| token.text));
        (self.is_own(home) && self[callee].block.is_none() && !words.contains("super"))
            .then_some(())?;
        self.has_same_members(&words, callee, caller).then_some(())?;
        let header = self[callee].parent.map_or(&[][..], |own| self[own].header);
        self.respellings(header, callee, caller)?.is_empty().then_some(())?;
        let paths = self.respellings(tokens, callee, caller)?;
        let text = |place: usize| tokens.get(place).map_or("", |token| token.text);
        let spelt = tokens.iter().enumerate().map(|(place, token)| {
            let is_first = !matches!(text(place.wrapping_sub(1)), "." | "::" | "fn");
            let is_item =
                token.text.starts_with(char::is_uppercase) || matches!(text(place + 1), "(" | "::");
            let holes = token.text.split('{').skip(1).filter(|_| token.kind == Kind::Literal);
            match paths.get(token.text).filter(|_| is_first) {
                // It may be a variable here.
                Some(path) => is_item.then_some(&**path),
                None => {
                    { holes }.all(|own| !own.starts_with(char::is_uppercase)).then_some(token.text)
                }
            }
        });
        Some(spelt.collect::<Option<Vec<_>>>()?.join(" "))
    }

    /// What the first name of each path must become, if it cannot stay.
    fn respellings(
        &mut self,
        tokens: Tokens,
        callee: ItemId,
        caller: ItemId,
    ) -> Option<Map<&'static str, String>> {
        let (home, there, mut paths) = (self[callee].module, self.scope_of(caller), Map::new());
        let meanings = |this: &mut Self, module, path: &[&'static str]| {
            [Namespace::Type, Namespace::Value].map(|own| this.resolve(module, path, own)).concat()
        };
        for mention in self.mentions(tokens, home).iter() {
            let names = match mention {
                Mention::Path { names, .. } if names[0] != "Self" => names,
                Mention::Macro(path, _) => {
                    let is_standard =
                        |this: &mut Self, own| !this.redefines_macro(Some(own), path[0]);
                    (libraries::is_standard_macro(path[0])
                        && is_standard(self, callee)
                        && is_standard(self, caller))
                    .then_some(())?;
                    continue;
                }
                _ => continue,
            };
            let meant = meanings(self, home, names);
            (!meant.iter().any(|own| matches!(own, Meaning::Unknown(_)))).then_some(())?;
            if meant == meanings(self, there, names) {
                continue;
            }
            let path = match &meanings(self, home, &names[..1])[..] {
                [Meaning::Item(id, rest), ..] if rest.is_empty() && !is_keyword(names[0]) => {
                    self.path_to(*id, caller)?
                }
                [Meaning::Module(module)] if !is_keyword(names[0]) => {
                    let parent = self[*module].parent?;
                    self.path_to(*self[parent].items.get(self[*module].name)?.first()?, caller)?
                }
                [Meaning::Library(path), ..]
                    if matches!(path[..], ["std", "cmp" | "f32" | "f64" | "mem", ..]) =>
                {
                    format!("core::{}", path[1..].join("::"))
                }
                _ => return None,
            };
            let whole = Vec::from_iter(path.split("::").map(|own| self.intern(own)));
            (meant == meanings(self, there, &[&whole, &names[1..]].concat())).then_some(())?;
            paths.insert(names[0], path);
        }
        Some(paths)
    }

    /// Whether `caller` can use each field, method and associated item with one of these names that `callee` can.
    fn has_same_members(&mut self, words: &Set<&str>, callee: ItemId, caller: ItemId) -> bool {
        let [home, there] = [callee, caller].map(|own| self.scope_of(own));
        let [ours, theirs] = [home, there].map(|module| {
            let mut traits = self.traits_in_scope(module).ok()?;
            traits.retain(|&id| self[id].members.iter().any(|&own| words.contains(self[own].name)));
            Some(Set::from_iter(traits))
        });
        let is_lost =
            |visibility| self.is_within(home, visibility) && !self.is_within(there, visibility);
        let hides = |item: &super::items::Item| match item.kind {
            ItemKind::Struct => item.fields().any(|field| {
                is_lost(self.visibility(field.visibility, item.module))
                    && field.name.map_or(words.contains(item.name) || words.contains("0"), |own| {
                        words.contains(own)
                    })
            }),
            _ => {
                item.parent.is_some()
                    && item.name != self[callee].name
                    && words.contains(item.name)
                    && is_lost(item.visibility)
            }
        };
        ours.is_some()
            && ours == theirs
            && !self.items.iter().filter(|own| self.is_own(own.module)).any(hides)
    }
}
