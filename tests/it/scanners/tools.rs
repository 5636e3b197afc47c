//! The documented blocks, with the real tools.

use super::*;

pub fn volume(name: &str, is_encrypted: bool) -> String {
    format!(
        "resource \"aws_ebs_volume\" \"{name}\" {{\n  availability_zone = \"a\"\n  encrypted = {is_encrypted}\n  size = 1 # a-line-of-source\n}}\n"
    )
}

/// The engine leaves the directory `disks` alone, so it needs no provider. The scanners look into it.
pub fn with_volumes(tool: &str, volumes: &str) -> Project {
    let project = Project::new("terraform");
    let config = documented(&format!("scanner \"{tool}\"")) + "include = [\"app\"]\n";
    project.write(".plangate.hcl", &config.replace("{dir}", "{dir}/disks")).write("app/main.tf", &input("web", "fine"));
    project.write("app/disks/main.tf", volumes).apply("app").branch();
    project
}

fn tells_new_from_old(tool: &str, rule: &str, line: usize) {
    let project = with_volumes(tool, &(volume("old", false) + &volume("mended", false)));
    project.write("app/disks/main.tf", &(volume("added", false) + &volume("mended", true)));
    project.write("app/disks/moved.tf", &format!("\n\n{}", volume("old", false)));
    let report = project.report(&["app"]).exits(3).omits("a-line-of-source");
    let findings = report.each("findings", &["rule", "location/file", "location/line", "blocking"]);
    let of_rule: Vec<&String> = findings.iter().filter(|finding| finding.contains(rule)).collect();
    assert_eq!(of_rule, [&format!("{tool}/{rule}app/disks/main.tf {line} true")]);
    assert_eq!(counts(&report), ["2 3 1"]);
}

#[test]
fn trivy_shows_an_added_violation_and_not_one_that_moved() {
    tells_new_from_old("trivy", "AWS-0026 ", 3);
}

#[test]
fn checkov_shows_an_added_violation_and_not_one_that_moved() {
    tells_new_from_old("checkov", "CKV_AWS_3 ", 1);
}

#[test]
fn tflint_warns_of_what_is_new_and_its_own_error_is_no_finding() {
    let project = Project::new("terraform");
    let variable = |name| format!("variable \"{name}\" {{\n  type = string\n  default = \"x\"\n}}\n");
    project
        .write(".plangate.hcl", &documented("scanner \"tflint\""))
        .write("app/main.tf", &variable("old"))
        .apply("app")
        .branch();
    project.write("app/main.tf", &(variable("added") + &variable("old")));
    let report = project.report(&[]).exits(0);
    let findings = report.each("findings", &["rule", "location/file", "location/line", "blocking"]);
    assert_eq!(findings, ["tflint/terraform_unused_declarations app/main.tf 1 false"]);
    assert_eq!(counts(&report), ["1 2 0"]);

    project.write("app/.tflint.hcl", "plugin \"absent\" {\n  enabled = true\n}\n").commit();
    project.review(&["app", "--base=HEAD"]).exits(1).says("reported that its own run failed").says("absent");
}

/// conftest's own messages for the engine's own plan.
fn violations(project: &Project) -> Vec<String> {
    project.save_plan("app", "../plan.json");
    let said =
        run::program("conftest").args(["test", "--output=json", "../plan.json"]).current_dir(&project.dir).run().json();
    said[0]["failures"]
        .as_array()
        .unwrap()
        .iter()
        .map(|failure| format!("`{}`", failure["msg"].as_str().unwrap()))
        .collect()
}

#[test]
fn conftests_findings_are_its_own_for_head_less_those_for_base() {
    for engine in engines() {
        let project = applied_with_policy(engine);
        let in_base = violations(&project);
        project.write("app/main.tf", &(input("one", "bad") + &input("old", "bad") + &input("web", "bad too")));
        let mut new = violations(&project);
        new.retain(|message| !in_base.contains(message));
        new.sort();

        let report = project.report(&[]).exits(3);
        assert_eq!((report.each("findings", &["message"]), new.len()), (new, 2));
        assert_eq!(report.each("findings", &["rule", "location/line"]), ["policy/main/deny 1", "policy/main/deny 7"]);
        project.review(&["--label=approve-destroy"]).exits(0).says("2 new findings, 1 old");

        project.write("app/main.tf", &(input("old", "mended") + &input("web", "fine")));
        project.review(&[]).exits(0).says("0 new findings, 1 fixed");
    }
}

#[test]
fn a_message_is_masked_and_stays_text() {
    let project = applied_with_policy("terraform");
    let secret = "variable \"word\" {\n  sensitive = true\n  default = \"CANARY-tulip\"\n}\n";
    project.edit("app/main.tf", "fine", "bad CANARY-tulip <b>|` @all\\n::error::x").write("app/word.tf", secret);
    for format in plans::FORMATS.into_iter().chain(["sarif"]) {
        project.review(&["--format", format]).exits(3).says("is bad (sensitive)").omits("CANARY").omits("\n::error");
    }
    let page = project.review(&["--format=html"]);
    page.says("<code>terraform_data.web is bad (sensitive) &lt;b&gt;|` @all ::error::x</code>");
}

#[test]
fn a_policy_that_checks_nothing_fails_unless_it_could_only_warn() {
    let project = applied_with_policy("terraform");
    project.edit("policy/main.rego", "package main", "package terraform").commit();
    project.review(&["app", "--base=HEAD"]).exits(1).says("found no rule to check").says("--all-namespaces");
    project.edit(".plangate.hcl", "\"block\"", "\"warn\"").commit();
    project.review(&["app", "--base=HEAD"]).exits(0).says("found no rule to check");
}

#[test]
#[ignore = "checkov takes seconds to start, so only scripts/test.sh --full runs it"]
fn a_value_from_the_roots_variable_files_reaches_the_tool() {
    for (tool, rule) in [("trivy", "trivy/AWS-0026"), ("checkov", "checkov/CKV_AWS_3")] {
        let source = volume("v", true).replace("true", "var.encrypted") + "variable \"encrypted\" {}\n";
        let project = with_volumes(tool, &source);
        project.edit(".plangate.hcl", "include =", "root \"app\" {\nvar_files = [\"../prod.tfvars\"]\n}\ninclude =");
        project.write("prod.tfvars", "encrypted = true\n").commit();
        project.write("prod.tfvars", "encrypted = false\n");
        assert_eq!(project.report(&["app", "--base=HEAD"]).exits(3).each("findings", &["rule"]), [rule]);
    }
}

#[test]
#[ignore = "checkov takes seconds to start, so only scripts/test.sh --full runs it"]
fn a_file_that_checkov_cannot_parse_is_a_finding_each_time_that_it_is_edited() {
    let project = with_volumes("checkov", &volume("old", true));
    project.write("app/disks/odd.tf", "locals {\n x = <<X\nhi\nX\n}\n");
    let findings = |base| project.report(&["app", base]).exits(3).each("findings", &["rule", "location/file"]);
    assert_eq!(findings("--base=main"), ["checkov/unparsed app/disks/odd.tf"]);
    project.commit();
    project.edit("app/main.tf", "fine", "other").review(&["app", "--base=HEAD"]).exits(0);
    project.edit("app/disks/odd.tf", "locals", &(volume("added", false) + "locals"));
    assert_eq!(findings("--base=HEAD"), ["checkov/unparsed app/disks/odd.tf"]);
}

#[test]
#[ignore = "checkov takes seconds to start, so only scripts/test.sh --full runs it"]
fn each_tool_passes_a_root_in_which_it_has_nothing_to_check() {
    for tool in ["trivy", "checkov"] {
        let project = with_volumes(tool, &input("plain", "fine"));
        project.edit("app/main.tf", "fine", "other").review(&["app"]).exits(0).says("0 new findings");
    }
}

#[test]
fn of_two_lines_that_read_the_same_the_added_one_is_shown() {
    let ingress = |port| {
        format!(
            "  ingress {{\n    from_port = {port}\n    to_port = {port}\n    protocol = \"tcp\"\n    cidr_blocks = [\"0.0.0.0/0\"]\n  }}\n"
        )
    };
    let group = |rules: String| format!("resource \"aws_security_group\" \"s\" {{\n{rules}}}\n");
    let project = with_volumes("trivy", &group(ingress(22)));
    project.write("app/disks/main.tf", &group(ingress(3389) + &ingress(22)));
    let findings = project.report(&["app"]).exits(3).each("findings", &["rule", "location/line"]);
    assert!(findings.contains(&"trivy/AWS-0107 6".to_owned()), "{findings:?}");
}

#[test]
fn a_violation_in_an_added_call_does_not_pass_for_that_of_a_mended_one() {
    let call =
        |name: &str, value: &str| format!("module \"{name}\" {{\nsource = \"./inner\"\nvalue = \"{value}\"\n}}\n");
    let mut finding = error("x");
    finding["locations"] = json!([{ "physicalLocation": { "artifactLocation": { "uri": "inner/main.tf" }, "region": { "startLine": 1 } } }]);
    let project = Project::new("terraform");
    project.write(".plangate.hcl", &script("cat log.json")).write("log.json", &sarif([finding]).to_string());
    project
        .write("inner/main.tf", "variable \"value\" {}\n")
        .write("main.tf", &(call("a", "bad") + &input("web", "x")));
    project.apply(".").branch();
    let review = |calls: String| project.write("main.tf", &(calls + &input("web", "x"))).review(&["."]);
    review(call("a", "bad") + &call("b", "good")).exits(0).says("1 old");
    review(call("a", "worse")).exits(0).says("1 old");
    review(call("renamed", "bad")).exits(0).says("1 old");
    review(call("a", "good") + &call("b", "bad")).exits(3).says("does not say which block");
}

#[test]
fn a_secret_that_rego_quotes_is_hidden() {
    let project = applied_with_policy("terraform");
    project.edit("policy/main.rego", "is %s", "is %q").commit();
    project.write(
        "app/word.tf",
        "variable \"word\" {\n  sensitive = true\n  default = \"CANARY\\u0007a\\u001b\\u00a0b\"\n}\n",
    );
    project.edit("app/main.tf", "fine", "bad ${var.word}");
    project.review(&["--base=HEAD"]).exits(3).says("terraform_data.web is").omits("CANARY");
}
