//! Drives the bridge in process, as a client and a browser would. No test here reaches another machine.

#[cfg(unix)]
mod certificates;
mod consent;
mod documents;
mod keys;
mod login;
mod one_person;
mod pages;
mod provider;
mod redirects;
mod start_up;
mod store;
mod strangers;
mod support;
mod tokens;
mod vendors;
