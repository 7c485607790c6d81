//! The crate as one function sees it: the types, the signatures and the bodies of its items.

use std::cell::RefCell;
use std::rc::Rc;

use syn::ext::IdentExt;
use syn::{
    GenericArgument, GenericParam, Generics, Ident, Item, Member, Path, PathArguments, ReturnType,
    Type,
};

use super::approx_types::{ApproxTy, Named, number_named, type_name};
use crate::Host;
use crate::collections::Map;
use crate::front::syntax::{field_name, quoted_whole};
use crate::program::{Definition, ItemId, Namespace, Program, has_vectors};

/// Of aliases inside one another.
const DEEPEST_TYPE: usize = 16;
/// The standard types that are subscripted or iterated over, and are no lists.
const COLLECTIONS: [&str; 9] = [
    "BTreeMap",
    "BTreeSet",
    "BinaryHeap",
    "HashMap",
    "HashSet",
    "LinkedList",
    "Range",
    "String",
    "VecDeque",
];

/// `None` if syn does not understand it.
type Parsed = Option<Rc<Item>>;

#[derive(Clone, Default)]
pub(crate) struct Sight {
    pub(crate) host: Host,
    /// `None` if it was not found in the crate, which leaves everything unknown.
    pub(crate) function: Option<ItemId>,
    /// By whether they have their bodies.
    parsed: Rc<RefCell<Map<(ItemId, bool), Parsed>>>,
}

/// The item that a type is written in, with what its parameters stand for.
#[derive(Clone, Default)]
pub(crate) struct Instance {
    /// `None` is the function with the region.
    pub(crate) item: Option<ItemId>,
    pub(crate) own_type: ApproxTy,
    pub(crate) arguments: Map<String, ApproxTy>,
    depth: usize,
}

impl Instance {
    pub(crate) fn within(own_type: ApproxTy) -> Self {
        Self { own_type, ..Self::default() }
    }

    pub(crate) fn of(item: ItemId) -> Self {
        Self { item: Some(item), ..Self::default() }
    }
}

impl Sight {
    pub(crate) fn of(host: &Host, function: &Ident) -> Self {
        Self { host: host.clone(), function: host.locate(function), parsed: Rc::default() }
    }

    /// `None` if there is no program.
    pub(crate) fn ask<T>(&self, question: impl FnOnce(&mut Program) -> T) -> Option<T> {
        self.host.program().map(|mut program| question(&mut program))
    }

    /// The same, for a question about the function.
    pub(crate) fn ask_here<T>(
        &self,
        question: impl FnOnce(&mut Program, ItemId) -> T,
    ) -> Option<T> {
        self.function.and_then(|function| self.ask(|program| question(program, function)))
    }

    /// What `Self` means in the function, which may be in an `impl` that has no attribute.
    pub(crate) fn own_type(&self) -> ApproxTy {
        let block = self
            .ask_here(|program, here| program.parent(here))
            .flatten()
            .and_then(|id| self.parsed(id, false));
        if let Some(Item::Impl(block)) = block.as_deref() {
            self.approx(&block.self_ty, &Instance::default())
        } else {
            ApproxTy::Unknown
        }
    }

    /// Whether a trait may have a method of this name that comes before the receiver's own.
    pub(crate) fn has_rival_method(&self, name: &str, receiver: &ApproxTy) -> bool {
        let ty = receiver.definition().map(|(item, _)| item);
        self.ask(|program| program.rival_methods(self.function, name, ty)) > Some(0)
    }

    pub(crate) fn definitions(
        &self,
        place: Option<ItemId>,
        path: &Path,
        namespace: Namespace,
    ) -> Vec<Definition> {
        let root = path.leading_colon.map(|_| String::new());
        let names = Vec::from_iter(
            root.into_iter().chain(path.segments.iter().map(|own| own.ident.unraw().to_string())),
        );
        self.ask_here(|program, here| program.definitions(place.unwrap_or(here), &names, namespace))
            .unwrap_or_default()
    }

    /// Whether a path can mean nothing but the type of ndarray's that has this name.
    pub(crate) fn is_of_ndarray(&self, path: &Path, name: &str) -> bool {
        let all = if path.segments.is_empty() {
            Vec::new()
        } else {
            self.definitions(None, path, Namespace::Type)
        };
        all.iter().all(|own| matches!(own, Definition::Library(..)))
            && all
                .iter()
                .any(|own| matches!(own, Definition::Library("ndarray", own) if *own == name))
    }

    /// Without its body if it is a function or an `impl`, unless `is_whole`.
    pub(crate) fn parsed(&self, id: ItemId, is_whole: bool) -> Option<Rc<Item>> {
        let parse = || {
            let text =
                self.ask(|program| if is_whole { program.text(id) } else { program.outline(id) })?;
            syn::parse_str(&text).ok().map(Rc::new)
        };
        self.parsed.borrow_mut().entry((id, is_whole)).or_insert_with(parse).clone()
    }

    pub(crate) fn approx(&self, ty: &Type, instance: &Instance) -> ApproxTy {
        let inner = |ty| Box::new(self.approx(ty, instance));
        match ty {
            Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) => {
                *inner(elem)
            }
            Type::Tuple(tuple) => ApproxTy::tuple(tuple.elems.iter().map(|own| *inner(own))),
            Type::Reference(own) => ApproxTy::Reference {
                is_mutable: own.mutability.is_some(),
                target: inner(&own.elem),
            },
            Type::Slice(syn::TypeSlice { elem, .. }) | Type::Array(syn::TypeArray { elem, .. }) => {
                ApproxTy::List(inner(elem))
            }
            Type::Path(syn::TypePath { qself: None, path, .. })
                if instance.depth < DEEPEST_TYPE =>
            {
                self.approx_path(ty, path, instance)
            }
            _ => ApproxTy::Unknown,
        }
    }

    fn approx_path(&self, ty: &Type, path: &Path, instance: &Instance) -> ApproxTy {
        let (Some(last), spelling) = (path.segments.last(), quoted_whole(path)) else {
            return ApproxTy::Unknown;
        };
        if let Some(number) = number_named(&spelling) {
            return ApproxTy::Number(number);
        } else if let Some(known) =
            instance.arguments.get(&spelling).or((spelling == "Self").then_some(&instance.own_type))
        {
            return known.clone();
        }
        let arguments = self.arguments(&last.arguments, instance);
        let spelt = || {
            if instance.item.is_none() { ApproxTy::named(type_name(ty)) } else { ApproxTy::Unknown }
        };
        let of_library = |library: &str, name: &str| match (library, name, arguments.first()) {
            ("std", "Vec", Some(item)) => ApproxTy::List(Box::new(item.clone())),
            ("std", "Box" | "Rc" | "Arc", Some(target)) => {
                ApproxTy::Pointer(Box::new(target.clone()))
            }
            ("std", ..) if COLLECTIONS.contains(&name) => ApproxTy::Other,
            ("ndarray", "ArrayBase", _) => ApproxTy::Ndarray(Box::default()),
            ("ndarray", _, item) if is_array(name) => {
                ApproxTy::Ndarray(Box::new(item.cloned().unwrap_or_default()))
            }
            ("nalgebra", "DMatrix" | "DVector", item) => {
                ApproxTy::Matrix(Box::new(item.cloned().unwrap_or_default()))
            }
            ("cenju", "DistArray", item) => {
                ApproxTy::DistArray(Box::new(item.cloned().unwrap_or_default()))
            }
            _ if has_vectors(library) => ApproxTy::Other,
            _ => spelt(),
        };
        let definitions = self.definitions(instance.item, path, Namespace::Type);
        // A glob import from a library may bring in any name, and two that have the same would be an error.
        let of_libraries = definitions.iter().map(|own| {
            if let Definition::Library(library, name) = own {
                Some(of_library(library, name))
            } else {
                None
            }
        });
        let is_array = |own: &ApproxTy| {
            matches!(own, ApproxTy::Ndarray(_) | ApproxTy::Matrix(_) | ApproxTy::DistArray(_))
        };
        if let Some(array) =
            of_libraries.collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().find(is_array))
        {
            return array;
        }
        let mut all = definitions.iter().map(|definition| match definition {
            &Definition::Type(item, ref rest) if rest.is_empty() => {
                let name = if instance.item.is_none() { type_name(ty) } else { self.name_of(item) };
                ApproxTy::Named(Rc::new(Named {
                    name,
                    item: Some(item),
                    arguments: arguments.clone(),
                }))
            }
            &Definition::Alias(item, ref rest) if rest.is_empty() => {
                match self.parsed(item, true).as_deref() {
                    Some(Item::Type(alias)) => self.approx(
                        &alias.ty,
                        &Instance {
                            depth: instance.depth + 1,
                            ..instantiate(item, &alias.generics, &arguments)
                        },
                    ),
                    _ => spelt(),
                }
            }
            Definition::Library(library, name) => of_library(library, name),
            _ => spelt(),
        });
        match all.next() {
            Some(first) if all.all(|other| other == first) => first,
            Some(_) => spelt(),
            None => match (
                of_library("std", &last.ident.to_string()),
                &self.definitions(instance.item, path, Namespace::Value)[..],
            ) {
                (ApproxTy::Unknown, &[Definition::Constant(item)]) => self
                    .ask_here(|program, here| program.path_to(item, here))
                    .flatten()
                    .map(ApproxTy::named)
                    .unwrap_or_default(),
                (approx, _) => approx,
            },
        }
    }

    fn arguments(&self, arguments: &PathArguments, instance: &Instance) -> Vec<ApproxTy> {
        let PathArguments::AngleBracketed(list) = arguments else { return Vec::new() };
        let approx = |argument: &GenericArgument| match argument {
            GenericArgument::Lifetime(_) => None,
            GenericArgument::Type(ty) => Some(self.approx(ty, instance)),
            GenericArgument::Const(syn::Expr::Lit(literal)) => {
                Some(ApproxTy::named(quoted_whole(literal)))
            }
            _ => Some(ApproxTy::Unknown),
        };
        list.args.iter().filter_map(approx).collect()
    }

    /// Only a type of the function's own module has its bare name, by which its methods under the attribute are found.
    fn name_of(&self, item: ItemId) -> String {
        let name = self.ask_here(|program, here| {
            (program.type_name(item), program.share_a_module(item, here))
        });
        match name.unwrap_or_default() {
            (path, true) => path.rsplit("::").next().unwrap_or_default().to_owned(),
            (path, false) => path,
        }
    }

    /// `None` unless `base` is a struct that has been read, and has such a field.
    pub(crate) fn field(&self, base: &ApproxTy, member: &Member) -> Option<ApproxTy> {
        let (item, named) = base.definition()?;
        self.ask_here(|program, here| program.field_access(item, &field_name(member), here))??;
        let Item::Struct(definition) = &*self.parsed(item, true)? else { return None };
        let (_, field) = definition
            .fields
            .members()
            .zip(&definition.fields)
            .find(|(own, _)| field_name(own) == field_name(member))?;
        Some(self.approx(
            &field.ty,
            &Instance {
                own_type: base.pointee().clone(),
                ..instantiate(item, &definition.generics, &named.arguments)
            },
        ))
    }

    /// A member of an `impl` of `owner`, with the parameters of that `impl` read off the type.
    pub(crate) fn instance(&self, member: ItemId, owner: &ApproxTy) -> Instance {
        let mut instance = Instance { own_type: owner.pointee().clone(), ..Instance::of(member) };
        let block = self
            .ask(|program| program.parent(member))
            .flatten()
            .and_then(|id| self.parsed(id, false));
        if let (Some(Item::Impl(block)), Some((_, named))) = (block.as_deref(), owner.definition())
            && let Type::Path(path) = &*block.self_ty
            && let Some(PathArguments::AngleBracketed(list)) =
                path.path.segments.last().map(|own| &own.arguments)
        {
            let parameters = Vec::from_iter(parameter_names(&block.generics));
            let written = list
                .args
                .iter()
                .filter(|own| !matches!(own, GenericArgument::Lifetime(_)))
                .map(quoted_whole);
            instance.arguments = written
                .zip(named.arguments.iter().cloned())
                .filter(|(name, _)| parameters.contains(name))
                .collect();
        }
        instance
    }

    /// The one function that a method call can go to: the type's own, or else its only one of that name.
    pub(crate) fn method(&self, receiver: &ApproxTy, name: &str) -> Option<Instance> {
        let (item, _) = receiver.definition()?;
        let members = self.ask(|program| program.members(item, name))??;
        let [(member, of_trait)] = members[..] else { return None };
        let is_visible = of_trait.is_some()
            || self.ask_here(|program, here| program.is_visible(member, here))?;
        is_visible.then(|| self.instance(member, receiver))
    }

    /// The one function or constant that a path means.
    pub(crate) fn value(&self, path: &Path, instance: &Instance) -> Option<Instance> {
        if let [Definition::Function(item) | Definition::Constant(item)] =
            self.definitions(instance.item, path, Namespace::Value)[..]
        {
            return Some(Instance::of(item));
        }
        (path.segments.len() > 1).then_some(())?;
        let mut owner = path.clone();
        let name = owner.segments.pop()?.ident.unraw().to_string();
        owner.segments.pop_punct();
        let owner = self.approx(
            &Type::Path(syn::TypePath { attrs: Vec::new(), qself: None, path: owner }),
            instance,
        );
        self.method(&owner, &name).filter(|_| matches!(owner, ApproxTy::Named(_)))
    }

    /// What a function gives, or the type of a constant.
    pub(crate) fn result(&self, instance: &Instance) -> ApproxTy {
        let parsed = instance.item.and_then(|id| {
            let (is_certain, is_function) =
                self.ask(|program| (program.is_certain(id), program.is_function(id)))?;
            self.parsed(id, !is_function).filter(|_| is_certain)
        });
        match parsed.as_deref() {
            Some(
                Item::Fn(syn::ItemFn {
                    sig: syn::Signature { output: ReturnType::Type(_, ty), asyncness: None, .. },
                    ..
                })
                | Item::Const(syn::ItemConst { ty, .. })
                | Item::Static(syn::ItemStatic { ty, .. }),
            ) => self.approx(&self.with_associated_types(ty, instance), instance),
            _ => ApproxTy::Unknown,
        }
    }

    /// Replaces a `Self::Output` that is all of a type, or is behind a reference.
    fn with_associated_types(&self, ty: &Type, instance: &Instance) -> Type {
        match ty {
            Type::Reference(own) => Type::Reference(syn::TypeReference {
                elem: Box::new(self.with_associated_types(&own.elem, instance)),
                ..own.clone()
            }),
            _ => {
                let name = quoted_whole(ty);
                let member =
                    name.strip_prefix("Self::").zip(instance.item).and_then(|(name, item)| {
                        self.ask(|program| program.associated_type(item, name))?
                    });
                match member.and_then(|id| self.parsed(id, true)).as_deref() {
                    Some(Item::Type(alias)) => (*alias.ty).clone(),
                    _ => ty.clone(),
                }
            }
        }
    }
}

fn parameter_names(generics: &Generics) -> impl Iterator<Item = String> {
    generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. })
        | GenericParam::Const(syn::ConstParam { ident, .. }) => Some(ident.to_string()),
        GenericParam::Lifetime(_) => None,
    })
}

fn instantiate(item: ItemId, generics: &Generics, arguments: &[ApproxTy]) -> Instance {
    Instance {
        arguments: parameter_names(generics).zip(arguments.iter().cloned()).collect(),
        ..Instance::of(item)
    }
}

/// `Array`, `ArrayView2`, `ArcArray1` and the like.
fn is_array(name: &str) -> bool {
    let kind = name.trim_end_matches(|own: char| own.is_numeric() || own == 'D');
    matches!(kind, "ArcArray" | "Array" | "ArrayRef" | "ArrayView" | "ArrayViewMut" | "CowArray")
}
