//! The option that allows a reload.

use super::Mcp;

impl Mcp {
    /// Allows [`App::reload`](crate::App::reload), and tells clients that the lists may change: the
    /// capabilities say `listChanged`, and `subscriptions/listen` and the legacy GET stream are served.
    ///
    /// Those streams stay open, so call [`App::end_subscriptions`](crate::App::end_subscriptions)
    /// when a graceful shutdown begins.
    pub fn reloadable(self) -> Self {
        self.__reloadable(true)
    }

    /// For the `throughline` program, which can always be reloaded but says so only on request. Not a
    /// public API.
    #[doc(hidden)]
    pub fn __reloadable(mut self, announces_changes: bool) -> Self {
        self.announces_changes = Some(announces_changes);
        self
    }

    /// Says that a reload with this `Mcp` only brings new versions of documents, which nobody has looked
    /// at. Whatever in them would let a caller do more than before is then held back, and logged.
    pub fn unattended(mut self) -> Self {
        self.rules.is_refresh = true;
        self
    }
}
