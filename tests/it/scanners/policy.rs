//! A pull request cannot edit its policy away.

use super::*;

#[test]
fn base_judges_whatever_head_does_to_the_policy() {
    let exception = "package main\n\nexception contains [\"\"] if true\n";
    let link = |project: &Project| {
        project.git(&["rm", "-rq", "policy"]);
        project.write("lenient/main.rego", "package main\n");
        std::os::unix::fs::symlink("lenient", project.dir.join("policy")).unwrap();
    };
    let edits: [&dyn Fn(&Project); 9] = [
        &|project| _ = project.edit("policy/main.rego", "\"bad\"", "\"worse\""),
        &|project| _ = project.git(&["rm", "-rq", "policy"]),
        &|project| _ = project.write("policy/exception.rego", exception),
        &|project| _ = project.write("conftest.toml", "namespace = \"other\"\n"),
        &|project| _ = project.write("conftest.yaml", "namespace: [other]\n"),
        &|project| _ = project.write("conftest.json", r#"{ "namespace": ["other"] }"#),
        &|project| _ = project.write(".plangate.hcl", ""),
        &|project| _ = project.write(".plangate.hcl", "root \"app\" {\nenv = { CONFTEST_NAMESPACE = \"other\" }\n}\n"),
        &link,
    ];
    let project = applied_with_policy("terraform");
    for edit in edits {
        project.git(&["reset", "--hard", "main"]);
        edit(project.edit("app/main.tf", "fine", "bad"));
        project.commit();
        project.review(&[]).exits(3).says("terraform_data.web is bad").says("This change edits");
    }
}

#[test]
fn what_a_link_of_the_policy_leads_to_is_bases_too() {
    let project = with_policy(Project::new("terraform"));
    std::fs::rename(project.dir.join("policy"), project.dir.join("shared")).unwrap();
    std::os::unix::fs::symlink("shared", project.dir.join("policy")).unwrap();
    project.apply("app").branch().edit("app/main.tf", "fine", "bad").write("shared/main.rego", "package main\n");
    project.review(&[]).exits(3).says("terraform_data.web is bad");
}

#[test]
fn a_rules_own_severity_overrules_the_scanners() {
    let project = applied_with_policy("terraform");
    project.edit("app/main.tf", "fine", "bad");
    let review = |severity: &str| {
        let config = format!("severity = {{ \"policy/main/deny\" = \"{severity}\" }}\n{}", conftest());
        std::fs::write(project.outside("config.hcl"), config).unwrap();
        project.review(&["--label=approve-destroy", "--config", project.outside("config.hcl").to_str().unwrap()])
    };
    review("deny").exits(3).says("denied");
    review("warn").exits(0).says("⚠️ `policy/main/deny`");
    review("off").exits(0).omits("main/deny");
}

#[test]
fn a_mistake_in_a_scanners_block_is_named() {
    for (config, error) in [
        ("scanner \"a\" {}", "`command` takes a list"),
        ("scanner \"a\" { command = \"conftest test\" }", "`command` takes a list"),
        ("scanner \"a/b\" { command = [\"x\"] }", "a scanner's name takes"),
        ("scanner \"a\" { command = [\"x\"] }\nscanner \"a\" { command = [\"x\"] }", "configured twice"),
        ("scanner \"a\" {\ncommand = [\"x\"]\nfiles = [\"../p\"]\n}", "relative to the top of the repository"),
        ("severity = { \"polcy/x\" = \"off\" }\nscanner \"policy\" { command = [\"x\"] }", "unknown scanner `polcy`"),
    ] {
        plans::check_with(config, &plan([]), &[]).exits(1).logs(error);
    }
}

#[test]
fn a_policy_that_files_misses_is_named_and_cannot_be_emptied() {
    let project = applied_with_policy("terraform");
    project.edit(".plangate.hcl", "policy/**", "policies/**").commit();
    project.edit("app/main.tf", "fine", "bad").write("policy/main.rego", "package main\n");
    project
        .review(&["--base=HEAD"])
        .exits(1)
        .says("match nothing on the base branch")
        .says("none in this pull request");
}

#[test]
fn tflints_settings_are_bases_in_either_format() {
    let project = Project::new("terraform");
    project.write(".plangate.hcl", &documented("scanner \"tflint\"")).write("app/main.tf", &input("web", "x"));
    project.apply("app").branch().write("app/unused.tf", "locals {\n  unused = 1\n}\n");
    project.write("app/.tflint.json", r#"{ "rule": { "terraform_unused_declarations": { "enabled": false } } }"#);
    project.commit();
    project.review(&[]).exits(0).says("tflint/terraform_unused_declarations");
}
