//! Which parts of an output come from a sensitive output of another root.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::common::hcl::output;
use super::harness::*;
use crate::source::Tree;
use crate::source::dependencies::{SecretParts, SensitiveOutputs};

const SECRET: &str = "data.terraform_remote_state.up.outputs.password";

/// The texts in `value` that count as secret, if `value` is what the output `x` of `middle` has in its state. In
/// `middle`, `@` stands for the sensitive output.
fn secrets_in(middle: &[String], value: Value) -> BTreeSet<String> {
    let files = [
        ("up/main.tf", output("password", "\"s\"; sensitive = true")),
        ("echo/main.tf", "variable \"given\" {}\n".to_owned() + &output("echoed", "var.given")),
        ("middle/main.tf", middle.concat().replace('@', SECRET)),
    ];
    let tree = Tree::default().with_generated(files.map(|(name, text)| (name.to_owned(), Some(text.into()))).into());
    assert_eq!(tree.unparsable_files().count(), 0);
    let mut outputs = SensitiveOutputs::default();
    outputs.add(&tree);

    let state = crate::plan::parse(&json!({ "x": value }).to_string()).unwrap();
    let SecretParts { mut values, keys } = outputs.in_outputs(&state);
    let mut texts = BTreeSet::from_iter(keys.into_iter().map(str::to_owned));
    while let Some(value) = values.pop() {
        texts.extend(value.as_str().map(str::to_owned));
        values.extend(value.entries().iter().map(|(_, member)| member).chain(value.items()));
    }
    texts
}

fn echo(name: &str, arguments: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"../echo\"\n  {}\n}}\n", arguments.replace("; ", "\n  "))
}

#[track_caller]
fn assert_only_s_is_secret(middle: &[String], value: Value) {
    assert_eq!(secrets_in(middle, value), BTreeSet::from(["s".to_owned()]), "{}", middle.concat());
}

#[test]
fn only_the_secret_member_of_an_expression_is_secret() {
    for expression in [
        r#"{ a = @, b = "p" }"#,
        r#"true ? { a = @, b = "p" } : null"#,
        r#"merge([{ a = @ }, { b = "p" }]...)"#,
        r#"values({ k = { a = @, b = "p" } })[0]"#,
        r#"{ for k, v in { a = @, b = "p" } : k => v }"#,
        r#"[for local in [{ a = @, b = "p" }] : { a = local.a, b = local.b }][0]"#,
        r#"{ a = "%{ for v in [@] }${v}%{ endfor }", b = "p" }"#,
    ] {
        assert_only_s_is_secret(&[output("x", expression)], json!({ "a": "s", "b": "p" }));
    }
}

#[test]
fn a_splat_on_a_single_object_leads_to_the_same_secret_as_one_on_a_list() {
    let blocks = [
        "locals {\n  one = { n = { a = @, b = \"p\" } }\n}\n".to_owned(),
        data("single", r#"input = { a = @, b = "p" }"#),
        data("counted", r#"count = 1; input = { a = @, b = "p" }"#),
        data("keyed", r#"for_each = { k = 1 }; input = { a = @, b = "p" }"#),
        echo("m", r#"given = { a = @, b = "p" }"#),
    ];
    for objects in [
        "local.one[*].n",
        "merge(local.one)[*].n",
        "[local.one][*].n",
        r#"zipmap(["k"], [local.one])[*].k.n"#,
        "terraform_data.single[*].output",
        "terraform_data.counted[*].output",
        "terraform_data.keyed[*].k.output",
        "module.m[*].echoed",
    ] {
        let middle = [blocks.concat(), output("x", &format!("{{ a = {objects}.a, b = {objects}.b }}"))];
        assert_only_s_is_secret(&middle, json!({ "a": ["s"], "b": ["p"] }));
    }
}

#[test]
fn a_splat_on_the_data_source_does_not_lose_the_secret() {
    for outputs in ["[*].outputs", r#"["k"][*].outputs"#, "[*].k.outputs", r#"["k"][*]"#, ".outputs[*]"] {
        let middle = [output("x", &format!("data.terraform_remote_state.up{outputs}"))];
        assert_only_s_is_secret(&middle, json!([{ "password": "s" }]));
    }
}

#[test]
fn any_output_of_a_remote_module_or_a_data_source_can_hold_its_secret_argument() {
    let blocks = r#"
        module "given" {
          source   = "example/db/aws"
          for_each = { k = 1 }
          password = @
        }
        module "other" {
          source     = "example/db/aws"
          depends_on = [module.given]
        }
        data "template_file" "given" {
          vars = { password = @ }
        }
    "#;
    for secret in [
        r#"module.given["k"].url"#,
        "values(module.given)[*].url",
        "{ for k, m in module.given : k => m.url }.k",
        "data.template_file.given.rendered",
    ] {
        let middle = [blocks.to_owned(), output("x", &format!("{{ a = {secret}, b = module.other.url }}"))];
        assert_only_s_is_secret(&middle, json!({ "a": "s", "b": "p" }));
    }
}

#[test]
fn a_resource_that_is_used_whole_can_hold_its_secret_argument_in_any_attribute() {
    let resource = "resource \"example_user\" \"all\" {\n  for_each = { k = 1 }\n  password = @\n}\n".to_owned();
    for secret in [
        "values(example_user.all)[*].url",
        "[for user in example_user.all : user.url]",
        r#"[example_user.all["k"]][*].url"#,
    ] {
        let middle = [resource.clone(), output("x", &format!(r#"{{ a = {secret}, b = example_user.all["k"].id }}"#))];
        assert_only_s_is_secret(&middle, json!({ "a": ["s"], "b": "p" }));
    }
}

#[test]
fn a_plain_instance_beside_a_secret_one_stays_plain() {
    let for_each = r#"for_each = { a = @, b = "p" }"#;
    let middle = [data("r", &format!("{for_each}; input = each.value")), output("x", "terraform_data.r")];
    assert_only_s_is_secret(&middle, json!({ "a": { "id": "1", "output": "s" }, "b": { "id": "2", "output": "p" } }));

    let call = echo("m", &format!("{for_each}; given = each.value"));
    let middle = [call, output("x", "{ for k, m in module.m : k => m.echoed }")];
    assert_only_s_is_secret(&middle, json!({ "a": "s", "b": "p" }));
}

#[test]
fn another_call_of_the_same_module_stays_plain() {
    let value = "{ a = module.one.echoed, b = module.two.echoed }";
    let middle = [echo("one", "given = @"), echo("two", "given = \"p\""), output("x", value)];
    assert_only_s_is_secret(&middle, json!({ "a": "s", "b": "p" }));
}

#[test]
fn a_secret_in_a_dynamic_block_is_followed_through_its_iterator() {
    let dynamic = r#"dynamic "login" {; for_each = [{ user = "p", pin = @ }]; iterator = it; content {; a = it.value.pin; b = it.value.user; }; }"#;
    let middle = [data("r", dynamic), output("x", "terraform_data.r.login[0]")];
    assert_only_s_is_secret(&middle, json!({ "a": "s", "b": "p" }));
}

#[test]
fn only_the_key_that_is_made_from_a_secret_is_secret() {
    let keyed = echo("m", r#"for_each = toset([@, "p"]); given = "q""#);
    for (expression, value) in [
        ("module.m", json!({ "s": { "echoed": "q" }, "p": { "echoed": "q" } })),
        ("{ all = { for k, m in module.m : k => m.echoed } }", json!({ "all": { "s": "q", "p": "q" } })),
        ("{ (@) = { inner = 1 }, p = 2 }", json!({ "s": { "inner": null }, "p": null })),
        ("transpose({ a = [@] })", json!({ "s": [] })),
        ("flatten([[{ (@) = null }]])", json!([{ "s": null }])),
    ] {
        assert_only_s_is_secret(&[keyed.clone(), output("x", expression)], value);
    }
}

#[test]
fn the_keys_that_a_sensitive_map_came_with_stay_plain() {
    for expression in ["@", "jsondecode(@)", "merge(@, {})", "@ == null ? {} : { host = @.host }"] {
        assert_only_s_is_secret(&[output("x", expression)], json!({ "host": "s" }));
    }
}

/// The texts that count as secret among the variables `password`, `region` and `undeclared`, if a Terragrunt unit has
/// these `settings`. The unit's own module declares the first two.
fn secret_variables(settings: &str) -> Vec<String> {
    let files = [
        ("up/main.tf", output("password", "\"s\"; sensitive = true") + &output("region", "\"p\"")),
        ("unit/main.tf", "variable \"password\" {}\nvariable \"region\" {}\n".to_owned()),
        ("unit/terragrunt.hcl", format!("dependency \"up\" {{\n  config_path = \"../up\"\n}}\n{settings}\n")),
    ];
    let tree = Tree::default().with_generated(files.map(|(name, text)| (name.to_owned(), Some(text.into()))).into());
    let mut outputs = SensitiveOutputs::default();
    outputs.add(&tree);
    let variables = crate::plan::parse(r#"{ "password": "s", "region": "p", "undeclared": "u" }"#).unwrap();
    outputs.in_variables(&variables).values.iter().filter_map(|value| value.as_str().map(str::to_owned)).collect()
}

#[test]
fn a_unit_that_takes_all_outputs_as_inputs_gets_only_the_sensitive_one_as_a_secret() {
    let remote = "terraform {\n  source = \"tfr:///example/db/aws?version=1.0.0\"\n}\n";
    for inputs in [
        "dependency.up.outputs",
        r#"merge(dependency.up.outputs, { region = "p" })"#,
        "{ for name, value in dependency.up.outputs : name => value }",
        "true ? dependency.up.outputs : {}",
    ] {
        assert_eq!(secret_variables(&format!("inputs = {inputs}")), ["s"], "{inputs}");
        assert_eq!(secret_variables(&format!("{remote}inputs = {inputs}")), ["s"], "{inputs}");
    }
}

#[test]
fn a_sensitive_object_that_is_taken_as_inputs_hides_only_the_variables_that_the_unit_declares() {
    for inputs in ["dependency.up.outputs.password", "jsondecode(dependency.up.outputs.password)"] {
        assert_eq!(secret_variables(&format!("inputs = {inputs}")), ["s", "p"], "{inputs}");
    }
}

#[test]
fn values_that_refer_to_each_other_in_a_circle_end_the_search() {
    let middle = ["locals {\n  a = { k = local.b.k }\n  b = local.a\n}\n".to_owned(), output("x", "local.a")];
    assert_eq!(secrets_in(&middle, json!({ "k": "p" })), BTreeSet::new());
}
