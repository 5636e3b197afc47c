//! Which root reads which.

use serde_json::json;

use crate::support::layers::*;
use crate::support::moto::Moto;
use crate::support::*;

fn network() -> String {
    data("vpc", "triggers_replace = var.cidr") + "variable \"cidr\" {}\n" + &output("id", "terraform_data.vpc.id")
}

#[test]
fn a_reader_is_matched_by_its_backend_and_workspace() {
    for engine in engines() {
        let (s3, mut project) = (Moto::start(), Project::new(engine));
        project.environment = s3.environment();
        let reader = Moto::reading("network", "workspace = terraform.workspace");
        project.write("network/main.tf", &(network() + &Moto::backend("key = \"network\"")));
        let db = data("db", &format!("triggers_replace = {}", of("network", "id")));
        project.write("data/main.tf", &[reader, db, Moto::backend("key = \"data\"")].concat());
        for root in ["network", "data"] {
            project.engine(root, &["init"]);
            for workspace in ["dev", "prod"] {
                project.write(&format!("network/{workspace}.tfvars"), "cidr = \"16\"\n");
                project.engine(root, &["workspace", "new", workspace]);
                project.engine_command(root, &["apply", "-auto-approve"]).env("TF_VAR_cidr", "16").run().exits(0);
            }
            project.engine(root, &["workspace", "select", "default"]);
        }
        let before = s3.get("");
        let ran = project.branch().edit("network/prod.tfvars", "16", "17").report(&[]).exits(3);
        assert_eq!(
            ran.changes_by_root(),
            ["data:prod replace terraform_data.db", "network:prod replace terraform_data.vpc"]
        );
        assert_eq!(ran.says("It follows from `network/prod.tfvars:1`").root_names(), ["data:prod", "network:prod"]);
        assert_eq!(s3.get(""), before);
    }
}

#[test]
fn a_target_that_only_the_engine_can_work_out_is_followed_and_one_that_it_cannot_is_named() {
    let project = Project::layered("tofu");
    let encoded = "path = base64decode(\"Li4vbmV0d29yay90ZXJyYWZvcm0udGZzdGF0ZQ==\")";
    project.edit("data/main.tf", "path = \"../network/terraform.tfstate\"", encoded).apply("data").commit();
    let ran = project.edit("network/main.tf", "/16", "/17").report(&["--base=HEAD"]).exits(3);
    assert_eq!(ran.findings(), ["replace terraform_data.db", "replace terraform_data.vpc"]);

    project.git(&["reset", "--hard"]);
    project.edit("data/main.tf", encoded, "path = var.state").write("data/more.tf", "variable \"state\" {}\n").commit();
    let ran = project.edit("network/main.tf", "/16", "/17").report(&["--base=HEAD"]).exits(3);
    ran.says("exactly what this merge does to `data`. This root may read the output `vpc_id` of the root `network`");
}

#[test]
fn a_circle_is_an_error_that_names_it() {
    let project = Project::layered("tofu");
    project.write(".plangate.hcl", "root \"network\" {\n  depends_on = [\"app\"]\n}\n").edit(
        "network/main.tf",
        "/16",
        "/17",
    );
    project.review(&[]).exits(1).says("app, data and network depend on each other in a circle");
    project.edit(".plangate.hcl", "\"app\"", "\"ap\"").review(&[]).exits(1).says("has ap, which is not a root");
}

/// `network` reads `app`'s output `name`, and `app` reads the database, which reads the network.
fn in_a_circle(engine: &'static str, used_in: &str) -> Project {
    let project = Project::layered(engine);
    project.write("app/out.tf", &output("name", "terraform_data.web.input.database")).apply("app");
    project.write("network/back.tf", &(reading("app") + &used_in.replace('@', &of("app", "name")))).apply("network");
    project.commit();
    project.git(&["branch", "--force", "main"]);
    project
}

#[test]
fn roots_that_read_each_other_are_reviewed_until_a_changed_output_goes_round() {
    let project = in_a_circle("terraform", &data("rule", "input = @"));
    let ran = project.edit("network/main.tf", "\"a\"", "\"b\"").report(&[]).exits(3);
    assert_eq!(ran.changes(), ["replace terraform_data.backup pull-request"]);
    project.edit("app/main.tf", "size = 1", "size = 2").review(&[]).exits(3).omits("circle");
    project.edit("network/main.tf", "/16", "/17").review(&[]).exits(1).says("in a circle");
}

#[test]
fn depends_on_names_a_root_that_no_state_links() {
    let project = Project::layered("tofu");
    project.write("dns/main.tf", &data("record", "")).apply("dns");
    project.write(".plangate.hcl", "root \"dns\" {\n  depends_on = [\"network\"]\n}\n").commit();
    let ran =
        project.edit("network/main.tf", "/16", "/17").report(&["--base=HEAD", "--label=approve-destroy"]).exits(0);
    ran.says("this merge does to `dns`. `depends_on` in `.plangate.hcl` links")
        .says("changes the output `vpc_id` of the root `network`");
}

#[test]
fn roots_that_depend_on_each_other_share_a_shard() {
    let project = Project::layered("tofu");
    project.write("alone/main.tf", &data("it", "")).edit("network/main.tf", "/16", "/17").edit(
        "app/main.tf",
        "size = 1",
        "size = 2",
    );
    let matrix = project.plangate(&["roots", "--format=json"]).run().exits(0).json();
    let shards: Vec<_> = matrix["include"].as_array().unwrap().iter().map(|entry| &entry["roots"]).collect();
    assert_eq!(json!(shards), json!([["alone"], ["app", "network"]]));
}
