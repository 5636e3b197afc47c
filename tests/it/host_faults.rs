//! With a fault at each git and engine call in turn, a review that does not pass never does.
//! Each case fails only if every piece of it is seen, so that losing any one would pass it.

use std::fs;
use std::process::Command;

use crate::support::github::{GitHub, State};
use crate::support::run::{program, tools};
use crate::support::*;

/// What the program does in place of a call. `real` runs it, and `$OUT` is a file for its output.
const FAULTS: [(&str, &str); 5] = [
    ("an error", "exit 1"),
    ("nothing done", "exit 0"),
    ("empty output", "real \"$@\" >/dev/null"),
    ("output cut in half", "real \"$@\" >$OUT; code=$?; head -c $(($(wc -c <$OUT) / 2)) $OUT; exit $code"),
    (
        "the last entries missing",
        "real \"$@\" >$OUT; code=$?; case \" $* \" in *' -z '*) head -z -n -2 $OUT ;; *) head -n -2 $OUT ;; esac; exit $code",
    ),
];

/// Puts stand-ins for git and the engine in a directory for PATH. They count their calls in `$CALLS`.
fn stand_ins(project: &Project) -> String {
    let dir = project.outside("bin");
    fs::create_dir(&dir).unwrap();
    let git = program("sh").args(["-c", "command -v git"]).run().out.trim().to_owned();
    for (name, real) in [("git", git), (project.engine, tools().join("bin").join(project.engine).display().to_string())]
    {
        let script = format!(
            "#!/bin/sh\nreal() {{ {real} \"$@\"; }}\nOUT=$CALLS.out\n\
             number=$(flock $CALLS sh -c 'echo \"$0\" >>$CALLS; wc -l <$CALLS' \"{name} $*\")\n\
             [ $number = $FAULTY_CALL ] || exec {real} \"$@\"\neval \"$FAULT\"\n"
        );
        program("sh")
            .args(["-c", "cat >\"$0\" && chmod +x \"$0\""])
            .arg(dir.join(name))
            .feed(script.as_bytes())
            .exits(0);
    }
    format!("{}:{}", dir.display(), run::path())
}

/// Runs plangate with each fault at each call, or by default with a sample of those. `start` runs the command, as a job or not.
fn sweep(project: &Project, arguments: &[&str], start: impl Fn(&mut Command) -> Ran + Sync) -> Vec<String> {
    let path = stand_ins(project);
    let attempt = |name: &str, fault: &str, call: usize| {
        let calls = project.outside(&format!("calls-{}-{call}", name.replace(' ', "-")));
        let mut command = project.plangate(arguments);
        command.args(["--jobs=1", "--engine", project.engine]).env("PATH", &path).env("CALLS", &calls);
        let ran = start(command.env("FAULT", fault).env("FAULTY_CALL", call.to_string()));
        (ran, fs::read_to_string(calls).unwrap().lines().map(str::to_owned).collect::<Vec<_>>())
    };
    let (clean, calls) = attempt("none", "", 0);
    clean.exits(3);
    let trials: Vec<_> =
        tier::sample((1..=calls.len()).flat_map(|call| FAULTS.map(|(name, _)| (call, name))), 11).collect();
    std::thread::scope(|scope| {
        for (name, fault) in FAULTS {
            let (attempt, trials) = (&attempt, &trials);
            scope.spawn(move || {
                for &(call, _) in trials.iter().filter(|(_, kind)| *kind == name) {
                    let (ran, made) = attempt(name, fault, call);
                    assert!(matches!(ran.code, 1 | 3), "{name} at `{}`:\n{}", made[call - 1], ran.all());
                    ran.omits("a bug at");
                }
            });
        }
    });
    calls
}

#[track_caller]
fn assert_swept(calls: &[String], words: &str) {
    for word in words.split(' ') {
        assert!(calls.iter().any(|call| call.split(' ').any(|part| part == word)), "no call of {word} in {calls:#?}");
    }
}

fn as_job(github: &GitHub) -> impl Fn(&mut Command) -> Ran + Sync {
    let state: State = github.state().clone();
    move |command| {
        let github = GitHub::from(state.clone());
        github.job("opened").run(command)
    }
}

const DENY_CREATES: &str = "rule {\n  action = \"create\"\n  effect = \"deny\"\n}\n";
const NEW_RESOURCE: &str = "count = local.edited * local.merged";

/// `main` has a root, `zone`, in which nothing is created while either of two locals is 0.
fn origin(engine: &'static str) -> Project {
    let origin = Project::new(engine);
    origin.write("a/main.tf", "").write("zone/edited.tf", "locals {\n  edited = 0\n}\n");
    origin.write("zone/merged.tf", "locals {\n  merged = 0\n}\n").commit();
    origin
}

fn move_main_on(origin: &Project) {
    origin.write(".plangate.hcl", DENY_CREATES).edit("zone/merged.tf", "0", "1").commit();
}

#[test]
fn in_a_review_of_uncommitted_work_that_is_behind_the_remote() {
    let origin = origin("tofu");
    let project = Project::clone_of(&origin, &[]);
    move_main_on(&origin);
    project.git(&["fetch"]);
    project.edit("zone/edited.tf", "0", "1").write("zone/new.tf", &data("new", NEW_RESOURCE));
    let calls = sweep(&project, &["review"], Run::run);
    assert_swept(&calls, "add ls-files update-index write-tree diff-tree merge-tree checkout-index init plan show");
}

#[test]
fn in_a_review_of_a_workspace_that_has_to_be_found() {
    let project = Project::new("tofu");
    project.write("app/main.tf", &data("db", "triggers_replace = templatefile(\"boot.tpl\", {})"));
    project.write("app/boot.tpl", "${file(\"../shared/boot.sh\")}").write("shared/boot.sh", "one");
    project.engine("app", &["workspace", "new", "prod"]);
    project.apply("app").engine("app", &["workspace", "select", "default"]);
    project.branch().write("shared/boot.sh", "two");
    assert_swept(&sweep(&project, &["review"], Run::run), "workspace state");
}

#[test]
fn in_a_review_of_a_deleted_root_with_workspaces() {
    let project = Project::new("terraform");
    project
        .write("keep/main.tf", "")
        .write("zone/main.tf", &data("db", ""))
        .engine("zone", &["workspace", "new", "prod"]);
    project.engine("zone", &["apply", "-auto-approve"]);
    project.engine("zone", &["workspace", "select", "default"]);
    project.branch().git(&["rm", "zone/main.tf"]);
    assert_swept(&sweep(&project, &["review"], Run::run), "workspace show");
}

#[test]
fn in_a_job_on_a_shallow_merge_commit_after_base_has_moved() {
    let (github, origin) = (GitHub::start(), origin("tofu"));
    let head =
        origin.branch().edit("zone/edited.tf", "0", "1").write("zone/new.tf", &data("new", NEW_RESOURCE)).commit();
    github.edit_pull(|pull| (pull.head, pull.base) = (head, origin.git(&["rev-parse", "main"])));
    origin.git(&["switch", "--create", "merge", "main"]);
    origin.git(&["merge", "--no-ff", "change", "--message=merge"]);
    let checkout = Project::clone_of(&origin, &["--depth=1", "--branch=merge"]);
    origin.git(&["switch", "main"]);
    move_main_on(&origin);
    assert_swept(&sweep(&checkout, &["ci"], as_job(&github)), "fetch merge-tree checkout-index plan");
}

#[test]
fn in_a_job_with_a_saved_plan_of_only_one_root() {
    let (github, project) = (GitHub::start(), origin("tofu"));
    project.write(".plangate.hcl", "severity = { unreviewed = \"deny\" }\n").branch();
    github.edit_pull(|pull| {
        pull.head = project.edit("zone/edited.tf", "0", "1").write("a/main.tf", &data("a", "")).commit()
    });
    project.engine("a", &["plan", "-out=tfplan"]);
    assert_swept(&sweep(&project, &["ci", "--plan=a/tfplan"], as_job(&github)), "diff-tree show");
}
