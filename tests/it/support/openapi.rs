//! GitHub's OpenAPI description, which every request to the mock and every reply is held to.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use jsonschema::Validator;
use serde_json::{Map, Value, json};

static DESCRIPTION: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_slice(&std::fs::read(super::run::tools().join("github-openapi.json")).unwrap()).unwrap()
});

pub struct Operation {
    name: String,
    spec: &'static Value,
}

fn resolve(value: &'static Value) -> &'static Value {
    value["$ref"].as_str().map_or(value, |pointer| resolve(DESCRIPTION.pointer(&pointer[1..]).unwrap()))
}

impl Operation {
    pub fn find(method: &str, path: &str) -> Result<Self, String> {
        let given: Vec<&str> = path.split('/').collect();
        let fits = |template: &str| {
            let parts: Vec<&str> = template.split('/').collect();
            let takes_slashes = template.ends_with("{path}") || template.ends_with("matching-refs/{ref}");
            (parts.len() == given.len() || (takes_slashes && parts.len() < given.len()))
                && parts.iter().zip(&given).all(|(part, given)| part == given || part.starts_with('{'))
        };
        let paths = DESCRIPTION["paths"]
            .as_object()
            .unwrap()
            .iter()
            .filter(|(template, item)| fits(template) && !item[method.to_lowercase()].is_null());
        let (template, item) = paths
            .min_by_key(|(template, _)| template.matches('{').count())
            .ok_or(format!("GitHub has no {method} {path}"))?;
        Ok(Self { name: format!("{method} {template}"), spec: &item[method.to_lowercase()] })
    }

    pub fn check_request(&self, query: &HashMap<String, String>, body: &Value) -> Result<(), String> {
        let known: Vec<&Value> = self.spec["parameters"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|parameter| &resolve(parameter)["name"])
            .collect();
        if let Some(name) = query.keys().find(|name| !known.contains(&&json!(name))) {
            return Err(format!("{} takes no {name}", self.name));
        }
        match &resolve(&self.spec["requestBody"])["content"]["application/json"]["schema"] {
            Value::Null if body.is_null() => Ok(()),
            Value::Null => Err(format!("{} takes no body", self.name)),
            schema => validate(format!("{} request", self.name), schema, body),
        }
    }

    /// `reply`, with every other field that GitHub always sends.
    pub fn complete(&self, status: u16, reply: &Value) -> Result<Value, String> {
        let response = resolve(&self.spec["responses"][status.to_string()]);
        let schema = match &response["content"]["application/json"]["schema"] {
            // Any call can be refused or fail, and GitHub lists that for only some.
            Value::Null if status >= 400 => &DESCRIPTION["components"]["schemas"]["basic-error"],
            Value::Null if response.is_null() => return Err(format!("{} never answers {status}", self.name)),
            Value::Null => return Ok(Value::Null),
            schema => schema,
        };
        let whole = fill(schema, Some(reply));
        validate(format!("{} {status}", self.name), schema, &whole).map(|()| whole)
    }
}

fn fill(schema: &'static Value, given: Option<&Value>) -> Value {
    let schema = resolve(schema);
    if let Some(choices) = ["oneOf", "anyOf", "allOf"].iter().find_map(|key| schema[key].as_array()) {
        let keys = given.and_then(Value::as_object).into_iter().flat_map(Map::keys);
        let fitting =
            choices.iter().find(|choice| keys.clone().all(|key| !resolve(choice)["properties"][key].is_null()));
        return fill(fitting.unwrap_or(&choices[0]), given);
    }
    match (given, schema["type"].as_str()) {
        (Some(Value::Array(items)), _) => items.iter().map(|item| fill(&schema["items"], Some(item))).collect(),
        (None, _) if schema["nullable"] == true => Value::Null,
        (Some(Value::Object(_)), _) | (None, Some("object")) => {
            let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let names =
                required.chain(given.and_then(Value::as_object).into_iter().flat_map(Map::keys).map(String::as_str));
            Value::Object(
                names
                    .map(|name| {
                        (name.to_owned(), fill(&schema["properties"][name], given.and_then(|given| given.get(name))))
                    })
                    .collect(),
            )
        }
        (Some(given), _) => given.clone(),
        (None, _) if schema["enum"].is_array() => schema["enum"][0].clone(),
        (None, Some("string")) if schema["format"] == "date-time" => json!("2026-01-01T00:00:00Z"),
        (None, Some("string")) => json!("https://example.invalid/"),
        (None, Some("array")) => json!([]),
        (None, Some("boolean")) => json!(false),
        (None, _) => json!(1),
    }
}

/// As JSON Schema: references written out, and `nullable` as a choice.
fn inline(schema: &'static Value, is_names: bool) -> Value {
    match resolve(schema) {
        Value::Object(members) => {
            let kept = members.iter().filter(|(key, _)| {
                is_names || !matches!(key.as_str(), "example" | "examples" | "default" | "discriminator")
            });
            let inlined = Value::Object(
                kept.map(|(key, value)| (key.clone(), inline(value, !is_names && key == "properties"))).collect(),
            );
            if members.get("nullable") == Some(&json!(true)) {
                json!({ "anyOf": [inlined, { "type": "null" }] })
            } else {
                inlined
            }
        }
        Value::Array(items) => items.iter().map(|item| inline(item, false)).collect(),
        other => other.clone(),
    }
}

fn validate(name: String, schema: &'static Value, instance: &Value) -> Result<(), String> {
    static VALIDATORS: LazyLock<Mutex<HashMap<String, Arc<Validator>>>> = LazyLock::new(Mutex::default);
    let build = || {
        Arc::new(jsonschema::draft4::options().should_validate_formats(false).build(&inline(schema, false)).unwrap())
    };
    let validator = Arc::clone(VALIDATORS.lock().unwrap().entry(name.clone()).or_insert_with(build));
    validator
        .validate(instance)
        .map_err(|error| format!("{name}: {:.300} at {}", error.to_string(), error.instance_path()))
}

#[test]
fn the_description_refuses_what_github_would() {
    assert!(Operation::find("POST", "/repos/a/b/issues/comments/1").is_err());
    let comment = Operation::find("POST", "/repos/a/b/issues/1/comments").unwrap();
    assert!(comment.check_request(&HashMap::new(), &json!({ "text": "x" })).is_err());
    assert!(comment.complete(201, &json!({ "id": "one" })).is_err());
    assert!(comment.complete(201, &json!({ "id": 1 })).is_ok());
}
