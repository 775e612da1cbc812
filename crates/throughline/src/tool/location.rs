/// Where a value goes. When names collide, the earlier location keeps the plain one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Location {
    BodyField,
    Query,
    Path,
    Header,
    Cookie,
    WholeBody,
}
