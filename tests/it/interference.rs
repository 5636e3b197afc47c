//! A plan in a private copy equals the plan in a clean checkout, whatever the other plans write.

use crate::support::*;

const HASH: &str = "triggers_replace = data.archive_file.code.output_sha";

fn archive(source: &str, output: &str) -> String {
    format!("data \"archive_file\" \"code\" {{\n  type = \"zip\"\n  {source}\n  output_path = \"{output}\"\n}}\n")
}

/// An engine whose `plan` fails if another is running.
fn engine_that_plans_alone(project: &Project) -> String {
    let (lock, real) = (project.outside("lock"), run::tools().join("bin").join(project.engine));
    let (lock, real) = (lock.display(), real.display());
    let script = format!(
        "if [ $1 = plan ]; then mkdir {lock} || exit 1; sleep 0.3; {real} \"$@\"; code=$?; rmdir {lock}; exit $code; fi"
    );
    project.wrapped_engine(project.engine, &script)
}

#[test]
fn plans_that_write_an_archive_outside_their_copies_take_turns() {
    let project = Project::new("terraform");
    let zip = archive("source_file = \"code.txt\"", project.outside("fn.zip").to_str().unwrap());
    project.write("app/code.txt", "v1").write("app/main.tf", &(zip + &data("fn", HASH))).apply("app").branch();
    project.write("app/code.txt", "v2");
    let ran = project.plangate(&["review", "--format=json", "--engine", &engine_that_plans_alone(&project)]).run();
    ran.exits(3).agrees_with(&project.planned_by_hand("app", &[]));
}

#[test]
fn roots_that_share_a_module_do_not_get_each_others_archive() {
    let project = Project::new("terraform");
    let zip = archive("source {\n    filename = \"a\"\n    content = var.name\n  }", "${path.module}/fn.zip");
    let module = format!("variable \"name\" {{}}\n{zip}{}", data("fn", HASH));
    project.write(".git/info/exclude", "*.zip\n").write("modules/fn/main.tf", &module);
    for name in ["dev", "prod"] {
        let call = format!("module \"fn\" {{\n  source = \"../modules/fn\"\n  name = \"{name}\"\n}}\n");
        project.write(&format!("{name}/main.tf"), &call).apply(name);
    }
    project.branch().write("modules/fn/main.tf", &format!("# A comment\n{module}"));
    let places = project.outside("places");
    let script = format!("[ $1 != plan ] || realpath ../modules/fn >>{}", places.display());
    project.plangate(&["review", "--engine", &project.wrapped_engine("terraform", &script)]).run().exits(0);
    let places = std::fs::read_to_string(places).unwrap();
    assert_eq!(std::collections::BTreeSet::from_iter(places.lines()).len(), 4, "{places}");
}

#[test]
fn an_absolute_path_beside_an_archive_is_no_change() {
    let uses = "triggers_replace = [abspath(path.module), data.archive_file.code.output_path]";
    let code = "triggers_replace = \"${filemd5(data.archive_file.code.output_path)}\"";
    for output in ["${path.module}/fn.zip", "${abspath(path.module)}/fn.zip"] {
        let project = Project::new("terraform");
        let blocks = [archive("source_file = abspath(\"code.txt\")", output), data("db", uses), data("fn", code)];
        project.write(".git/info/exclude", "*.zip\n").write("app/code.txt", "v1");
        project.write("app/main.tf", &blocks.concat()).apply("app").branch();
        let ran = project.write("app/more.tf", &data("new", "")).report(&[]).exits(0);
        assert_eq!(ran.changes(), ["create terraform_data.new pull-request"]);

        let ran = project.write("app/code.txt", "v2").report(&[]).exits(3);
        ran.agrees_with(&project.planned_by_hand("app", &[]));
    }
}

#[test]
fn a_build_that_asks_git_for_a_tag_or_the_remote_gets_the_checkouts_answer() {
    let project = Project::new("tofu");
    let build = "(git describe --tags --abbrev=0; git remote get-url origin) >version";
    project.git(&["remote", "add", "origin", "https://git.example.invalid/acme/infra.git"]);
    project.write(".plangate.hcl", &format!("root \"app\" {{\n  prepare = [\"{build}\"]\n}}\n"));
    project
        .write(".git/info/exclude", "version\n")
        .write("app/version", "v1\nhttps://git.example.invalid/acme/infra.git\n");
    project.write("app/main.tf", &data("db", "triggers_replace = file(\"version\")")).apply("app").branch();
    project.git(&["tag", "--annotate", "--message=one", "v1"]);
    let ran = project.write("app/more.tf", &data("new", "")).report(&[]).exits(0);
    assert_eq!(ran.changes(), ["create terraform_data.new pull-request"]);
}
