//! Reads the attributes of an item, and evaluates `cfg`.

use super::cursor::{Cursor, separated};
use super::lexer::Tokens;

/// The attributes that rustc knows, and those of tools, which leave an item's code as it is.
const INERT: &str = "allow automatically_derived cfg cfg_attr clippy cold default deny deprecated derive \
    diagnostic doc expect export_name forbid ignore inline link link_section macro_export macro_use \
    must_use no_mangle no_std non_exhaustive parallel path repr rustfmt sequential target_feature \
    track_caller unsafe used warn wasm_bindgen";

/// What rustc sets itself, beside all that begins with `target_`.
const BUILT_IN: &str = "clippy debug_assertions fmt_debug miri overflow_checks panic proc_macro relocation_model sanitize ub_checks unix windows";

/// What is known of the `cfg` that a crate is built with.
#[derive(Clone, Copy)]
pub(super) enum Settings<'a> {
    /// The values of rustc's `--cfg`.
    Given(&'a [String]),
    /// It is not built for its tests.
    OfDependency,
    Unknown,
}

#[derive(Clone, Default)]
pub(super) struct Attributes {
    pub(super) is_excluded: bool,
    /// It is under a `cfg` that may or may not hold.
    pub(super) is_conditional: bool,
    /// An attribute that may be a macro, and so may have rewritten the item.
    pub(super) rewriter: Option<&'static str>,
    /// It has `#[cenju::parallel]`, without `off`.
    pub(super) is_parallel: bool,
    pub(super) is_packed: bool,
    /// The names in each `derive`, with whether it surely applies.
    pub(super) derives: Vec<(Vec<&'static str>, bool)>,
    /// Of `#[path]`, each with whether it surely applies.
    pub(super) paths: Vec<(&'static str, bool)>,
    names: Vec<&'static str>,
}

impl Attributes {
    /// Inner attributes are read with those of the first item that follows them.
    pub(super) fn read(cursor: &mut Cursor, settings: Settings<'_>) -> Self {
        let mut attributes = Self::default();
        while cursor.eat("#") {
            if let Some(meta) = cursor.group("[") {
                attributes.add(Cursor(meta), true, settings);
            } else if cursor.eat("!") {
                cursor.tree();
            }
        }
        attributes
    }

    /// The `#![..]` at the start of a module.
    pub(super) fn read_inner(mut cursor: Cursor, settings: Settings<'_>) -> Self {
        let mut attributes = Self::default();
        while cursor.eat("#")
            && cursor.eat("!")
            && let Some(meta) = cursor.group("[")
        {
            attributes.add(Cursor(meta), true, settings);
        }
        Self { rewriter: None, ..attributes }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.names.contains(&name)
    }

    /// Adds what the items inside a module or an `impl` have from it.
    pub(super) fn inherit(&mut self, outer: &Self) {
        self.is_conditional |= outer.is_conditional;
        self.rewriter = self.rewriter.or(outer.rewriter);
        self.is_parallel |= outer.is_parallel && !self.has("parallel");
    }

    fn add(&mut self, mut meta: Cursor, is_sure: bool, settings: Settings<'_>) {
        let path = meta.path();
        let (&[first, ..], &[.., last]) = (&path[..], &path[..]) else { return };
        let mut arguments = separated(meta.any_group().unwrap_or_default());
        self.names.push(last);
        match last {
            "cfg" => match arguments.next().and_then(|own| holds(own, settings)) {
                Some(true) => {}
                Some(false) if is_sure => self.is_excluded = true,
                _ => self.is_conditional = true,
            },
            "cfg_attr" => {
                let holds = arguments.next().and_then(|own| holds(own, settings));
                for inner in arguments.filter(|_| holds != Some(false)) {
                    self.add(inner, is_sure && holds.is_some(), settings);
                }
            }
            "derive" => self
                .derives
                .push((arguments.filter_map(|mut own| own.path().pop()).collect(), is_sure)),
            "repr" => self.is_packed |= arguments.any(|own| own.peek() == "packed"),
            "path" if meta.eat("=") => self.paths.push((unquoted(meta.0), is_sure)),
            "parallel" => {
                self.is_parallel = is_sure && arguments.all(|option| option.peek() != "off")
            }
            _ if INERT.split(' ').any(|own| own == first || own == last) => {}
            // After a `derive`, it is one of that macro's helpers.
            _ => self.rewriter = self.rewriter.or(self.derives.is_empty().then_some(last)),
        }
    }
}

/// The text of a plain string literal.
pub(super) fn unquoted(literal: Tokens) -> &'static str {
    Cursor(literal).peek().trim_start_matches('r').trim_matches('#').trim_matches('"')
}

/// `None` if it is not known.
fn holds(mut predicate: Cursor, settings: Settings<'_>) -> Option<bool> {
    let name = predicate.word()?;
    let parts = separated(predicate.any_group().unwrap_or_default());
    let mut parts = parts.map(|part| holds(part, settings));
    let is_set = |setting: &str| match settings {
        Settings::Given(all) => Some(all.iter().any(|own| own == setting)),
        Settings::OfDependency => (setting == "test").then_some(false),
        Settings::Unknown => None,
    };
    match name {
        "not" => parts.next()?.map(|inner| !inner),
        "all" | "any" => {
            let (parts, decisive) = (Vec::from_iter(parts), name == "any");
            let is_decided = parts.contains(&Some(decisive));
            (is_decided || !parts.contains(&None)).then_some(is_decided == decisive)
        }

        "true" => Some(true),
        "false" | "doc" | "doctest" | "docsrs" => Some(false),
        _ if name.starts_with("target_") || BUILT_IN.split(' ').any(|own| own == name) => None,
        _ if predicate.eat("=") => is_set(&format!("{name}={}", predicate.peek())),
        _ => is_set(name),
    }
}
