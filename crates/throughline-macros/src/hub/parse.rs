use heck::ToUpperCamelCase;
use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::{
    Attribute, FnArg, GenericArgument, ImplItem, ImplItemFn, ItemImpl, LitStr, Pat, PathArguments,
    ReturnType, Type, TypeParamBound,
};

use super::tools;
use crate::syntax;
use crate::tool::parse::Handler;

pub(super) struct Hub<'a> {
    pub(super) block: &'a ItemImpl,
    pub(super) state: Option<Type>,
    pub(super) guards: Vec<Type>,
    pub(super) functions: Vec<Function<'a>>,
}

pub(super) struct Function<'a> {
    pub(super) item: &'a ImplItemFn,
    pub(super) kind: Kind,
    pub(super) parameters: Vec<Parameter<'a>>,
    pub(super) returns_stream: bool,
    pub(super) tool: Option<Handler>,
}

#[derive(PartialEq)]
pub(super) enum Kind {
    Method { name: String, alias: Option<String> },
    OnConnect,
    OnDisconnect,
}

pub(super) struct Parameter<'a> {
    pub(super) name: String,
    pub(super) ty: &'a Type,
}

pub(super) fn hub(arguments: TokenStream, block: &ItemImpl) -> syn::Result<Hub<'_>> {
    let mut hub = Hub {
        block,
        state: None,
        guards: Vec::new(),
        functions: Vec::new(),
    };
    syn::meta::parser(|meta| {
        if meta.path.is_ident("guard") {
            hub.guards.push(meta.value()?.parse()?);
        } else if !meta.path.is_ident("state") {
            return Err(meta.error("expected `guard = Extractor` or `state = AppState`"));
        } else if hub.state.replace(meta.value()?.parse()?).is_some() {
            return Err(meta.error("`state` is given twice"));
        }
        Ok(())
    })
    .parse2(arguments)?;
    let is_all = tools::publishes_all(block)?;
    for item in &block.items {
        if let ImplItem::Fn(item) = item {
            hub.functions.push(function(item, is_all)?);
        }
    }
    Ok(hub)
}

/// Removes the attributes that only `#[hub]` understands.
pub(super) fn strip_attributes(block: &mut ItemImpl) {
    for item in &mut block.items {
        if let ImplItem::Fn(item) = item {
            item.attrs.retain(|attribute| !is_ours(attribute));
        }
    }
}

fn is_ours(attribute: &Attribute) -> bool {
    syntax::is_named(attribute, "hub")
}

fn function(item: &ImplItemFn, is_all: bool) -> syn::Result<Function<'_>> {
    let mut kind = None;
    for attribute in item.attrs.iter().filter(|attribute| is_ours(attribute)) {
        attribute.parse_nested_meta(|meta| {
            let given = if meta.path.is_ident("on_connect") {
                Kind::OnConnect
            } else if meta.path.is_ident("on_disconnect") {
                Kind::OnDisconnect
            } else if meta.path.is_ident("name") {
                Kind::Method {
                    name: meta.value()?.parse::<LitStr>()?.value(),
                    alias: None,
                }
            } else if meta.path.is_ident("guard") {
                return Err(
                    meta.error("a method takes its guard as a parameter, such as `_: Admin`")
                );
            } else {
                return Err(
                    meta.error("expected `name = \"...\"`, `on_connect` or `on_disconnect`")
                );
            };
            match kind.replace(given) {
                Some(_) => Err(meta.error(
                    "a function takes only one of `name`, `on_connect` and `on_disconnect`",
                )),
                None => Ok(()),
            }
        })?;
    }
    let written = item.sig.ident.unraw().to_string();
    let typed = item.sig.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    let parameters = typed.enumerate().map(|(index, typed)| {
        let name = match &*typed.pat {
            Pat::Ident(pattern) => pattern
                .ident
                .unraw()
                .to_string()
                .trim_start_matches('_')
                .to_owned(),
            _ => format!("argument_{}", index + 1),
        };
        Parameter {
            name,
            ty: &typed.ty,
        }
    });
    let kind = kind.unwrap_or_else(|| Kind::Method {
        name: written.to_upper_camel_case(),
        alias: Some(written),
    });
    Ok(Function {
        item,
        tool: tools::parse(item, matches!(kind, Kind::Method { .. }), is_all)?,
        kind,
        parameters: parameters.collect(),
        returns_stream: matches!(&item.sig.output, ReturnType::Type(_, ty) if is_stream(ty)),
    })
}

/// Whether `ty` is `impl Stream`, or a `Result` of one.
fn is_stream(ty: &Type) -> bool {
    match ty {
        Type::Group(group) => is_stream(&group.elem),
        Type::ImplTrait(ty) => ty.bounds.iter().any(|bound| {
            matches!(bound, TypeParamBound::Trait(bound)
                if bound.path.segments.last().is_some_and(|last| last.ident == "Stream"))
        }),
        Type::Path(ty) => ty.path.segments.last().is_some_and(|last| {
            matches!(&last.arguments, PathArguments::AngleBracketed(generics)
                if matches!(generics.args.first(), Some(GenericArgument::Type(ty)) if is_stream(ty)))
        }),
        _ => false,
    }
}
