//! What the targets share: near-valid JSON from random bytes, and a way to post it.

use std::sync::LazyLock;

use axum::{
    body::{Body, Bytes, to_bytes},
    http::{Request, Response},
};
use libfuzzer_sys::arbitrary::{Result, Unstructured};
use serde_json::{Value, json};
use throughline::App;
use tokio::runtime::{Builder, Runtime};
use tower::ServiceExt;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

pub fn post(app: &App, headers: &[(&str, &str)], body: Vec<u8>) -> Response<Bytes> {
    let mut request = Request::post("/mcp").header("content-type", "application/json");
    for (name, value) in headers {
        request = request.header(*name, *value);
    }
    RUNTIME.block_on(async {
        let Ok(response) = app
            .clone()
            .oneshot(request.body(Body::from(body)).unwrap())
            .await;
        let (parts, body) = response.into_parts();
        Response::from_parts(parts, to_bytes(body, usize::MAX).await.unwrap())
    })
}

/// Calls a tool. Whatever the arguments are, the answer is a result or an error.
pub fn call(app: &App, tool: &str, arguments: &[u8]) {
    let head = format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"{tool}","arguments":"#
    );
    let response = post(app, &[], [head.as_bytes(), arguments, b"}}"].concat());
    assert!(!response.status().is_server_error(), "{response:?}");
    assert_answer(response.body());
}

/// Checks one JSON-RPC answer, or a batch of them.
pub fn assert_answer(body: &[u8]) {
    // Raw values, since an id may hold digits or escapes that `Value` refuses.
    type Members<'a> = std::collections::BTreeMap<String, &'a serde_json::value::RawValue>;
    let answers = serde_json::from_slice::<Members<'_>>(body).map(|answer| vec![answer]);
    let answers = answers.or_else(|_| serde_json::from_slice(body));
    for answer in answers.unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(body))) {
        assert_eq!(answer["jsonrpc"].get(), r#""2.0""#);
        assert_ne!(answer.contains_key("result"), answer.contains_key("error"));
    }
}

/// Either the rest of the input as it is, or `example` with changes that draw on `words`.
pub fn text(mut input: Unstructured<'_>, example: &Value, words: &str) -> Result<Vec<u8>> {
    if input.ratio(1, 4)? {
        return Ok(input.take_rest().to_vec());
    }
    let mut value = example.clone();
    let mut changes = Changes {
        input,
        words: words.split_whitespace().collect(),
    };
    for _ in 0..16 {
        if changes.input.is_empty() {
            break;
        }
        changes.apply(&mut value)?;
    }
    // A `Value` cannot hold a key twice, so `=` at the start of one is taken off afterwards.
    Ok(value.to_string().replace("\"=", "\"").into_bytes())
}

struct Changes<'a> {
    input: Unstructured<'a>,
    words: Vec<&'a str>,
}

impl Changes<'_> {
    fn apply(&mut self, value: &mut Value) -> Result<()> {
        let descends = self.input.ratio(7, 8)?;
        match value {
            Value::Object(members) if descends && !members.is_empty() => {
                let index = self.input.choose_index(members.len())?;
                return self.apply(members.values_mut().nth(index).unwrap());
            }
            Value::Array(elements) if descends && !elements.is_empty() => {
                let index = self.input.choose_index(elements.len())?;
                return self.apply(&mut elements[index]);
            }
            _ => {}
        }
        match (self.input.int_in_range(0..=5)?, value) {
            (0, Value::Object(members)) => {
                if let Some(member) = members.remove(&self.word()?) {
                    members.insert(self.word()?, member);
                }
            }
            (1 | 2, Value::Object(members)) => drop(members.insert(self.word()?, self.value(3)?)),
            (0..=2, Value::Array(elements)) => elements.push(self.value(3)?),
            (3, value) if value.to_string().len() < 4_096 => *value = value.to_string().into(),
            (4, value) => *value = json!([value.take()]),
            (_, value) => *value = self.value(3)?,
        }
        Ok(())
    }

    fn word(&mut self) -> Result<String> {
        Ok(match self.input.int_in_range(0..=7)? {
            0 => self.input.arbitrary()?,
            1 => format!("={}", self.input.choose(&self.words)?),
            2 => [
                *self.input.choose(&self.words)?,
                self.input.choose(&self.words)?,
            ]
            .concat(),
            _ => (*self.input.choose(&self.words)?).to_owned(),
        })
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        let length = self.input.int_in_range(0..=depth)?;
        Ok(match self.input.int_in_range(0..=8)? {
            0 => Value::Null,
            1 => self.input.arbitrary::<bool>()?.into(),
            2 => self.input.arbitrary::<i64>()?.into(),
            3 => self.input.arbitrary::<f64>()?.into(),
            4 => (0..length)
                .map(|_| self.value(depth - 1))
                .collect::<Result<_>>()?,
            5 | 6 => (0..length)
                .map(|_| Ok((self.word()?, self.value(depth - 1)?)))
                .collect::<Result<_>>()?,
            _ => self.word()?.into(),
        })
    }
}
