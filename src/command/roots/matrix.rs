//! Builds the GitHub Actions matrix. Its fields are a public interface: see docs/commands.md.

use serde_json::{Value, json};

use crate::flow::select::Downstream;
use crate::source::Pick;

pub fn of(shards: &[Vec<Pick>], downstream: &Downstream) -> Value {
    // A circle is an error only where something depends on the order.
    let levels = downstream.levels().ok();
    let member = |pick: &Pick| {
        let order = levels.as_ref().map(|levels| levels.get(&pick.name).copied().unwrap_or(1));
        let workspace = pick.root().and_then(|root| root.workspace.as_ref());
        let var_files = pick.root().map_or(&[][..], |root| &root.var_files);
        json!({
            "name": pick.name, "dir": pick.dir(), "reason": pick.reason,
            "order": order, "workspace": workspace, "var_files": var_files,
        })
    };

    let mut entries = Vec::new();
    for (at, picks) in shards.iter().enumerate() {
        let mut members: Vec<Value> = picks.iter().map(member).collect();
        members.sort_by_key(|member| member["order"].as_u64());
        let mut entry = match &members[..] {
            [only] => only.clone(),
            _ => json!({
                "name": format!("{} and {} more", picks[0].name, picks.len() - 1), "dir": picks[0].dir(), "reason": null,
                "order": members[0]["order"], "workspace": null, "var_files": [],
            }),
        };
        entry["shard"] = format!("{}-of-{}", at + 1, shards.len()).into();
        entry["roots"] = picks.iter().map(|pick| json!(pick.name)).collect();
        entry["members"] = members.into();
        entries.push(entry);
    }
    json!({ "include": entries })
}
