//! Several APIs in one file, and the commands that need no server.

use serde_json::{Value, json};

use crate::program::Folder;

const TWO_APIS: &str = "
[apis.shop]
openapi = '../shop.yaml'
base_url = 'http://127.0.0.1:9/v1'
select.tags = ['pets']
upstream = { bearer_env = 'SHOP_KEY', query_env.key = 'SHOP_KEY' }
tools.addPet.name = 'adopt'

[apis.old]
openapi = '../shop.yaml'
base_url = 'http://127.0.0.1:9/old'
read_only = true
";

const CONFIG: &str = "--config etc/team.toml";

fn folder_with(before: &str, after: &str) -> Folder {
    let folder = Folder::new();
    folder.write("etc/team.toml", format!("{before}\n{TWO_APIS}\n{after}"));
    folder
}

#[test]
fn each_api_has_its_own_settings_and_names_its_tools() {
    let folder = folder_with("", "");
    let named = "old_listOrders old_listPets shop_adopt shop_listPets";
    assert_eq!(folder.names(CONFIG), named);
    assert_eq!(
        folder.names(&format!("{CONFIG} --read-only")),
        "old_listOrders old_listPets shop_listPets"
    );
    assert_eq!(
        folder.names(&format!("{CONFIG} --openapi shop.yaml --marked")),
        format!("addPet {named}")
    );
}

#[test]
fn a_setting_that_no_api_would_get_is_an_error() {
    for (before, flags, word) in [
        ("select.exclude_tags = ['pets']", "", "`[select]`"),
        ("upstream.bearer_env = 'SHOP_KEY'", "", "`[upstream]`"),
        ("tools.addPet.name = 'a'", "", "`[tools]`"),
        ("", "--exclude-tag pets", "`[select]`"),
        ("", "--base-url http://127.0.0.1:9", "--base-url"),
    ] {
        for command in ["tools", "check", "call shop_adopt --dry-run"] {
            let line = format!("{command} {CONFIG} {flags}");
            folder_with(before, "").assert_fails(&line, &[word, "[apis.NAME]"]);
        }
    }
}

#[test]
fn check_fails_for_a_fault_and_names_its_api() {
    let (out, errors) = folder_with("", "").output(&format!("check {CONFIG}"));
    assert_eq!(out, "ok: 4 tools, 1 warning\n");
    assert!(errors.starts_with("warning: old: "), "{errors}");
    folder_with("", "").assert_fails(&format!("check --strict {CONFIG}"), &["skipped"]);
    let (report, _) = folder_with("", "").output(&format!("check --json {CONFIG}"));
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_eq!([&report["ok"], &report["tools"]], [&json!(true), &json!(4)]);

    for apart in [
        "metrics_listen = '127.0.0.2:8765'",
        "listen = '127.0.0.1:0'\nmetrics_listen = '127.0.0.1:0'",
    ] {
        folder_with(apart, "").output(&format!("check {CONFIG}"));
    }

    let oauth = "[apis.old.upstream.oauth]\ntoken_url = 'http://127.0.0.1:9'\nclient_id = 'mcp'";
    let known = format!("{oauth}\nclient_secret_env = 'SHOP_KEY'");
    for (before, after, words) in [
        ("", "listen = 'x'", &["`listen`", "line"][..]),
        ("listen = '0.0.0.0:1'", "", &["--allow-anonymous"]),
        (
            "state_key_env = 'UNSET'",
            "",
            &["`state_key_env`", "not set"],
        ),
        (
            "state_key_env = 'SHOP_KEY'",
            "",
            &["`state_key_env`", "32 or more"],
        ),
        (
            "metrics_listen = '127.0.0.1:8765'",
            "",
            &["`metrics_listen`", "`listen`"],
        ),
        (
            "listen = '127.0.0.1:1'\nmetrics_listen = '0.0.0.0:1'",
            "",
            &["`metrics_listen`", "`listen`"],
        ),
        (
            "audit.file = 'absent/audit.jsonl'",
            "",
            &["`[audit]`", "folder"],
        ),
        (
            "gate.issuer = 'http://127.0.0.1:9'",
            "",
            &["`audience` in `[gate]`"],
        ),
        (
            "gate = { issuer = 'http://127.0.0.1:9', audience = 'shop' }",
            "",
            &["`resource` in `[gate]`"],
        ),
        (
            "",
            "tools.listPet.name = 'a'",
            &["`listPet`", "(there are listPets"],
        ),
        (
            "",
            "select.paths = ['/old/pets']",
            &["base path", "/orders"],
        ),
        ("", "select.tags = ['cats']", &["old: ", "`cats`"]),
        ("", "upstream.bearer_env = 'UNSET'", &["old: ", "UNSET"]),
        (
            "",
            "upstream.forward_headers = ['a b']",
            &["old: ", "`a b`"],
        ),
        (
            "",
            "upstream.forward_headers = ['Host']",
            &["old: ", "`host`"],
        ),
        ("", "[apis.new]", &["new: ", "`openapi`"]),
        (
            "",
            "[apis.new]\nopenapi = 'absent.yaml'",
            &["new: ", "absent.yaml"],
        ),
        (
            "",
            "[apis.new]\nopenapi = '../shop.yaml'",
            &["new: ", "`base_url`"],
        ),
        (
            "",
            "[apis.'a b']\nopenapi = '../shop.yaml'",
            &["a b: ", "letter"],
        ),
        ("", oauth, &["client_secret_env"]),
        (
            "",
            &format!("{oauth}\nclient_secret_env = 'UNSET'"),
            &["old: ", "UNSET"],
        ),
        (
            "",
            &format!("{known}\ngrant = 'password'"),
            &["token_exchange"],
        ),
        (
            "",
            &format!("{known}\ngrant = 'token_exchange'"),
            &["old: ", "--issuer"],
        ),
    ] {
        folder_with(before, after).assert_fails(&format!("check {CONFIG}"), words);
    }
}

#[test]
fn a_dry_run_prints_the_request_and_needs_no_secret() {
    let folder = folder_with("search = true", "upstream.header_env.X-Key = 'UNSET'");
    let line = format!(r#"call {CONFIG} --dry-run shop_listPets {{"status":"a&b"}}"#);
    let (request, _) = folder.output(&line);
    let first = "GET http://127.0.0.1:9/v1/pets?status=a%26b&key=REDACTED\n";
    assert!(request.starts_with(first), "{request}");
    assert!(request.contains("\nauthorization: Bearer REDACTED\n"));

    let (request, _) = folder.output(&format!("call {CONFIG} --dry-run old_listPets --json"));
    let request: Value = serde_json::from_str(&request).unwrap();
    assert_eq!(request["url"], "http://127.0.0.1:9/old/pets");
    let headers = request["headers"].as_array().unwrap();
    assert!(headers.contains(&json!(["x-key", "REDACTED"])));
    assert!(!headers.iter().any(|pair| pair[0] == "authorization"));

    for (rest, word) in [
        ("listPets", "throughline search"),
        ("listPets", "`old_listPets` or `shop_listPets`"),
        ("old_addPet", "no tool"),
        ("shop_listPets {status:1}", "not JSON"),
        ("shop_listPets [1]", "not a JSON object"),
        (r#"shop_listPets {"colour":1}"#, "colour"),
    ] {
        folder.assert_fails(&format!("call {CONFIG} --dry-run {rest}"), &[word]);
    }
}

#[test]
fn search_prints_the_best_tool_first() {
    let folder = folder_with("", "");
    for flags in ["", "--compact"] {
        let (hits, _) = folder.output(&format!("search {CONFIG} {flags} list orders --limit 1"));
        assert_eq!(hits, "old_listOrders()  GET /old/orders\n    GET /orders\n");
    }
    let (hits, errors) = folder.output(&format!("search {CONFIG} zebra"));
    assert!(hits.is_empty() && errors.contains("shop (2)"), "{errors}");
    folder.assert_fails(&format!("search {CONFIG} pets --limit 0"), &["1 to 50"]);
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let (script, _) = Folder::new().output(&format!("completions {shell}"));
        assert!(script.contains("dry-run") && script.contains("exclude-tag"));
    }
}
