#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use serde_json::Value;

fuzz_target!(|bytes: &[u8]| plangate::fuzzing::read_and_render(bytes));

// Most changes to bytes only break the JSON, so three in four are made to a node of it instead.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match mutate_node(&data[..size], seed as usize)
        .filter(|mutated| !seed.is_multiple_of(4) && mutated.len() <= max_size.min(data.len()))
    {
        Some(mutated) => {
            data[..mutated.len()].copy_from_slice(&mutated);
            mutated.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
});

fn mutate_node(bytes: &[u8], seed: usize) -> Option<Vec<u8>> {
    let mut plan: Value = serde_json::from_slice(bytes).ok()?;
    let mut all = Vec::new();
    pointers(&plan, String::new(), &mut all);
    let other = plan.pointer(&all[seed.rotate_left(13) / 7 % all.len()])?.clone();
    let node = plan.pointer_mut(&all[seed / 16 % all.len()])?;
    *node = match (seed / 4 % 4, node.take()) {
        (0 | 1, Value::String(text)) => {
            let mut bytes = [text.as_bytes(), &[0; 32]].concat();
            let length = fuzzer_mutate(&mut bytes, text.len(), text.len() + 32);
            String::from_utf8_lossy(&bytes[..length]).into()
        }
        (0 | 1, Value::Array(items)) => [items.clone(), items].concat().into(),
        (0 | 1, Value::Bool(flag)) => (!flag).into(),
        (2, value) => value.to_string().into(),
        _ => other,
    };
    serde_json::to_vec(&plan).ok()
}

fn pointers(value: &Value, here: String, all: &mut Vec<String>) {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| pointers(item, format!("{here}/{at}"), all))
        }
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| pointers(member, format!("{here}/{key}"), all))
        }
        _ => {}
    }
    all.push(here);
}
