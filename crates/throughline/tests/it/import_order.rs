//! Each folder of the library imports only from those above it in the table of docs/architecture.md.

use std::{
    fs,
    path::{Path, PathBuf},
};

use proc_macro2::{TokenStream, TokenTree};

fn documented_order() -> Vec<String> {
    let page = include_str!("../../../../docs/architecture.md");
    let rows = page.lines().filter_map(|line| line.strip_prefix("| `"));
    let folders = rows.filter_map(|row| Some(row.split_once("/` |")?.0.to_owned()));
    folders.collect()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap();
    let paths = paths.map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| match path.is_dir() {
            true => files_under(&path),
            false => vec![path],
        })
        .collect()
}

/// The first segment of each path that starts at the crate's root, as in `crate::a` and `crate::{a, b::c}`.
fn imported(code: TokenStream) -> Vec<String> {
    let tokens: Vec<_> = code.into_iter().collect();
    let mut names = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match (token, tokens.get(index + 3)) {
            (TokenTree::Group(group), _) => names.extend(imported(group.stream())),
            (TokenTree::Ident(word), Some(TokenTree::Group(list))) if word == "crate" => {
                let list: Vec<_> = list.stream().into_iter().map(|it| it.to_string()).collect();
                let paths = list.split(|token| token == ",");
                names.extend(paths.filter_map(|path| path.first().cloned()));
            }
            (TokenTree::Ident(word), Some(name)) if word == "crate" => names.push(name.to_string()),
            _ => {}
        }
    }
    names
}

#[test]
fn both_forms_of_import_are_found() {
    let code = "use crate::{a::{x, y}, b}; pub(crate) fn f() { crate::c::g() } // crate::d";
    assert_eq!(imported(code.parse().unwrap()), ["a", "b", "c"]);
}

#[test]
fn imports_run_one_way() {
    let (order, source) = (documented_order(), Path::new("src"));
    let mut faults = Vec::new();
    for file in files_under(source) {
        let folder = file.iter().nth(1).unwrap().to_str().unwrap();
        if folder == "lib.rs" {
            continue;
        }
        let rank = order.iter().position(|name| name == folder);
        let rank = rank.unwrap_or_else(|| panic!("docs/architecture.md does not list {folder}"));
        let text = fs::read_to_string(&file).unwrap();
        // Unit tests may use the whole public API.
        let code = text.split("#[cfg(test)]").next().unwrap();
        for name in imported(code.parse().unwrap()) {
            // An exported macro is named at the crate's root, wherever it is written.
            let is_own_macro = code.contains(&format!("macro_rules! {name} "));
            if !order[..=rank].contains(&name) && !is_own_macro {
                faults.push(format!("{} imports crate::{name}", file.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
