use serde_json::json;

use crate::program::Folder;

const FILE: &str = r#"
openapi = "../shop.yaml"

[select]
tags = ["pets"]
exclude_operations = ["addPet"]

[[tools.listPets]]
name = "sold"
description = """
Sold pets.
Newest first."""
constants = { status = "sold" }

[[tools.listPets]]
name = "by_state"
arguments.status = { name = "state", required = true }
"#;

#[test]
fn the_file_gives_variants_however_it_was_saved() {
    let folder = Folder::new();
    let windows = format!("\u{feff}{}", FILE.replace('\n', "\r\n"));
    let utf_16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [FILE.into(), windows.into_bytes(), utf_16] {
        folder.write("etc/shop.toml", bytes);
        let [by_state, sold] = folder.tools("--config etc/shop.toml").try_into().unwrap();
        assert_eq!(by_state["inputSchema"]["required"], json!(["state"]));
        assert_eq!(sold["inputSchema"]["properties"], json!({}));
        assert_eq!(sold["description"], "Sold pets.\nNewest first.");
    }
}

#[test]
fn flags_replace_the_files_selection_and_keep_its_exclusions() {
    let folder = Folder::new();
    folder.write("etc/shop.toml", FILE);
    assert_eq!(
        folder.names("--config etc/shop.toml --tag orders --marked"),
        "listOrders"
    );
}

#[test]
fn a_mistake_in_the_file_is_an_error_with_its_line() {
    let folder = Folder::new();
    for (text, word) in [
        ("\nreadonly = true", "readonly"),
        ("[select]\ntag = ['pets']", "`tag`"),
        ("[limits]\nresponse_bytes = -1", "-1"),
        ("[gate]\nanonymous = 'all'", "discovery"),
        ("[upstream]\ntoken = 'x'", "bearer_env"),
        ("[tools.listPets]\nconstant = {}", "constants"),
        ("[[tools.listPets]]\nnmae = 'a'", "nmae"),
        ("[tools.listPets.arguments.status]\nrename = 'a'", "rename"),
    ] {
        folder.write("bad.toml", text);
        folder.assert_fails(
            "tools --openapi shop.yaml --config bad.toml",
            &["bad.toml", "line 2", word],
        );
    }
    folder.write("bad.toml", "[limits]\nresponse_bytes = 0");
    folder.assert_fails(
        "tools --openapi shop.yaml --config bad.toml",
        &["response_bytes"],
    );
    folder.assert_fails("tools --config bad.toml", &["--openapi"]);
    folder.assert_fails("tools --config absent.toml", &["absent.toml"]);
}

/// The document is missing, so a refusal that went missing could not leave a server running.
#[test]
fn unsafe_settings_are_refused_before_anything_is_opened() {
    let folder = Folder::new();
    folder.write("open.toml", "[gate]\nanonymous = 'tools'");
    let gate = "--issuer http://127.0.0.1:9 --audience http://127.0.0.1/mcp";
    for (flags, words) in [
        ("--listen 0.0.0.0:0", &["--issuer", "--allow-anonymous"][..]),
        ("--listen [::]:0", &["--allow-anonymous"]),
        ("--listen 0.0.0.0:0 --allow-anonymous", &["absent.yaml"]),
        ("--listen 8080", &["HOST:PORT"]),
        ("--listen 127.0.0.1:0 --stdio", &["--stdio"]),
        ("--issuer http://127.0.0.1:9", &["--audience"]),
        ("--scope read", &["--issuer"]),
        (
            "--issuer http://127.0.0.1:9 --audience shop",
            &["--resource"],
        ),
        (&format!("{gate} --stdio"), &["no token"]),
        (&format!("{gate} --allow-anonymous"), &["contradicts"]),
        (
            &format!("{gate} --config open.toml --bearer-env SHOP_KEY"),
            &["server's credentials"],
        ),
        ("--bearer-env SHOP_UNSET", &["SHOP_UNSET", "not set"]),
        (
            "--bearer-env SHOP_KEY --same-resource",
            &["--same-resource"],
        ),
        ("--header-env X-Key", &["X-Api-Key=SHOP_KEY"]),
    ] {
        folder.assert_fails(&format!("serve --openapi absent.yaml {flags}"), words);
    }
}

#[test]
fn a_secret_that_is_given_in_place_of_its_variable_is_not_printed() {
    let error = Folder::new().assert_fails(
        "serve --openapi absent.yaml --bearer-env sk-hunter2",
        &["environment variable"],
    );
    assert!(!error.contains("hunter2"));
}

#[test]
fn serving_needs_the_address_of_the_api() {
    Folder::new().assert_fails("serve --stdio --openapi shop.yaml", &["--base-url"]);
}
