//! Reports what the attribute does with each function of a file, or would do, and where it should go.

use std::cell::OnceCell;
use std::rc::Rc;

use proc_macro2::Span;
use quote::ToTokens;
use syn::visit::Visit;
use syn::{Block, ImplItem, Item, Signature, TraitItem, Visibility};

use crate::Host;
use crate::advice::Advice;
use crate::front::{ImplHeader, ModuleItems, names_in, quoted};
use crate::items::{Driver, has};
use crate::options::Options;
use crate::report::{Attribute, Function, Verdict, callees, mark_expected};

/// How much of a report is wanted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Those of the loops. Tiles, vectors and guards are not worked out, which halves the time.
    Verdicts,
    /// The whole plan of each region too.
    Plans,
}

/// Reports on every function, whether or not it has the attribute yet.
pub fn explain(file: syn::File, host: Host, detail: Detail) -> syn::Result<Vec<Function>> {
    let mut walker = Walker { host, detail, functions: Vec::new() };
    walker.items(&file.items, &Surroundings::default())?;
    Ok(walker.functions)
}

/// An item that has the attribute, or could have it.
struct Holder<'a> {
    kind: Attribute,
    /// See [`Function::item`].
    start: Span,
    /// What the attribute sees there.
    items: &'a [Item],
    visible: OnceCell<Rc<ModuleItems>>,
}

impl<'a> Holder<'a> {
    fn new(kind: Attribute, start: Span, items: &'a [Item]) -> Self {
        Self { kind, start, items, visible: OnceCell::new() }
    }
}

#[derive(Clone, Copy, Default)]
struct Surroundings<'a> {
    module: Option<&'a Holder<'a>>,
    block: Option<(&'a Holder<'a>, &'a syn::ItemImpl)>,
    /// The attribute that applies here, and the item whose functions it sees.
    present: Option<(&'a Options, &'a Holder<'a>)>,
    owner: Option<&'a str>,
}

/// A function as it is written.
#[derive(Clone, Copy)]
struct Code<'a> {
    attrs: &'a [syn::Attribute],
    visibility: &'a Visibility,
    signature: &'a Signature,
    body: &'a Block,
}

struct Walker {
    host: Host,
    detail: Detail,
    functions: Vec<Function>,
}

impl Walker {
    fn items(&mut self, items: &[Item], around: &Surroundings<'_>) -> syn::Result<()> {
        items.iter().try_for_each(|item| self.item(item, around))
    }

    fn item(&mut self, item: &Item, around: &Surroundings<'_>) -> syn::Result<()> {
        match item {
            Item::Fn(syn::ItemFn { attrs, vis, sig, block, .. }) => {
                self.function(Code { attrs, visibility: vis, signature: sig, body: block }, around)
            }
            Item::Mod(module @ syn::ItemMod { attrs, content: Some((_, items)), .. })
                if !has(attrs, "sequential") =>
            {
                let syn::ItemMod { vis, mod_token, .. } = module;
                let holder = Holder::new(Attribute::OnModule, first(&[vis, mod_token]), items);
                let own = self.options(attrs)?;
                let present = own.as_ref().or(around.present.map(|(options, _)| options));
                let present = present.map(|options| (options, &holder));
                self.items(
                    items,
                    &Surroundings { module: Some(&holder), present, ..Surroundings::default() },
                )
            }
            Item::Impl(block) if !has(&block.attrs, "sequential") => {
                let start = first(&[&block.unsafety, &block.impl_token]);
                let holder = Holder::new(Attribute::OnImpl, start, std::slice::from_ref(item));
                let (own, name) = (self.options(&block.attrs)?, type_name(&block.self_ty));
                let present = own.as_ref().map(|options| (options, &holder)).or(around.present);
                let inside = Surroundings {
                    block: Some((&holder, block)),
                    present,
                    owner: Some(&name),
                    ..*around
                };
                block.items.iter().try_for_each(|member| match member {
                    ImplItem::Fn(syn::ImplItemFn { attrs, vis, sig, block, .. }) => self.function(
                        Code { attrs, visibility: vis, signature: sig, body: block },
                        &inside,
                    ),
                    _ => Ok(()),
                })
            }
            Item::Trait(declared) => {
                let name = declared.ident.to_string();
                let inside = Surroundings { owner: Some(&name), ..Surroundings::default() };
                declared.items.iter().try_for_each(|member| match member {
                    TraitItem::Fn(syn::TraitItemFn { attrs, sig, default: Some(body), .. }) => self
                        .function(
                            Code {
                                attrs,
                                visibility: &Visibility::Inherited,
                                signature: sig,
                                body,
                            },
                            &inside,
                        ),
                    _ => Ok(()),
                })
            }
            // Such a macro most likely gives its items back.
            Item::Macro(call) => {
                syn::parse2(call.mac.tokens.clone()).map_or(Ok(()), |inside: syn::File| {
                    self.items(&inside.items, &Surroundings { present: None, ..*around })
                })
            }
            _ => Ok(()),
        }
    }

    fn options(&self, attrs: &[syn::Attribute]) -> syn::Result<Option<Options>> {
        let is_ours = |attr: &&syn::Attribute| {
            let syn::Meta::List(list) = &attr.meta else { return false };
            list.path.is_ident("cfg_attr") && list.tokens.to_string().contains(":: parallel")
        };
        let conditional =
            attrs.iter().find(is_ours).map(|_| Ok(Options::within(self.host.clone())));
        let options = Options::among(attrs, &self.host)
            .map(|(_, options)| options)
            .or(conditional)
            .transpose()?;
        Ok(options.map(|own| self.with_detail(own)))
    }

    fn with_detail(&self, options: Options) -> Options {
        Options { is_brief: self.detail == Detail::Verdicts, ..options }
    }

    fn function(&mut self, code: Code<'_>, around: &Surroundings<'_>) -> syn::Result<()> {
        let Code { attrs, visibility, signature, body } = code;
        let is_built = || !has(attrs, "test") && self.host.builds(&signature.ident);
        if self.host.knows_settings() && !is_built() {
            return Ok(());
        }
        let alone = Holder::new(Attribute::OnFunction, first(&[visibility, signature]), &[]);
        let own = self.options(attrs)?;
        let report = match own.as_ref().map(|options| (options, &alone)).or(around.present) {
            Some((options, holder)) => with_attribute(code, options, holder, around),
            None => self.without_attribute(code, &alone, around),
        };
        if let Some(mut report) = report {
            mark_expected(&mut report.loops, body);
            report.callees = callees(&report, body);
            note_function_parameters(&mut report, signature);
            self.functions.push(Function { owner: around.owner.map(str::to_owned), ..report });
        }
        let mut nested = Nested(Vec::new());
        nested.visit_block(body);
        nested.0.into_iter().try_for_each(|item| self.item(item, &Surroundings::default()))
    }

    /// For the narrowest place that gains the most.
    fn without_attribute(
        &self,
        code: Code<'_>,
        alone: &Holder<'_>,
        around: &Surroundings<'_>,
    ) -> Option<Function> {
        let options = self.with_detail(Options::within(self.host.clone()));
        let at = |holder: &Holder<'_>| {
            let (report, _) = with_exports(code, &options, holder, around)?;
            Some(Function { attribute: holder.kind, item: holder.start, ..report })
        };
        let mut best = at(alone)?;
        for holder in around.block.map(|(holder, _)| holder).into_iter().chain(around.module) {
            // Only a sequential loop can gain from what a wider attribute sees.
            if best.loops.iter().any(|own| matches!(own.verdict, Verdict::Sequential(_))) {
                let wider = at(holder)?;
                if wider.parallel_loops() > best.parallel_loops() {
                    best = wider;
                }
            }
        }
        Some(best)
    }
}

/// What the attribute does today, with the advice to export a container's fields where that would do more.
fn with_attribute(
    code: Code<'_>,
    options: &Options,
    holder: &Holder<'_>,
    around: &Surroundings<'_>,
) -> Option<Function> {
    let (better, containers) = with_exports(code, options, holder, around)?;
    let Some(container) = containers.first() else { return Some(better) };
    let mut report = analyse(code, options, holder, around)?;
    for inner in &mut report.loops {
        let is_divided = |own: &crate::report::Loop| {
            own.span.start() == inner.span.start() && matches!(own.verdict, Verdict::Parallel(_))
        };
        if better.loops.iter().any(is_divided)
            && let Verdict::Sequential(refusal) = &mut inner.verdict
        {
            (refusal.advice, refusal.others) =
                (Some(Advice::Export(container.clone()).into()), Vec::new());
        }
    }
    Some(Function { exporters: better.exporters, ..report })
}

/// As if each container lent its fields where that gains. Also returns the names of those.
fn with_exports(
    code: Code<'_>,
    options: &Options,
    holder: &Holder<'_>,
    around: &Surroundings<'_>,
) -> Option<(Function, Vec<String>)> {
    let planning = Options { host: options.host.planning_exports(), ..options.clone() };
    let (planned, exports) =
        (analyse(code, &planning, holder, around)?, planning.host.planned_exports());
    if exports.as_ref().is_some_and(Vec::is_empty) {
        return Some((planned, Vec::new()));
    }
    let plain = analyse(code, options, holder, around)?;
    let Some(exports) = exports.filter(|_| planned.parallel_loops() > plain.parallel_loops())
    else {
        return Some((plain, Vec::new()));
    };
    let (containers, exporters) = exports.into_iter().unzip();
    Some((Function { exporters, ..planned }, containers))
}

/// `None` if the attribute leaves the function alone.
fn analyse(
    code: Code<'_>,
    options: &Options,
    holder: &Holder<'_>,
    around: &Surroundings<'_>,
) -> Option<Function> {
    let block =
        around.block.map(|(_, block)| block).filter(|_| holder.kind != Attribute::OnFunction);
    let attrs = block.iter().flat_map(|block| &block.attrs).chain(code.attrs);
    let attrs =
        Vec::from_iter(attrs.filter(|attr| !crate::front::is_attribute(attr, "parallel")).cloned());
    let visible = holder.visible.get_or_init(|| {
        if holder.items.is_empty() { Rc::default() } else { ModuleItems::of(holder.items) }
    });
    let mut driver = Driver::new(options, true);
    driver.function(
        &attrs,
        code.signature,
        &mut code.body.clone(),
        visible,
        block.map(ImplHeader::of),
    );
    driver.functions.pop()
}

/// The front end knows nothing of a parameter whose type is an `impl Trait` or a function pointer.
fn note_function_parameters(report: &mut Function, signature: &Signature) {
    for input in &signature.inputs {
        if let syn::FnArg::Typed(syn::PatType { pat, ty, .. }) = input
            && ty
                .to_token_stream()
                .into_iter()
                .any(|own| matches!(&*own.to_string(), "impl" | "fn"))
            && let Some(name) = names_in(pat.to_token_stream()).pop().map(|own| own.to_string())
            && report.callees.get(&name) == Some(&true)
        {
            report.regions.iter_mut().for_each(|region| region.unseen_types.push(name.clone()));
        }
    }
}

fn first(parts: &[&dyn ToTokens]) -> Span {
    let token = parts.iter().find_map(|part| part.to_token_stream().into_iter().next());
    token.expect("an item has a keyword").span()
}

/// Without its path and its arguments.
fn type_name(ty: &syn::Type) -> String {
    match ty {
        syn::Type::Path(syn::TypePath { path, .. }) if !path.segments.is_empty() => {
            path.segments[path.segments.len() - 1].ident.to_string()
        }
        other => quoted(other),
    }
}

/// The items that are declared in a body.
struct Nested<'a>(Vec<&'a Item>);

impl<'a> Visit<'a> for Nested<'a> {
    fn visit_item(&mut self, item: &'a Item) {
        self.0.push(item);
    }
}
