//! What outlives a reload. A part of the server asks for its counts and caches here, by a key, and gets
//! those that the version before it had under that key. Whatever a version does not ask for is dropped.

use std::{any::Any, sync::Arc};

/// A key together with its value. The pair's type is part of the key.
type Kept = Arc<dyn Any + Send + Sync>;

#[derive(Default)]
pub(crate) struct Lasting {
    inherited: Vec<Kept>,
    kept: Vec<Kept>,
}

impl Lasting {
    /// The store for building the next version. A build that fails leaves this one as it is.
    pub(crate) fn handed_on(&self) -> Self {
        Self {
            inherited: self.kept.clone(),
            kept: Vec::new(),
        }
    }

    /// Frees what the new version has not asked for.
    pub(crate) fn settle(&mut self) {
        self.inherited.clear();
    }

    /// The value under `key`, which `make` gives the first time. Clones of the value must share its
    /// state. Put into the key each setting whose change must start it afresh.
    pub(crate) fn keep<K, V>(&mut self, key: K, make: impl FnOnce() -> V) -> V
    where
        K: PartialEq + Send + Sync + 'static,
        V: Clone + Send + Sync + 'static,
    {
        let find = |list: &[Kept]| {
            let mut pairs = list.iter().filter_map(|pair| pair.downcast_ref::<(K, V)>());
            pairs.find(|pair| pair.0 == key).map(|pair| pair.1.clone())
        };
        if let Some(value) = find(&self.kept) {
            return value;
        }
        let value = find(&self.inherited).unwrap_or_else(make);
        self.kept.push(Arc::new((key, value.clone())));
        value
    }
}

#[test]
fn a_value_lasts_while_each_version_asks_for_it() {
    let mut first = Lasting::default();
    assert_eq!((first.keep("a", || 1), first.keep("b", || 2)), (1, 2));
    let mut second = first.handed_on();
    assert_eq!(
        (second.keep("a", || 3), second.keep("a", || "text")),
        (1, "text")
    );
    let mut third = second.handed_on();
    assert_eq!((third.keep("a", || 4), third.keep("b", || 5)), (1, 5));
}
