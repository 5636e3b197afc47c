//! The edit that someone made is not buried by those that come with it.

use base64::prelude::*;
use serde_json::{Value, json};

use super::harness::*;

fn lines(changes: impl IntoIterator<Item = Value>) -> Vec<String> {
    let ran = render(&plan(changes), &[]).exits(0);
    let diff = ran.out.lines().skip_while(|line| !line.starts_with("@@")).skip(1);
    diff.take_while(|line| !line.starts_with("```")).map(str::to_owned).collect()
}

fn update(before: Value, after: Value) -> Vec<String> {
    lines([change("a_b.c", "update", before, after)])
}

#[test]
fn respellings_and_new_ids_are_named_in_a_line_each() {
    let listener = |name: &str, host: &str, is_new: bool| match is_new {
        false => {
            json!({ "name": name, "host": host, "id": format!("/{name}"), "port_id": "/p", "sni": false, "cert": "", "hosts": [] })
        }
        true => json!({ "name": name, "host": host, "sni": null, "cert": null, "hosts": [] }),
    };
    let before = json!({ "listener": [listener("a", "one", false), listener("b", "two", false)] });
    let mut gateway = change(
        "a_b.c",
        "update",
        before,
        json!({ "listener": [listener("a", "one", true), listener("b", "new", true)] }),
    );
    gateway["change"]["after_unknown"] =
        json!({ "listener": [{ "id": true, "port_id": true }, { "id": true, "port_id": true }] });
    let expected = [
        r#"! listener[name="b"].host: "two" → "new""#,
        "# 4 values known after apply: id, port_id",
        "# 4 values switched between not set and an empty value, false or 0: cert, sni",
    ];
    assert_eq!(lines([gateway]), expected);
}

#[test]
fn false_is_no_respelling_where_there_is_no_schema_or_nothing_else() {
    assert_eq!(update(json!({ "a": false }), json!({ "a": null })), ["- a = false"]);
    let edited = update(json!({ "manifest": { "automount": false, "n": 1 } }), json!({ "manifest": { "n": 2 } }));
    assert_eq!(edited, ["- manifest.automount = false", "! manifest.n: 1 → 2"]);
}

#[test]
fn an_edit_that_two_attributes_have_is_shown_once() {
    let side = |n: u8| json!({ "manifest": { "spec": { "n": n } }, "object": { "spec": { "n": n, "own": n } }, "tags": { "k": n }, "tags_all": { "k": n } });
    assert_eq!(update(side(1), side(2)), ["! manifest.spec.n: 1 → 2", "! object.spec.own: 1 → 2", "! tags.k: 1 → 2"]);
}

#[test]
fn an_image_bump_is_explained_by_the_image() {
    let side = |container: Value| json!({ "container_definitions": json!([container]).to_string() });
    let (old, new) =
        (json!({ "name": "web", "environment": [], "image": "web:1" }), json!({ "name": "web", "image": "web:2" }));
    let mut task = change("aws_ecs_task_definition.web", "update", side(old), side(new));
    (task["change"]["actions"], task["change"]["replace_paths"]) =
        (json!(["delete", "create"]), json!([["container_definitions"]]));
    render(&plan([task]), &[])
        .says(r#"| `container_definitions[name="web"].image`: `"web:1"` → `"web:2"` forces replacement."#);
}

#[test]
fn a_new_default_tag_is_one_line_and_no_drift() {
    let tags = |own: Value, all: &str| json!({ "tags": own, "tags_all": { "Env": all } });
    let refreshed = || tags(json!({ "Env": "old" }), "old");
    let addresses = ["aws_vpc.a", "aws_subnet.b", "aws_eip.c"];
    let mut retagged = plan(addresses.map(|address| change(address, "update", refreshed(), tags(json!({}), "new"))));
    retagged["resource_drift"] =
        addresses.map(|address| change(address, "update", tags(json!({}), "old"), refreshed())).into();
    let ran = render(&retagged, &[]).omits("drift").omits("outside").says("aws_eip.c, aws_subnet.b, aws_vpc.a");
    let edits: Vec<&str> = ran.out.lines().filter(|line| line.starts_with(['!', '-', '+'])).collect();
    assert_eq!(edits, [r#"! tags_all.Env: "old" → "new"  # from the provider's default_tags"#]);

    retagged["resource_drift"][0]["change"]["before"] = json!({ "tags": {}, "tags_all": {} });
    render(&retagged, &[]).says("reverts-drift");
}

#[test]
fn yaml_is_compared_by_structure_and_nothing_that_differs_goes_unsaid() {
    let values = |text: &str| json!({ "values": [text] });
    let old = values("image:\n  tag: v1\nreplicas: 2\npassword: CANARY1\n");
    let new = values("# tuned\n\"replicas\": 2\npassword: CANARY2\nimage: {tag: v2}\n");
    let expected = [
        r#"! values[0].image.tag: "v1" → "v2""#,
        "! values[0].password: (sensitive) → (sensitive)  # changed",
        "# values[0]: its comments change too",
    ];
    assert_eq!(update(old, new), expected);
    assert_eq!(update(values("a: 1\nb: !x 2\n"), values("a: \"1\"\nb: !y 2\n")).len(), 3);
    assert!(update(values("a: 1\nb: 2\n"), values("b: 2\na: 1\n"))[0].contains("the same YAML"));
}

#[test]
fn a_new_release_shows_its_values_as_lines_and_base64_is_decoded() {
    let script = BASE64_STANDARD.encode("#!/bin/sh\nexport DB_PASSWORD=CANARY1\n");
    let after = json!({ "values": ["a: 1\nb: 2\n"], "user_data": script });
    let expected = [
        "+ user_data =  # decoded from base64",
        "+   │ #!/bin/sh",
        "+   │ export DB_PASSWORD=(sensitive)",
        "+ values[0] =",
        "+   │ a: 1",
        "+   │ b: 2",
    ];
    assert_eq!(lines([change("helm_release.app", "create", Value::Null, after)]), expected);
}

#[test]
fn a_rule_that_moves_is_named() {
    let rules = |names: [&str; 4]| json!({ "rule": names.map(|name| json!({ "name": name })) });
    let moved = update(rules(["a", "b", "c", "deny"]), rules(["deny", "a", "b", "c"]));
    assert_eq!(moved, [r#"# rule: reordered (name="deny" moved from place 4 to 1)"#]);
}

#[test]
fn what_helm_and_kubernetes_read_differently_is_an_edit() {
    let values = |text: &str| json!({ "values": format!("{text}\n") });
    let edited = update(values("a: no\nb: 0644\nn: 1"), values("a: \"no\"\nb: \"0644\"\nc: null\nd: {}\nn: 2"));
    assert!(edited.len() == 5 && edited.iter().all(|line| !line.starts_with('#')), "{edited:?}");
    let peers = |n: u8, peer: Value| json!({ "manifest": { "n": n, "from": [peer, { "name": n }] } });
    let opened = update(peers(1, json!({ "pod": "a" })), peers(2, json!({ "pod": "a", "namespaceSelector": {} })));
    assert!(opened.iter().any(|line| line.contains("namespaceSelector: null → {}")), "{opened:?}");
    assert_eq!(update(json!({ "user": null, "n": 1 }), json!({ "user": 0, "n": 2 })), ["! n: 1 → 2", "+ user = 0"]);
}
