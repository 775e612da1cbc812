//! Parses the options of `#[mcp_tool(..)]`, `tool!` and `#[mcp(..)]`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, Ident, LitBool, LitInt, LitStr, Meta, Token, Type, token};

use super::HANDLED;
use crate::syntax;

/// Which attribute publishes a handler.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Tool,
    Resource,
    Prompt,
}

impl Role {
    pub(crate) fn attribute(self) -> &'static str {
        match self {
            Self::Tool => "mcp_tool",
            Self::Resource => "mcp_resource",
            Self::Prompt => "mcp_prompt",
        }
    }

    /// The role of an attribute that publishes a handler, and has not been dealt with yet.
    pub(crate) fn of(attribute: &Attribute) -> Option<Self> {
        let is_handled =
            matches!(&attribute.meta, Meta::List(list) if list.tokens.to_string() == HANDLED);
        let mut roles = [Self::Tool, Self::Resource, Self::Prompt].into_iter();
        roles.find(|role| syntax::is_named(attribute, role.attribute()) && !is_handled)
    }

    pub(crate) fn is_among(attributes: &[Attribute]) -> bool {
        attributes
            .iter()
            .any(|attribute| Self::of(attribute).is_some())
    }
}

/// One `#[mcp_tool(..)]`, which is one tool, or one `#[mcp_resource(..)]` or `#[mcp_prompt(..)]`.
pub(crate) struct Options {
    pub(crate) role: Role,
    pub(crate) span: Span,
    pub(crate) all: Option<Ident>,
    /// The word `openapi`, which says that the schema comes from an OpenAPI document.
    pub(crate) openapi: Option<Ident>,
    pub(crate) name: Option<Expr>,
    /// The other options, each with the word that introduced it.
    pub(crate) settings: Vec<(Ident, Setting)>,
}

pub(crate) enum Setting {
    /// `word = expression`, which becomes a call of the `ToolOptions` method of that name.
    Value(Expr),
    /// A word by itself, which stands for `word = true`.
    Flag,
    Timeout(u64),
    Output(Type),
    /// `word(a, b)`, which becomes one call of the `ToolOptions` method of that name for each item.
    Names(Vec<LitStr>),
    Required(Vec<LitStr>, bool),
    Constants(Vec<(LitStr, TokenStream)>),
    Argument(LitStr, ArgumentOptions),
    /// Another route, by its path or its handler.
    Link(Expr),
    Completers(Vec<(LitStr, Expr)>),
}

#[derive(Default)]
pub(crate) struct ArgumentOptions {
    pub(crate) name: Option<LitStr>,
    pub(crate) description: Option<Expr>,
    pub(crate) required: Option<bool>,
    /// JSON, as `serde_json::json!` reads it.
    pub(crate) example: Option<TokenStream>,
}

/// What `#[mcp(..)]` and `#[mcp_ignore]` say about an argument or a field.
#[derive(Default)]
pub(crate) struct Marks {
    pub(crate) is_ignored: bool,
    pub(crate) like: Option<Type>,
    pub(crate) options: ArgumentOptions,
}

const TOOL_OPTIONS: &str = "a method of `ToolOptions`, such as `read_only` or `title = \"..\"`";

const ARGUMENT_OPTIONS: &str = "`name`, `description`, `required` or `example`";

impl Options {
    pub(crate) fn none(span: Span) -> Self {
        Self {
            role: Role::Tool,
            span,
            all: None,
            openapi: None,
            name: None,
            settings: Vec::new(),
        }
    }

    pub(crate) fn of(attribute: &Attribute) -> syn::Result<Self> {
        let span = attribute.path().span();
        let options = match attribute.meta {
            Meta::Path(_) => Self::none(span),
            _ => attribute.parse_args()?,
        };
        let role = Role::of(attribute).unwrap_or(Role::Tool);
        Ok(Self {
            role,
            span,
            ..options
        })
    }

    /// Parses further options, and adds them to those that are already set.
    pub(crate) fn extend(&mut self, input: ParseStream<'_>) -> syn::Result<()> {
        each(input, |input| {
            let word = word(input, TOOL_OPTIONS)?;
            let setting = match &*word.to_string() {
                "all" => return once(&mut self.all, &word, word.clone()),
                "openapi" => return once(&mut self.openapi, &word, word.clone()),
                "name" => return once(&mut self.name, &word, value(input, &word, "\"..\"")?),
                "output" => Setting::Output(value(input, &word, "Type")?),
                "task" | "view" => Setting::Link(value(input, &word, "handler")?),
                "complete" => Setting::Completers(completers(input, &word)?),
                "timeout_seconds" => Setting::Timeout(seconds(&value(input, &word, "30")?)?),
                "require" => Setting::Required(names(input, &word)?, true),
                "relax" => Setting::Required(names(input, &word)?, false),
                "constants" => Setting::Constants(constants(input, &word)?),
                "arg" | "header" | "cookie" => argument(input, &word)?,
                // Any other word is a setter of `ToolOptions`. If there is none, the compiler says so and suggests one.
                _ if input.peek(token::Paren) => Setting::Names(names(input, &word)?),
                _ if input.peek(Token![=]) => Setting::Value(value(input, &word, "..")?),
                _ => Setting::Flag,
            };
            let is_single = matches!(
                setting,
                Setting::Value(_)
                    | Setting::Flag
                    | Setting::Timeout(_)
                    | Setting::Output(_)
                    | Setting::Link(_)
            );
            if is_single && self.settings.iter().any(|(earlier, _)| *earlier == word) {
                return Err(repeated(&word));
            }
            self.settings.push((word, setting));
            Ok(())
        })
    }
}

impl Parse for Options {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let mut options = Self::none(Span::call_site());
        options.extend(input)?;
        Ok(options)
    }
}

impl ArgumentOptions {
    pub(crate) fn is_empty(&self) -> bool {
        self.name.is_none()
            && self.description.is_none()
            && self.required.is_none()
            && self.example.is_none()
    }

    fn set(&mut self, word: &Ident, input: ParseStream<'_>, valid: &str) -> syn::Result<()> {
        match &*word.to_string() {
            "name" => once(&mut self.name, word, value(input, word, "\"..\"")?),
            "description" => once(&mut self.description, word, value(input, word, "\"..\"")?),
            "required" => once(&mut self.required, word, flag(input)?),
            "example" => once(&mut self.example, word, value::<Json>(input, word, "..")?.0),
            _ => Err(unknown(word, valid)),
        }
    }
}

impl Marks {
    pub(crate) fn of(attributes: &[Attribute]) -> syn::Result<Self> {
        let valid = format!("`like`, {ARGUMENT_OPTIONS}");
        let mut marks = Self::default();
        for attribute in syntax::named(attributes, "mcp_ignore") {
            if !matches!(attribute.meta, Meta::Path(_)) {
                let message = "`#[mcp_ignore]` takes no options";
                return Err(Error::new_spanned(attribute, message));
            }
            marks.is_ignored = true;
        }
        for attribute in syntax::named(attributes, "mcp") {
            attribute.parse_args_with(|input: ParseStream<'_>| {
                each(input, |input| match word(input, &valid)? {
                    word if word == "like" => {
                        once(&mut marks.like, &word, value(input, &word, "Json<T>")?)
                    }
                    word => marks.options.set(&word, input, &valid),
                })
            })?;
        }
        Ok(marks)
    }

    pub(crate) fn is_mark(attribute: &Attribute) -> bool {
        syntax::is_named(attribute, "mcp") || syntax::is_named(attribute, "mcp_ignore")
    }
}

/// A Rust expression, or a JSON object or array.
struct Json(TokenStream);

impl Parse for Json {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        if input.peek(token::Brace) || input.peek(token::Bracket) {
            Ok(Self(input.parse::<TokenTree>()?.into()))
        } else {
            Ok(Self(input.parse::<Expr>()?.into_token_stream()))
        }
    }
}

/// Reads a list whose items are separated by commas.
fn each(
    input: ParseStream<'_>,
    mut item: impl FnMut(ParseStream<'_>) -> syn::Result<()>,
) -> syn::Result<()> {
    while !input.is_empty() {
        item(input)?;
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(())
}

fn word(input: ParseStream<'_>, valid: &str) -> syn::Result<Ident> {
    Ident::parse_any(input)
        .map_err(|error| Error::new(error.span(), format!("expected an option: {valid}")))
}

fn unknown(word: &Ident, valid: &str) -> Error {
    let message = format!("`{word}` is not an option here; expected {valid}");
    Error::new(word.span(), message)
}

fn repeated(word: &Ident) -> Error {
    Error::new(word.span(), format!("`{word}` is given twice; keep one"))
}

fn once<T>(slot: &mut Option<T>, word: &Ident, value: T) -> syn::Result<()> {
    match slot.replace(value) {
        Some(_) => Err(repeated(word)),
        None => Ok(()),
    }
}

fn value<T: Parse>(input: ParseStream<'_>, word: &Ident, sample: &str) -> syn::Result<T> {
    match input.parse::<Option<Token![=]>>()? {
        Some(_) => input.parse(),
        None => Err(Error::new(
            word.span(),
            format!("write `{word} = {sample}`"),
        )),
    }
}

fn flag(input: ParseStream<'_>) -> syn::Result<bool> {
    match input.parse::<Option<Token![=]>>()? {
        Some(_) => Ok(input.parse::<LitBool>()?.value),
        None => Ok(true),
    }
}

fn seconds(literal: &LitInt) -> syn::Result<u64> {
    match literal.base10_parse() {
        Ok(seconds @ 1..) => Ok(seconds),
        _ => Err(Error::new(literal.span(), "a timeout is 1 second or more")),
    }
}

/// Reads `(item, item)`, which must not be empty.
fn list(
    input: ParseStream<'_>,
    word: &Ident,
    sample: &str,
    item: impl FnMut(ParseStream<'_>) -> syn::Result<()>,
) -> syn::Result<()> {
    if input.peek(token::Paren) {
        let content;
        syn::parenthesized!(content in input);
        if !content.is_empty() {
            return each(&content, item);
        }
    }
    Err(Error::new(word.span(), format!("write `{word}({sample})`")))
}

/// Parses a name: an identifier, or a string such as `"body.owner"`.
fn name(input: ParseStream<'_>) -> syn::Result<LitStr> {
    let advice = "expected a name; put quotes around one that is no identifier, as in \"body.id\"";
    if input.peek(LitStr) {
        return input.parse();
    }
    let ident = Ident::parse_any(input).map_err(|error| Error::new(error.span(), advice))?;
    if input.peek(Token![.]) || input.peek(Token![-]) {
        return Err(Error::new(ident.span(), advice));
    }
    Ok(LitStr::new(&ident.unraw().to_string(), ident.span()))
}

fn names(input: ParseStream<'_>, word: &Ident) -> syn::Result<Vec<LitStr>> {
    let mut names = Vec::new();
    list(input, word, "first, second", |input| {
        names.push(name(input)?);
        Ok(())
    })?;
    Ok(names)
}

fn constants(input: ParseStream<'_>, word: &Ident) -> syn::Result<Vec<(LitStr, TokenStream)>> {
    let mut constants = Vec::new();
    list(input, word, "argument = value", |input| {
        let name = name(input)?;
        if input.parse::<Option<Token![=]>>()?.is_none() {
            let message = format!("write `{} = value`", name.value());
            return Err(Error::new(name.span(), message));
        }
        constants.push((name, input.parse::<Json>()?.0));
        Ok(())
    })?;
    Ok(constants)
}

fn completers(input: ParseStream<'_>, word: &Ident) -> syn::Result<Vec<(LitStr, Expr)>> {
    let mut completers = Vec::new();
    list(input, word, "argument = handler", |input| {
        let name = name(input)?;
        if input.parse::<Option<Token![=]>>()?.is_none() {
            let message = format!("write `{} = handler`", name.value());
            return Err(Error::new(name.span(), message));
        }
        completers.push((name, input.parse()?));
        Ok(())
    })?;
    Ok(completers)
}

fn argument(input: ParseStream<'_>, introduction: &Ident) -> syn::Result<Setting> {
    let sample = "\"name\", description = \"..\"";
    let mut subject = None;
    let mut options = ArgumentOptions::default();
    list(input, introduction, sample, |input| {
        if subject.is_some() {
            return options.set(&word(input, ARGUMENT_OPTIONS)?, input, ARGUMENT_OPTIONS);
        }
        subject = Some(name(input)?);
        if input.peek(Token![=]) {
            let message = format!("its name comes first: `{introduction}({sample})`");
            return Err(Error::new(introduction.span(), message));
        }
        Ok(())
    })?;
    let subject = subject.expect("a list is never empty");
    Ok(Setting::Argument(subject, options))
}
