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
            ("cd app\nterraform destroy -var size=1\n", &[]),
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
