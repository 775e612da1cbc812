//! `query_data`, `call_for_each`, and files `from` other tools.

mod access;
mod files;
mod for_each;
mod paging;
mod sql;
mod styles;

use serde_json::Value;
use throughline::testing::TestClient;

/// The result of a query, or the text of its error.
async fn query(client: &TestClient, arguments: Value) -> Result<Value, String> {
    let result = client.call("query_data", arguments).await.unwrap();
    match result.is_error() {
        true => Err(result.text().to_owned()),
        false => Ok(serde_json::from_str(result.text()).unwrap()),
    }
}
