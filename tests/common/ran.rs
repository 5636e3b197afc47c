//! What a run printed and how it ended, with assertions that can be chained.

use serde_json::Value;

pub struct Ran {
    pub code: i32,
    /// Standard output, where plangate prints its report.
    pub out: String,
    /// Standard error, where plangate prints its log.
    pub err: String,
}

impl Ran {
    pub fn all(&self) -> String {
        format!("{}\n--- standard error ---\n{}", self.out, self.err)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}", self.all());
        self
    }

    /// The report, on standard output, has `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.out.contains(text), "standard output has no {text:?}:\n{}", self.all());
        self
    }

    /// The log, on standard error, has `text`.
    #[track_caller]
    pub fn logs(self, text: &str) -> Self {
        assert!(self.err.contains(text), "standard error has no {text:?}:\n{}", self.all());
        self
    }

    /// Neither the report nor the log has `text`.
    #[track_caller]
    pub fn omits(self, text: &str) -> Self {
        assert!(!self.all().contains(text), "{text:?} is in:\n{}", self.all());
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON:\n{}", self.all()))
    }

    /// Some fields of each entry in every root's `list`, joined by spaces, in order of their text.
    pub fn each(&self, list: &str, fields: &[&str]) -> Vec<String> {
        let report = self.json();
        let entries = report["roots"].as_array().unwrap().iter().flat_map(|root| root[list].as_array().unwrap());
        let field = |entry: &Value, name: &str| {
            let value = entry.pointer(&format!("/{name}")).unwrap_or(&Value::Null);
            value.as_str().map_or(value.to_string(), str::to_owned)
        };
        let mut found: Vec<String> =
            entries.map(|entry| fields.iter().map(|name| field(entry, name)).collect::<Vec<_>>().join(" ")).collect();
        found.sort();
        found
    }

    pub fn root_names(&self) -> Vec<String> {
        self.json()["roots"].as_array().unwrap().iter().map(|root| root["name"].as_str().unwrap().into()).collect()
    }

    pub fn changes(&self) -> Vec<String> {
        self.each("changes", &["action", "address", "origin"])
    }

    pub fn findings(&self) -> Vec<String> {
        self.each("findings", &["rule", "address"])
    }
}
