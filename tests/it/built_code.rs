//! Roots that need code built first: by a provider, or by `prepare`.

use crate::support::moto::Moto;
use crate::support::plans::FORMATS;
use crate::support::run::program;
use crate::support::*;

fn shell(project: &Project, script: &str) {
    program("sh").args(["-ec", script]).current_dir(&project.dir).run().exits(0);
}

#[test]
fn an_archive_is_built_in_the_copy_and_an_edit_behind_it_is_the_pull_requests() {
    let archive = "data \"archive_file\" \"code\" {\n  type = \"zip\"\n  source_dir = \"${path.module}/../src\"\n  output_path = \"${path.module}/../build/code.zip\"\n}\n";
    for engine in engines() {
        let project = Project::new(engine);
        project.write(".gitignore", &(project.read(".gitignore") + "build\n")).write("src/handler.py", "print(1)\n");
        let function = data("function", "input = data.archive_file.code.output_base64sha256");
        project.write("app/main.tf", &(archive.to_owned() + &function)).apply("app").branch();
        assert_eq!(project.write("app/more.tf", "").report(&[]).exits(0).changes(), [""; 0]);

        project.git(&["clean", "--force"]);
        let ran = project.write("src/handler.py", "print(2)\n").report(&[]).exits(0);
        let by_hand = project.planned_by_hand("app", &[]);
        ran.agrees_with(&by_hand);
        // Now the checkout holds head's archive.
        project.report(&[]).exits(0).agrees_with(&by_hand);

        shell(&project, "git checkout src; chmod +x src/handler.py");
        project.report(&[]).exits(0).agrees_with(&project.planned_by_hand("app", &[]));
    }
}

#[test]
fn each_side_builds_its_own_code_whatever_the_checkout_has_built() {
    let project = Project::new("tofu");
    project.write(".gitignore", &(project.read(".gitignore") + "*.zip\n")).write("README.md", "");
    project
        .write("lambda/src/handler.py", "print(1)\n")
        .write("lambda/Makefile", "code.zip: src/handler.py\n\tcp $< $@\n");
    project.write("app/main.tf", &data("function", "triggers_replace = filesha256(\"../lambda/code.zip\")"));
    project.write(
        ".plangate.hcl",
        "root \"app\" {\n  prepare = [\"make -C ../lambda\"]\n  reads = [\"../lambda/**\"]\n}\n",
    );
    shell(&project, "make -C lambda");
    project.apply("app").branch().write("README.md", "Hello");
    assert_eq!(project.roots(&[]), [""; 0]);

    let before_a_build = project.write("lambda/src/handler.py", "print(2)\n").report(&[]).exits(3);
    shell(&project, "make --always-make -C lambda");
    let by_hand = project.planned_by_hand("app", &[]);
    before_a_build.agrees_with(&by_hand);
    project.report(&[]).exits(3).agrees_with(&by_hand);
}

#[test]
fn a_root_that_only_its_commands_write_is_planned_with_its_backend_and_can_be_deleted() {
    let (moto, mut project) = (Moto::start(), Project::new("terraform"));
    project.environment = moto.environment();
    project.write(".gitignore", "out\n").write("backend.txt", &Moto::backend("key = \"synth\""));
    let synth = "rm -rf out; mkdir -p out/prod; cp backend.txt out/prod/backend.tf\necho '{\"resource\":{\"terraform_data\":{\"a\":{},\"b\":{}}}}' >out/prod/cdk.tf.json\n";
    project
        .write("synth.sh", synth)
        .write(".plangate.hcl", "root \"out/prod\" {\n  prepare = [\"cd ../.. && sh synth.sh\"]\n}\n");
    shell(&project, "sh synth.sh");
    project.apply("out/prod").branch().edit("synth.sh", ",\"b\":{}", "");
    shell(&project, "rm -r out");
    let (state, ran) = (moto.get(""), project.report(&[]).exits(3).says("its `prepare` commands"));
    assert_eq!(moto.get(""), state);
    shell(&project, "sh synth.sh");
    project.engine("out/prod", &["init"]);
    ran.agrees_with(&project.planned_by_hand("out/prod", &[]));

    let ran = project.edit("backend.txt", "synth", "other").report(&[]).exits(3);
    assert_eq!(ran.findings(), ["backend-changed terraform_data.a", "backend-changed terraform_data.b"]);
    project.git(&["reset", "--hard"]);
    project.write("synth.sh", "rm -rf out").review(&[]).exits(1).says("left no configuration");
    assert_eq!(
        project.write(".plangate.hcl", "").report(&[]).exits(3).each("findings", &["rule"]),
        ["orphaned-root"; 2]
    );
}

#[test]
fn a_failed_command_fails_its_root_and_its_output_is_masked() {
    let mut project =
        Project::applied("tofu", "variable \"word\" {\n  default = \"CANARY-two\"\n  sensitive = true\n}\n");
    project.environment = vec![
        ("PROD_THING", "CANARY-one".into()),
        ("GITHUB_TOKEN", "CANARY-three".into()),
        ("GITHUB_ACTIONS", "true".into()),
    ];
    let script = "seq 1000; echo $THING $GITHUB_TOKEN; cat main.tf; echo no compiler >&2; false; echo went on";
    project.write(
        ".plangate.hcl",
        &format!(
            "root \".\" {{\n  prepare = [\"true\", \"{script}\"]\n  env_from = {{ THING = \"PROD_THING\" }}\n}}\n"
        ),
    );
    for format in FORMATS {
        let ran = project.review(&["--format", format]).exits(1).says("command 2 failed").says("no compiler");
        ran.says("earlier lines are left out").omits("CANARY").omits("went on");
    }
}

/// `app` has an object for each file in `dist`, which `build` makes from `site`. The branch deletes a page.
fn site_without_a_page(build: &str) -> Project {
    let project = Project::new("tofu");
    project.write(".gitignore", &(project.read(".gitignore") + "dist\n*.gen.tf\n.venv\n"));
    project.write("site/a.html", "").write("site/b.html", "").write("build.sh", build);
    project.write("app/main.tf", &data("page", "for_each = fileset(\"../dist\", \"**\")"));
    project.write(".plangate.hcl", "root \"app\" {\n  prepare = [\"cd .. && sh -e build.sh\"]\n}\n").commit();
    shell(&project, "sh -e build.sh");
    project.apply("app").branch().git(&["rm", "site/b.html"]);
    project
}

/// After a build from nothing.
fn built_and_planned_by_hand(project: &Project) -> Vec<String> {
    shell(project, "rm -rf dist app/*.gen.tf; sh -e build.sh");
    project.planned_by_hand("app", &[])
}

#[test]
fn a_build_that_asks_git_gets_its_own_sides_files() {
    for list in ["git archive HEAD site", "git ls-files site | tar -cT -"] {
        let project = site_without_a_page(&format!("rm -rf dist; mkdir dist; {list} | tar -xC dist"));
        let uncommitted = project.report(&[]).exits(3);
        project.commit();
        let by_hand = built_and_planned_by_hand(&project);
        uncommitted.agrees_with(&by_hand);
        project.git(&["switch", "main"]);
        project.report(&["--head=change"]).exits(3).agrees_with(&by_hand);
    }
}

#[test]
fn a_build_does_not_reach_the_checkout_through_the_jobs_directory_or_a_python_environment() {
    let mut project = site_without_a_page("rm -rf dist; cp -r site dist");
    // As in the scripts that `venv` and `pip` write.
    let script = format!("touch {}/.venv/installed\n", project.dir.display());
    project.write(".venv/pyvenv.cfg", "").write(".venv/bin/pip", &script);
    project.environment = vec![("GITHUB_WORKSPACE", project.dir.display().to_string())];
    let config = "root \"app\" {\n  prepare = [\"cd $GITHUB_WORKSPACE; sh .venv/bin/pip; sh build.sh\"]\n}\n";
    project.write(".plangate.hcl", config).report(&[]).exits(3).agrees_with(&built_and_planned_by_hand(&project));
}

#[test]
fn what_an_earlier_build_left_in_the_checkout_does_not_hide_a_destroy() {
    let resource = "resource \"terraform_data\" \"%s\" {}\\n";
    let project = site_without_a_page(&format!(
        "for page in $(ls site | cut -c1); do printf '{resource}' $page >app/$page.gen.tf; done"
    ));
    project.report(&[]).exits(3).agrees_with(&built_and_planned_by_hand(&project));

    let project = site_without_a_page("mkdir -p dist; cp site/* dist");
    assert_eq!(project.report(&[]).exits(3).says("`dist/b.html`").findings(), ["unreviewed null"]);
    let by_hand = built_and_planned_by_hand(&project);
    project.report(&[]).exits(3).omits("earlier build").agrees_with(&by_hand);
}
