use std::{
    any::{TypeId, type_name},
    sync::Arc,
};

use axum::{
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    handler::Layered,
    response::{IntoResponse, Response},
};
use futures_util::future::BoxFuture;

use crate::{
    operation::Coverage,
    source::{
        annotation::{self, Annotation, Described},
        shadow,
    },
};

/// A handler whose extractors can be run without its body.
///
/// Functions, closures, constant responses and their layered forms implement it. `K` only tells
/// those cases apart. Route any other handler with `axum::routing`.
#[diagnostic::on_unimplemented(
    note = "Consider using `#[axum::debug_handler]` to improve the error message",
    note = "a handler of a generic or custom type cannot be a tool: route it with `axum::routing` instead"
)]
pub trait Inspect<T, S, K> {
    #[doc(hidden)]
    fn inspect_type() -> Inspection<S>;

    #[doc(hidden)]
    fn inspect(&self) -> Inspection<S> {
        Self::inspect_type()
    }
}

/// Runs a handler's extractors in order, and answers as a stub if none rejects the request. The
/// `u16` has one bit for each argument, and an argument whose bit is set is skipped.
type Guards<S> = fn(Request, S, u16) -> BoxFuture<'static, Response>;

/// What the types of a handler reveal. Other crates cannot make one, so they cannot implement
/// [`Inspect`].
#[derive(Debug)]
pub struct Inspection<S> {
    pub(super) annotation: Option<Arc<Annotation>>,
    pub(super) guards: Guards<S>,
    pub(super) body_argument: Option<usize>,
    /// The name of the function's type, if it is a function.
    pub(super) function: &'static str,
    pub(super) coverage: Coverage,
    /// A bit for each argument that is axum's own `Path` or `Query`.
    url_arguments: u16,
}

impl<S> Inspection<S> {
    /// A bit for each extractor that reads a tool's arguments. A dry run has none, so it skips these.
    ///
    /// Without an attribute, only the body extractor and axum's `Path` and `Query` are known to be
    /// inputs. Any other extractor may leave something in the request's extensions that a later
    /// guard needs. If it fails, the dry run must end there, or that guard would refuse wrongly.
    ///
    /// Behind `Handler::layer`, any extractor may need what that layer adds, and a dry run skips the
    /// layer. So a handler that only a document can publish has all of its extractors skipped.
    pub(super) fn inputs(&self) -> u16 {
        let needs_document = (self.annotation.as_ref()).is_none_or(|marked| marked.is_in_document);
        if needs_document && self.coverage == Coverage::WithoutHandlerLayer {
            return u16::MAX;
        }
        let declared = self.annotation.iter().flat_map(|marked| &marked.arguments);
        let declared = bits(declared.map(|argument| argument.kind.is_some()));
        declared | self.url_arguments | self.body_argument.map_or(0, |position| 1 << position)
    }

    /// For a handler that has no extractors, and may or may not be a function.
    ///
    /// Under `Handler::layer`, only the function's name can be found. That is enough for
    /// `#[mcp_ignore]`. A `#[mcp_tool]` is not found, and `build` warns that it is not routed.
    pub(super) fn by_name<H: 'static>() -> Self {
        let mut inspection = Self::without_arguments(annotation::of::<H>());
        inspection.function = type_name::<H>();
        while let Some(inner) = under_layer(inspection.function) {
            inspection.function = inner;
            inspection.coverage = Coverage::WithoutHandlerLayer;
        }
        inspection
    }

    fn without_arguments(annotation: Option<Arc<Annotation>>) -> Self {
        Self {
            annotation,
            guards: |_, _, _| Box::pin(async { shadow::reached() }),
            body_argument: None,
            function: "",
            coverage: Coverage::Full,
            url_arguments: 0,
        }
    }
}

fn bits(flags: impl Iterator<Item = bool>) -> u16 {
    let flags = flags.zip(0..u16::BITS);
    flags.fold(0, |bits, (flag, position)| {
        bits | u16::from(flag) << position
    })
}

/// What follows the opening `<` of `name`, if that names the same generic type as `T`.
fn inside<T>(name: &str) -> Option<&str> {
    let (outer, _) = type_name::<T>().split_once('<')?;
    name.strip_prefix(outer)?.strip_prefix('<')
}

/// The name of `H`, if `name` is that of a `Layered<L, H, T, S>`.
fn under_layer(name: &str) -> Option<&str> {
    let (mut depth, mut previous) = (0, ' ');
    let mut parameters = inside::<Layered<(), (), (), ()>>(name)?.split(|character| {
        match character {
            '<' | '(' | '[' => depth += 1,
            '>' if previous == '-' => {}
            '>' | ')' | ']' => depth -= 1,
            _ => {}
        }
        previous = character;
        character == ',' && depth == 0
    });
    parameters.nth(1).map(str::trim)
}

/// Generic code cannot ask whether a type is `Path<_>`, so this compares the names of types.
fn reads_url(argument: &str) -> bool {
    let wrapped = inside::<Option<()>>(argument)
        .or_else(|| inside::<axum_extra::extract::WithRejection<(), ()>>(argument));
    wrapped.is_some_and(reads_url)
        || inside::<Path<()>>(argument).is_some()
        || inside::<Query<()>>(argument).is_some()
        || inside::<axum_extra::extract::Query<()>>(argument).is_some()
}

fn url_arguments(arguments: &[&str]) -> u16 {
    bits(arguments.iter().copied().map(reads_url))
}

#[derive(Debug)]
pub enum Function {}

#[derive(Debug)]
pub enum Constant {}

#[derive(Debug)]
pub enum Custom {}

#[diagnostic::do_not_recommend]
impl<H: IntoResponse, T, S> Inspect<T, S, Constant> for H {
    fn inspect_type() -> Inspection<S> {
        Inspection::without_arguments(None)
    }
}

/// `MethodRouter` and most hand-written implementations of `Handler<T, S>` use `()` for `T`.
#[diagnostic::do_not_recommend]
impl<H, S> Inspect<(), S, Custom> for H {
    fn inspect_type() -> Inspection<S> {
        Inspection {
            coverage: Coverage::WithoutCustomHandler,
            ..Inspection::without_arguments(None)
        }
    }
}

#[diagnostic::do_not_recommend]
impl<L, H: Inspect<T, S, K>, T, S, K> Inspect<T, S, (K,)> for Layered<L, H, T, S> {
    fn inspect_type() -> Inspection<S> {
        Inspection {
            coverage: Coverage::WithoutHandlerLayer,
            ..H::inspect_type()
        }
    }
}

#[diagnostic::do_not_recommend]
impl<H: Inspect<T, S, K>, T, S, K> Inspect<T, S, (K,)> for Described<H> {
    fn inspect_type() -> Inspection<S> {
        H::inspect_type()
    }

    fn inspect(&self) -> Inspection<S> {
        let inspection = H::inspect_type();
        let mut annotation = self.annotation.clone();
        // `tool!` sees the types of a function's arguments, but not their `#[mcp_ignore]`. So if the
        // function has `#[mcp_tool]` too, its arguments are used, unless `openapi` left them bare.
        if let Some(own) = inspection.annotation.as_ref()
            && !own.is_in_document
        {
            let annotation = Arc::make_mut(&mut annotation);
            annotation.arguments.clone_from(&own.arguments);
            annotation.returned = own.returned;
        }
        Inspection {
            annotation: (!annotation::is_ignored(inspection.function)).then_some(annotation),
            ..inspection
        }
    }
}

#[diagnostic::do_not_recommend]
impl<F: FnOnce() -> R + 'static, R, S> Inspect<((),), S, Function> for F {
    fn inspect_type() -> Inspection<S> {
        Inspection {
            function: type_name::<F>(),
            ..Inspection::without_arguments(annotation::of::<F>())
        }
    }
}

/// Whether `M`, from `FromRequest<S, M>`, is axum's marker for extractors that consume the body. The
/// marker is private, so it is taken from `Request`, which is known to be such an extractor.
fn marks_body<M: 'static>() -> bool {
    fn marker_of<M: 'static>() -> TypeId
    where
        Request: FromRequest<(), M>,
    {
        TypeId::of::<M>()
    }
    TypeId::of::<M>() == marker_of()
}

macro_rules! inspect_functions {
    ([$($leading:ident)*]) => {};
    ([$($leading:ident)*] $last:ident $($later:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<F, R, S, M, $($leading,)* $last> Inspect<(M, $($leading,)* $last), S, Function> for F
        where
            F: FnOnce($($leading,)* $last) -> R + 'static,
            S: Send + Sync + 'static,
            M: 'static,
            $($leading: FromRequestParts<S> + Send,)*
            $last: FromRequest<S, M> + Send,
        {
            #[allow(unused_mut)]
            fn inspect_type() -> Inspection<S> {
                let last = <[&str]>::len(&[$(stringify!($leading)),*]);
                Inspection {
                    annotation: annotation::of::<F>(),
                    function: type_name::<F>(),
                    body_argument: marks_body::<M>().then_some(last),
                    coverage: Coverage::Full,
                    url_arguments: url_arguments(&[$(type_name::<$leading>(),)* type_name::<$last>()]),
                    guards: |request, state, mut skipped| Box::pin(async move {
                        let (mut parts, body) = request.into_parts();
                        $(
                            if skipped & 1 == 0
                                && let Err(rejection) = $leading::from_request_parts(&mut parts, &state).await
                            {
                                return shadow::rejected(type_name::<$leading>(), rejection.into_response());
                            }
                            skipped >>= 1;
                        )*
                        if skipped & 1 == 0
                            && let Err(rejection) = $last::from_request(Request::from_parts(parts, body), &state).await
                        {
                            return shadow::rejected(type_name::<$last>(), rejection.into_response());
                        }
                        shadow::reached()
                    }),
                }
            }
        }

        inspect_functions!([$($leading)* $last] $($later)*);
    };
}

inspect_functions!([] T1 T2 T3 T4 T5 T6 T7 T8 T9 T10 T11 T12 T13 T14 T15 T16);
