#![no_main]

use libfuzzer_sys::{
    arbitrary::{Result, Unstructured},
    fuzz_target,
};
use serde_json::json;
use throughline_fuzz::text;
use throughline_signalr::__private::read_records;

const WORDS: &str =
    "type target arguments invocationId streamIds item result error headers protocol json version";

fn run(mut input: Unstructured<'_>) -> Result<()> {
    let frame_size = input.int_in_range(1..=64)?;
    let limit = *input.choose(&[32_768, 128, 40])?;
    let mut example = json!({ "protocol": "json", "version": 1 });
    let mut stream = Vec::new();
    while !input.is_empty() {
        let length = usize::from(input.arbitrary::<u8>()?).min(input.len());
        let record = match input.bytes(length)? {
            [] => example.to_string().into_bytes(),
            changes => text(Unstructured::new(changes), &example, WORDS)?,
        };
        stream.extend(record);
        stream.push(0x1e);
        example = json!({
            "type": input.int_in_range(0..=9)?,
            "invocationId": "1", "target": "Send", "arguments": [1, "é"], "streamIds": ["2"], "item": {},
        });
    }
    assert_eq!(
        read_records([&*stream], limit),
        read_records(stream.chunks(frame_size), limit)
    );
    Ok(())
}

fuzz_target!(|bytes: &[u8]| {
    let _ = run(Unstructured::new(bytes));
});
