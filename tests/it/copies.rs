//! Whatever a plan writes to, no link leads from its copy into the checkout.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

/// Reviews with an engine whose plan runs `script` in the root, and checks that the checkout is as it was.
fn review_writing(project: &Project, script: &str) {
    let wrote = project.outside("wrote");
    let script = format!("[ $1 != plan ] || {{ set -e; {script}; echo >>{}; }}", wrote.display());
    let (engine, before) = (project.wrapped_engine(project.engine, &script), project.files());
    project.plangate(&["review", "--engine", &engine]).run().exits(0);
    assert!(project.files() == before, "the review changed the checkout");
    assert_eq!(fs::read_to_string(wrote).unwrap(), "\n\n", "both sides ran the script");
}

fn project_with_root(engine: &'static str) -> Project {
    let project = Project::new(engine);
    project
        .write(".gitignore", "*.zip\nbuild\n.terraform*\n*.tfstate*\n")
        .write("app/main.tf", &data("a", "input = 1"))
        .apply("app");
    project
}

#[test]
fn a_large_untracked_file_or_directory_is_read_and_written_in_the_copy() {
    for engine in engines() {
        let project = project_with_root(engine);
        project.branch().edit("app/main.tf", "= 1", "= 2");
        fs::File::create(project.dir.join("app/lambda.zip")).unwrap().set_len(70 << 20).unwrap();
        (0..2_100).for_each(|n| _ = project.write(&format!("build/{n}"), "built"));
        review_writing(&project, "test -s lambda.zip; test -s ../build/7; echo x >lambda.zip; echo x >../build/7");
    }
}

#[test]
fn a_link_into_the_checkout_leads_into_the_copy_however_it_is_spelled() {
    let project = project_with_root("tofu");
    let (top, alias) = (&project.dir, project.outside("alias"));
    symlink(top, &alias).unwrap();
    symlink(top.join("app/one.zip"), top.join("app/only-in-base")).unwrap();
    project.write("app/one.zip", "mine").branch().edit("app/main.tf", "= 1", "= 2").git(&["rm", "app/only-in-base"]);
    let links = [
        ("absolute", top.join("app/one.zip")),
        ("dangling", top.join("app/new.zip")),
        ("aliased", alias.join("app/one.zip")),
        ("above", top.parent().unwrap().to_owned()),
    ];
    for (name, target) in links {
        symlink(target, top.join("app").join(name)).unwrap();
    }
    let files = "only-in-base absolute dangling aliased above/repo/app/one.zip ../../alias/app/one.zip";
    review_writing(&project, &format!("test -s aliased; for file in {files}; do echo theirs >$file; done"));
}

#[test]
fn a_cache_directory_is_copied_where_a_pattern_looks_into_it() {
    let project = Project::new("tofu");
    project.write("app/main.tf", &data("build", "triggers_replace = fileset(\"../src\", \"**/*.py\")"));
    project.write("src/app.py", "").write("src/.venv/.gitignore", "*").write("src/.venv/lib.py", "");
    project.write("src/.venv/CACHEDIR.TAG", "").apply("app").branch().write("app/new.tf", &data("new", ""));
    assert_eq!(project.report(&[]).exits(0).changes(), ["create terraform_data.new pull-request"]);
}

#[test]
fn a_directory_that_only_head_has_is_not_in_the_copy_of_base() {
    let project = Project::new("terraform");
    let provider = "terraform {\n  required_providers {\n    local = { source = \"hashicorp/local\" }\n  }\n}\n";
    let db = data("db", "triggers_replace = provider::local::direxists(\"../feature\")");
    project.write("app/main.tf", &(provider.to_owned() + &db)).apply("app").branch();
    project.write("feature/a/b.txt", "").write("feature/c/d.txt", "").commit();
    assert_eq!(project.report(&[]).exits(3).changes(), ["replace terraform_data.db pull-request"]);
}

#[test]
fn a_plan_that_writes_outside_its_root_is_not_given_the_checkouts_path() {
    let project = Project::new("tofu");
    project.write("app/main.tf", &data("a", "input = abspath(path.module)")).apply("app").write("dist/app.zip", "mine");
    project.branch().write("app/new.tf", &data("new", ""));
    review_writing(&project, "sleep 0.1; echo theirs >../dist/app.zip");
}
