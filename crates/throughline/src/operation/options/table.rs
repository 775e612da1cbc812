//! Makes all that a tool option needs from its one row.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

/// The type of a plain option's field.
pub(super) trait Field: Default + PartialEq {
    /// What one call of the setter gives.
    type Item;
    /// How `x-mcp` and settings files write it.
    type Written;

    fn put(&mut self, item: impl Into<Self::Item>);
    fn read(written: Self::Written) -> Self;
    /// A later value replaces this one, and a later list adds to it.
    fn merge(&mut self, later: Self);
}

/// A value of which an option holds at most one.
pub(super) trait Single: PartialEq + Sized {
    type Written: Into<Self>;
}

impl Single for bool {
    type Written = Self;
}

impl Single for u64 {
    type Written = Self;
}

impl Single for String {
    type Written = Self;
}

impl Single for Duration {
    type Written = Seconds;
}

impl<T: Single> Field for Option<T> {
    type Item = T;
    type Written = Option<T::Written>;

    fn put(&mut self, item: impl Into<T>) {
        *self = Some(item.into());
    }

    fn read(written: Self::Written) -> Self {
        written.map(Into::into)
    }

    fn merge(&mut self, later: Self) {
        *self = later.or(self.take());
    }
}

impl Field for Vec<String> {
    type Item = String;
    type Written = Self;

    fn put(&mut self, item: impl Into<String>) {
        self.push(item.into());
    }

    fn read(written: Self) -> Self {
        written
    }

    fn merge(&mut self, later: Self) {
        self.extend(later);
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(with = "f64")]
pub(super) struct Seconds(Duration);

impl TryFrom<f64> for Seconds {
    type Error = &'static str;

    fn try_from(seconds: f64) -> Result<Self, Self::Error> {
        let time = Duration::try_from_secs_f64(seconds);
        time.map(Self)
            .map_err(|_| "a time in seconds must be a positive number")
    }
}

impl From<Seconds> for Duration {
    fn from(seconds: Seconds) -> Self {
        seconds.0
    }
}

/// A list that narrows a choice. An empty one would narrow nothing, which is the opposite of what it seems to say.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(try_from = "Option<Vec<String>>")]
#[schemars(with = "Vec<String>")]
pub(super) struct Narrowing(Vec<String>);

impl TryFrom<Option<Vec<String>>> for Narrowing {
    type Error = &'static str;

    fn try_from(list: Option<Vec<String>>) -> Result<Self, Self::Error> {
        match list {
            Some(list) if list.is_empty() => Err(
                "an empty `include` or `keep` would choose everything; name what is meant, or remove the key",
            ),
            list => Ok(Self(list.unwrap_or_default())),
        }
    }
}

impl IntoIterator for Narrowing {
    type Item = String;
    type IntoIter = std::vec::IntoIter<String>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// Among the rules that cover a tool. What they say together then replaces the tool's own value.
pub(super) fn true_wins(rules: &[&Option<bool>], _own: &Option<bool>) -> Option<bool> {
    rules.iter().filter_map(|value| **value).max()
}

/// The same, for an option whose careful value is false.
pub(super) fn false_wins(rules: &[&Option<bool>], _own: &Option<bool>) -> Option<bool> {
    rules.iter().filter_map(|value| **value).min()
}

/// No rule can raise the tool's own value.
pub(super) fn shortest<T: Copy + Ord>(rules: &[&Option<T>], own: &Option<T>) -> Option<T> {
    rules.iter().filter_map(|value| **value).chain(*own).min()
}

pub(super) fn all_of<List: Clone + Field>(rules: &[&List], _own: &List) -> List {
    let mut all = List::default();
    rules.iter().for_each(|list| all.merge((*list).clone()));
    all
}

macro_rules! options {
    (
        plain {$(
            $(#[$doc:meta])*
            $name:ident $(as $key:literal)? ($argument:ident: $argument_type:ty): $field:ty
            $(, in_rules: $combine:expr $(, restricts: $restricts:expr)?)?;
        )*}
        further_keys { $($(#[$key_doc:meta])* $further_key:ident: $written:ty => $setter:expr;)* }
        further_fields { $($(#[$field_doc:meta])* $further_field:ident: $further_type:ty,)* }
    ) => {
        /// How one tool looks: the options of [`#[mcp_tool]`](crate::mcp_tool), as a value.
        ///
        /// Options refer to an argument by the name that it has before any renaming. They deserialize from
        /// the form that `x-mcp` has in a document, and an unknown key is an error.
        #[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
        #[serde(from = "WrittenOptions")]
        #[schemars(with = "WrittenOptions")]
        #[must_use]
        pub struct ToolOptions {
            $(pub(crate) $name: $field,)*
            $($(#[$field_doc])* pub(crate) $further_field: $further_type,)*
        }

        #[derive(Default, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, deny_unknown_fields, expecting = "a tool's options")]
        struct WrittenOptions {
            $(
                $(#[$doc])*
                $(#[serde(rename = $key)])?
                $(#[schemars(extend("x-in-rules" = options!(@has $combine)))])?
                $name: <$field as table::Field>::Written,
            )*
            $($(#[$key_doc])* $further_key: $written,)*
        }

        impl From<WrittenOptions> for ToolOptions {
            fn from(written: WrittenOptions) -> Self {
                let options = Self { $($name: table::Field::read(written.$name),)* ..Self::default() };
                $(let options = written.$further_key.into_iter().fold(options, $setter);)*
                options
            }
        }

        impl ToolOptions {
            /// Options that change nothing.
            pub fn new() -> Self {
                Self::default()
            }

            $(
                $(#[$doc])*
                pub fn $name(mut self, $argument: $argument_type) -> Self {
                    table::Field::put(&mut self.$name, $argument);
                    self
                }
            )*

            /// Takes the plain options of `later`.
            fn merge_plain(&mut self, later: &mut Self) {
                $(table::Field::merge(&mut self.$name, std::mem::take(&mut later.$name));)*
            }

            /// What the rules say together about the plain options of a tool that has `own`.
            pub(crate) fn plain_of_rules(rules: &[&Self], own: &Self) -> Self {
                let mut combined = Self::default();
                $($(
                    let combine: fn(&[&$field], &$field) -> $field = $combine;
                    let values: Vec<_> = rules.iter().map(|rule| &rule.$name).collect();
                    combined.$name = combine(&values, &own.$name);
                )?)*
                combined
            }

            /// Names a plain option that is given, and that no rule may give.
            pub(crate) fn plain_for_one_tool(&self) -> Option<&'static str> {
                let all = [$((stringify!($name), !options!(@has $($combine)?) && self.$name != <$field>::default())),*];
                all.into_iter().find_map(|(name, is_misplaced)| is_misplaced.then_some(name))
            }

            pub(crate) fn plain_restricts(&self) -> bool {
                let mut restricts = false;
                $($($(
                    let test: fn(&$field) -> bool = $restricts;
                    restricts |= test(&self.$name);
                )?)?)*
                restricts
            }
        }
    };
    (@has) => { false };
    (@has $combine:expr) => { true };
}

pub(super) use options;
