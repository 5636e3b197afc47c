//! An apply runs in the job's checkout, as a run by hand does.

use super::JSON;
use crate::support::layers::backend_of;
use crate::support::trunk::Trunk;
use crate::support::*;

/// A file that records the root's absolute path. Another `version` replaces it.
const KUBECONFIG: &str = "resource \"local_file\" \"kubeconfig\" {\n  filename = \"${abspath(path.module)}/kubeconfig\"\n  content = \"version 1 in ${path.cwd}\"\n}\n";

#[test]
fn a_replacement_sees_the_paths_of_the_checkout_and_the_file_that_it_writes_stays() {
    for engine in BOTH_ENGINES {
        let trunk = Trunk::of_roots(engine, &[("app", &[KUBECONFIG.to_owned()])]);
        trunk.project.write(".git/info/exclude", "kubeconfig\n").git(&["rm", "--cached", "app/kubeconfig"]);
        trunk.push(&[]);
        let push = trunk.land(1, &[("app/main.tf", "version 1", "version 2")]);
        let mut files = trunk.project.files();
        trunk.job(&push).run(&mut trunk.command("apply", &[])).exits(0).says("1 added, 0 changed, 1 destroyed");

        let dir = trunk.project.dir.join("app");
        files.insert(dir.join("kubeconfig"), format!("version 2 in {}", dir.display()).into());
        assert!(files == trunk.project.files(), "the checkout differs in more than the file");
        assert_eq!(trunk.pending(&["app"]), [""; 0]);
    }
}

#[test]
fn a_unit_is_applied_in_the_directory_that_terragrunt_uses_by_hand() {
    let trunk = Trunk::of_roots("tofu", &[]);
    let unit = unit_generating(&backend_of("app"))
        + "terraform {\n  source = \"../module\"\n}\ninputs = { dir = get_terragrunt_dir() }\n";
    let module = "variable \"dir\" {}\n".to_owned() + &data("web", "input = [var.dir, abspath(path.module)]");
    let push = trunk.land(1, &[("app/terragrunt.hcl", "", &unit), ("module/main.tf", "", &module)]);
    let apply = || trunk.job(&push).run(&mut trunk.command("apply", JSON));
    // The review cannot know the path of Terragrunt's cache, so the path that is applied needs an approval.
    apply().exits(3);
    trunk.approve(100);
    assert_eq!(apply().exits(0).results(), ["app applied"]);
    assert_eq!(trunk.pending(&["app"]), [""; 0]);
}
