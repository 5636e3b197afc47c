//! Terragrunt units.

use super::*;

#[test]
fn a_terragrunt_unit_is_planned_through_the_backend_that_it_generates() {
    on_each_engine(|engine| {
        for kind in [CLOUD, REMOTE] {
            let hosted = Hosted::new(engine, [Workspace::remote("app")]);
            hosted.project.write("app/terragrunt.hcl", &unit_generating(&hosted.backend(kind, BY_NAME)));
            hosted.apply_and_change();
            hosted.assert_review_finds_the_replace_and_the_delete();
        }
    });
}

#[test]
fn a_terragrunt_unit_does_not_create_its_missing_workspace() {
    on_each_engine(|engine| {
        let hosted = Hosted::new(engine, []);
        let unit = unit_generating(&hosted.backend(CLOUD, "name = \"typo\""));
        hosted.project.branch().write("app/terragrunt.hcl", &unit).write("app/main.tf", &two_objects());
        hosted.report(&[]).exits(1).says("typo");
    });
}
