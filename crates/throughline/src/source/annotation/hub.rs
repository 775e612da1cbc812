//! Describes the parameters of a hub method. `throughline-signalr` has already told them apart, as
//! `OfArgument`, `OfGuard` and so on.

use serde::de::DeserializeOwned;
use throughline_signalr::embedding::{OfArgument, OfContext, OfGuard, OfOtherState, OfStream};

use super::{Argument, InputKind, SourceLine, probe::HasSchema};

/// Every marked hub method in the program, with the name of its hub.
#[linkme::distributed_slice]
pub static THROUGHLINE_HUB_METHODS: [(SourceLine, &'static str)];

/// A kind of parameter.
pub trait Parameter {
    /// What a caller gives for it, or `()` if it is no input.
    type Value;

    fn without_schema() -> Argument;
}

impl<T: DeserializeOwned> Parameter for OfArgument<T> {
    type Value = T;

    fn without_schema() -> Argument {
        Argument {
            kind: Some(InputKind::Json),
            // SignalR has no optional arguments, so one that is left out is sent as null.
            is_optional: serde_json::from_str::<T>("null").is_ok(),
            ..Argument::other::<T>()
        }
    }
}

impl<T> Parameter for OfStream<T> {
    type Value = Vec<T>;

    fn without_schema() -> Argument {
        Argument {
            kind: Some(InputKind::Json),
            ..Argument::other::<Vec<T>>()
        }
    }
}

macro_rules! not_inputs {
    ($($kind:ident $(<$parameter:ident>)? => $name:ty),*) => {$(
        impl$(<$parameter>)? Parameter for $kind$(<$parameter>)? {
            type Value = ();

            fn without_schema() -> Argument {
                Argument::other::<$name>()
            }
        }
    )*};
}

not_inputs!(OfContext => throughline_signalr::Context, OfGuard<T> => T, OfOtherState<T> => T);

pub fn describe<P: Parameter<Value: HasSchema>>(parameter: P) -> Argument {
    describe_like::<P::Value>(parameter)
}

pub fn describe_like<Like: HasSchema>(parameter: impl Parameter) -> Argument {
    let argument = ignore(parameter);
    Argument {
        schema: argument.kind.map(|_| Like::schema as _),
        is_ignored: false,
        ..argument
    }
}

pub fn ignore<P: Parameter>(_: P) -> Argument {
    Argument {
        is_ignored: true,
        ..P::without_schema()
    }
}
