//! Hides what the engine marks, and learns it.

use super::known::Secrets;
use crate::plan::Value;

/// What is marked on either side of a change is hidden on both.
#[derive(Clone, Copy)]
pub enum MarkedOn {
    ThisSide,
    OtherSide,
}

pub fn hide(kind: &str, value: &mut Value, mask: &Value, side: MarkedOn, secrets: &mut Secrets) {
    hide_under(value, mask, side, secrets);
    // The built-in resource copies its input to its output, and the copy has no mark.
    if kind == "terraform_data" {
        hide_under(value, &Value::Map(vec![("output".into(), mask.get("input").clone())]), side, secrets);
    }
}

fn hide_under(value: &mut Value, mask: &Value, side: MarkedOn, secrets: &mut Secrets) {
    match (value, mask) {
        (_, Value::Null | Value::Bool(false)) => {}
        (Value::Map(entries), Value::Map(_)) => {
            for (key, value) in entries {
                hide_under(value, mask.get(key), side, secrets);
            }
        }
        (Value::List(items), Value::List(masks)) => {
            for (item, mask) in items.iter_mut().zip(masks) {
                hide_under(item, mask, side, secrets);
            }
        }
        // Also where the mask has another shape than the value: then no part is known to be safe.
        (value, mask) if mask.any(&Value::is_true) => {
            match side {
                MarkedOn::ThisSide => secrets.learn_value(value),
                MarkedOn::OtherSide => secrets.learn_likely(value),
            }
            value.hide();
        }
        _ => {}
    }
}
