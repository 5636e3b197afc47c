//! Resource addresses, taken apart. Works on any text: a key may hold dots, quotes and brackets.

/// An address as the engine has it. A key in it can be a secret, so only `redact` makes the form that is shown.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(Box<str>);

impl Address {
    pub fn new(identity: &str) -> Self {
        Self(identity.into())
    }

    /// For comparing and taking apart, and for the engine. Never for printing.
    pub fn identity(&self) -> &str {
        &self.0
    }

    /// The block that declares it. That is made of names in the source, and is no secret.
    pub fn block(&self) -> String {
        without_keys(&self.0)
    }

    pub fn parts(&self) -> Vec<Part<'_>> {
        parts(&self.0)
    }

    /// Its last key, with the brackets, or nothing.
    pub fn key(&self) -> &str {
        split_key(&self.0).1
    }

    pub fn module(&self) -> Self {
        Self::new(module_of(&self.0))
    }
}

/// One step of an address: `module.app["a"]`, or the resource at its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Part<'a> {
    /// `module.app`, `aws_instance.web` or `data.aws_ami.base`.
    pub name: &'a str,
    /// With its brackets, or empty.
    pub key: &'a str,
    /// Where the part ends in the address.
    pub end: usize,
}

impl<'a> Part<'a> {
    pub fn module_name(&self) -> Option<&'a str> {
        self.name.strip_prefix("module.")
    }
}

pub fn parts(address: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    let mut start = 0;
    while start < address.len() {
        let rest = &address[start..];
        let mut stops = rest.match_indices(['.', '[']).map(|(at, _)| at);
        let before_key = rest.find('[').unwrap_or(rest.len());
        let name_end = if rest.starts_with("module.") { stops.nth(1).unwrap_or(rest.len()) } else { before_key };
        let key_end = name_end + key_length(&rest[name_end..]);
        parts.push(Part { name: &rest[..name_end], key: &rest[name_end..key_end], end: start + key_end });
        start += key_end + usize::from(rest[key_end..].starts_with('.'));
    }
    parts
}

fn key_length(text: &str) -> usize {
    if !text.starts_with('[') {
        return 0;
    }
    let (mut quoted, mut escaped) = (false, false);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            b']' if !quoted => return at + 1,
            _ => {}
        }
    }
    text.len()
}

/// The address of the block that declares an instance.
pub fn without_keys(address: &str) -> String {
    if !address.contains('[') {
        return address.to_owned();
    }
    parts(address).iter().map(|part| part.name).collect::<Vec<_>>().join(".")
}

/// The address without its last key, and that key.
pub fn split_key(address: &str) -> (&str, &str) {
    let key = if address.ends_with(']') { parts(address).last().map_or("", |part| part.key) } else { "" };
    address.strip_suffix(key).map_or((address, ""), |resource| (resource, key))
}

/// The module instance that holds a resource; empty for the root module.
pub fn module_of(address: &str) -> &str {
    parts(address).iter().rev().nth(1).map_or("", |module| &address[..module.end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_may_hold_dots_quotes_and_brackets() {
        let address = r#"module.a["x.y\"]"].module.b.aws_instance.web["]."]"#;
        assert_eq!(without_keys(address), "module.a.module.b.aws_instance.web");
        assert_eq!(module_of(address), r#"module.a["x.y\"]"].module.b"#);
        assert_eq!(split_key(address).1, r#"["]."]"#);
    }
}
