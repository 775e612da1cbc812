//! The attributes of `throughline` and `throughline-signalr`. Use them through those crates.
