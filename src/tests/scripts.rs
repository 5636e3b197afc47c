//! Each script is read for the root `app`, and the runs that are found are written out as short lines.

use super::harness::Repository;
use crate::source::Root;
use crate::source::scripts::{ScriptRun, read_runs, runs_of_root};

const ROOT: &str = "terraform {\n  backend \"s3\" {}\n}\nvariable \"size\" {}\n";

fn runs(files: &[(&str, &str)]) -> Vec<String> {
    let others = [("app/main.tf", ROOT), ("other/main.tf", ROOT), ("app/dev.tfvars", ""), ("app/prod.tfvars", "")];
    let tree = Repository::of_files(&[&others, files].concat()).head_tree();
    let found = runs_of_root(&read_runs(&tree, &|_| false), &Root::plain("app"), &tree);
    Vec::from_iter(std::collections::BTreeSet::from_iter(found.iter().map(ScriptRun::as_line)))
}

#[track_caller]
fn assert_runs(file: &str, cases: &[(&str, &[&str])]) {
    for (text, expected) in cases {
        assert_eq!(runs(&[(file, text)]), *expected, "{text}");
        assert_eq!(runs(&[(file, &text.replace('\n', "\r\n"))]), *expected, "with CRLF: {text}");
    }
}

#[test]
fn a_shell_script_is_followed_to_the_engine() {
    assert_runs(
        "bin/deploy.sh",
        &[
            ("cd app && terraform apply -var size=1", &["size=1"]),
            ("cd other && terraform apply -var size=1", &[]),
            ("terraform -chdir=app apply \\\n  -var 'size=a b' # -var size=2\n", &["size=a b"]),
            ("cd \"$(dirname \"$0\")/../app\"\nTF_VAR_size=2 aws-vault exec prod -- tofu apply\n", &["size=2"]),
            ("cd app\nFLAGS=(-var \"size=$N\")\nterraform apply \"${FLAGS[@]}\"\n", &["size=…"]),
            ("cd app\nterraform apply -var size=${SIZE:-3}\n", &["size=3"]),
            ("cd app\nterraform destroy -var size=1\n", &["-destroy"]),
            ("cd app\nterraform apply -var-file=$1.tfvars\n", &["app/dev.tfvars", "app/prod.tfvars"]),
            (
                "cd app\ncase $1 in\n dev) n=1;;\n prod) n=2;;\n *) exit 1;;\nesac\nterraform workspace select $1\nterraform apply -var size=$n\n",
                &["in dev size=1", "in prod size=2"],
            ),
            (
                "for e in a b; do\n terraform -chdir=app init -backend-config=key=$e\n terraform -chdir=app apply\ndone\n",
                &["key=a", "key=b"],
            ),
        ],
    );
}

#[test]
fn a_workflow_is_followed_through_its_matrix_and_its_actions() {
    assert_runs(
        ".github/workflows/apply.yml",
        &[
            (
                "env:\n  TF_VAR_size: 010\njobs:\n  a:\n    steps:\n      - run: terraform -chdir=app apply\n",
                &["size=010"],
            ),
            (
                "jobs:\n  a:\n    strategy:\n      matrix:\n        include: [{e: dev, n: 1}, {e: prod, n: 2}]\n    steps:\n      - run: terraform apply -var size=${{ matrix.n }}\n        working-directory: app\n        env:\n          TF_WORKSPACE: ${{ matrix.e }}\n",
                &["in dev size=1", "in prod size=2"],
            ),
            (
                "jobs:\n  a:\n    steps:\n      - run: echo \"TF_VAR_size=4\" >> $GITHUB_ENV\n      - run: cd app; terraform apply\n",
                &["size=4"],
            ),
            (
                "jobs:\n  a:\n    steps:\n      - uses: acme/terraform-apply@v1\n        with:\n          path: app\n          variables: |\n            size = \"5\"\n",
                &["size=5"],
            ),
            (
                "jobs:\n  a:\n    env:\n      TF_VAR_size: ${{ secrets.SIZE }}\n    steps:\n      - run: deploy-tool\n",
                &["size=…"],
            ),
        ],
    );
}

#[test]
fn a_makefile_is_followed_through_its_targets() {
    assert_runs(
        "app/Makefile",
        &[
            ("N = 1\napply:\n\t@terraform apply -var size=$(N)\n", &["size=1"]),
            ("export TF_VAR_size := 2\napply:\n\tterraform apply\n", &["size=2"]),
            (
                "ENV ?= dev\ninit:\n\tterraform init -backend-config=key=$(ENV)\napply: init\n\tterraform apply -var-file=$(ENV).tfvars\n",
                &["key=dev app/dev.tfvars", "key=prod app/prod.tfvars"],
            ),
        ],
    );
}

#[test]
fn a_called_script_gets_its_arguments_from_the_caller() {
    let workflow = "jobs:\n  a:\n    steps:\n      - run: ./deploy.sh app 6\n";
    let files = [(".github/workflows/a.yml", workflow), ("deploy.sh", "cd $1\nterraform apply -var size=$2\n")];
    assert_eq!(runs(&files), ["size=6"]);
}

#[test]
fn a_script_of_random_pieces_ends_without_a_panic() {
    let pieces = Vec::from_iter(
        "cd app|terraform apply|-var size=|$(|)|${|}|\"|'|`|\\|\n|;|;;|if |then |fi|case $1 in|esac|for a in |do |done|f() {|f|<<E|E|é|$|(| |x=$x$x|. ./a.sh|make|\t|a:".split('|'),
    );
    let rng = &mut fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let text = String::from_iter((0..rng.usize(1..40)).map(|_| pieces[rng.usize(..pieces.len())]));
        let found = runs(&[("a.sh", &text), ("Makefile", &text)]);
        assert!(text.contains("size") || found.is_empty(), "{text}");
    }
}

/// Whether the runs of `app` differ when each `OLD` in `files` becomes `NEW`.
fn edit_is_seen(files: &[(&str, &str)]) -> bool {
    let [before, after] = ["OLD", "NEW"].map(|word| {
        let texts = Vec::from_iter(files.iter().map(|(file, text)| (*file, text.replace("OLD", word))));
        let files = texts.iter().map(|(file, text)| (*file, text.as_str())).chain([("app/main.tf", ROOT)]);
        let tree = Repository::of_files(&Vec::from_iter(files)).head_tree();
        runs_of_root(&read_runs(&tree, &|_| false), &Root::plain("app"), &tree)
    });
    before != after
}

const APPLY: &str = "terraform -chdir=app apply";

#[test]
fn the_variables_in_a_file_are_followed_however_the_file_is_loaded() {
    let loaders = [
        "source config/prod.conf",
        ". \"config/$1.conf\"",
        "export $(grep -v '^#' config/prod.conf | xargs)",
        "eval \"$(cat config/prod.conf)\"",
        "cat config/prod.conf >> \"$GITHUB_ENV\"",
    ];
    for loader in loaders {
        let script = format!("{loader}\n{APPLY} -var size=$SIZE\n");
        assert_eq!(runs(&[("deploy.sh", &script), ("config/prod.conf", "SIZE=7\n")]), ["size=7"], "{loader}");
    }
    let makefile = format!("include env/$(ENV).mk\napply:\n\t{APPLY} -var size=$(SIZE)\n");
    let files = [("Makefile", &*makefile), ("env/dev.mk", "SIZE = 1\n"), ("env/prod.mk", "SIZE = 2\n")];
    assert_eq!(runs(&files), ["size=1", "size=2"]);
}

#[test]
fn an_edit_is_seen_in_whatever_a_step_that_is_not_followed_is_made_from() {
    let cases: [(&str, &[(&str, &str)]); 14] = [
        (": \"${TF_VAR_size:=OLD}\"; export TF_VAR_size", &[]),
        ("export TF_VAR_size=$(yq .size \"config/$1.yaml\")", &[("config/prod.yaml", "OLD")]),
        ("export TF_VAR_size=$(python3 get.py)", &[("get.py", "open('settings.yaml')"), ("settings.yaml", "OLD")]),
        ("eval \"$(jq -r '.[] | \"export TF_VAR_\\(.k)=\\(.v)\"' all.json)\"", &[("all.json", "OLD")]),
        ("for k in $(jq keys all.json); do export \"TF_VAR_$k=1\"; done", &[("all.json", "OLD")]),
        ("while read -r l; do TF_CLI_ARGS=\"-var $l\"; done < values.txt", &[("values.txt", "OLD")]),
        ("SIZE=OLD envsubst < in.tpl > app/terraform.tfvars", &[("in.tpl", "size = \"$SIZE\"")]),
        ("export SIZE=OLD\nenvsubst < in.tpl > app/terraform.tfvars", &[("in.tpl", "size = \"$SIZE\"")]),
        ("{\n echo 'size = \"OLD\"'\n} > app/terraform.tfvars", &[]),
        ("sed -i s/SIZE/OLD/ app/terraform.tfvars", &[("app/terraform.tfvars", "size = \"SIZE\"")]),
        ("cp envs/big/*.tfvars app/", &[("envs/big/a.auto.tfvars", "size = \"OLD\"")]),
        ("python3 gen.py", &[("gen.py", "write('app/terraform.tfvars', read('in.txt'))"), ("in.txt", "OLD")]),
        ("yq . in.yaml > $t/v.json\nTF_CLI_ARGS=-var-file=$t/v.json", &[("in.yaml", "OLD")]),
        ("TF_CLI_ARGS_apply=-replace=terraform_data.OLD", &[]),
    ];
    for (step, others) in cases {
        assert!(edit_is_seen(&[&[("deploy.sh", &*format!("{step}\n{APPLY}\n"))], others].concat()), "{step}");
    }
    let makefile = format!("apply: app/a.auto.tfvars\n\t{APPLY}\napp/a.auto.tfvars: in.yaml\n\tyq . $< > $@\n");
    assert!(edit_is_seen(&[("Makefile", &makefile), ("in.yaml", "OLD")]));
    assert!(edit_is_seen(&[("package.json", &format!(r#"{{"scripts": {{"up": "{APPLY} -var size=OLD"}}}}"#))]));
}

#[test]
fn an_edit_of_a_step_that_cannot_reach_the_engine_is_not_a_change() {
    let cases: [(&str, &[(&str, &str)]); 6] = [
        ("docker build -t app:OLD .", &[("Dockerfile", "FROM OLD")]),
        ("eval \"$(ssh-agent -OLD)\"", &[]),
        ("python3 notify.py", &[("notify.py", "post('OLD')")]),
        ("source colours.conf", &[("colours.conf", "RED=OLD")]),
        ("jq . in.json > report.json", &[("in.json", "OLD"), ("report.json", "{}")]),
        ("cat README.md", &[("README.md", "OLD terraform.tfvars")]),
    ];
    for (step, others) in cases {
        let script = format!("{step}\n{APPLY} -var size=1\n");
        assert!(!edit_is_seen(&[&[("deploy.sh", &*script)], others].concat()), "{step}");
    }
}

#[test]
fn options_conditions_and_tables_lead_to_the_value_that_the_shell_would_have() {
    let workflow = "jobs:\n  a:\n    steps:\n      - run: ./deploy.sh -e prod -s 7\n";
    let scripts = [
        "while [[ $# -gt 0 ]]; do\ncase $1 in\n-e) E=$2; shift 2;;\n-s) N=$2; shift 2;;\nesac\ndone",
        "while getopts e:s: o; do\ncase $o in\ne) E=$OPTARG;;\ns) N=$OPTARG;;\nesac\ndone",
        "N=1\n[[ $2 == prod ]] && N=7",
        "N=7\n[ $2 = dev ] && N=1",
        "[ $2 = dev ] && N=1 || N=7",
        "N_dev=1 N_prod=7\nname=N_$2\nN=${!name}",
    ];
    for script in scripts {
        let script = format!("{script}\n{APPLY} -var size=$N\n");
        assert_eq!(runs(&[(".github/workflows/a.yml", workflow), ("deploy.sh", &script)]), ["size=7"], "{script}");
    }
    assert_runs(
        "Makefile",
        &[
            ("define tf\n\tterraform -chdir=app $(1) -var size=7\nendef\na:\n\t$(call tf,apply)\n", &["size=7"]),
            (
                "n_a = 1\nn_b = 2\na:\n\t$(foreach e,a b,terraform -chdir=app apply -var size=$(n_$(e));)\n",
                &["size=1", "size=2"],
            ),
        ],
    );
}

#[test]
fn an_edit_is_seen_in_whatever_an_unknown_value_may_come_from() {
    let steps = [
        "f() {\n  echo OLD\n}\nN=$(f \"$1\")",
        "declare -A T=(\n  [prod]=OLD\n)\nN=${T[$1]}",
        "N=1\nif [ \"${SAVE:-OLD}\" = yes ]; then N=2; fi",
    ];
    for step in steps {
        assert!(edit_is_seen(&[("deploy.sh", &format!("{step}\n{APPLY} -var size=$N\n"))]), "{step}");
    }
    let pipelines = [
        ("azure-pipelines.yml", "variables:\n- name: n\n  value: OLD\nsteps:\n- script: APPLY -var size=$(n)\n"),
        (
            ".circleci/config.yml",
            "jobs:\n  a:\n    steps:\n    - run: APPLY -var size=<< parameters.n >>\nw:\n- a: {n: OLD}\n",
        ),
        ("Taskfile.yml", "tasks:\n  a:\n    vars: {N: OLD}\n    cmds:\n    - APPLY -var size={{.N}}\n"),
        (".github/workflows/a.yml", "on: push\njobs:\n  a:\n    steps:\n    - run: terraform -chdir=app taint a.OLD\n"),
    ];
    for (file, text) in pipelines {
        assert!(edit_is_seen(&[(file, &text.replace("APPLY", APPLY))]), "{file}");
    }
}
