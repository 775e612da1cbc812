//! `#[cfg_attr(.., mcp_ignore)]` and the like, inside an item.
//!
//! The compiler resolves those only after an attribute on the item has run, so an ignored handler
//! would be published. The item is written twice instead, and `cfg` keeps the right one.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Meta, Token};

const OURS: [&str; 3] = ["mcp", "mcp_ignore", "mcp_tool"];

/// Both forms of `item`, each under `attribute` again, if a condition hides one of our attributes.
pub(crate) fn split(attribute: &TokenStream, item: &TokenStream) -> Option<TokenStream> {
    let condition = first_condition(item.clone())?;
    let [met, unmet] = [true, false].map(|is_met| resolve(item.clone(), &condition, is_met));
    Some(quote! {
        #[cfg(#condition)] #attribute #met
        #[cfg(not(#condition))] #attribute #unmet
    })
}

fn first_condition(tokens: TokenStream) -> Option<Meta> {
    tokens.into_iter().find_map(|token| match token {
        TokenTree::Group(group) => conditional(&group)
            .map(|(condition, _)| condition)
            .or_else(|| first_condition(group.stream())),
        _ => None,
    })
}

/// The condition and the attributes of `[cfg_attr(..)]`, if one of them is ours.
fn conditional(group: &Group) -> Option<(Meta, Vec<Meta>)> {
    let Ok(Meta::List(list)) = syn::parse2(group.stream()) else {
        return None;
    };
    if group.delimiter() != Delimiter::Bracket || !list.path.is_ident("cfg_attr") {
        return None;
    }
    let parts = list.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
    let mut parts = parts.ok()?.into_iter();
    let (condition, attributes) = (parts.next()?, Vec::from_iter(parts));
    let mut names = (attributes.iter()).filter_map(|meta| meta.path().segments.last());
    let is_ours = names.any(|last| OURS.iter().any(|ours| last.ident == ours));
    is_ours.then_some((condition, attributes))
}

fn resolve(tokens: TokenStream, condition: &Meta, is_met: bool) -> TokenStream {
    let spelled = |meta: &Meta| meta.to_token_stream().to_string();
    let mut resolved = Vec::new();
    for token in tokens {
        let TokenTree::Group(group) = token else {
            resolved.push(token);
            continue;
        };
        match conditional(&group) {
            Some((own, attributes)) if spelled(&own) == spelled(condition) => {
                let _hash = resolved.pop();
                if is_met {
                    resolved.extend(quote!(#(#[#attributes])*));
                }
            }
            _ if first_condition(group.stream()).is_none() => resolved.push(group.into()),
            _ => {
                let inside = resolve(group.stream(), condition, is_met);
                let mut rebuilt = Group::new(group.delimiter(), inside);
                rebuilt.set_span(group.span());
                resolved.push(rebuilt.into());
            }
        }
    }
    resolved.into_iter().collect()
}
