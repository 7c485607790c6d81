//! The options of the attribute.

use proc_macro2::{Span, TokenStream};
use syn::parse::{ParseStream, Parser};
use syn::{Ident, LitStr, Token};

use crate::Host;

use crate::ir::Strategy;
use crate::names::code;
use crate::target::Target;

#[derive(Clone, Default)]
pub(crate) struct Options {
    /// Change nothing.
    pub(crate) off: bool,
    /// A function in which nothing is parallel is an error.
    pub(crate) require: bool,
    pub(crate) quiet: bool,
    pub(crate) reassociate: bool,
    pub(crate) distributed: bool,
    pub(crate) strategy: Strategy,
    /// The paths in `pure(..)`.
    pub(crate) pure_functions: Vec<syn::Path>,
    /// The types in `pure(impl ..)`.
    pub(crate) pure_types: Vec<syn::Type>,
    /// The path in `crate = ..`.
    pub(crate) runtime: Option<syn::Path>,
    /// For `explain`: only the verdicts are wanted, and not the plan.
    pub(crate) is_brief: bool,
    pub(crate) host: Host,
}

impl Options {
    /// The place of `#[cenju::parallel]` among some attributes, and its options.
    pub(crate) fn among(
        attrs: &[syn::Attribute],
        host: &Host,
    ) -> Option<(usize, syn::Result<Self>)> {
        // Other crates have an attribute of this name too.
        let is_ours = |attr: &syn::Attribute| {
            let path = &attr.path().segments;
            path.last().is_some_and(|last| last.ident == "parallel")
                && (path.len() == 1
                    || path
                        .iter()
                        .any(|own| own.ident == "cenju" || own.ident == host.runtime_name()))
        };
        let place = attrs.iter().position(is_ours)?;
        let tokens = attrs[place].meta.require_list().map(|list| list.tokens.clone());
        Some((place, Self::parse(tokens.unwrap_or_default(), host.clone())))
    }

    pub(crate) fn parse(tokens: TokenStream, host: Host) -> syn::Result<Self> {
        let (mut options, mut has_strategy) = (Self::within(host), false);
        let parser = syn::meta::parser(|meta| {
            let flag = match meta.path.get_ident().map(ToString::to_string).as_deref() {
                Some("off") => &mut options.off,
                Some("require") => &mut options.require,
                Some("quiet") => &mut options.quiet,
                Some("reassociate") => &mut options.reassociate,
                Some("distributed") => &mut options.distributed,
                Some("strategy") if std::mem::replace(&mut has_strategy, true) => {
                    return Err(meta.error("there is more than one `strategy`"));
                }
                Some("strategy") => {
                    let name = meta.value().and_then(|value| value.parse::<LitStr>());
                    options.strategy = match name.map(|name| name.value()).as_deref() {
                        Ok("default") => Strategy::Default,
                        Ok("paper") => Strategy::Paper,
                        Ok("program_order") => Strategy::ProgramOrder,
                        _ => {
                            let known = r#"`"default"`, `"paper"` or `"program_order"`"#;
                            return Err(meta.error(format_args!("`strategy` takes {known}")));
                        }
                    };
                    return Ok(());
                }
                Some("crate") => {
                    let path = meta.value().and_then(syn::Path::parse_mod_style);
                    let complaint = "`crate` takes a path, as in `crate = facade::cenju`";
                    options.runtime = Some(path.map_err(|_| meta.error(complaint))?);
                    return Ok(());
                }
                Some("pure") if meta.input.peek(syn::token::Paren) => {
                    let list;
                    syn::parenthesized!(list in meta.input);
                    return options.parse_pure(&list);
                }
                Some("pure") => {
                    return Err(meta.error("`pure` takes a list, as in `pure(f, g, impl Vec3)`"));
                }
                _ => {
                    let known = "`off`, `require`, `quiet`, `reassociate`, `distributed`, \
                                 `strategy = \"..\"`, `pure(..)` or `crate = ..`";
                    return Err(meta.error(format_args!("unknown option: expected {known}")));
                }
            };
            if !meta.input.is_empty() && !meta.input.peek(Token![,]) {
                return Err(meta.error("this option takes no value: leave it out to turn it off"));
            }
            *flag = true;
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }

    /// The defaults.
    pub(crate) fn within(host: Host) -> Self {
        Self { host, ..Self::default() }
    }

    pub(crate) fn target(&self) -> Target {
        if self.distributed { Target::Distributed } else { Target::SharedMemory }
    }

    /// The path of what generated code calls.
    pub(crate) fn private(&self) -> TokenStream {
        if let Some(path) = &self.runtime {
            return code!(#path::__private);
        }
        let name = Ident::new(self.host.runtime_name(), Span::mixed_site());
        code!(::#name::__private)
    }

    fn parse_pure(&mut self, list: ParseStream<'_>) -> syn::Result<()> {
        while !list.is_empty() {
            if list.parse::<Option<Token![impl]>>()?.is_some() {
                self.pure_types.push(list.parse()?);
            } else {
                self.pure_functions.push(list.parse()?);
            }
            if !list.is_empty() {
                list.parse::<Token![,]>()?;
            }
        }
        Ok(())
    }

    /// For a method or a closure.
    pub(crate) fn is_pure_name(&self, name: &Ident) -> bool {
        self.is_pure_path(&name.clone().into())
    }

    /// `pure(Vec3::new)` covers `new` and `geometry::Vec3::new`, but not `Random::new`.
    pub(crate) fn is_pure_path(&self, called: &syn::Path) -> bool {
        self.pure_functions.iter().any(|declared| {
            let mut pairs = declared.segments.iter().rev().zip(called.segments.iter().rev());
            pairs.all(|(declared, called)| {
                declared.ident == called.ident
                    || ["Self", "self", "super"].iter().any(|word| called.ident == word)
            })
        })
    }
}
