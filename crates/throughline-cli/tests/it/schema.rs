//! `throughline schema`, and the manual's examples against it.

use std::{fs, path::Path};

use serde_json::{Value, json};

use crate::program::Folder;

fn schema() -> Value {
    serde_json::from_str(&Folder::new().output("schema").0).unwrap()
}

/// Each key at any depth, with its path.
fn keys<'a>(schema: &'a Value, path: &str, found: &mut Vec<(String, &'a Value)>) {
    for (name, key) in schema["properties"].as_object().into_iter().flatten() {
        found.push((format!("{path}.{name}"), key));
        keys(key, &format!("{path}.{name}"), found);
    }
    let choices = schema["anyOf"].as_array().into_iter().flatten();
    for inner in choices
        .chain([&schema["items"], &schema["additionalProperties"]])
        .filter(|inner| inner.is_object())
    {
        keys(inner, path, found);
    }
}

#[test]
fn every_key_has_a_description_for_people() {
    let (schema, mut found) = (schema(), Vec::new());
    keys(&schema, "", &mut found);
    for path in [
        ".openapi",
        ".apis.tools.arguments.example",
        ".limits.call_seconds",
        ".rules.tags",
        ".rules.confirm",
    ] {
        assert!(found.iter().any(|(other, _)| other == path), "{path}");
    }
    for (path, key) in found {
        let description = key["description"].as_str().unwrap_or_default();
        assert!(
            description.len() > 10 && !description.contains("crate::") && !path.contains(".."),
            "{path}: {description}"
        );
    }
}

#[test]
fn the_schema_refuses_what_the_program_refuses() {
    let (validator, folder) = (jsonschema::validator_for(&schema()).unwrap(), Folder::new());
    for (text, key) in [
        ("opnapi = 'x'", "opnapi"),
        ("\n[limits]\ncall_second = 1", "call_second"),
        ("\n[[rules]]\nname = 'x'", "name"),
    ] {
        assert!(
            !validator.is_valid(&json!(toml::from_str::<Value>(text).unwrap())),
            "{text}"
        );
        folder.write("wrong.toml", text);
        let line = format!("line {}", text.lines().count());
        let error = folder.assert_fails(
            "tools --config wrong.toml",
            &[&format!("unknown field `{key}`"), &line],
        );
        assert!(!error.contains("`.."), "{error}");
    }
}

#[test]
fn every_toml_example_of_the_manual_loads() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let pages = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let pages = pages
        .chain([root.join("README.md")])
        .filter(|page| page.extension().is_some_and(|ending| ending == "md"));
    let (validator, folder, mut count) = (
        jsonschema::validator_for(&schema()).unwrap(),
        Folder::new(),
        0,
    );
    for page in pages {
        let text = fs::read_to_string(&page).unwrap().replace("\r\n", "\n");
        for example in text
            .split("```toml\n")
            .skip(1)
            .filter_map(|rest| rest.split("```").next())
        {
            let table: Value = toml::from_str(example).unwrap();
            if table.get("dependencies").is_some() {
                continue;
            }
            if let Err(error) = validator.validate(&table) {
                panic!("{}: {error}\n{example}", page.display());
            }
            // The token is read just after the file, so this error shows that the file was accepted.
            folder.write("example.toml", example);
            let error = folder.assert_fails(
                "call --config example.toml tool --token-env NOT-A-NAME",
                &[],
            );
            assert!(
                error.contains("must be the name of an environment variable"),
                "{}: {error}",
                page.display()
            );
            count += 1;
        }
    }
    assert!(count > 10, "only {count} examples were found");
}
