//! Spells an expression for the reason why a root is open.

use crate::source::syntax::Expr;
use crate::text::clip;

/// An expression with its names, and without its literals, which can be secrets.
pub fn outline(expr: &Expr) -> String {
    let in_template = |part: &Expr| match part {
        Expr::Text(text) if text.chars().all(|c| matches!(c, '.' | '/')) => text.clone(),
        Expr::Text(text) if text.starts_with('/') => "/…".to_owned(),
        Expr::Text(_) => "…".to_owned(),
        part => format!("${{{}}}", outline(part)),
    };
    let whole = match expr {
        Expr::Reference(names) => names.join("."),
        Expr::Template(parts) => format!("\"{}\"", parts.iter().map(in_template).collect::<String>()),
        Expr::Call(name, arguments) => {
            format!("{name}({})", arguments.iter().map(outline).collect::<Vec<_>>().join(", "))
        }
        Expr::List(items) => format!("[{}]", items.iter().map(outline).collect::<Vec<_>>().join(", ")),
        Expr::Other(operator, operands) if operator == "." => format!("{}[…]", outline(&operands[0])),
        _ => "…".to_owned(),
    };
    clip(&whole, 100).into_owned()
}
