//! Secrets that the engine does not mark, and what only looks like one.

use serde_json::{Value, json};

use super::harness::*;

fn creating(kind: &str, after: Value) -> Value {
    plan([change(&format!("{kind}.x"), "create", Value::Null, after)])
}

#[test]
fn the_labelled_secrets_are_hidden_and_their_look_alikes_are_not() {
    let (mut leaked, mut hidden) = (Vec::new(), Vec::new());
    let cases = std::fs::read_to_string(top().join("fixtures/unmarked.jsonl")).unwrap();
    let cases: Vec<Value> = cases.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for case in &cases {
        let needle = case["needle"].as_str().unwrap();
        let ran =
            render(&creating(case["type"].as_str().unwrap(), case["after"].clone()), &["--format=terminal"]).exits(0);
        match (case["secret"] == true, ran.out.contains(needle)) {
            (true, true) => leaked.push(needle),
            (false, false) => hidden.push(needle),
            _ => {}
        }
    }
    assert_eq!([cases.len(), cases.iter().filter(|case| case["secret"] == true).count()], [400, 200]);
    // These are the known misses. Whoever mends one takes it off its list, and corrects the figures in docs/secrets.md.
    assert_eq!(leaked, ["Sn0wM0nitor"], "secrets that are printed");
    assert_eq!(hidden, ["your-api-key-here", "/etc/smb/creds", "same-origin"], "look-alikes that are hidden");
}

#[test]
fn a_secret_is_known_by_its_place_in_an_object_json_or_yaml() {
    let secret = json!({ "kind": "Secret", "metadata": { "name": "visible" }, "data": { "url": "CANARY" }, "stringData": { "a": "CANARY" } });
    let documents = [
        secret.clone(),
        secret.to_string().into(),
        "name: visible\n---\nkind: Secret\nstringData:\n  conf: |\n    CANARY\n    CANARY\n".into(),
        "name: visible\nadminPassword:\n  value: CANARY\n".into(),
        "name: visible\nsecrets:\n  stripe: CANARY\n  db:\n    main: CANARY\n".into(),
        "name: visible\npassword: &db CANARY\ncopy: *db\n".into(),
        "name: visible\nfirst: &db CANARY\npassword: *db\n".into(),
        "name: visible\npassphrase: one CANARY CANARY\n".into(),
        "name: visible # password: CANARY\nscript: |\n  set -e\n  mysql -pCANARY\n".into(),
        "visible=1\nPASSPHRASE=one CANARY\n".into(),
        "smtp://ops@example.com:CANARY@visible".into(),
        "https://CANARY0f9a8b7c@visible".into(),
        r#"echo "{\"password\":\"CANARY\"}" >visible"#.into(),
        "name: visible\npassword: ${DB_PASSWORD:CANARY}\n".into(),
        "Uid=visible;Pwd=CANARY;".into(),
        "curl -H 'Authorization: token CANARY12' visible".into(),
        json!({ "STRIPE_KEY": "CANARY-stripe", "name": "visible" }),
    ];
    for document in documents {
        render(&creating("a_b", json!({ "x": document })), &[]).omits("CANARY").says("visible");
    }
    render(&creating("random_password", json!({ "result": "CANARY", "length": 6 })), &[])
        .omits("CANARY")
        .says("length = 6");
}

#[test]
fn the_short_lines_of_a_marked_value_are_hidden_where_it_is_indented() {
    let mut plan = creating(
        "a_b",
        json!({ "marked": "otter\nbadger\nvole", "copy": "visible:\n    otter\n    badger\n    vole\nend" }),
    );
    plan["resource_changes"][0]["change"]["after_sensitive"] = json!({ "marked": true });
    render(&plan, &[]).omits("otter").omits("badger").omits("vole").says("visible:").says("end");
}

#[test]
fn settings_stay_readable_and_a_guess_about_a_plain_word_does_not_spread() {
    let after = json!({
        "authorization": "NONE", "customer_master_key_spec": "SYMMETRIC_DEFAULT", "creation_token": "production",
        "values": "auth:\n  existingSecret: db-credentials\n",
    });
    let before = json!({ "authorization": "AWS_IAM" });
    render(&plan([change("a_b.c[\"production\"]", "update", before, after)]), &[]).omits("(sensitive)");

    let weak = change(
        "a_b.c[\"production\"]",
        "create",
        Value::Null,
        json!({ "password": "production", "env": "production" }),
    );
    render(&plan([weak]), &[]).says("password = (sensitive)").says("env = \"production\"").says("c[\"production\"]");
}

#[test]
fn a_yaml_tag_does_not_change_what_a_value_is() {
    for tag in ["!!str", "&a !!str", "!!str &a", "!!binary", "!<tag:yaml.org,2002:str>", "!unsafe"] {
        for document in [
            format!("password: {tag} CANARY"),
            format!("visible: 1\npassword: {tag} \"CANARY\"\n"),
            format!("visible: {{{{ not yaml\npassword: {tag} CANARY\n"),
            format!("visible: {{{{ not yaml\npassword: {tag} |\n  CANARY\n"),
            format!("env:\n  - name: DB_PASSWORD\n    value: {tag} CANARY\n"),
        ] {
            render(&creating("a_b", json!({ "x": document })), &[]).omits("CANARY").says("(sensitive)");
        }
    }
    for document in [
        "kind: !!str Secret\nstringData: !!map\n  a: CANARY\n",
        "Engine: mysql\nMasterUserPassword: !Sub \"CANARY-${Env}\"\n",
        "kind: Secret\nname: {{ .Release.Name }}-db\n{{- if .Values.on }}\nstringData:\n  a: CANARY\n{{- end }}\n",
    ] {
        render(&creating("a_b", json!({ "x": document })), &[]).omits("CANARY").says("(sensitive)");
    }
}

#[test]
fn a_duration_a_region_and_a_version_stay_readable_under_any_name_and_beside_a_marked_copy() {
    let settings =
        json!({ "access_token_lifespan": "12h0m0s", "refresh_token": "720h", "a": "eu-west-1", "b": "v1.4.2" });
    let mut plan = creating("a_b", json!({ "marked": ["eu-west-1", "v1.4.2"], "settings": settings }));
    plan["resource_changes"][0]["change"]["after_sensitive"] = json!({ "marked": true });
    render(&plan, &[]).says("marked = (sensitive)").says("12h0m0s").says("720h").says("eu-west-1").says("v1.4.2");
}

#[test]
fn the_other_side_of_a_hidden_copy_is_hidden_even_where_the_text_around_it_changes() {
    let (old, new) = ("Hn4TCANARY8wQz3Lk", "Rb6YCANARY1cVm5Jd");
    for (before, after) in [
        (json!(format!("agent join {old}")), json!(format!("agent join {new}"))),
        (json!(format!("agent join {old}")), json!(format!("agent connect --with={new}"))),
        (json!(format!("agent join {old}")), json!(new)),
        (json!(["a", old]), json!([new, "a"])),
        (json!(json!({ "run": old }).to_string()), json!(json!({ "run": new }).to_string())),
    ] {
        let mut marked = change("a_b.marked", "create", Value::Null, json!({ "x": new }));
        marked["change"]["after_sensitive"] = json!({ "x": true });
        for (before, after) in [(&before, &after), (&after, &before)] {
            let copy = change("a_b.copy", "update", json!({ "x": before }), json!({ "x": after }));
            render(&plan([marked.clone(), copy]), &[]).omits("CANARY").says("a_b.copy");
        }
    }
}
