//! Reading attributes and types by their last name, since a macro cannot resolve a path.

use proc_macro2::Span;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, GenericArgument, Meta, PathArguments, Type};

pub(crate) fn is_named(attribute: &Attribute, name: &str) -> bool {
    let last = attribute.path().segments.last();
    last.is_some_and(|last| last.ident == name)
}

pub(crate) fn named<'a>(
    attributes: &'a [Attribute],
    name: &'a str,
) -> impl Iterator<Item = &'a Attribute> {
    attributes
        .iter()
        .filter(move |attribute| is_named(attribute, name))
}

pub(crate) fn has(attributes: &[Attribute], name: &str) -> bool {
    named(attributes, name).next().is_some()
}

/// The lines of a doc comment. Each may be a macro call, such as `include_str!`.
pub(crate) fn docs(attributes: &[Attribute]) -> Vec<Expr> {
    named(attributes, "doc")
        .filter_map(|attribute| match &attribute.meta {
            Meta::NameValue(line) => Some(line.value.clone()),
            _ => None,
        })
        .collect()
}

/// A type's last name, and its first type argument.
pub(crate) fn type_parts(ty: &Type) -> Option<(String, Option<&Type>)> {
    let last = match ty {
        Type::Group(group) => return type_parts(&group.elem),
        Type::Path(ty) => ty.path.segments.last()?,
        _ => return None,
    };
    let argument = match &last.arguments {
        PathArguments::AngleBracketed(generics) => match generics.args.first() {
            Some(GenericArgument::Type(argument)) => Some(argument),
            _ => None,
        },
        _ => None,
    };
    Some((last.ident.to_string(), argument))
}

/// Errors point at the user's tokens, while lints still know the code as a macro's.
pub(crate) fn generated_at(tokens: &impl Spanned) -> Span {
    Span::call_site().located_at(tokens.span())
}
