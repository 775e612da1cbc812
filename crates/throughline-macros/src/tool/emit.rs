//! Generates the code that registers a handler, so that the router finds its annotation.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Expr, Ident, ItemImpl, Stmt, Type, parse_quote};

use super::options::{ArgumentOptions, Options, Role, Setting};
use super::parse::{Argument, Handler, Wrapped};
use crate::syntax::{self, generated_at};

/// The most arguments that an axum handler can have.
const MAX_ARGUMENTS: usize = 16;

pub(super) fn free_function(handler: &Handler) -> TokenStream {
    let (ident, conditions) = (&handler.ident, &handler.conditions);
    // An attribute cannot tell whether its function is in an `impl` block. If it is, the generated
    // code cannot find this name. The compiler's error quotes the name, so it spells out the cure.
    let describe = format_ident!(
        "add_mcp_tool_to_the_impl_block_of_{}",
        ident,
        span = Span::call_site()
    );
    let description = description(&describe, handler, &quote!(#ident), None);
    let registration = registration(&quote!(#describe));
    let (head, body) = description;
    quote!(#(#conditions)* #head { #registration #body })
}

/// Registers a function of an `impl` block. The generated code implements a private trait for the
/// block's type, so that `Self` still works in the tool's options and argument types.
pub(super) fn associated_function(handler: &Handler, block: &ItemImpl) -> TokenStream {
    let (ident, conditions, ty) = (&handler.ident, &handler.conditions, &block.self_ty);
    let function = match &block.trait_ {
        Some((_, path, _)) => quote!(<Self as #path>::#ident),
        None => quote!(Self::#ident),
    };
    let owner = syntax::type_parts(ty).map(|(name, _)| name);
    let describe = format_ident!("__describe");
    let (head, body) = description(&describe, handler, &function, owner.as_deref());
    let registration = registration(&quote!(<#ty as __Describe>::#describe));
    let block_conditions = syntax::named(&block.attrs, "cfg");
    quote! {
        #(#block_conditions)*
        #(#conditions)*
        const _: () = {
            trait __Describe { #head; }
            impl __Describe for #ty { #head { #body } }
            #registration
        };
    }
}

/// The signature and the body of a generated function that returns the `Registration` of `function`.
fn description(
    name: &Ident,
    handler: &Handler,
    function: &TokenStream,
    owner: Option<&str>,
) -> (TokenStream, TokenStream) {
    let annotation = annotation(
        handler,
        owner,
        &arguments(&handler.arguments, handler.openapi().is_some()),
    );
    let head = quote! {
        #[allow(deprecated, non_snake_case)]
        fn #name() -> ::throughline::__private::Registration
    };
    let body = quote!((::throughline::__private::type_id_of(&#function), #annotation));
    (head, body)
}

/// A statement that registers the enclosing function as ignored. The function may be generic or a
/// method, so the statement cannot name it. It declares an enum, whose `type_name` has the path.
pub(super) fn ignored(function: &Ident) -> Stmt {
    let name = function.unraw().to_string();
    parse_quote! {
        const _: () = {
            enum __Ignored {}
            #[::throughline::__private::linkme::distributed_slice(::throughline::__private::THROUGHLINE_IGNORED)]
            #[linkme(crate = ::throughline::__private::linkme)]
            static __THROUGHLINE_IGNORED: fn() -> (&'static str, &'static str) =
                || (#name, ::core::any::type_name::<__Ignored>());
        };
    }
}

fn registration(describe: &TokenStream) -> TokenStream {
    quote! {
        #[::throughline::__private::linkme::distributed_slice(::throughline::__private::THROUGHLINE_HANDLERS)]
        #[linkme(crate = ::throughline::__private::linkme)]
        static __THROUGHLINE_HANDLER: fn() -> ::throughline::__private::Registration = #describe;
    }
}

/// Generates an `Annotation` value. `arguments` is an expression that gives its `Vec` of arguments.
pub(crate) fn annotation(
    handler: &Handler,
    owner: Option<&str>,
    arguments: &TokenStream,
) -> TokenStream {
    let Handler {
        ident,
        docs,
        variants,
        is_implicit,
        ..
    } = handler;
    // With the user's span, `line!` gives the function's line even when a block is expanded.
    let place = quote_spanned!(ident.span()=> file: ::core::file!(), line: ::core::line!());
    let owner = owner.map_or_else(|| quote!(None), |owner| quote!(Some(#owner)));
    let function = ident.unraw().to_string();
    let is_in_document = handler.openapi().is_some();
    let returned = match &handler.returned {
        Some(ty) => quote! {{
            use ::throughline::__private::classes::*;
            (&&&::throughline::__private::Probe::<#ty>::default()).returned()
        }},
        None => quote!(::throughline::__private::Returned::Unknown),
    };
    quote! {
        ::throughline::__private::Annotation {
            place: ::throughline::__private::SourceLine { #place },
            owner: ::core::option::Option::#owner,
            module: ::core::module_path!(),
            function: #function,
            docs: &[#(#docs),*],
            arguments: #arguments,
            returned: #returned,
            variants: ::std::vec![#(#variants),*],
            is_implicit: #is_implicit,
            is_in_document: #is_in_document,
        }
    }
}

pub(super) fn wrapped(wrapped: Wrapped) -> TokenStream {
    let expression = &wrapped.handler;
    let value = Ident::new(
        "handler",
        Span::mixed_site().located_at(generated_at(expression)),
    );
    let is_in_document = wrapped.options.openapi.is_some();
    let arguments = match &wrapped.arguments {
        Some(written) => arguments(written, is_in_document),
        None => inferred_arguments(&value, generated_at(expression), is_in_document),
    };
    let handler = Handler {
        ident: format_ident!("tool"),
        conditions: Vec::new(),
        docs: Vec::new(),
        arguments: Vec::new(),
        returned: None,
        variants: vec![wrapped.options],
        is_implicit: false,
    };
    let annotation = annotation(&handler, None, &arguments);
    quote! {{
        let #value = #expression;
        let __annotation = #annotation;
        ::throughline::__private::Described::new(#value, __annotation)
    }}
}

fn inferred_arguments(handler: &Ident, span: Span, is_in_document: bool) -> TokenStream {
    let describe = Ident::new(if is_in_document { "ignore" } else { "describe" }, span);
    let probes: Vec<_> = (0..MAX_ARGUMENTS)
        .map(|index| format_ident!("__probe_{index}", span = span))
        .collect();
    quote_spanned! {span=> {
        use ::throughline::__private::classes::*;
        let __rest = ::throughline::__private::probes(&#handler);
        #(let (#probes, __rest) = __rest.split();)*
        ::std::vec![#((&&&&&#probes).classify().#describe()),*]
    }}
}

/// Generates the `Vec` of a handler's arguments. Under `#[mcp_tool(openapi)]`, they are only told
/// apart as inputs and guards, and need no `JsonSchema`.
fn arguments(arguments: &[Argument], is_in_document: bool) -> TokenStream {
    let arguments = arguments
        .iter()
        .map(|argument| argument.description(is_in_document));
    quote! {{
        use ::throughline::__private::classes::*;
        ::std::vec::Vec::from([#(#arguments),*])
    }}
}

impl Argument {
    fn description(&self, is_in_document: bool) -> TokenStream {
        let Self {
            ty,
            conditions,
            marks,
        } = self;
        let span = generated_at(marks.like.as_ref().unwrap_or(ty));
        let probe = |ty: TokenStream| quote_spanned!(span=> ::throughline::__private::Probe::<#ty>::default());
        let like = marks.like.as_ref().map(ToTokens::to_token_stream);
        let class = match like.or_else(|| typed_multipart(ty)).map(probe) {
            Some(probe) => quote_spanned!(span=> #probe.like()),
            None => {
                let probe = probe(ty.to_token_stream());
                quote_spanned!(span=> (&&&&&#probe).classify())
            }
        };
        let options = &marks.options;
        let argument = if marks.is_ignored || is_in_document {
            quote_spanned!(span=> #class.ignore())
        } else if options.is_empty() {
            quote_spanned!(span=> #class.describe())
        } else {
            quote_spanned!(span=> #class.describe().with(#options))
        };
        quote!(#(#conditions)* #argument)
    }
}

/// Recognises axum_typed_multipart's extractors by name, so that we need not depend on that crate.
fn typed_multipart(ty: &Type) -> Option<TokenStream> {
    let (name, Some(inner)) = syntax::type_parts(ty)? else {
        return None;
    };
    match &*name {
        "TypedMultipart" | "BaseMultipart" => Some(quote!(::throughline::MultipartForm<#inner>)),
        "Option" => typed_multipart(inner).map(|form| quote!(::core::option::Option<#form>)),
        "Result" | "WithRejection" => typed_multipart(inner),
        _ => None,
    }
}

impl ToTokens for Options {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let name = self.name.iter();
        let calls = self
            .settings
            .iter()
            .map(|(word, setting)| calls(word, setting));
        let role = match self.role {
            Role::Tool => None,
            Role::Resource => Some(quote!(.tool(false).resource(true))),
            Role::Prompt => Some(quote!(.tool(false).prompt(true))),
        };
        tokens.extend(quote!(::throughline::ToolOptions::new() #role #(.name(#name))* #(#calls)*));
    }
}

fn calls(word: &Ident, setting: &Setting) -> TokenStream {
    match setting {
        Setting::Value(value) => quote!(.#word(#value)),
        Setting::Flag => quote_spanned!(word.span()=> .#word(true)),
        Setting::Timeout(seconds) => quote!(.timeout(::core::time::Duration::from_secs(#seconds))),
        Setting::Output(ty) => quote!(.output::<#ty>()),
        Setting::Names(names) => quote!(#(.#word(#names))*),
        Setting::Required(names, required) => quote! {
            #(.argument(#names, ::throughline::ArgumentOptions::new().required(#required)))*
        },
        Setting::Constants(constants) => {
            let calls = constants.iter().map(|(name, value)| {
                let value = json(value);
                quote!(.constant(#name, #value))
            });
            calls.collect()
        }
        Setting::Argument(name, options) if word == "arg" => quote!(.argument(#name, #options)),
        Setting::Argument(name, options) => quote!(.#word(#name, #options)),
        Setting::Link(route) => {
            let route = link(route);
            quote!(.#word(#route))
        }
        Setting::Completers(completers) => {
            let calls = completers.iter().map(|(name, route)| {
                let route = link(route);
                quote!(.#word(#name, #route))
            });
            calls.collect()
        }
    }
}

/// The router knows each handler by the name of its type, and finds its route by that.
fn link(route: &Expr) -> TokenStream {
    match route {
        Expr::Path(handler) => quote!(::core::any::type_name_of_val(&#handler)),
        path => path.to_token_stream(),
    }
}

impl ToTokens for ArgumentOptions {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (name, description) = (self.name.iter(), self.description.iter());
        let (required, example) = (self.required.iter(), self.example.iter().map(json));
        tokens.extend(quote! {
            ::throughline::ArgumentOptions::new()
                #(.name(#name))*
                #(.description(#description))*
                #(.required(#required))*
                #(.example(#example))*
        });
    }
}

fn json(value: &TokenStream) -> TokenStream {
    quote!(::throughline::__private::serde_json::json!(#value))
}
