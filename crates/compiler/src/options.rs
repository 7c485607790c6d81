//! The options of the attribute.

use proc_macro2::TokenStream;
use syn::parse::Parser;

#[derive(Default)]
pub(crate) struct Options {
    /// Change nothing.
    pub(crate) off: bool,
    /// A function in which nothing is parallel is an error.
    pub(crate) require: bool,
}

impl Options {
    pub(crate) fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self::default();
        let parser = syn::meta::parser(|meta| {
            match meta.path.get_ident().map(ToString::to_string).as_deref() {
                Some("off") => options.off = true,
                Some("require") => options.require = true,
                // These give permissions, and no plan needs them.
                Some("reassociate" | "quiet") => {}
                Some("pure") => meta.parse_nested_meta(|_| Ok(()))?,
                _ => {
                    let known = "`off`, `require`, `quiet`, `reassociate` or `pure(..)`";
                    return Err(meta.error(format_args!("unknown option: expected {known}")));
                }
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        Ok(options)
    }
}
