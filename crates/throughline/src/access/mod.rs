//! Who may reach the endpoint, which parts of their request are forwarded, and which tools they see.

mod admission;
mod caller;
mod challenge;
mod demands;
mod forwarding;
mod gate;
#[cfg(feature = "jwt")]
pub mod jwt;
mod lister;
mod oauth;
mod principal;
mod stranger;
mod verdict;
mod visibility;

pub(crate) use admission::Admission;
pub use admission::Anonymous;
pub(crate) use caller::Caller;
pub(crate) use challenge::{Challenge, Challenger};
pub(crate) use forwarding::random_value;
pub(crate) use forwarding::{
    COPY_SOCKET_ADDRESS, CopyExtension, Forwarding, Visitor, copy_extension,
};
pub(crate) use gate::Gate;
pub(crate) use lister::{Busy, Lister};
pub use oauth::OAuth;
pub(crate) use oauth::ResourceMetadata;
pub use principal::Principal;
pub(crate) use stranger::StrangerRefusal;
pub(crate) use verdict::Verdict;
pub use visibility::Visibility;
pub(crate) use visibility::{Hides, Hiding};
