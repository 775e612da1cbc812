//! The option that allows a reload.

use super::Mcp;

impl Mcp {
    /// Allows [`App::reload`](crate::App::reload), and tells clients that the lists may change: the
    /// capabilities say `listChanged`, and `subscriptions/listen` and the legacy GET stream are served.
    ///
    /// Those streams stay open, so call [`App::end_subscriptions`](crate::App::end_subscriptions)
    /// when a graceful shutdown begins.
    pub fn reloadable(mut self) -> Self {
        self.is_reloadable = true;
        self
    }

    /// Whether a [reloadable](Self::reloadable) server tells clients that the lists may change. Default:
    /// true. Each client that is told holds a stream open, so turn it off where open streams cost money.
    pub fn list_changed(mut self, is_announced: bool) -> Self {
        self.announces_changes = is_announced;
        self
    }

    /// Says that a reload with this `Mcp` only brings new versions of documents, which nobody has looked
    /// at. Whatever in them would let a caller do more than before is then held back, and logged.
    pub fn unattended(mut self) -> Self {
        self.tools.is_refresh = true;
        self
    }
}
