//! `[[rules]]`, as far as no server is needed.

use crate::program::Folder;

const APIS: &str = "
[apis.shop]
openapi = 'shop.yaml'
base_url = 'http://127.0.0.1:9'
select.tags = ['pets']

[apis.old]
openapi = 'shop.yaml'
base_url = 'http://127.0.0.1:9'
select.tags = ['orders']

[[rules]]
apis = ['shop']
timeout_seconds = 5
";

fn folder_with(rule: &str) -> Folder {
    let folder = Folder::new();
    folder.write("team.toml", format!("{APIS}\n[[rules]]\n{rule}"));
    folder
}

#[test]
fn a_mistake_names_its_rule() {
    for (rule, flags, word) in [
        ("scopes = ['write']", "", "[gate]"),
        ("claims.roles = 'admin'", "--stdio", "standard input"),
        ("tags = ['pets']", "", "no effect"),
        ("apis = ['shp']\nconfirm = true", "", "`[apis.shp]`"),
        (
            "apis = ['old']\ntags = ['pets']\nconfirm = true",
            "",
            "`pets`",
        ),
        ("methods = ['DELETE']\nconfirm = true", "", "matches no"),
        ("exclude = ['stats']", "", "`stats`"),
        ("drop = ['**.email']", "", "not a path"),
        ("keep = ['*.id']", "", "wildcard"),
        ("operations = ['shop_adPet']\nconfirm = true", "", "addPet"),
        ("writes = true\nread_only = true", "", "split it"),
        ("paths = ['/v1/pets']\nconfirm = true", "", "base path"),
    ] {
        let line = format!("check --config team.toml {flags}");
        folder_with(rule).assert_fails(&line, &["rule 2: ", word]);
    }
    folder_with("claim.roles = 'admin'").assert_fails("tools --config team.toml", &["`claim`"]);
}

#[test]
fn the_terminal_has_a_rules_options_and_needs_no_token() {
    let rule = "tags = ['pets']\nclaims.roles = 'admin'\nconfirm = true\nconstants.status = 'sold'";
    let folder = folder_with(rule);
    let flags = "--config team.toml";
    assert_eq!(
        folder.names(flags),
        "old_listOrders shop_addPet shop_listPets"
    );
    let (request, _) = folder.output(&format!("call shop_listPets --dry-run {flags}"));
    assert!(request.contains("/pets?status=sold"), "{request}");
    folder.assert_fails(&format!("call shop_listPets {flags}"), &["--yes"]);
    // Both rules are for an API that this call does not load.
    folder.output(&format!("call old_listOrders --dry-run {flags}"));
}
