//! Hides and learns the values that the engine marks as sensitive.

use super::known_secrets::Secrets;
use crate::plan::Value;

/// Whether the sensitivity marks belong to the value itself, or to its counterpart on the other side of the change
/// (before or after). A part that is marked on either side is hidden on both.
#[derive(Clone, Copy)]
pub enum MarkedOn {
    ThisSide,
    OtherSide,
}

/// Hides and learns the parts of `value` where `mask` is true. `mask` holds the engine's sensitivity marks, and `kind`
/// is the resource type.
pub fn hide(kind: &str, value: &mut Value, mask: &Value, side: MarkedOn, secrets: &mut Secrets) {
    hide_masked(value, mask, side, secrets);
    // `terraform_data` copies its input to its output, and the copy has no sensitivity mark.
    if kind == "terraform_data" {
        hide_masked(value, &Value::Map(vec![("output".into(), mask.get("input").clone())]), side, secrets);
    }
}

fn hide_masked(value: &mut Value, mask: &Value, side: MarkedOn, secrets: &mut Secrets) {
    match (value, mask) {
        (_, Value::Null | Value::Bool(false)) => {}
        (Value::Map(entries), Value::Map(_)) => {
            for (key, value) in entries {
                hide_masked(value, mask.get(key), side, secrets);
            }
        }
        (Value::List(items), Value::List(masks)) => {
            for (item, mask) in items.iter_mut().zip(masks) {
                hide_masked(item, mask, side, secrets);
            }
        }
        // This arm also takes a mask whose shape differs from the value's, since then no part is known to be safe.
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
