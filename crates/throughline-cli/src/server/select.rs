//! Gives a selection to the library.

/// `OpenApiTools` and `Rule` have the same methods for it, and no trait in common. A method that is no
/// HTTP method returns an error from the function around this.
macro_rules! select {
    ($type:ty, $start:expr, $select:expr) => {{
        let (mut target, select): ($type, &crate::settings::Select) = ($start, $select);
        if select.marked {
            target = target.marked();
        }
        for name in &select.methods {
            let method = name.to_ascii_uppercase().parse();
            target = target.method(method.map_err(|_| format!("`{name}` is not an HTTP method"))?);
        }
        target = select.tags.iter().fold(target, <$type>::tag);
        target = select.operations.iter().fold(target, <$type>::operation);
        target = select.paths.iter().fold(target, <$type>::path);
        target = select
            .exclude_tags
            .iter()
            .fold(target, <$type>::exclude_tag);
        target = select
            .exclude_operations
            .iter()
            .fold(target, <$type>::exclude_operation);
        select
            .exclude_paths
            .iter()
            .fold(target, <$type>::exclude_path)
    }};
}

pub(super) use select;
