/// Which of an operation's guards a dry run can ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Coverage {
    /// All of them: the route's layers and the handler's extractors.
    Full,
    /// All but a layer that was added with `Handler::layer`, which cannot run without the handler.
    WithoutHandlerLayer,
    /// Only the layers around a handler that is not a function, whose own guards are unknown.
    WithoutCustomHandler,
    /// Only the layers around the whole router, because the handler has no stub.
    OuterLayers,
    /// None, because the handler has no stub.
    NoStub,
    /// None, because the operation belongs to another server.
    Remote,
}

impl Coverage {
    pub(crate) fn has_dry_run(self) -> bool {
        !matches!(self, Self::NoStub | Self::Remote)
    }

    /// What a listing cannot see, and what the author can do about it.
    pub(crate) fn gap(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Full => None,
            Self::WithoutHandlerLayer => Some((
                "a dry run skips a layer that is on the handler itself",
                "write `get(handler).layer(..)` in place of `get(handler.layer(..))`",
            )),
            Self::WithoutCustomHandler => Some((
                "a dry run cannot look inside a nested `MethodRouter` or a hand-written `Handler`",
                "route a function, and guard it with its extractors or with `get(handler).route_layer(..)`",
            )),
            Self::OuterLayers | Self::NoStub => Some((
                "a dry run cannot reach the guards of a route that another router made",
                "route the handler by its method with `throughline::routing`, `throughline-utoipa` or `throughline-aide`",
            )),
            Self::Remote => Some((
                "a dry run cannot ask another server",
                "decide with `and_visible_when`",
            )),
        }
    }
}
