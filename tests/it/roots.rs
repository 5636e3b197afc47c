//! Which roots a change affects.

use std::os::unix::fs::symlink;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::*;

fn call(name: &str, source: &str) -> String {
    format!("module \"{name}\" {{\n  source = \"{source}\"\n}}\n")
}

fn monorepo() -> Project {
    let project = Project::new("tofu");
    project.write(
        "envs/prod/main.tf",
        &(call("net", "../../modules/net")
            + &data("a", "input = templatefile(\"${path.module}/../../files/motd.tpl\", {})")),
    );
    project
        .write("envs/dev/main.tf", &data("a", "input = file(\"../../files/${terraform.workspace}.json\")"))
        .write("envs/dev/README.md", "");
    project
        .write("envs/dev/nested/main.tf", "")
        .write("modules/net/main.tf", &call("deep", "../deep"))
        .write("modules/deep/main.tf", "");
    project
        .write("modules/unused/main.tf", "")
        .write("shared/providers.tf", "# shared")
        .write("files/motd.tpl", "")
        .write("files/default.json", "");
    symlink("../../shared/providers.tf", project.dir.join("envs/prod/providers.tf")).unwrap();
    project.branch();
    project
}

#[test]
fn each_kind_of_input_picks_exactly_the_roots_that_read_it() {
    let project = monorepo();
    assert_eq!(project.roots(&["--all"]), ["envs/dev", "envs/dev/nested", "envs/prod"]);
    let cases: [(&str, &[&str]); 10] = [
        ("modules/deep/main.tf", &["envs/prod"]),
        ("shared/providers.tf", &["envs/prod"]),
        ("files/motd.tpl", &["envs/prod"]),
        ("files/other.json", &["envs/dev"]),
        ("envs/dev/terraform.tfvars", &["envs/dev"]),
        ("envs/dev/.terraform.lock.hcl", &["envs/dev"]),
        ("envs/dev/nested/main.tf", &["envs/dev/nested"]),
        ("envs/.terraform-version", &["envs/dev", "envs/dev/nested", "envs/prod"]),
        ("envs/dev/README.md", &[]),
        ("app/main.py", &[]),
    ];
    for (file, expected) in cases {
        project.write(file, "# edited\n").git(&["add", "--force", file]);
        assert_eq!(project.roots(&[]), expected, "{file}");
        project.git(&["reset", "--hard"]);
    }
    project.write("modules/unused/main.tf", "# edited").review(&[]).exits(0).says("No root uses `modules/unused`");
}

#[test]
fn added_deleted_and_renamed_roots_are_picked_with_their_reasons() {
    let project = monorepo();
    project.git(&["mv", "envs/dev/nested", "envs/moved"]);
    project.git(&["rm", "-r", "modules/deep"]);
    let listed = project.plangate(&["roots"]).run().exits(0).out;
    assert_eq!(
        listed,
        "envs/dev/nested\tit was deleted\nenvs/moved\tit is new\nenvs/prod\tit uses the module `modules/deep`, which changed\n"
    );
    assert_eq!(project.roots(&["envs/prod", "envs/dev"]), ["envs/dev", "envs/prod"]);
    project.plangate(&["roots", "envs/typo"]).run().exits(1).logs("no configuration to plan");
}

#[test]
fn in_doubt_a_root_is_planned() {
    let project = Project::new("tofu");
    project
        .write("computed/main.tf", &data("a", "input = file(var.path)"))
        .write("broken/main.tf", "resource {{")
        .write("plain/main.tf", "")
        .branch();
    project.write("anywhere/data.yaml", "").commit();
    assert_eq!(project.roots(&[]), ["broken", "computed"]);
    project.plangate(&["roots"]).run().logs("cannot parse broken/main.tf:1");
}

#[test]
fn the_config_includes_excludes_and_gives_a_directory_environments() {
    let project = Project::new("tofu");
    let environment = |name: &str| format!("  environment \"{name}\" {{\n    var_files = [\"{name}.tfvars\"]\n  }}\n");
    project.write(
        ".plangate.hcl",
        &format!(
            "include = [\"live/**\"]\nexclude = [\"**/old\"]\nroot \"live/app\" {{\n{}{}}}\n",
            environment("dev"),
            environment("prod")
        ),
    );
    ["live/app/main.tf", "live/app/dev.tfvars", "live/app/prod.tfvars", "live/old/main.tf", "examples/main.tf"]
        .iter()
        .for_each(|file| _ = project.write(file, ""));
    project.branch().write("live/app/prod.tfvars", "# edited");
    assert_eq!(project.roots(&["--all"]), ["live/app:dev", "live/app:prod"]);
    assert_eq!(project.roots(&[]), ["live/app:prod"]);
}

#[test]
fn the_matrix_has_every_root_once_in_at_most_256_entries() {
    let project = Project::new("tofu");
    project.branch().write("r0/main.tf", "");
    let matrix =
        || project.plangate(&["roots", "--format=json"]).run().exits(0).json()["include"].as_array().unwrap().clone();
    let root =
        json!({ "name": "r0", "dir": "r0", "reason": "it is new", "order": 1, "workspace": null, "var_files": [] });
    let mut entry = root.clone();
    (entry["shard"], entry["roots"], entry["members"]) = ("1-of-1".into(), json!(["r0"]), json!([root]));
    assert_eq!(matrix(), [entry]);
    (1..300).for_each(|n| _ = project.write(&format!("r{n}/main.tf"), ""));
    let names: Vec<Value> = matrix().iter().flat_map(|entry| entry["roots"].as_array().unwrap().clone()).collect();
    assert_eq!(
        (matrix().len(), names.len(), names.iter().collect::<std::collections::HashSet<_>>().len()),
        (256, 300, 300)
    );
}

/// Returns the files that a change may edit. Each has the word `v1` where it reaches a plan.
fn generate(project: &Project, rng: &mut Rng) -> Vec<String> {
    let mut editable: Vec<String> = (0..4).map(|n| format!("data/f{n}.txt")).collect();
    editable.iter().for_each(|file| _ = project.write(file, "v1"));
    symlink("data", project.dir.join("linked")).unwrap();
    project.write("shared/common.tf", &data("common", "input = \"v1\""));
    editable.push("shared/common.tf".into());
    for (dir, callable) in (0..4).map(|n| (format!("modules/m{n}"), n)).chain((0..4).map(|n| (format!("envs/e{n}"), 4)))
    {
        let n = rng.usize(..4);
        let read = [
            format!("file(\"${{path.module}}/../../data/f{n}.txt\")"),
            format!("templatefile(\"../../linked/f{n}.txt\", {{}})"),
            "file(format(\"%s/f%d.txt\", local.folder, local.number))".to_owned(),
            "[for name in fileset(local.folder, \"*1.txt\") : filemd5(\"${local.folder}/${name}\")]".to_owned(),
            "null".to_owned(),
            "null".to_owned(),
        ];
        let calls: String = (0..callable)
            .filter(|_| rng.u8(..4) == 0)
            .map(|m| call(&format!("m{m}"), &format!("../../modules/m{m}")))
            .collect();
        let locals = format!(
            "variable \"x\" {{\n  default = 0\n}}\nlocals {{\n  folder = \"${{path.root}}/../../data\"\n  number = {n} + 0\n}}\n"
        );
        project.write(
            &format!("{dir}/main.tf"),
            &(calls + &locals + &data("own", &format!("input = [\"v1\", var.x, {}]", read[rng.usize(..read.len())]))),
        );
        editable.push(format!("{dir}/main.tf"));
        if rng.u8(..4) == 0 {
            symlink("../../shared/common.tf", project.dir.join(&dir).join("common.tf")).unwrap();
        }
        if callable == 4 && rng.bool() {
            editable.push(format!("{dir}/a.auto.tfvars"));
            project.write(editable.last().unwrap(), "x = \"v1\"");
        }
    }
    editable
}

#[test]
fn every_root_whose_real_plan_differs_is_picked() {
    let (mut differing, mut spared) = (0, 0);
    let seeds = tier::amount(2, 6);
    for seed in 0..seeds {
        let (project, rng) = (Project::new("tofu"), &mut Rng::with_seed(seed));
        let editable = generate(&project, rng);
        let dirs: Vec<String> = (0..4).map(|n| format!("envs/e{n}")).collect();
        dirs.iter().for_each(|dir| _ = project.engine(dir, &["init"]));
        let plans = || dirs.iter().map(|dir| project.engine(dir, &["plan", "-no-color"]).out).collect::<Vec<_>>();
        let before = plans();
        project.branch();
        for _ in 0..5 {
            let file = &editable[rng.usize(..editable.len())];
            let picked = project.edit(file, "v1", "v2").roots(&[]);
            for (dir, (old, new)) in dirs.iter().zip(before.iter().zip(plans())) {
                assert!(*old == new || picked.contains(dir), "seed {seed}: {file} changes the plan of {dir}");
                (differing, spared) =
                    (differing + usize::from(*old != new), spared + usize::from(!picked.contains(dir)));
            }
            project.git(&["reset", "--hard"]);
        }
    }
    let plans = 20 * seeds as usize;
    println!("{differing} plans differed, and {spared} of {plans} were spared");
    assert!(6 * differing >= plans && 6 * spared >= plans, "the test must see both kinds: {differing}, {spared}");
}

#[test]
fn files_named_by_the_environment_or_a_bare_name_pick_their_root() {
    let project = Project::new("tofu");
    project
        .write("app/main.tf", &data("a", "input = \"motd.md\""))
        .write("app/motd.md", "")
        .write("vars/prod.tfvars", "")
        .branch();
    project.write("vars/prod.tfvars", "n = 1");
    assert_eq!(project.roots(&[]), [""; 0]);
    project
        .plangate(&["roots"])
        .env("TF_CLI_ARGS_plan", "-var-file ../vars/prod.tfvars")
        .run()
        .says("app\tit reads `vars/prod.tfvars`");
    assert_eq!(project.write("app/motd.md", "new").roots(&[]), ["app"]);
}

#[test]
fn a_change_that_is_not_planned_is_named() {
    let project = Project::new("tofu");
    project
        .write(".plangate.hcl", "exclude = [\"old\"]")
        .write("old/main.tf", "")
        .write("app/main.tf", "")
        .write("prod.tfbackend", "")
        .branch();
    let ran = project
        .write("old/main.tf", "# new")
        .write("app/terraform.tfvars", "")
        .write("prod.tfbackend", "# new")
        .review(&[])
        .exits(3);
    ran.says("leaves out `old`")
        .says("does not track `app/terraform.tfvars`")
        .says("`prod.tfbackend` changed, and no plan loads it");
}
