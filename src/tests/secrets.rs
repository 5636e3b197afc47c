//! No secret in a plan reaches the report.

use base64::prelude::*;
use serde_json::{Value, json};

use super::harness::*;

fn creating(after: Value) -> Value {
    plan([change("a_b.c", "create", Value::Null, after)])
}

#[test]
fn unmarked_secrets_are_hidden_by_name_and_by_shape() {
    let containers = json!([{ "environment": [{ "name": "DB_PASSWORD", "value": "CANARY-1" }, { "name": "REGION", "value": "eu-west-1" }] }]);
    let plan = creating(json!({
        "master_password": "CANARY-2", "auth": { "apiKey": "CANARY-3" }, "containers": containers.to_string(),
        "pem": "-----BEGIN RSA PRIVATE KEY-----\nCANARY4\n-----END RSA PRIVATE KEY-----\n",
        "dsn": "postgres://app:CANARY-5@db.internal/orders", "note": "use ghp_CANARY6aaaaaaaaaaaaaaaaaaaaaaaaaaaaa here",
        "script": "#!/bin/sh\nexport API_TOKEN='CANARY 7'\nrun --password CANARY-8\n", "args": ["--token", "CANARY-9"],
        "values": "env:\n- name: CLIENT_SECRET\n  value: CANARY-10\ndb:\n  password: CANARY-11\n",
        "user_data": BASE64_STANDARD.encode("DB_PASSWORD=CANARY-12"), "copy": "again CANARY-2",
    }));
    for format in FORMATS {
        render(&plan, &["--format", format])
            .exits(0)
            .omits("CANARY")
            .omits("REJfUEFTU1dPUkQ")
            .says("eu-west-1")
            .says("@db.internal/orders");
    }
}

#[test]
fn harmless_look_alikes_stay_readable() {
    let after = json!({ "kms_key_id": "key-1234abcd", "secret_arn": "arn:aws:secretsmanager:r:1:secret:db-a1b2", "password_length": 2424, "key_name": "deployer", "http_tokens": "required" });
    render(&creating(after), &[]).omits("(sensitive)").says("key-1234abcd").says("secret:db-a1b2").says("2424");
}

#[test]
fn a_short_common_secret_does_not_blank_the_report() {
    let mut marked = change("a_b.marked", "create", Value::Null, json!({ "a": "true", "b": "1", "c": "ab12" }));
    marked["change"]["after_sensitive"] = json!({ "a": true, "b": true, "c": true });
    let other = change(
        "a_b.other",
        "create",
        Value::Null,
        json!({ "flag": "true", "n": "1", "word": "slab123", "copy": "pin ab12" }),
    );
    render(&plan([marked, other]), &[])
        .says("+ a = (sensitive)")
        .says(r#"flag = "true""#)
        .says(r#"n = "1""#)
        .says("slab123")
        .says(r#""pin (sensitive)""#);
}

#[test]
fn a_copy_is_hidden_in_a_script_after_the_usual_pairs_of_encodings() {
    let secret = "Zebra&quilt/>>>märmot???7";
    let of_json = BASE64_STANDARD.encode(r#"{"a":"Zebra\u0026quilt/\u003e\u003e\u003emärmot???7"}"#);
    let in_url = BASE64_STANDARD.encode(secret).replace('+', "%2B").replace('/', "%2F");
    assert!(in_url.contains('%'));
    for copy in [&of_json, &in_url, "Zebra%26quilt/%3E%3E%3Em%C3%A4rmot%3F%3F%3F7", r"Zebra&quilt/>>>m\u00e4rmot???7"] {
        let mut plan = creating(json!({ "marked": secret, "script": format!("echo {copy} | run") }));
        plan["resource_changes"][0]["change"]["after_sensitive"] = json!({ "marked": true });
        render(&plan, &["--format=markdown"]).exits(0).says("| run").omits(&copy[12..22]);
    }
}

#[test]
fn a_hidden_value_still_shows_that_it_changed() {
    let side = |secret: &str, port| json!({ "password": secret, "url": format!("https://u:{secret}@h"), "text": format!("port {port}\nsame\ntoken={secret}\n") });
    let ran =
        render(&plan([change("a_b.c", "update", side("CANARY-old", 1), side("CANARY-new", 2))]), &[]).omits("CANARY");
    ran.says("! password: (sensitive) → (sensitive)  # changed")
        .says("# a hidden part changed")
        .says("+   │ token=(sensitive)");
}

#[test]
fn secrets_in_keys_import_ids_checks_and_the_environment_are_hidden() {
    let mut imported = change(
        "random_password.p",
        "no-op",
        json!({ "id": "none", "result": "x" }),
        json!({ "id": "none", "result": "x" }),
    );
    (imported["change"]["importing"], imported["change"]["after_sensitive"]) =
        (json!({ "id": "CANARY-import" }), json!({ "result": true }));
    let keyed = ["CANARY-one", "CANARY-two"]
        .map(|key| change(&format!("a_b.c[\"{key}\"]"), "delete", json!({ key: 1, "n": "CANARY-env" }), Value::Null));
    let mut plan = plan(keyed.into_iter().chain([imported]));
    plan["variables"] = json!({ "names": { "value": ["CANARY-one", "CANARY-two"] } });
    plan["configuration"] = json!({ "root_module": { "variables": { "names": { "sensitive": true } } } });
    let failed = json!({ "address": { "to_display": "check.c" }, "status": "fail", "problems": [{ "message": "got CANARY-one" }] });
    plan["checks"] = json!([{ "address": { "to_display": "check.c" }, "status": "fail", "instances": [failed] }]);
    for format in FORMATS {
        let environment = [("DEPLOY_TOKEN", "CANARY-env")];
        let ran = run_with("", &environment, &["check", "--format", format], plan.to_string().as_bytes());
        ran.exits(3).omits("CANARY").says("a_b.c[(sensitive) 1]").says("a_b.c[(sensitive) 2]");
    }
}

#[test]
fn users_add_patterns_exempt_attributes_or_hide_everything() {
    let mut plan = creating(
        json!({ "note": "acct-123456 ok", "pin": "CANARY", "token": "public-word", "size": "large", "marked": "CANARY-marked" }),
    );
    plan["resource_changes"][0]["change"]["after_sensitive"] = json!({ "marked": true });
    let config = "secrets {\n  patterns = [\"acct-[0-9]+\"]\n  attributes = [\"a_b.pin\"]\n  exempt = [\"token\", \"marked\"]\n}\n";
    check_with(config, &plan, &[]).exits(0).omits("CANARY").says(r#""(sensitive) ok""#).says("public-word");
    check_with("secrets {\n  hide_all = true\n}\n", &plan, &[])
        .exits(0)
        .omits("CANARY")
        .omits("large")
        .says("+ size = (sensitive)");
}

#[test]
fn a_secret_in_text_is_hidden_to_its_end_and_no_further() {
    let texts = [
        ("DB_PASSWORD=Xk3;CANARY&CANARY next", "DB_PASSWORD=(sensitive) next"),
        ("Server=db;Password=CANARY;Port=1", "Password=(sensitive);Port=1"),
        ("\"password\": |-\n  CANARY\n  CANARY\nport: 1\n", "│ port: 1"),
        ("postgres://app:CANARY/x@db/app", "app:(sensitive)@db/app"),
        ("root:CANARY@tcp(db:3306)/app", "root:(sensitive)@tcp"),
        ("curl -u admin:CANARY -H 'Authorization: Bearer CANARYbearer1' https://h:8080/a@b", "https://h:8080/a@b"),
        ("<password>CANARY</password>", "(sensitive)</password>"),
        ("CREATE USER a WITH PASSWORD 'CANARY';", "CREATE USER a"),
        (r#"[{"ParameterKey":"DBPassword","ParameterValue":"CANARY"}]"#, "DBPassword"),
    ];
    for (text, shown) in texts {
        render(&creating(json!({ "text": text })), &[]).omits("CANARY").says(shown);
    }
}

#[test]
fn a_long_repetitive_secret_and_a_long_run_of_settings_are_masked_to_the_end() {
    let secret = "CANARY".repeat(30_000);
    let mut plan = creating(
        json!({ "marked": secret, "copy": format!("a {secret} b"), "query": "key=a&".repeat(30_000) + &"token=".repeat(20_000) + "CANARY" }),
    );
    plan["resource_changes"][0]["change"]["after_sensitive"] = json!({ "marked": true });
    render(&plan, &[]).omits("CANARY").says("a (sensitive) b").says("key=a&token=(sensitive)");
}

#[test]
fn a_rule_reads_a_sensitive_value_and_does_not_quote_it() {
    let statement = json!({ "Statement": [{ "Effect": "Allow", "Action": "CANARY:*" }] }).to_string();
    let after = json!({ "policy": statement, "keys": { "CANARY-key": { "delete_protection": false } } });
    let before = json!({ "policy": "{}", "keys": { "CANARY-key": { "delete_protection": true } } });
    let mut marked = change("aws_iam_policy.p", "update", before, after);
    marked["change"]["after_sensitive"] = json!({ "policy": true, "keys": true });
    let ran = check(&plan([marked]), &["--format=json"]).omits("CANARY");
    assert_eq!(ran.findings(), ["access-widened aws_iam_policy.p", "protection-removed aws_iam_policy.p"]);
}
