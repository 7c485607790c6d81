//! The variables and arrays that a region captures from the function around it.

use proc_macro2::{Span, TokenStream};
use syn::spanned::Spanned;

use super::LValue;
use crate::collections::{Map, Set};
use crate::front::lower::probes::Autoderef;
use crate::front::lower::{Lowerer, MOST_SUBSCRIPTS};
use crate::front::resolve::ApproxTy;
use crate::front::source::Container;
use crate::front::syntax::{field_name, quoted_whole};
use crate::ir::{
    Array, ArrayId, Expr, Node, Number, Stmt, Token, TypeId, Usage, VariableId, VariableKind,
};
use crate::names::{code, elements_field};
use crate::refusal::{Refusal, Result, refuse};

/// A name from outside the region, followed by fields and dereferences.
#[derive(Clone, Default)]
pub(crate) struct AccessPath {
    pub(crate) tokens: TokenStream,
    pub(crate) root: String,
    /// The root and the fields. Places that differ only in dereferences are taken to overlap.
    pub(crate) name: String,
    pub(crate) origin: Origin,
    /// What each field or dereference is applied to, and whether it is a dereference.
    pub(crate) bases: Vec<(TokenStream, bool)>,
    /// Its fields, as they are spelt.
    pub(crate) members: Vec<syn::Member>,
    /// Whether a reference lies on the way, which may have been coerced.
    pub(crate) is_aliased: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) enum Origin {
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
pub(crate) struct Captures {
    pub(crate) variables: Map<String, (VariableId, AccessPath)>,
    pub(crate) arrays: Vec<ArrayUse>,
}

#[derive(Default)]
pub(crate) struct ArrayUse {
    pub(crate) path: AccessPath,
    /// The numbers of subscripts that reach an element.
    pub(crate) depths: Vec<usize>,
    /// The most dimensions that are measured.
    pub(crate) measured: usize,
    /// The first dimension in which rows are measured one by one, and so may differ.
    ragged_from: Option<usize>,
    pub(crate) is_consumed: bool,
    /// Whether the user's code indexes it to write.
    pub(crate) is_indexed_mutably: bool,
    /// Whether its first access is a plain assignment, as a work array's is.
    is_filled: bool,
    /// The names of the fields in [`Container::rows`].
    rows: Option<Vec<String>>,
}

impl Captures {
    pub(crate) fn path_of(&self, id: VariableId) -> Option<&AccessPath> {
        self.variables.values().find(|(own, _)| *own == id).map(|(_, path)| path)
    }
}

impl AccessPath {
    pub(crate) fn new(tokens: TokenStream, root: String, origin: Origin) -> Self {
        Self {
            tokens,
            name: root.clone(),
            root,
            origin,
            bases: Vec::new(),
            members: Vec::new(),
            is_aliased: false,
        }
    }

    pub(crate) fn push_field(&mut self, member: &syn::Member) {
        let base = self.tokens.clone();
        self.tokens = code!(#base.#member);
        self.bases.push((base, false));
        self.members.push(member.clone());
        let name = if self.is_of_library() { "as_slice()".to_owned() } else { field_name(member) };
        self.name += &format!(".{name}");
    }

    /// The same part of `to` as this is of `from`.
    pub(crate) fn moved(&self, from: &Self, to: &Self) -> Self {
        let mut path = to.clone();
        self.members[from.members.len()..].iter().for_each(|member| path.push_field(member));
        path
    }

    /// `x` and `*x` have different types, and `x.y` may not be `(*x).y`.
    fn spelling(&self) -> String {
        let stars = self.bases.iter().rev().take_while(|(_, is_deref)| *is_deref).count();
        if stars < self.bases.iter().filter(|(_, is_deref)| *is_deref).count() {
            return quoted_whole(&self.tokens);
        }
        format!("{}{}", "*".repeat(stars), self.name)
    }

    /// Whether it is a part of a variable. A part of a constant has no address.
    pub(crate) fn has_address(&self) -> bool {
        matches!(self.origin, Origin::Binding(_))
            && !self.bases.is_empty()
            && !self.root.starts_with(char::is_uppercase)
    }

    /// Whether it is the [elements](elements_field) of a library's array, which a method lends.
    pub(crate) fn is_of_library(&self) -> bool {
        matches!(self.members.last(), Some(syn::Member::Named(name)) if [false, true].map(elements_field).contains(name))
    }

    pub(crate) fn contains(&self, other: &Self) -> bool {
        other
            .name
            .strip_prefix(&self.name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

impl Lowerer<'_> {
    /// A variable of which each PE has a copy.
    pub(crate) fn outer_value(
        &mut self,
        path: &AccessPath,
        usage: Usage,
        number: Option<Number>,
    ) -> Result<VariableId> {
        if usage != Usage::Read && matches!(path.origin, Origin::Item { .. }) {
            refuse!("`{}` is not a local variable", path.name);
        }
        let (is_written, path) = (
            usage != Usage::Read,
            &if number.is_some() { self.shared_by_swapped(path) } else { path.clone() },
        );
        self.outer_variable(path, path.spelling(), is_written, number, |this, name| {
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

    pub(crate) fn outer_in_place(&mut self, path: &AccessPath) -> Result<VariableId> {
        if matches!(path.origin, Origin::Item { .. }) {
            return self.outer_value(path, Usage::Read, None);
        }
        self.outer_variable(path, format!("&{}", path.spelling()), false, None, |_, name| {
            Ok(VariableKind::Borrowed(name))
        })
    }

    pub(crate) fn outer_length(
        &mut self,
        path: &AccessPath,
        call: TokenStream,
        approx: &ApproxTy,
    ) -> Result<VariableId> {
        let is_of_matrix = matches!(approx.pointee(), ApproxTy::Matrix(_));
        let spelling = quoted_whole(&call);
        if matches!(path.origin, Origin::Item { is_associated: true }) && path.root.starts_with('<')
        {
            refuse!("the loop calls `{}.{spelling}`", path.name);
        }
        let method = spelling.split('(').next().unwrap_or_default();
        if self.sight().has_rival_method(method, &ApproxTy::Unknown) {
            let refusal = Refusal::new(format!("a trait has a method `{method}`"));
            return Err(Refusal { is_in_bounds: true, ..refusal });
        }
        let key = format!("{}.{spelling}", path.spelling());
        self.outer_variable(path, key, false, Some(Number::Integer), |this, name| {
            Ok(VariableKind::Length { name, call: this.intern(&call), is_of_matrix })
        })
    }

    fn outer_variable(
        &mut self,
        path: &AccessPath,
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
    pub(crate) fn hint_outer(&mut self, ty: TypeId, value: &TokenStream, has_address: bool) {
        self.source.outer_typing.extend(match has_address {
            true => code!(#ty.is_at(&raw const #value);),
            false => code!(#ty.is(&#value);),
        });
    }

    pub(crate) fn keep_path(&mut self, path: &AccessPath) -> Token {
        let token = self.intern(&path.tokens);
        if let (Origin::Binding(position), Some((_, false))) = (path.origin, path.bases.last())
            && path.has_address()
            && !path.is_of_library()
        {
            let ty = self.new_type(format!("`{}`", path.name));
            self.hint_outer(ty, &path.tokens, true);
            self.source.fields.insert(token, (ty, self.scope.bindings[position].is_mutable));
        }
        token
    }

    pub(crate) fn note_use(&mut self, path: &AccessPath, is_written: bool, is_in_body: bool) {
        if let Origin::Binding(position) = path.origin {
            let binding = &self.scope.bindings[position];
            self.uses.add(&path.root, &path.name, binding, is_written, is_in_body);
        }
    }

    /// Whether code that is given the path might compile although it changes it.
    pub(crate) fn may_be_changed(&self, path: &AccessPath) -> bool {
        let Origin::Binding(position) = path.origin else { return false };
        let binding = &self.scope.bindings[position];
        let is_fixed = matches!(
            binding.approx,
            ApproxTy::Number(_) | ApproxTy::Reference { is_mutable: false, .. }
        );
        !is_fixed || binding.is_mutable && path.bases.is_empty()
    }

    /// Whether it is a variable from outside the region that nothing could assign.
    pub(crate) fn is_never_assigned(&self, id: VariableId) -> bool {
        self.outer.path_of(id).is_some_and(|path| !self.may_be_changed(path))
    }

    pub(crate) fn array(&mut self, path: &AccessPath, is_written: bool) -> Result<ArrayId> {
        if is_written && matches!(path.origin, Origin::Item { .. }) {
            refuse!("`{}` is not a local variable", path.name);
        }
        self.note_use(path, is_written, true);
        let name = path.spelling();
        let known = self.region.arrays.iter().position(|array| array.name == name);
        let index = known.unwrap_or(self.region.arrays.len());
        if known.is_none() {
            let class = ArrayId(index);
            self.outer.arrays.push(ArrayUse { path: path.clone(), ..ArrayUse::default() });
            let path = self.keep_path(path);
            let is_divided = syn::parse2(self.source[path].clone())
                .is_ok_and(|place| self.scope.is_dist_array(&place));
            self.region.arrays.push(Array {
                name,
                depth: 1,
                is_written,
                is_divided,
                class,
                pushes: None,
            });
            self.source.containers.push(Container {
                path,
                is_among_written: false,
                swapped_as: None,
                rows: Vec::new(),
            });
        }
        self.region.arrays[index].is_written |= is_written;
        self.outer.arrays[index].path.is_aliased |= path.is_aliased;
        Ok(ArrayId(index))
    }

    pub(crate) fn depth_limit(&self, path: &AccessPath) -> usize {
        self.feedback.depths.get(&path.spelling()).copied().unwrap_or(MOST_SUBSCRIPTS)
    }

    /// Rows that are zipped with something are taken to be of one length.
    pub(crate) fn extent(&mut self, array: ArrayId, dimension: usize, is_zipped: bool) -> Expr {
        let usage = &mut self.outer.arrays[array.0];
        usage.measured = usage.measured.max(dimension + 1);
        if dimension > 0 && !is_zipped {
            usage.ragged_from =
                Some(usage.ragged_from.map_or(dimension, |first| first.min(dimension)));
        }
        Expr::Extent(array, dimension)
    }

    /// Notes a plain assignment to `lvalue`, before its access is made.
    pub(crate) fn note_fill(&mut self, lvalue: &LValue) -> Result<()> {
        if !lvalue.subscripts.is_empty()
            && let Some(array) = self.array_of(lvalue)?
        {
            let usage = &mut self.outer.arrays[array.0];
            usage.is_filled |= usage.depths.is_empty();
        }
        Ok(())
    }

    /// All the accesses of an array must take one way from its items to their rows.
    pub(crate) fn note_rows(&mut self, array: ArrayId, lvalue: &LValue) {
        let names = Vec::from_iter(lvalue.rows.iter().map(|(member, _)| field_name(member)));
        let usage = &mut self.outer.arrays[array.0];
        if usage.rows.as_ref().is_some_and(|known| *known != names)
            || names.len() >= lvalue.subscripts.len()
        {
            // The next round takes its items for its elements.
            usage.depths.push(1);
            usage.measured = usage.measured.max(2);
        } else if usage.rows.replace(names).is_none() {
            let mut container = self.new_type(format!("`{}`", self.region[array].name));
            let path = self.outer.arrays[array.0].path.clone();
            self.hint_outer(container, &path.tokens, path.has_address());
            for (member, item) in &lvalue.rows {
                let actual = self.item_type_of(container, &path.tokens);
                self.demand_same(actual, *item);
                self.demand_own_fields(*item, Autoderef::None);
                container = self.new_type(format!("a row of `{}`", path.name));
                self.typing.extend(code!(#container.is(&#item.__cenju_exclusive().#member);));
                let member = self.intern(member);
                self.source.containers[array.0].rows.push((member, *item));
            }
        }
    }

    pub(crate) fn is_filled(&self, path: &AccessPath) -> bool {
        self.outer.arrays.iter().any(|own| own.is_filled && own.path.spelling() == path.spelling())
    }

    /// Gives each array the fewest subscripts that it is used with. Returns those that were lowered
    /// with more.
    pub(crate) fn resolve_depths(&mut self) -> Vec<(String, usize)> {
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
                && self.feedback.depths.get(&array.name).is_none_or(|&limit| array.depth < limit)
            {
                shallower.push((array.name.clone(), array.depth));
            }
        }
        shallower
    }

    /// The captured variables that are temporaries of the function, and are used under no other path.
    pub(crate) fn dead_captures(&self) -> Vec<VariableId> {
        let variables = self.outer.variables.values();
        let paths = variables
            .clone()
            .map(|(_, path)| path)
            .chain(self.outer.arrays.iter().map(|array| &array.path));
        let is_dead = |path: &AccessPath| {
            matches!(path.origin, Origin::Binding(position) if self.scope.is_temporary(position))
                && path.bases.is_empty()
                && paths.clone().filter(|other| other.root == path.root).count() == 1
        };
        variables.filter(|(_, path)| is_dead(path)).map(|&(id, _)| id).collect()
    }

    /// Makes each variable that is changed, and is no number, one that the PEs take turns with.
    pub(crate) fn keep_in_place(&mut self) {
        for id in Set::from_iter(self.region.nodes().flat_map(Node::assigned)) {
            let is_list = self
                .outer
                .path_of(id)
                .is_some_and(|path| self.feedback.appended.contains(&path.name));
            let is_assigned = |node| matches!(node, Node::Stmt(Stmt::Assign { place, .. }) if place.is_variable(id));
            let is_object = self.region[id].number.is_none() && self.region.has_pure_operators;
            // A list may be reached through a `&mut`, which is not itself changed.
            let is_fit = if is_list {
                !self.region.nodes().any(|node| node.any(is_assigned))
            } else {
                is_object
            };
            let variable = &mut self.region.variables[id.0];
            if let VariableKind::Captured { name, constant: None } = variable.kind
                && is_fit
            {
                variable.kind = VariableKind::Exclusive { name, is_list };
            }
        }
    }

    /// The `let`s that start the counts of what is pushed.
    pub(crate) fn push_counters(&mut self) -> Vec<Stmt> {
        let counters: Vec<_> = self.region.arrays.iter().filter_map(|array| array.pushes).collect();
        let start =
            |variable| Stmt::Let { variable, annotation: None, value: Some(self.number(0)) };
        counters.into_iter().map(start).collect()
    }

    /// The counter of the elements that are pushed onto `array`.
    pub(crate) fn push_counter(&mut self, array: ArrayId) -> VariableId {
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
