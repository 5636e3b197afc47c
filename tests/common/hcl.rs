//! Short ways to write the blocks of a test's configuration.

/// A `terraform_data` resource, which needs no provider. `arguments` are separated by semicolons.
pub fn data(name: &str, arguments: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n  {}\n}}\n", arguments.replace("; ", "\n  "))
}

/// An `output` block. More arguments can follow `value`, after semicolons.
pub fn output(name: &str, value: &str) -> String {
    format!("output \"{name}\" {{\n  value = {}\n}}\n", value.replace("; ", "\n  "))
}

pub fn module_call(name: &str, source: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"{source}\"\n}}\n")
}
