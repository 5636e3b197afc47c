//! A root is skipped only if nothing that it can read has changed.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::mem::MaybeUninit;
use std::os::unix::fs::symlink;

use rustix::fs::inotify;

use crate::support::kinds::{self, Answer};
use crate::support::*;

/// The tracked files that any process opens while `work` runs.
fn opened_during(project: &Project, work: impl FnOnce()) -> BTreeSet<String> {
    let tracked: BTreeSet<String> = project.git(&["ls-files"]).lines().map(str::to_owned).collect();
    let watcher = inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC).unwrap();
    let mut dirs = HashMap::new();
    for dir in tracked.iter().filter_map(|file| Some(file.rsplit_once('/')?.0)) {
        dirs.insert(inotify::add_watch(&watcher, project.dir.join(dir), inotify::WatchFlags::OPEN).unwrap(), dir);
    }
    work();
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let (mut events, mut opened) = (inotify::Reader::new(&watcher, &mut buffer), BTreeSet::new());
    while let Ok(event) = events.next() {
        opened.extend(event.file_name().map(|name| format!("{}/{}", dirs[&event.wd()], name.to_string_lossy())));
    }
    &opened & &tracked
}

#[test]
fn every_file_that_the_engine_opens_picks_its_root() {
    let mut unseen = Vec::new();
    for (kind, engine) in tier::sample(kinds::all().iter().zip(BOTH_ENGINES.into_iter().cycle()), 3) {
        let project = Project::new(engine);
        kinds::lay(&project, kind, "case");
        project.apply("case/app");
        project.branch();
        // Terragrunt would read its earlier copies instead.
        fs::remove_dir_all(project.dir.join("case/app/.terragrunt-cache")).ok();
        let mut opened = opened_during(&project, || _ = project.engine("case/app", &["plan", "-lock=false"]));
        // State would make it a root whatever its files say.
        fs::rename(project.dir.join("case/app/terraform.tfstate"), project.outside("state")).ok();
        let editable = kinds::editable(&project);
        if project.dir.join("case/app/terragrunt.hcl").exists() {
            // Terragrunt opens whatever it copies.
            opened.retain(|file| editable.contains(file) || file.ends_with(".hcl"));
        }
        assert!(!editable.is_empty() && editable.iter().all(|file| opened.contains(file)), "{kind}: {opened:?}");
        for file in opened {
            if !project.write(&file, &(project.read(&file) + "\n")).roots(&[]).contains(&"case/app".to_owned()) {
                unseen.push(format!("{kind}: {file}"));
            }
            project.git(&["reset", "--hard"]);
        }
    }
    assert_eq!(unseen, [""; 0]);
}

#[test]
fn deleting_one_file_of_a_set_is_a_destroy() {
    let project = Project::new("terraform");
    kinds::lay(&project, "fileset-above", "case");
    project.apply("case/app").branch().git(&["rm", "case/users/bob.yaml"]);
    assert_eq!(kinds::ask_engine(&project, "case/app", &[], &[]), Answer::Destroys);
    assert_eq!(project.report(&[]).exits(3).findings(), ["delete terraform_data.user[\"../users/bob.yaml\"]"]);
}

/// Those of `files` whose edit picks a root.
fn picking<'a>(project: &Project, files: &[&'a str]) -> Vec<&'a str> {
    let picks = |file: &&str| {
        project.write(file, "# edited\n").git(&["add", "--force", file]);
        let picked = project.roots(&[]);
        project.git(&["reset", "--hard"]);
        !picked.is_empty()
    };
    files.iter().copied().filter(picks).collect()
}

const FILES: [&str; 6] =
    ["README.md", "service/main.go", "data/a.json", "other/b.json", "other/boot.sh", ".github/ci.yml"];

#[test]
fn a_root_is_planned_for_what_it_can_reach_and_no_more() {
    let module = |argument: &str| format!("module \"m\" {{\n  source = \"../modules/m\"\n  name = {argument}\n}}\n");
    let reading = |path: &str| data("a", &format!("input = {path}"));
    let cases: [(String, &[&str]); 13] = [
        (reading("1"), &[]),
        (reading("fileset(\"\", \"../data/*.json\")"), &["data/a.json"]),
        (reading("file(\"../data/${terraform.workspace}.json\")"), &["data/a.json"]),
        (reading("[for f in fileset(\"../data\", \"**\") : file(\"../data/${f}\")]"), &["data/a.json"]),
        (
            format!(
                "locals {{\n  top = \"${{path.module}}/..\"\n}}\n{}",
                reading("file(\"${local.top}/data/a.json\")")
            ),
            &["data/a.json"],
        ),
        (module("\"a\""), &["data/a.json"]),
        (module("\"../other/b\""), &["other/b.json"]),
        (module("var.name"), &["data/a.json", "other/b.json"]),
        (reading("file(var.path)"), &FILES),
        ("data \"external\" \"a\" {\n  program = [\"sh\", \"find.sh\"]\n}\n".into(), &FILES[..5]),
        ("data \"archive_file\" \"a\" {\n  source_dir = \"../service\"\n}\n".into(), &["service/main.go"]),
        ("resource \"aws_iam_role\" \"a\" {\n  path = var.path\n}\n".into(), &[]),
        (
            "module \"m\" {\n  source = \"git::https://example.invalid/m\"\n}\n".into(),
            &["data/a.json", "other/b.json", "other/boot.sh"],
        ),
    ];
    for (main_tf, expected) in cases {
        let project = Project::new("tofu");
        let inner =
            format!("variable \"name\" {{}}\n{}", reading("file(\"${path.module}/../../data/${var.name}.json\")"));
        project.write("app/main.tf", &main_tf).write("modules/m/main.tf", &inner).branch();
        assert_eq!(picking(&project, &FILES), expected, "{main_tf}");
    }
}

#[test]
fn application_code_below_a_root_counts_only_where_it_is_named() {
    let project = Project::new("tofu");
    let archive = "data \"archive_file\" \"a\" {\n  source_dir = \"lambda\"\n}\n";
    project.write("main.tf", archive).write("lambda/index.js", "").branch();
    let files = ["lambda/index.js", "lambda/README.md", "web/index.js", "docs/guide.md", "files/boot.sh"];
    assert_eq!(picking(&project, &files), ["lambda/index.js", "lambda/README.md", "files/boot.sh"]);
}

#[test]
fn the_reason_names_what_opens_a_root_and_reads_closes_it() {
    let project = Project::new("tofu");
    project.write("app/main.tf", &data("a", "input = file(\"${path.module}/CANARY${var.x}\")")).branch();
    project.write("other/boot.sh", "").commit();
    project.plangate(&["roots"]).run().says("${var.x}\")` at `app/main.tf:2`").omits("CANARY");

    for (dir, expected) in [("data", &["data/a.json"][..]), ("typo", &FILES)] {
        project.write(".plangate.hcl", &format!("root \"app\" {{\n  reads = [\"../{dir}/**\"]\n}}\n"));
        project.write("data/b.json", "").commit();
        project.git(&["branch", "--force", "main"]);
        assert_eq!(picking(&project, &FILES), expected);
    }
}

#[test]
fn a_remote_module_that_reads_the_repository_is_planned() {
    let library = Project::new("tofu");
    library.write("main.tf", &data("db", "triggers_replace = file(\"${path.root}/../shared/boot.sh\")")).commit();
    let project = Project::new("tofu");
    project
        .write("app/main.tf", &format!("module \"m\" {{\n  source = \"git::file://{}\"\n}}\n", library.dir.display()));
    project.write("shared/boot.sh", "v1").apply("app").branch().write("shared/boot.sh", "v2");
    project.review(&[]).exits(3).says("through the remote module `m` at `app/main.tf:1`");
}

#[test]
fn a_sparse_checkout_invents_no_destroy() {
    let project = Project::new("tofu");
    let users = data("user", "for_each = fileset(\"../people\", \"**/*.yaml\")");
    project.write("app/main.tf", &format!("module \"m\" {{\n  source = \"../modules/m\"\n}}\n{users}"));
    project
        .write("modules/m/main.tf", &data("db", "count = fileexists(\"${path.module}/a/b/${lower(\"ON\")}\") ? 1 : 0"));
    project.write("modules/m/a/b/on", "").write("people/ops/east/ada.yaml", "").apply("app").branch();
    for index in ["--no-sparse-index", "--sparse-index"] {
        project.git(&["sparse-checkout", "set", "--cone", index, "app"]);
        assert!(!project.dir.join("people").exists());
        let ran = project.write("app/more.tf", &data("new", "")).report(&[]).exits(0);
        assert_eq!(ran.changes(), ["create terraform_data.new pull-request"]);
    }
}

fn add_submodule(project: &Project, library: &Project, dir: &str) {
    project.git(&["-c", "protocol.file.allow=always", "submodule", "add", library.dir.to_str().unwrap(), dir]);
}

#[test]
fn a_root_inside_a_bumped_submodule_is_planned_or_else_unreviewed() {
    let library = Project::new("tofu");
    library.write("prod/main.tf", &data("db", "triggers_replace = 1")).write("dev/main.tf", "").commit();
    let project = Project::new("tofu");
    add_submodule(&project, &library, "infra");
    project.apply("infra/prod").branch().edit("infra/prod/main.tf", "= 1", "= 2");
    project.git(&["-C", "infra", "commit", "--all", "--message=bump"]);
    project.commit();
    assert_eq!(project.roots(&[]), ["infra/prod"]);
    assert_eq!(project.report(&[]).exits(3).changes(), ["replace terraform_data.db pull-request"]);

    project.git(&["-C", "infra", "checkout", "HEAD^"]);
    project.review(&[]).exits(1).says("git submodule update");

    let clone = Project::clone_of(&project, &["--branch=change"]);
    clone.review(&["--base=origin/main"]).exits(3).says("The submodule `infra` now points at another commit");
    clone.git(&["rm", "infra"]);
    clone
        .review(&["--base=origin/main"])
        .exits(3)
        .says("The submodule `infra` now points at another commit or was removed");
}

#[test]
fn a_directory_of_shared_files_stands_for_the_roots_under_it() {
    for is_linked in [true, false] {
        let project = Project::new("tofu");
        project
            .write("envs/versions.tf", "terraform {}\n")
            .write("envs/dev/main.tf", "")
            .write("envs/prod/main.tf", &data("db", ""));
        if is_linked {
            symlink("../versions.tf", project.dir.join("envs/prod/versions.tf")).unwrap();
        }
        let ran = project.apply("envs/prod").branch().write("envs/prod/main.tf", "").report(&["envs"]).exits(3);
        assert_eq!(ran.json()["roots"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn what_comes_with_a_vendored_module_is_no_root() {
    let project = Project::new("tofu");
    let call = |source: &str| format!("provider \"null\" {{}}\nmodule \"m\" {{\n  source = \"{source}\"\n}}\n");
    project.write("envs/test/main.tf", &call("../../lib/vpc")).write("examples/demo/main.tf", "");
    project.write("envs/test/tests/a.tftest.hcl", "").write("envs/test/tests/setup/main.tf", "");
    project.write("lib/vpc/main.tf", "").write("lib/vpc/examples/simple/main.tf", &call("../.."));
    project.write("lib/vpc/wrappers/main.tf", &call("../")).write("lib/vpc/examples/simple/terraform.tfvars", "");
    project.write("vendor/iam/main.tf", "").write("vendor/iam/tests/unit/main.tf", &call("../..")).branch();
    assert_eq!(project.roots(&["--all"]), ["envs/test", "examples/demo"]);
    project.write("lib/vpc/examples/simple/eu.tfvars", "a = 1").commit();
    project.review(&[]).exits(0).says("a sample");
}

#[test]
fn a_link_in_the_unknown_part_of_a_path_counts() {
    for part in ["var.env", "terraform.workspace"] {
        let project = Project::new("tofu");
        project.write("app/main.tf", &data("a", &format!("input = file(\"../config/${{{part}}}/size.yaml\")")));
        project.write("config/dev/size.yaml", "1").write("config/prod/size.yaml", "2");
        let link = project.dir.join("config/staging");
        symlink("dev", &link).unwrap();
        project.branch();
        fs::remove_file(&link).unwrap();
        symlink("prod", &link).unwrap();
        assert_eq!(project.roots(&[]), ["app"]);
    }
}

#[test]
fn a_directory_called_shared_is_a_root_only_with_resources_and_a_backend_for_them() {
    let project = Project::new("tofu");
    project.write("envs/shared/backend.tf", "terraform {\n  backend \"local\" {}\n}\n").write("envs/prod/main.tf", "");
    symlink("../shared/backend.tf", project.dir.join("envs/prod/backend.tf")).unwrap();
    project.branch().write("envs/shared/versions.tf", "");
    assert_eq!(project.roots(&[]), [""; 0]);
    assert_eq!(project.write("envs/shared/main.tf", &data("db", "")).roots(&[]), ["envs/shared"]);
}

#[test]
fn a_dependency_can_be_named_by_its_file() {
    let project = Project::new("tofu");
    project.write("vpc/terragrunt.hcl", "").write("vpc/main.tf", "").write("app/main.tf", "");
    project.write("app/terragrunt.hcl", "dependency \"vpc\" {\n  config_path = \"../vpc/terragrunt.hcl\"\n}\n");
    assert_eq!(project.branch().write("vpc/main.tf", "# edited").roots(&[]), ["app", "vpc"]);
}

#[test]
fn a_repeated_key_does_not_open_a_root() {
    let project = Project::new("tofu");
    kinds::lay(&project, "repeated-key", "case");
    assert_eq!(picking(project.branch(), &FILES), [""; 0]);
}
