//! Handles `#[mcp_tool]` inside a hub. No other file of `#[hub]` generates code that refers to the
//! `throughline` crate, so a hub with no tools does not need that dependency.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Attribute, Error, ImplItem, ImplItemFn, ItemImpl};

use crate::syntax::{self, generated_at};
use crate::tool;
use crate::tool::options::Options;
use crate::tool::parse::Handler;

/// Whether the `impl` block has `#[mcp_tool(all)]`.
pub(super) fn publishes_all(block: &ItemImpl) -> syn::Result<bool> {
    let mut is_all = false;
    for attribute in syntax::named(&block.attrs, "mcp_tool") {
        let options = Options::of(attribute)?;
        tool::validate::block_options(&options)?;
        is_all |= options.all.is_some();
    }
    Ok(is_all)
}

/// Parses a function as a tool. Returns `None` if it is not published as one.
pub(super) fn parse(
    item: &ImplItemFn,
    is_method: bool,
    is_all: bool,
) -> syn::Result<Option<Handler>> {
    match syntax::named(&item.attrs, "mcp_tool").next() {
        Some(attribute) if !is_method => Err(Error::new_spanned(
            attribute,
            "a hook is no tool, though it runs for every tool call; remove this",
        )),
        None if !(is_method && is_all) => Ok(None),
        _ => {
            let handler = tool::parse::handler(None, &item.attrs, &item.sig)?;
            match handler.as_ref().and_then(Handler::openapi) {
                Some(word) => Err(Error::new(
                    word.span(),
                    "no OpenAPI document describes a hub method; remove this",
                )),
                // What a method returns is not an HTTP response.
                None => Ok(handler.map(|handler| Handler {
                    returned: None,
                    ..handler
                })),
            }
        }
    }
}

/// Removes the tool attributes from parameters, where the compiler would reject them. Each
/// `#[mcp_tool]` is kept in a form that does nothing, so that its import is not reported as unused.
pub(super) fn strip(block: &mut ItemImpl) {
    let disarm = |attributes: &mut Vec<Attribute>| {
        let tools = attributes.iter_mut();
        tools
            .filter(|attribute| syntax::is_named(attribute, "mcp_tool"))
            .for_each(tool::disarm);
    };
    disarm(&mut block.attrs);
    for item in &mut block.items {
        if let ImplItem::Fn(item) = item {
            disarm(&mut item.attrs);
            tool::parse::strip(&mut Vec::new(), &mut item.sig);
        }
    }
}

/// Generates the expression that describes the tool. It is stored in `Method::annotation`.
pub(super) fn annotation(handler: &Handler, hub: &str, state: &TokenStream) -> TokenStream {
    let arguments = handler.arguments.iter().map(|argument| {
        let (ty, marks) = (&argument.ty, &argument.marks);
        let span = generated_at(marks.like.as_ref().unwrap_or(ty));
        let kind = quote_spanned!(span=> (&&&&&&__hub::Probe::<#ty, #state>::NEW).__kind());
        let described = match &marks.like {
            _ if marks.is_ignored => quote_spanned!(span=> __tool::ignore(#kind)),
            Some(like) => quote_spanned!(span=> __tool::describe_like::<#like>(#kind)),
            None => quote_spanned!(span=> __tool::describe(#kind)),
        };
        let options = Some(&marks.options).filter(|options| !options.is_empty());
        let options = options.iter();
        quote!(#described #(.with(#options))*)
    });
    let arguments = quote!(::std::vec![#(#arguments),*]);
    let annotation = tool::emit::annotation(handler, Some(hub), &arguments);
    let place = quote_spanned!(handler.ident.span()=> file: ::core::file!(), line: ::core::line!());
    quote! {{
        use ::throughline::__private::hub as __tool;

        #[::throughline::__private::linkme::distributed_slice(__tool::THROUGHLINE_HUB_METHODS)]
        #[linkme(crate = ::throughline::__private::linkme)]
        static __THROUGHLINE_HUB_METHOD: (::throughline::__private::SourceLine, &str) =
            (::throughline::__private::SourceLine { #place }, #hub);

        ::std::boxed::Box::new(::std::sync::Arc::new(#annotation))
    }}
}
