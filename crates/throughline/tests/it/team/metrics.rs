use metrics_exporter_prometheus::PrometheusBuilder;
use serde_json::json;

use super::{Requests, shop};
use crate::support::serve;

#[tokio::test]
async fn calls_are_counted_and_no_caller_makes_a_label() {
    let recorder = PrometheusBuilder::new().build_recorder();
    let _on_this_thread = metrics::set_default_local_recorder(&recorder);
    let server = serve(shop(&Requests::default()).search_mode().metrics()).await;
    let ann = server.as_user("made-up");
    for name in ["listPets", "listPets", "addPet", "made-up"] {
        ann.call("call_write_tool", json!({ "name": name })).await;
    }
    ann.call("made-up", json!({})).await;
    ann.modern("prompts/get", json!({ "name": "made-up" }))
        .await;
    ann.modern("resources/read", json!({ "uri": "shop://made-up" }))
        .await;
    ann.modern("made-up", json!({})).await;

    let text = recorder.handle().render();
    assert!(!text.contains("made-up"), "{text}");
    for (name, tool, outcome, value) in [
        ("calls_total", "listPets", "ok", 2),
        ("calls_total", "addPet", "refused", 1),
        ("calls_total", "(unknown)", "unknown", 2),
        ("call_duration_seconds_count", "listPets", "ok", 2),
        (
            "argument_bytes_total",
            "listPets",
            "ok",
            2 * r#"{"name":"listPets"}"#.len(),
        ),
    ] {
        let labels = format!(r#"method="tools/call",tool="{tool}",outcome="{outcome}""#);
        let line = format!("throughline_{name}{{{labels}}} {value}\n");
        assert!(text.contains(&line), "{line} is not in {text}");
    }
}
