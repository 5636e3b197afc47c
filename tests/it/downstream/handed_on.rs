//! A sensitive output that a root in between puts out again, where neither of the two is planned.

use crate::support::layers::*;
use crate::support::*;

const WAYS: [&str; 10] =
    ["whole", "member", "merged", "text", "stored", "called", "all", "looked_up", "listed", "renamed"];

/// Each way has a secret of its own, so that no other way can teach it.
fn middle() -> Vec<String> {
    let key = |way: &str| of("up", &format!("{way}_of_up"));
    let locals =
        format!("locals {{\n  up = data.terraform_remote_state.up.outputs\n  base = {{ a = {} }}\n}}\n", key("merged"));
    vec![
        reading("up"),
        locals,
        data("kept", &format!("input = {}", key("stored"))),
        format!("module \"m\" {{\n  source = \"../modules/echo\"\n  given = {}\n}}\n", key("called")),
        output("whole", &key("whole")),
        output("member", &format!("{{ login = {}, zone = \"plain-beside-it\" }}", key("member"))),
        output("merged", "merge(local.base, { b = \"plain-merged\" })"),
        output("text", &format!("\"user ${{{}}}\"", key("text"))),
        output("stored", "terraform_data.kept.output"),
        output("called", "module.m.echoed"),
        output("all", "data.terraform_remote_state.few.outputs"),
        output("looked_up", "lookup(local.up, \"looked_up_of_up\", \"\")"),
        output("listed", &format!("[for item in [{}] : item]", key("listed"))),
        output("renamed", "local.up.renamed_of_up"),
        output("harmless", "[local.up.region, lookup(local.up, \"region\"), module.m.fixed]"),
        output("id", "terraform_data.kept.id"),
        reading("few"),
    ]
}

#[test]
fn a_sensitive_output_stays_hidden_beyond_a_root_that_hands_it_on() {
    let secret = |way: &str| output(&format!("{way}_of_up"), &format!("\"CANARY-{way}\"; sensitive = true"));
    let up = WAYS.iter().filter(|way| **way != "all").map(|way| secret(way));
    let up = String::from_iter(up) + &output("region", "\"plain-region\"");
    let few = secret("all") + &output("size", "\"plain-size\"");
    let echo = ["variable \"given\" {}\n".into(), output("echoed", "var.given"), output("fixed", "\"plain-fixed\"")];
    for engine in engines() {
        let project = Project::new(engine);
        project.write("modules/echo/main.tf", &echo.concat());
        project.write("up/main.tf", &up).apply("up").write("few/main.tf", &few).apply("few");
        project.write("middle/main.tf", &middle().concat()).apply("middle");
        project.write("down/main.tf", &reading("middle")).apply("down").branch();
        project.write("down/more.tf", &data("user", "input = data.terraform_remote_state.middle.outputs"));

        let id = project.engine("middle", &["output", "-raw", "id"]).out;
        let mut ran = project.report(&[]).exits(0).omits("CANARY").says(&id);
        for plain in ["beside-it", "merged", "region", "size", "fixed"] {
            ran = ran.says(&format!("plain-{plain}"));
        }
        assert_eq!(ran.root_names(), ["down"]);
    }
}

#[test]
fn a_sensitive_output_stays_hidden_when_it_is_handed_on_through_for_each() {
    let up = [
        output("login", "\"CANARY-login\"; sensitive = true"),
        output("token", "\"CANARY-token\"; sensitive = true"),
        output("instance", "\"CANARY-instance\"; sensitive = true"),
        output("accounts", "{ first = \"CANARY-account\" }; sensitive = true"),
        output("members", "[\"CANARY-member\"]; sensitive = true"),
    ];
    let key = |name: &str| of("up", name);
    let sites = format!("{{ plain-key = {{ entry = {}, zone = \"plain-zone\" }} }}", key("login"));
    let middle = [
        reading("up"),
        data("entries", &format!("for_each = {sites}; input = each.value.entry")),
        data("zones", &format!("for_each = {sites}; input = each.value.zone")),
        data("names", &format!("for_each = {sites}; input = \"name-of-${{each.key}}\"")),
        data("accounts", &format!("for_each = {}; input = each.value", key("accounts"))),
        data("members", &format!("for_each = toset({}); input = each.key", key("members"))),
        format!(
            "module \"m\" {{\n  source = \"../modules/echo\"\n  for_each = {{ a = {} }}\n  given = each.value\n}}\n",
            key("token")
        ),
        format!(
            "module \"keyed\" {{\n  source = \"../modules/echo\"\n  for_each = toset([{}])\n  given = 1\n}}\n",
            key("instance")
        ),
        output("instances", "keys(module.keyed)"),
        output("entry", "terraform_data.entries[\"plain-key\"].output"),
        output("zone", "terraform_data.zones[\"plain-key\"].output"),
        output("name", "terraform_data.names[\"plain-key\"].output"),
        output("account", "terraform_data.accounts[\"first\"].output"),
        output("member", "values(terraform_data.members)[0].output"),
        output("called", "module.m[\"a\"].echoed"),
    ];
    for engine in engines() {
        let project = Project::new(engine);
        project.write("modules/echo/main.tf", &("variable \"given\" {}\n".to_owned() + &output("echoed", "var.given")));
        project.write("up/main.tf", &up.concat()).apply("up");
        project.write("middle/main.tf", &middle.concat()).apply("middle");
        project.write("down/main.tf", &reading("middle")).apply("down").branch();
        project.write("down/more.tf", &data("user", "input = data.terraform_remote_state.middle.outputs"));

        let ran = project.report(&[]).exits(0).omits("CANARY").says("plain-zone").says("name-of-plain-key");
        assert_eq!(ran.root_names(), ["down"]);
    }
}

#[test]
fn a_sensitive_output_stays_hidden_when_it_is_handed_on_as_the_key_of_a_map() {
    // Each secret is a plain word, so only its origin tells it from an ordinary key.
    let ways = ["module", "looped", "resource", "written", "zipped", "listed", "swapped"];
    let up = String::from_iter(ways.map(|way| output(way, &format!("\"canary{way}\"; sensitive = true"))));
    let up = up + &output("database", "{ hostname = \"canaryhost\" }; sensitive = true");
    let key = |way: &str| of("up", way);
    let keyed_by = |way: &str| format!("for_each = toset([{}, \"plain-{way}\"])", key(way));
    let call = |way: &str| format!("module \"{way}\" {{\n  source = \"../modules/fixed\"\n  {}\n}}\n", keyed_by(way));
    let middle = [
        reading("up"),
        call("module"),
        call("looped"),
        data("resource", &keyed_by("resource")),
        output("of_module", "module.module"),
        output("of_loop", "{ for name, called in module.looped : name => called.fixed }"),
        output("of_resource", "terraform_data.resource"),
        output("of_object", &format!("{{ ({}) = 1, plain-written = 2 }}", key("written"))),
        output("of_zipmap", &format!("zipmap([{}], [1])", key("zipped"))),
        output("of_list", &format!("[{{ ({}) = 1 }}]", key("listed"))),
        output("of_swap", &format!("{{ for name, value in {{ a = {} }} : value => name }}", key("swapped"))),
        output("of_database", &key("database")),
        output("word", "\"a hostname is no secret\""),
    ];
    for engine in engines() {
        let project = Project::new(engine);
        project.write("modules/fixed/main.tf", &output("fixed", "\"plain-value\""));
        project.write("up/main.tf", &up).apply("up");
        project.write("middle/main.tf", &middle.concat()).apply("middle");
        project.write("down/main.tf", &reading("middle")).apply("down").branch();
        project.write("down/more.tf", &data("user", "input = data.terraform_remote_state.middle.outputs"));

        let mut ran = project.report(&[]).exits(0).omits("canary").says("a hostname is no secret");
        for plain in ["module", "looped", "resource", "written", "value"] {
            ran = ran.says(&format!("plain-{plain}"));
        }
        assert_eq!(ran.root_names(), ["down"]);
    }
}
