use crate::program::Folder;

#[test]
fn the_table_has_routes_sizes_and_warnings() {
    let (table, errors) = Folder::new().output("tools --openapi shop.yaml");
    let row = table
        .lines()
        .find(|line| line.starts_with("listPets"))
        .unwrap();
    let size = r#"{"type":"object","properties":{"status":{"type":"string"}}}"#
        .len()
        .to_string();
    assert_eq!(
        row.split_whitespace().collect::<Vec<_>>(),
        ["listPets", "GET", "/pets", &size, "0"]
    );
    assert!(table.contains("3 tools"), "{table}");
    assert!(
        table.contains("warning: shop.yaml#/paths/~1orders/post: skipped"),
        "{table}"
    );
    assert_eq!(errors, "");
}

#[test]
fn with_json_the_warnings_go_to_standard_error() {
    let (listing, errors) = Folder::new().output("tools --openapi shop.yaml --json");
    assert!(listing.starts_with(r#"{"tools":[{"#) && !listing.contains("skipped"));
    assert_eq!(errors.matches("~1orders/post: skipped").count(), 1);
}

#[test]
fn everything_is_published_unless_flags_select() {
    let folder = Folder::new();
    for (flags, names) in [
        ("", "addPet listOrders listPets"),
        ("--tag pets", "addPet listPets"),
        ("--marked --operation listOrders", "addPet listOrders"),
        ("--path /pets --method get", "listPets"),
        (
            "--exclude-tag orders --exclude-operation addPet",
            "listPets",
        ),
        ("--exclude-path /pets", "listOrders"),
        ("--read-only", "listOrders listPets"),
        (
            "--search",
            "call_for_each call_read_tool call_write_tool describe_tool query_data search_tools",
        ),
    ] {
        let mut found: Vec<_> = folder
            .names(&format!("--openapi shop.yaml {flags}"))
            .split(' ')
            .map(String::from)
            .collect();
        found.sort();
        assert_eq!(found.join(" "), names, "{flags}");
    }
    folder.assert_fails(
        "tools --openapi shop.yaml --tag pet",
        &["`pet`", "pets, orders"],
    );
    folder.assert_fails(
        "tools --openapi shop.yaml --marked --read-only",
        &["read-only"],
    );
}

#[test]
fn a_document_cannot_steer_the_terminal() {
    let folder = Folder::new();
    folder.write(
        "odd.json",
        r#"{"openapi": "3.1.0", "paths": {"\u001b[2J": {"get": {}}}}"#,
    );
    let (table, _) = folder.output("tools --openapi odd.json");
    assert!(
        table.contains("[2J") && !table.contains('\x1b'),
        "{table:?}"
    );
}
