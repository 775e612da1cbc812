//! Reads a handler, and takes our attributes off it.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, Expr, FnArg, Ident, Pat, ReturnType, Signature, Token, Type, parse_quote,
};

use super::options::{Marks, Options, Role, Setting};
use super::{disarm, validate};
use crate::syntax;

/// A function to publish.
pub(crate) struct Handler {
    pub(crate) ident: Ident,
    pub(crate) conditions: Vec<Attribute>,
    pub(crate) docs: Vec<Expr>,
    pub(crate) arguments: Vec<Argument>,
    /// The return type, if generated code can name it.
    pub(crate) returned: Option<Type>,
    pub(crate) variants: Vec<Options>,
    /// Whether it is marked only by `#[mcp_tool(all)]` on its block or module.
    pub(crate) is_implicit: bool,
}

impl Handler {
    /// The word `openapi`, which holds for all variants if one has it.
    pub(crate) fn openapi(&self) -> Option<&Ident> {
        self.variants
            .iter()
            .find_map(|variant| variant.openapi.as_ref())
    }
}

pub(crate) struct Argument {
    pub(crate) ty: Type,
    pub(crate) conditions: Vec<Attribute>,
    pub(crate) marks: Marks,
}

/// The contents of `tool!(..)`.
pub(super) struct Wrapped {
    pub(super) handler: Expr,
    /// `None` unless the handler is a closure, whose arguments can be read here.
    pub(super) arguments: Option<Vec<Argument>>,
    pub(super) options: Options,
}

/// Reads a function. `first` is the attribute that is being expanded, which is no longer on it.
///
/// Gives `None` if it is ignored.
pub(crate) fn handler(
    first: Option<Options>,
    attributes: &[Attribute],
    signature: &Signature,
) -> syn::Result<Option<Handler>> {
    let written = attributes
        .iter()
        .filter(|attribute| Role::of(attribute).is_some());
    let written = written.map(Options::of);
    let mut variants: Vec<_> =
        (first.map(Ok).into_iter().chain(written)).collect::<Result<_, _>>()?;
    validate::variants(&variants)?;
    if syntax::has(attributes, "mcp_ignore") {
        return Ok(None);
    }
    let is_implicit = variants.is_empty();
    if is_implicit {
        variants.push(Options::none(Span::call_site()));
    }
    let arguments = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(argument(&typed.attrs, &typed.ty)),
        FnArg::Receiver(_) => None,
    });
    let handler = Handler {
        ident: signature.ident.clone(),
        conditions: conditions(attributes),
        docs: syntax::docs(attributes),
        arguments: arguments.collect::<Result<_, _>>()?,
        returned: nameable(&signature.output).filter(|_| signature.generics.params.is_empty()),
        variants,
        is_implicit,
    };
    if handler.openapi().is_some() {
        validate::documented_arguments(&handler.arguments)?;
    }
    Ok(Some(handler))
}

/// `impl Trait` and `!` can stand only in a signature.
fn nameable(output: &ReturnType) -> Option<Type> {
    fn is_nameable(tokens: TokenStream) -> bool {
        tokens.into_iter().all(|token| match token {
            TokenTree::Group(group) => is_nameable(group.stream()),
            TokenTree::Ident(word) => word != "impl",
            TokenTree::Punct(mark) => mark.as_char() != '!',
            TokenTree::Literal(_) => true,
        })
    }
    match output {
        ReturnType::Type(_, ty) if is_nameable(ty.to_token_stream()) => Some(Type::clone(ty)),
        _ => None,
    }
}

fn argument(attributes: &[Attribute], ty: &Type) -> syn::Result<Argument> {
    let mut marks = Marks::of(attributes)?;
    let docs = syntax::docs(attributes);
    if marks.options.description.is_none() && !docs.is_empty() {
        marks.options.description =
            Some(parse_quote!(::throughline::__private::doc_text(&[#(#docs),*])));
    }
    validate::argument_options(&marks.options)?;
    Ok(Argument {
        ty: ty.clone(),
        conditions: conditions(attributes),
        marks,
    })
}

fn conditions(attributes: &[Attribute]) -> Vec<Attribute> {
    syntax::named(attributes, "cfg").cloned().collect()
}

/// Removes our attributes from a function and its arguments. `#[mcp_ignore]` stays on the function,
/// so that it expands later and its import is not reported as unused. So do `#[mcp_resource]` and
/// `#[mcp_prompt]`, in a form that does nothing.
pub(crate) fn strip(attributes: &mut Vec<Attribute>, signature: &mut Signature) {
    attributes.retain(|attribute| !syntax::is_named(attribute, "mcp_tool"));
    attributes.iter_mut().for_each(disarm);
    for input in &mut signature.inputs {
        if let FnArg::Typed(typed) = input {
            strip_argument(&mut typed.attrs);
        }
    }
}

fn strip_argument(attributes: &mut Vec<Attribute>) {
    attributes
        .retain(|attribute| !Marks::is_mark(attribute) && !syntax::is_named(attribute, "doc"));
}

impl Parse for Wrapped {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let next = || -> syn::Result<Expr> {
            if input.is_empty() {
                let usage = "write `tool!(\"name\", \"description\", handler)`, then any options";
                return Err(Error::new(Span::call_site(), usage));
            }
            let expression = input.parse()?;
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
            Ok(expression)
        };
        let (name, description, mut handler) = (next()?, next()?, next()?);

        let mut options = Options::none(Span::call_site());
        options.name = Some(name);
        let word = Ident::new("description", description.span());
        options.settings.push((word, Setting::Value(description)));
        options.extend(input)?;
        validate::variants(std::slice::from_ref(&options))?;

        let arguments: Option<Vec<_>> = match &mut handler {
            Expr::Closure(closure) => {
                let arguments = closure.inputs.iter_mut().map(closure_argument);
                Some(arguments.collect::<Result<_, _>>()?)
            }
            _ => None,
        };
        if let (Some(_), Some(arguments)) = (&options.openapi, &arguments) {
            validate::documented_arguments(arguments)?;
        }
        Ok(Self {
            handler,
            arguments,
            options,
        })
    }
}

fn closure_argument(pattern: &mut Pat) -> syn::Result<Argument> {
    let Pat::Type(typed) = pattern else {
        let message = "give this argument its type, as in `Path(id): Path<u32>`";
        return Err(Error::new_spanned(pattern, message));
    };
    let argument = argument(&typed.attrs, &typed.ty);
    strip_argument(&mut typed.attrs);
    argument
}
