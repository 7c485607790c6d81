//! The variables and arrays from outside a region.

use std::collections::BTreeMap;

use proc_macro2::{Span, TokenStream};
use syn::spanned::Spanned;

use super::place::Spot;
use super::shape::Shape;
use super::{Container, Lowerer};
use crate::ir::{
    Array, ArrayId, Expr, Number, Stmt, Token, TypeId, Usage, VariableId, VariableKind,
};
use crate::names::code;
use crate::refusal::{Refusal, Result, refuse};

/// A name from outside the region, followed by fields and dereferences.
#[derive(Clone, Default)]
pub(super) struct Path {
    pub(super) tokens: TokenStream,
    pub(super) root: String,
    /// The root and the fields. Places that differ only in dereferences are taken to overlap.
    pub(super) name: String,
    pub(super) origin: Origin,
    /// What each field or dereference is applied to, and whether it is a dereference.
    pub(super) bases: Vec<(TokenStream, bool)>,
    /// Whether a reference lies on the way, which may have been coerced.
    pub(super) is_aliased: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Origin {
    /// A position in the scope.
    Binding(usize),
    Item {
        is_associated: bool,
    },
    /// The region makes it, as its value.
    #[default]
    Fresh,
}

#[derive(Default)]
pub(super) struct Outer {
    pub(super) variables: BTreeMap<String, (VariableId, Path)>,
    pub(super) arrays: Vec<ArrayUse>,
}

#[derive(Default)]
pub(super) struct ArrayUse {
    pub(super) path: Path,
    /// The numbers of subscripts that reach an element.
    pub(super) depths: Vec<usize>,
    /// The most dimensions that are measured.
    pub(super) measured: usize,
    /// The first dimension in which rows are measured one by one, and so may differ.
    ragged_from: Option<usize>,
    pub(super) is_consumed: bool,
    /// Whether the user's code indexes it to write.
    pub(super) is_indexed_mutably: bool,
    /// Whether its first access is a plain assignment, as a work array's is.
    is_filled: bool,
}

impl Outer {
    pub(super) fn path_of(&self, id: VariableId) -> Option<&Path> {
        self.variables.values().find(|(own, _)| *own == id).map(|(_, path)| path)
    }
}

impl Path {
    pub(super) fn new(tokens: TokenStream, root: String, origin: Origin) -> Self {
        Self { tokens, name: root.clone(), root, origin, bases: Vec::new(), is_aliased: false }
    }

    /// `x` and `*x` have different types, and `x.y` may not be `(*x).y`.
    fn spelling(&self) -> String {
        let stars = self.bases.iter().rev().take_while(|(_, is_deref)| *is_deref).count();
        if stars < self.bases.iter().filter(|(_, is_deref)| *is_deref).count() {
            return super::quoted_whole(&self.tokens);
        }
        format!("{}{}", "*".repeat(stars), self.name)
    }

    /// Whether it is a part of a variable. A part of a constant has no address.
    pub(super) fn has_address(&self) -> bool {
        matches!(self.origin, Origin::Binding(_))
            && !self.bases.is_empty()
            && !self.root.starts_with(char::is_uppercase)
    }

    pub(super) fn contains(&self, other: &Self) -> bool {
        other
            .name
            .strip_prefix(&self.name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

impl Lowerer<'_> {
    /// A variable of which each PE has a copy.
    pub(super) fn outer_value(
        &mut self,
        path: &Path,
        usage: Usage,
        shape: &Shape,
    ) -> Result<VariableId> {
        if usage != Usage::Read && !matches!(path.origin, Origin::Binding(_)) {
            refuse!("`{}` is not a local variable", path.name);
        }
        let is_written = usage != Usage::Read;
        self.outer_variable(path, path.spelling(), is_written, shape.number(), |this, name| {
            Ok(match path.origin {
                Origin::Binding(position) if path.bases.is_empty() => {
                    let constant = this.scope.bindings[position].constant.as_ref();
                    let constant = constant.map(|value| this.expr(value)).transpose()?;
                    VariableKind::Captured { name, constant }
                }
                Origin::Item { is_associated } if path.bases.is_empty() => {
                    VariableKind::Item { path: name, is_associated }
                }
                _ => VariableKind::Captured { name, constant: None },
            })
        })
    }

    pub(super) fn outer_in_place(&mut self, path: &Path) -> Result<VariableId> {
        if matches!(path.origin, Origin::Item { .. }) {
            return self.outer_value(path, Usage::Read, &Shape::Unknown);
        }
        self.outer_variable(path, format!("&{}", path.spelling()), false, None, |_, name| {
            Ok(VariableKind::Borrowed(name))
        })
    }

    pub(super) fn outer_length(&mut self, path: &Path, call: TokenStream) -> Result<VariableId> {
        let spelling = super::quoted_whole(&call);
        if matches!(path.origin, Origin::Item { is_associated: true }) && path.root.starts_with('<')
        {
            refuse!("the loop calls `{}.{spelling}`", path.name);
        }
        let method = spelling.split('(').next().unwrap_or_default();
        if self.options.host.has_trait_method(method) {
            let refusal = Refusal::new(format!("a trait in this file has a method `{method}`"));
            return Err(Refusal { is_in_bounds: true, ..refusal });
        }
        let key = format!("{}.{spelling}", path.spelling());
        self.outer_variable(path, key, false, Some(Number::Integer), |this, name| {
            Ok(VariableKind::Length { name, call: this.keep(&call) })
        })
    }

    fn outer_variable(
        &mut self,
        path: &Path,
        key: String,
        is_written: bool,
        number: Option<Number>,
        kind: impl FnOnce(&mut Self, Token) -> Result<VariableKind>,
    ) -> Result<VariableId> {
        self.note_use(path, is_written, !self.loops.is_empty());
        if let Some((id, known)) = self.outer.variables.get_mut(&key) {
            known.is_aliased |= path.is_aliased;
            return Ok(*id);
        }
        let token = self.keep_path(path);
        let kind = kind(self, token)?;
        let call = match &kind {
            VariableKind::Length { call, .. } => Some(self.source[*call].clone()),
            _ => None,
        };
        let id = self.new_variable(key.trim_start_matches('&'), kind, path.tokens.span());
        self.region.variables[id.0].number = number;
        let (ty, tokens) = (self.region[id].ty, &path.tokens);
        match call {
            Some(call) => self.hint_outer(ty, &code!(#tokens.#call), false),
            None => self.hint_outer(ty, tokens, path.has_address()),
        }
        self.outer.variables.insert(key, (id, path.clone()));
        Ok(id)
    }

    /// Says that something from outside the region has the type `ty`.
    pub(super) fn hint_outer(&mut self, ty: TypeId, value: &TokenStream, has_address: bool) {
        self.source.outer_typing.extend(match has_address {
            true => code!(#ty.is_at(&raw const #value);),
            false => code!(#ty.is(&#value);),
        });
    }

    pub(super) fn keep_path(&mut self, path: &Path) -> Token {
        let token = self.keep(&path.tokens);
        if let (Origin::Binding(position), Some((_, false))) = (path.origin, path.bases.last())
            && path.has_address()
        {
            let ty = self.new_type(format!("`{}`", path.name));
            self.hint_outer(ty, &path.tokens, true);
            self.source.fields.insert(token, (ty, self.scope.bindings[position].is_mutable));
        }
        token
    }

    pub(super) fn note_use(&mut self, path: &Path, is_written: bool, is_in_body: bool) {
        if let Origin::Binding(position) = path.origin {
            let binding = &self.scope.bindings[position];
            self.uses.add(&path.root, &path.name, binding, is_written, is_in_body);
        }
    }

    pub(super) fn array(&mut self, path: &Path, is_written: bool) -> Result<ArrayId> {
        if is_written && matches!(path.origin, Origin::Item { .. }) {
            refuse!("`{}` is not a local variable", path.name);
        }
        self.note_use(path, is_written, true);
        let name = path.spelling();
        let known = self.region.arrays.iter().position(|array| array.name == name);
        let index = known.unwrap_or(self.region.arrays.len());
        if known.is_none() {
            let class = ArrayId(index);
            self.region.arrays.push(Array { name, depth: 1, is_written, class, pushes: None });
            self.outer.arrays.push(ArrayUse { path: path.clone(), ..ArrayUse::default() });
            let path = self.keep_path(path);
            self.source.containers.push(Container {
                path,
                is_among_written: false,
                swapped_as: None,
            });
        }
        self.region.arrays[index].is_written |= is_written;
        self.outer.arrays[index].path.is_aliased |= path.is_aliased;
        Ok(ArrayId(index))
    }

    pub(super) fn depth_limit(&self, path: &Path) -> usize {
        self.lessons.depths.get(&path.spelling()).copied().unwrap_or(super::MOST_SUBSCRIPTS)
    }

    /// Rows that are zipped with something are taken to be of one length.
    pub(super) fn extent(&mut self, array: ArrayId, dimension: usize, is_zipped: bool) -> Expr {
        let usage = &mut self.outer.arrays[array.0];
        usage.measured = usage.measured.max(dimension + 1);
        if dimension > 0 && !is_zipped {
            usage.ragged_from =
                Some(usage.ragged_from.map_or(dimension, |first| first.min(dimension)));
        }
        Expr::Extent(array, dimension)
    }

    /// Precedes the access of a plain assignment to `spot`.
    pub(super) fn note_fill(&mut self, spot: &Spot) -> Result<()> {
        if !spot.subscripts.is_empty()
            && let Some(array) = self.array_of(spot)?
        {
            let usage = &mut self.outer.arrays[array.0];
            usage.is_filled |= usage.depths.is_empty();
        }
        Ok(())
    }

    pub(super) fn is_filled(&self, path: &Path) -> bool {
        self.outer.arrays.iter().any(|own| own.is_filled && own.path.spelling() == path.spelling())
    }

    /// Gives each array the fewest subscripts that it is used with. Returns those that were lowered
    /// with more.
    pub(super) fn settle_depths(&mut self) -> Vec<(String, usize)> {
        let mut shallower = Vec::new();
        for id in self.region.array_ids() {
            let class: Vec<_> =
                self.region.class_of(id).iter().map(|id| &self.outer.arrays[id.0]).collect();
            let depths = || class.iter().flat_map(|usage| usage.depths.iter().copied());
            let deepest =
                depths().chain(class.iter().map(|usage| usage.measured)).max().unwrap_or(1);
            let array = &mut self.region.arrays[id.0];
            let ragged = self.outer.arrays[id.0].ragged_from.filter(|_| !array.is_written);
            array.depth = depths().chain(ragged).min().unwrap_or(deepest).max(1);
            if array.depth < deepest
                && self.lessons.depths.get(&array.name).is_none_or(|&limit| array.depth < limit)
            {
                shallower.push((array.name.clone(), array.depth));
            }
        }
        shallower
    }

    /// The `let`s that start the counts of what is pushed.
    pub(super) fn push_counters(&mut self) -> Vec<Stmt> {
        let counters: Vec<_> = self.region.arrays.iter().filter_map(|array| array.pushes).collect();
        let start =
            |variable| Stmt::Let { variable, annotation: None, value: Some(self.number(0)) };
        counters.into_iter().map(start).collect()
    }

    /// The counter of the elements that are pushed onto `array`.
    pub(super) fn push_counter(&mut self, array: ArrayId) -> VariableId {
        if let Some(counter) = self.region[array].pushes {
            return counter;
        }
        let name = format!("{}.len()", self.region[array].name);
        let counter = self.new_local(TypeId::USIZE, &name, Span::call_site());
        self.region.variables[counter.0].number = Some(Number::Integer);
        self.region.arrays[array.0].pushes = Some(counter);
        counter
    }
}
