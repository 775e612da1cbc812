//! `#[hub]`: makes the functions of an `impl` block the methods of a SignalR hub.

mod emit;
mod parse;
mod tools;
mod validate;

use proc_macro2::TokenStream;
use quote::quote;
use syn::ItemImpl;

use crate::conditional;

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let attribute = quote!(#[::throughline_signalr::hub(#arguments)]);
    if let Some(both) = conditional::split(&attribute, &item) {
        return both;
    }
    let mut block: ItemImpl = match syn::parse2(item.clone()) {
        Ok(block) => block,
        Err(_) => {
            let error = syn::Error::new_spanned(&item, "`#[hub]` goes on an `impl` block");
            return [error.into_compile_error(), item].into_iter().collect();
        }
    };
    let written = block.clone();
    parse::strip_attributes(&mut block);
    tools::strip(&mut block);
    let generated = parse::hub(arguments, &written)
        .and_then(|hub| validate::hub(&hub).map(|()| emit::hub(&hub)))
        .unwrap_or_else(|error| emit::failure(&written, error));
    quote!(#block #generated)
}
