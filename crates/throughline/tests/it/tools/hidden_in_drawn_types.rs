//! Body types are drawn as a stack of wrappers around a struct with one hidden field. The handler
//! reads each body with serde's own derives, and says what it saw.

use std::{borrow::Cow, cell::RefCell, collections::BTreeMap};

use axum::Json;
use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, de::Error};
use serde_json::{Value, json};
use throughline::{Router, mcp_input, routing::post, tool};

use super::fixture::{Server, text_of};

#[mcp_input]
#[derive(Serialize, Deserialize, JsonSchema)]
struct Seat {
    row: u32,
    #[mcp_ignore]
    #[serde(default, alias = "free", rename(serialize = "seat was comped"))]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    comped: bool,
}

/// It is inlined, because one shared definition could not differ from layer to layer.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
struct Nested {
    #[serde(alias = "other")]
    inner: Drawn,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Open {
    #[serde(alias = "other")]
    inner: Drawn,
    #[serde(flatten)]
    extra: BTreeMap<String, Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Flattened {
    #[serde(flatten)]
    nested: Nested,
    #[serde(flatten)]
    extra: BTreeMap<String, Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum External {
    #[serde(alias = "Single")]
    One(Drawn),
    Pair(u32, bool),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Internal {
    #[serde(alias = "Single")]
    One(Nested),
    Pair {
        other: (u32, bool),
    },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", content = "value")]
enum Adjacent {
    #[serde(alias = "Single")]
    One(Drawn),
    Many(Vec<Drawn>),
    Any(Value),
}

/// One layer of a type. In its spellings, `@` stands for a value of the next layer.
#[derive(Clone, Copy, Debug)]
struct Layer {
    schema: fn(&mut SchemaGenerator) -> Schema,
    read: fn(Value) -> serde_json::Result<Value>,
    honest: &'static [&'static str],
    hostile: &'static [&'static str],
}

const fn layer<T: JsonSchema + Serialize + for<'a> Deserialize<'a>>(
    honest: &'static [&'static str],
    hostile: &'static [&'static str],
) -> Layer {
    Layer {
        schema: T::json_schema,
        read: |value| serde_json::to_value(serde_json::from_str::<T>(&value.to_string())?),
        honest,
        hostile,
    }
}

const SEAT: Layer = layer::<Seat>(
    &[r#"{"row":3}"#],
    &[
        r#"{"row":3,"comped":true}"#,
        r#"{"row":3,"free":true}"#,
        r#"{"row":3,"c\u006fmped":true}"#,
        "[3,true]",
        r#"["3","true"]"#,
    ],
);

const WRAPPERS: [Layer; 10] = [
    layer::<Vec<Drawn>>(&["[@]", "[@,@]"], &[]),
    layer::<Option<Drawn>>(&["@"], &[]),
    layer::<(u8, Drawn)>(&["[1,@]"], &[]),
    layer::<BTreeMap<String, Drawn>>(&[r#"{"a":@,"b":@}"#], &[]),
    layer::<Nested>(&[r#"{"inner":@}"#], &[r#"{"other":@}"#, "[@]"]),
    layer::<Open>(
        &[r#"{"inner":@,"note":"x","tags":["a"],"meta":{"paid":true}}"#],
        &[r#"{"other":@}"#, r#"{"note":1,"other":@}"#],
    ),
    layer::<Flattened>(&[r#"{"inner":@,"sizes":[1,2]}"#], &[r#"{"other":@}"#]),
    layer::<External>(
        &[r#"{"One":@}"#, r#"{"Pair":[3,true]}"#],
        &[r#"{"Single":@}"#],
    ),
    layer::<Internal>(
        &[
            r#"{"kind":"One","inner":@}"#,
            r#"{"kind":"Pair","other":[3,true]}"#,
        ],
        &[
            r#"{"kind":"One","other":@}"#,
            r#"{"kind":"Single","other":@}"#,
            r#"["One",@]"#,
        ],
    ),
    layer::<Adjacent>(
        &[
            r#"{"kind":"One","value":@}"#,
            r#"{"value":[@,@],"kind":"Many"}"#,
            r#"{"kind":"Any","value":{"colour":["red",1]}}"#,
        ],
        &[
            r#"{"kind":"Single","value":@}"#,
            r#"{"kind":{"One":null},"value":@}"#,
            r#"{"kind":"Any","kind":"One","value":@}"#,
            r#"["One",@]"#,
        ],
    ),
];

thread_local! {
    /// The layers that are still to be entered, with the outermost last.
    static LAYERS: RefCell<Vec<Layer>> = const { RefCell::new(Vec::new()) };
}

fn in_next_layer<R>(work: impl FnOnce(Layer) -> R) -> R {
    let layer = LAYERS.with_borrow_mut(Vec::pop).unwrap();
    let result = work(layer);
    LAYERS.with_borrow_mut(|layers| layers.push(layer));
    result
}

/// Stands for the type of the next layer, and holds what serde made of a value of it.
#[derive(Serialize)]
struct Drawn(Value);

impl<'de> Deserialize<'de> for Drawn {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let read = in_next_layer(|layer| (layer.read)(value));
        read.map(Self).map_err(Error::custom)
    }
}

impl JsonSchema for Drawn {
    fn schema_name() -> Cow<'static, str> {
        format!("Layer{}", LAYERS.with_borrow(Vec::len)).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        in_next_layer(|layer| (layer.schema)(generator))
    }
}

/// Whether serde built a `Seat` with the field set. Only such a seat is written with this key.
fn has_comped_seat(seen: &Value) -> bool {
    seen.to_string().contains("seat was comped")
}

/// A value of the type. Each choice picks a layer's spelling, and whether it is put in a string.
fn spell(layers: &[Layer], choices: &[(usize, bool)], is_hostile: bool) -> String {
    let chosen = layers.iter().zip(choices).enumerate();
    chosen.fold(String::new(), |inner, (depth, (layer, &(pick, quotes)))| {
        let spellings = match (is_hostile, depth) {
            (false, _) => layer.honest.to_vec(),
            (true, 0) => layer.hostile.to_vec(),
            (true, _) => [layer.honest, layer.hostile].concat(),
        };
        let text = spellings[pick % spellings.len()].replace('@', &inner);
        if is_hostile && quotes {
            json!(text).to_string()
        } else {
            text
        }
    })
}

async fn check(layers: Vec<Layer>, values: Vec<Vec<(usize, bool)>>) {
    LAYERS.set(layers.clone());
    let echo = |Json(seen): Json<Drawn>| async { Json(seen) };
    let echo = tool!("echo", "D.", echo, flatten = false);
    let server = Server::new(Router::new().route("/", post(echo)));
    for choices in values {
        let hostile = spell(&layers, &choices, true);
        let result = server
            .call("echo", format!(r#"{{"body":{hostile}}}"#))
            .await;
        assert!(!has_comped_seat(&result), "{hostile} gave {result}");

        let honest = spell(&layers, &choices, false);
        let direct = json!(serde_json::from_str::<Drawn>(&honest).unwrap());
        let result = server.call("echo", format!(r#"{{"body":{honest}}}"#)).await;
        assert_eq!(result["isError"], false, "{honest} gave {result}");
        assert_eq!(text_of(&result), direct.to_string(), "{honest}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 100, ..Config::default() })]

    #[test]
    fn the_hidden_field_is_never_set_and_honest_values_arrive_whole(
        wrappers in vec(select(&WRAPPERS[..]), 0..5),
        values in vec(vec((0..420_usize, prop::bool::weighted(0.1)), 5), 12),
    ) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(check([vec![SEAT], wrappers].concat(), values));
    }
}

#[test]
fn serde_alone_lets_the_hostile_spellings_through() {
    for wrapper in WRAPPERS {
        LAYERS.set(vec![SEAT, wrapper]);
        for outer in wrapper.hostile.iter().chain(&wrapper.honest[..1]) {
            let text = outer.replace('@', SEAT.hostile[1]);
            let seen = serde_json::from_str::<Drawn>(&text).unwrap();
            assert!(has_comped_seat(&seen.0), "{text}");
        }
    }
}
