//! The functions and types that the attribute can see: those of its `impl`, or of its `mod`.

use std::cell::OnceCell;
use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{
    Attribute, Block, Fields, Ident, ImplItem, Item, ItemImpl, Member, Path, Signature, Type,
};

use super::approx_types::{ApproxTy, type_name};
use super::sight::{Instance, Sight};
use crate::collections::{Map, Set};
use crate::front::syntax::{is_attribute, names_in, quoted_whole};

/// The items of one module. They share its names and its privacy, so one can be inlined in another.
#[derive(Clone, Default)]
pub(crate) struct ModuleItems {
    /// Shared, since each block that declares an item copies the library.
    functions: Vec<Rc<Function>>,
    /// By struct and field.
    fields: Map<(String, String), Type>,
    /// Tuple structs, and tuple variants with their enums' names.
    constructors: Set<String>,
    /// Structs and enums.
    types: Set<String>,
    /// By type: the methods that it has from traits.
    trait_methods: Set<(String, String)>,
    /// The rest of the crate.
    pub(crate) sight: Sight,
}

pub(crate) struct Function {
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) signature: Signature,
    pub(crate) body: Block,
    pub(crate) owner: Option<ImplHeader>,
    /// How many of the items of the caller's blocks it can see too.
    pub(crate) visible_items: usize,
    /// It was read from its file, so its tokens have no places.
    pub(crate) is_reread: bool,
    names: OnceCell<Vec<Ident>>,
}

/// The self type and the generics of an `impl` block.
#[derive(Clone)]
pub(crate) struct ImplHeader {
    pub(crate) ty: Type,
    /// Spelt out, with their bounds.
    pub(crate) generics: String,
    pub(crate) floats: Vec<Ident>,
}

impl ImplHeader {
    pub(crate) fn of(block: &ItemImpl) -> Self {
        let (generics, bounds) = (&block.generics, &block.generics.where_clause);
        Self {
            ty: (*block.self_ty).clone(),
            generics: quoted_whole(&quote::quote!(#generics #bounds)),
            floats: float_parameters(generics),
        }
    }
}

impl ModuleItems {
    pub(crate) fn of<'a>(items: impl IntoIterator<Item = &'a Item>) -> Rc<Self> {
        let mut module = Self::default();
        items.into_iter().for_each(|item| module.add(item, 0));
        Rc::new(module)
    }

    /// `visible_items` is as in [`Function`], and so 0 unless the item is declared in a block.
    pub(crate) fn add(&mut self, item: &Item, visible_items: usize) {
        let function = |attrs, signature: &Signature, body: &Block, owner| {
            let (signature, body) = (signature.clone(), body.clone());
            Rc::new(Function {
                attrs,
                signature,
                body,
                owner,
                visible_items,
                is_reread: false,
                names: OnceCell::new(),
            })
        };
        if let Item::Struct(syn::ItemStruct { ident, .. })
        | Item::Enum(syn::ItemEnum { ident, .. }) = item
        {
            self.types.insert(ident.to_string());
        }
        match item {
            Item::Fn(own) => {
                self.functions.push(function(own.attrs.clone(), &own.sig, &own.block, None))
            }
            Item::Impl(block) => {
                let outer = block.attrs.iter().filter(|attr| !is_attribute(attr, "parallel"));
                for member in &block.items {
                    let ImplItem::Fn(own) = member else { continue };
                    if block.trait_.is_some() {
                        self.trait_methods
                            .insert((type_name(&block.self_ty), own.sig.ident.to_string()));
                    } else {
                        let attrs = outer.clone().chain(&own.attrs).cloned().collect();
                        self.functions.push(function(
                            attrs,
                            &own.sig,
                            &own.block,
                            Some(ImplHeader::of(block)),
                        ));
                    }
                }
            }
            Item::Struct(definition) if !is_conditional(&definition.attrs) => {
                for (member, field) in definition.fields.members().zip(&definition.fields) {
                    if !is_conditional(&field.attrs) {
                        let key = (definition.ident.to_string(), quoted_whole(&member));
                        self.fields.insert(key, field.ty.clone());
                    }
                }
                if let Fields::Unnamed(_) = definition.fields {
                    self.constructors.insert(definition.ident.to_string());
                }
            }
            Item::Enum(definition) => {
                let name =
                    |variant: &syn::Variant| format!("{}::{}", definition.ident, variant.ident);
                self.constructors.extend(definition.variants.iter().map(name));
            }
            _ => {}
        }
    }

    /// Drops what is known of a name that a block imports or declares again, or of all names.
    pub(crate) fn forget(&mut self, name: Option<&Ident>) {
        // The types of fields are only guesses, so they can stay.
        let Some(name) = name else {
            let (fields, sight) = (std::mem::take(&mut self.fields), self.sight.clone());
            return *self = Self { fields, sight, ..Self::default() };
        };
        self.functions.retain(|function| match &function.owner {
            Some(owner) => *name != type_name(&owner.ty),
            None => function.signature.ident != *name,
        });
        self.types.remove(&name.to_string());
        self.constructors.retain(|path| path.split("::").next().is_none_or(|first| name != first));
    }

    /// `owner` is what `Self` means.
    pub(crate) fn approx(&self, ty: &Type, owner: Option<&Type>) -> ApproxTy {
        let has_self = names_in(ty.to_token_stream()).iter().any(|name| name == "Self");
        self.sight.approx(
            ty,
            &Instance::within(if has_self { self.own_type(owner) } else { ApproxTy::Unknown }),
        )
    }

    pub(crate) fn own_type(&self, owner: Option<&Type>) -> ApproxTy {
        owner.map_or_else(
            || self.sight.own_type(),
            |own| self.sight.approx(own, &Instance::default()),
        )
    }

    pub(crate) fn field(&self, base: &ApproxTy, member: &Member) -> ApproxTy {
        let ApproxTy::Named(named) = base else { return ApproxTy::Unknown };
        let name = named.name.split('<').next().unwrap_or_default().to_owned();
        self.fields
            .get(&(name, quoted_whole(member)))
            .map(|ty| self.approx(ty, None))
            .unwrap_or_default()
    }

    pub(crate) fn result(&self, function: &Function) -> ApproxTy {
        match &function.signature.output {
            syn::ReturnType::Type(_, ty)
                if function.signature.generics.params.is_empty()
                    && !is_conditional(&function.attrs) =>
            {
                self.approx(ty, function.owner.as_ref().map(|owner| &owner.ty))
            }
            _ => ApproxTy::Unknown,
        }
    }

    /// `f`, `Self::f` or `Type::f`.
    pub(crate) fn function(&self, path: &Path, caller: Option<&Type>) -> Option<&Function> {
        let is_plain = path.leading_colon.is_none()
            && path.segments.iter().all(|segment| segment.arguments.is_none());
        match path.segments.iter().map(|segment| &segment.ident).collect::<Vec<_>>()[..] {
            [name] if is_plain => self.find(None, name),
            [owner, name] if is_plain && owner == "Self" => {
                self.find(Some(&type_name(caller?)), name)
            }
            [owner, name] if is_plain => self.find(Some(&owner.to_string()), name),
            _ => None,
        }
    }

    pub(crate) fn method(&self, receiver: &ApproxTy, name: &Ident) -> Option<&Function> {
        let ApproxTy::Named(owner) = receiver else { return None };
        self.find(Some(&owner.name), name).filter(|method| method.signature.receiver().is_some())
    }

    pub(crate) fn has_trait_method(&self, owner: &str, name: &str) -> bool {
        self.trait_methods.contains(&(owner.to_owned(), name.to_owned()))
    }

    pub(crate) fn defines(&self, name: &str) -> bool {
        self.types.contains(name)
    }

    pub(crate) fn has_methods(&self, name: &str) -> bool {
        let mut owners = self.functions.iter().filter_map(|function| function.owner.as_ref());
        owners.any(|owner| type_name(&owner.ty) == name)
    }

    pub(crate) fn is_constructor(&self, path: &Path) -> bool {
        self.constructors.contains(&quoted_whole(path))
    }

    fn find(&self, owner: Option<&str>, name: &Ident) -> Option<&Function> {
        self.functions.iter().map(Rc::as_ref).find(|function| {
            function.signature.ident == *name
                && function.owner.as_ref().map(|own| type_name(&own.ty)).as_deref() == owner
        })
    }
}

impl Function {
    pub(crate) fn reread(function: &syn::ItemFn, owner: Option<ImplHeader>) -> Self {
        let (signature, body) = (function.sig.clone(), (*function.block).clone());
        Self {
            attrs: Vec::new(),
            signature,
            body,
            owner,
            visible_items: 0,
            is_reread: true,
            names: OnceCell::new(),
        }
    }

    pub(crate) fn returns_reference(&self) -> bool {
        matches!(&self.signature.output, syn::ReturnType::Type(_, ty) if matches!(**ty, Type::Reference(_)))
    }

    /// Every name in its signature and its body.
    pub(crate) fn names(&self) -> &[Ident] {
        let Self { signature, body, .. } = self;
        self.names.get_or_init(|| names_in(quote::quote!(#signature #body)))
    }

    pub(crate) fn has_mutable_parameter(&self) -> bool {
        self.signature.inputs.iter().any(|input| match input {
            syn::FnArg::Receiver(own) => {
                matches!(own.kind, syn::ReceiverKind::Reference(_, _, Some(_)))
            }
            syn::FnArg::Typed(own) => {
                matches!(&*own.ty, Type::Reference(reference) if reference.mutability.is_some())
            }
        })
    }
}

/// The type parameters that seem to be bound by num-traits' `Float`.
pub(crate) fn float_parameters(generics: &syn::Generics) -> Vec<Ident> {
    let is_float = |name: &Ident, bounds: TokenStream| {
        let names = names_in(bounds);
        names.first() == Some(name) && names.iter().any(|bound| bound == "Float")
    };
    let predicates = generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let predicates = || predicates.clone().map(ToTokens::to_token_stream);
    let floats = generics.type_params().filter(|own| {
        predicates().chain([own.to_token_stream()]).any(|bounds| is_float(&own.ident, bounds))
    });
    floats.map(|own| own.ident.clone()).collect()
}

pub(crate) fn is_conditional(attrs: &[Attribute]) -> bool {
    attrs.iter().any(|attr| attr.path().is_ident("cfg"))
}
