//! An apply writes only to the object, the old value and the state that were shown, in an order that works.

use super::{JSON, REPLACE_B, two_roots};
use crate::support::layers::{backend_of, of, output};
use crate::support::moto::Moto;
use crate::support::trunk::Trunk;
use crate::support::*;

const ISSUE: u64 = 100;

fn with_retention() -> Trunk {
    let days = "variable \"days\" {\n  default = 7\n}\n".to_owned();
    let trunk = Trunk::of_roots("terraform", &[("app", &[days, data("logs", "input = { days = var.days }")])]);
    trunk.propose(1, &[("app/a.auto.tfvars", "", "days = 14\n")]).exits(0);
    trunk
}

#[test]
fn a_value_that_someone_set_by_hand_after_the_review_is_not_overwritten() {
    let trunk = with_retention();
    trunk.project.engine("app", &["apply", "-auto-approve", "-var=days=365"]);
    let push = trunk.merge(1);
    trunk.apply_nothing(&push, &[]).exits(3).says("365").says("may have been changed by hand");
    trunk.approve(ISSUE);
    trunk.apply(&push, &[]).exits(0);
}

#[test]
fn a_value_that_another_reviewed_merge_set_is_overwritten() {
    let trunk = with_retention();
    trunk.apply(&trunk.land(2, &[("app/main.tf", "default = 7", "default = 30")]), &[]).exits(0);
    assert_eq!(trunk.apply(&trunk.merge(1), JSON).exits(0).results(), ["app applied"]);
}

#[test]
fn the_approval_to_delete_a_scratch_database_does_not_cover_the_one_that_takes_its_address() {
    let trunk = Trunk::of_roots("tofu", &[("app", &[data("customers", "")])]);
    trunk.apply(&trunk.land(1, &[("app/db.tf", "", &data("db", ""))]), &[]).exits(0);
    trunk.propose(2, &[("app/db.tf", "", "\n")]).exits(3);
    trunk.approve(2);

    let moved = "moved {\n  from = terraform_data.customers\n  to = terraform_data.db\n}\n".to_owned();
    trunk.project.engine("app", &["state", "rm", "terraform_data.db"]);
    trunk.apply(&trunk.land(3, &[("app/main.tf", "", &(moved + &backend_of("app")))]), &[]).exits(0);
    trunk.apply_nothing(&trunk.merge(2), &[]).exits(3).says("is no longer the object that the review showed");
}

#[test]
fn a_tainted_database_is_not_replaced_without_an_approval() {
    let mut trunk = Trunk::of_roots("terraform", &[("app", &[data("keep", "")])]);
    trunk.push(&[(".plangate.hcl", "", "data_types = [\"terraform_data\"]\n")]);
    let push = trunk.land(
        1,
        &[("app/db.tf", "", &data("db", "provisioner \"local-exec\" {; command = \"test -n \\\"$UP\\\"\"; }"))],
    );
    trunk.apply(&push, &[]).exits(1);
    trunk.project.environment.push(("UP", "1".into()));
    let readme = trunk.land(2, &[("README.md", "", "text")]);
    trunk.apply_nothing(&readme, &[]).exits(0);
    trunk.apply_nothing(&readme, &[]).exits(3).says("tainted");
    trunk.approve(ISSUE);
    assert_eq!(trunk.apply(&readme, JSON).exits(0).results(), ["app applied"]);
}

#[test]
fn an_environment_is_not_created_again_in_a_default_workspace_that_it_never_used() {
    let trunk = Trunk::of_roots("terraform", &[]);
    let main = format!("variable \"size\" {{}}\n{}{}", data("db", "input = var.size"), Moto::backend(""));
    trunk.project.write("app/main.tf", &main).write("app/prod.tfvars", "size = 1\n");
    trunk.project.write("app/prod.s3.tfbackend", "key = \"app\"\n");
    trunk.project.engine("app", &["init", "-backend-config=prod.s3.tfbackend"]);
    trunk.project.engine("app", &["workspace", "new", "prod"]);
    trunk.project.engine("app", &["apply", "-auto-approve", "-var-file=prod.tfvars"]);
    std::fs::remove_dir_all(trunk.project.dir.join("app/.terraform")).unwrap();
    trunk.project.commit();

    trunk.apply(&trunk.land(1, &[("app/prod.tfvars", "1", "2")]), &[]).exits(0);
    assert!(trunk.moto.get("env:/prod/app").contains("\"value\": 2"), "{}", trunk.moto.get("env:/prod/app"));
    assert!(!trunk.moto.get("").contains("<Key>app</Key>"), "a state was written in `default`");
}

#[test]
fn a_tag_with_the_time_of_the_plan_is_applied() {
    let trunk = two_roots();
    let push = trunk.land(1, &[("b/main.tf", "size = 1", "size = \"deployed ${plantimestamp()}\"")]);
    assert_eq!(trunk.apply(&push, JSON).exits(0).results(), ["b applied"]);
    assert_eq!(trunk.apply(&trunk.land(2, &[REPLACE_B]), JSON).exits(0).results(), ["b applied"]);
}

/// A subnet that cannot be destroyed while the file that stands for its host exists. `link` is how the host finds it.
fn removing_a_subnet_and_its_host(link: Option<&str>) {
    let mut trunk = Trunk::of_roots("tofu", &[]);
    trunk.project.environment.push(("HOST", trunk.project.outside("host").display().to_string()));
    let on_destroy =
        |command: &str| format!("provisioner \"local-exec\" {{; when = destroy; command = \"{command}\"; }}");
    let subnet = data("subnet", &format!("count = 1; {}", on_destroy("test ! -e $HOST")));
    let network = subnet + &output("subnets", "terraform_data.subnet[*].id") + &backend_of("network");
    let host =
        data("host", &format!("count = 1; input = {}; {}", link.unwrap_or("\"by name\""), on_destroy("rm $HOST")));
    let reading = link.map(|_| Moto::reading("network", "")).unwrap_or_default();
    trunk.project.write("network/main.tf", &network).apply("network");
    trunk.project.write("servers/main.tf", &(host + &reading + &backend_of("servers"))).apply("servers").commit();
    std::fs::write(trunk.project.outside("host"), "").unwrap();

    let push = trunk.land(1, &["network/main.tf", "servers/main.tf"].map(|file| (file, "count = 1", "count = 0")));
    trunk.apply(&push, &[]).exits(0);
    assert_eq!((trunk.pending(&["network", "servers"]), trunk.listed_on_issue()), (Vec::new(), Vec::new()));
}

#[test]
fn a_subnet_is_removed_after_the_host_that_reads_it_from_the_other_state() {
    removing_a_subnet_and_its_host(Some(&format!("{}[0]", of("network", "subnets"))));
}

#[test]
fn a_subnet_is_removed_in_the_same_run_as_a_host_that_no_source_links_to_it() {
    removing_a_subnet_and_its_host(None);
}
