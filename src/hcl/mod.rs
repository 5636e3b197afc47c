//! Reads HCL, the language of Terraform's and Terragrunt's files, in its native and its JSON syntax.

mod json;
mod native;
mod syntax;

pub use json::parse as parse_json;
pub use native::{SyntaxError, parse, template_text};
pub use syntax::{Attribute, Block, Expr, For, LineIndex};
