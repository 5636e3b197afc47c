//! Finds the parts of a printed report.

use serde_json::Value;

use super::ran::Ran;

/// What a reader sees before opening any fold.
pub fn unfolded(ran: &Ran) -> &str {
    ran.out.split("<details").next().unwrap()
}

/// The rows of the table that goes from each edit to what it does.
pub fn rows(ran: &Ran) -> Vec<&str> {
    unfolded(ran)
        .lines()
        .skip_while(|line| !line.starts_with("| Your change"))
        .skip(2)
        .take_while(|line| line.starts_with('|'))
        .collect()
}

/// Each `moved` block as "from → to", with "?" before one that is not proven.
pub fn suggested_moves(ran: &Ran) -> Vec<String> {
    let report = ran.json();
    let fixes = report["roots"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|root| root["fixes"].as_array().unwrap())
        .filter(|fix| fix["kind"] != "removed");
    let of_fix = |fix: &Value| {
        let ends = |block: &Value| {
            block
                .as_str()
                .unwrap()
                .lines()
                .filter_map(|line| Some(line.split_once(" = ")?.1.replace("terraform_data.", "")))
                .collect::<Vec<_>>()
                .join(" → ")
        };
        fix["blocks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|block| format!("{}{}", if fix["proven"] == true { "" } else { "?" }, ends(block)))
            .collect::<Vec<_>>()
    };
    fixes.flat_map(of_fix).collect()
}

/// Each root that the text of apply's issue lists, with its state, as in `app failed`.
pub fn listed_in(issue: &str) -> Vec<String> {
    let rows = issue.lines().filter(|line| line.starts_with("| `"));
    rows.map(|row| {
        Vec::from_iter(row.split('|').skip(1).take(2).map(|cell| cell.trim_matches([' ', '`', '*']))).join(" ")
    })
    .collect()
}
