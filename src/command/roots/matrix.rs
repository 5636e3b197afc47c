//! Builds the GitHub Actions matrix. Its fields are a public interface: see docs/commands.md.

use serde_json::{Value, json};

use crate::flow::select::Downstream;
use crate::source::ChangedRoot;

/// The matrix with one entry for each shard.
pub fn of(shards: &[Vec<ChangedRoot>], downstream: &Downstream) -> Value {
    // A circle is an error only where something depends on the order.
    let levels = downstream.levels().ok();
    let member = |changed_root: &ChangedRoot| {
        let order = levels.as_ref().map(|levels| levels.get(&changed_root.name).copied().unwrap_or(1));
        let workspace = changed_root.root().and_then(|root| root.settings.workspace.as_ref());
        let var_files = changed_root.root().map_or(&[][..], |root| &root.settings.var_files);
        json!({
            "name": changed_root.name, "dir": changed_root.dir(), "reason": changed_root.reason,
            "order": order, "workspace": workspace, "var_files": var_files,
        })
    };

    let mut entries = Vec::new();
    for (at, changed_roots) in shards.iter().enumerate() {
        let mut members: Vec<Value> = changed_roots.iter().map(member).collect();
        members.sort_by_key(|member| member["order"].as_u64());
        let mut entry = match &members[..] {
            [only] => only.clone(),
            _ => json!({
                "name": format!("{} and {} more", changed_roots[0].name, changed_roots.len() - 1), "dir": changed_roots[0].dir(), "reason": null,
                "order": members[0]["order"], "workspace": null, "var_files": [],
            }),
        };
        entry["shard"] = format!("{}-of-{}", at + 1, shards.len()).into();
        entry["roots"] = changed_roots.iter().map(|changed_root| json!(changed_root.name)).collect();
        entry["members"] = members.into();
        entries.push(entry);
    }
    json!({ "include": entries })
}
