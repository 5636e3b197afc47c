//! Which workspaces a root has.

use super::*;

#[test]
fn each_workspace_with_the_listed_tags_is_planned_with_its_own_file() {
    on_each_engine(|engine| {
        let dev = Workspace { execution_mode: "local", ..tagged("dev", &[("app", "")]) };
        let hosted = Hosted::new(engine, [dev, tagged("prod", &[("app", "")]), tagged("other", &[("web", "")])]);
        hosted.write_backend(CLOUD, BY_TAGS).apply_and_change_dev_and_prod();
        hosted.assert_review_plans_dev_and_prod(|name| hosted.plan_with_its_file(name));
    });
}

/// OpenTofu takes only a list.
#[test]
fn tags_as_a_map_pick_workspaces_by_their_values() {
    let ours = [("stack", "app")];
    let hosted =
        Hosted::new("terraform", [tagged("dev", &ours), tagged("prod", &ours), tagged("other", &[("stack", "web")])]);
    hosted.write_backend(CLOUD, "tags = { stack = \"app\" }").apply_and_change_dev_and_prod();
    hosted.assert_review_plans_dev_and_prod(|name| hosted.plan_with_its_file(name));
}

#[test]
fn the_workspace_option_picks_one_of_the_tagged_workspaces() {
    on_each_engine(|engine| {
        let workspaces = [tagged("dev", &[("app", "")]), tagged("prod", &[("app", "")]), Workspace::remote("untagged")];
        let hosted = Hosted::new(engine, workspaces);
        hosted.write_backend(CLOUD, BY_TAGS).apply_and_change_dev_and_prod();
        let by_hand = actions(hosted.plan_with_its_file("prod"));
        let ran = hosted.report(&["--workspace=prod", "--var-file=env/prod.tfvars"]).exits(3);
        assert_eq!(ran.changes(), by_the_pull_request(&by_hand));
        assert!(hosted.hcp.runs().iter().all(|workspace| workspace == "prod"));

        // Selecting these would create the one and tag the other.
        for name in ["typo", "untagged"] {
            hosted.report(&["--workspace", name]).exits(1).says(name);
        }
    });
}

#[test]
fn tagged_workspaces_with_the_working_directory_of_another_root_are_left_out() {
    on_each_engine(|engine| {
        let in_directory =
            |name: &str, working_directory| Workspace { working_directory, ..tagged(name, &[("app", "")]) };
        let hosted = Hosted::new(engine, [in_directory("dev", "app"), in_directory("prod", "app")]);
        // They come between `dev` and `prod`, and fill the largest page.
        for number in 0..100 {
            hosted.hcp.add(in_directory(&format!("other-{number}"), "other"));
        }
        hosted.project.write("other/main.tf", &(hosted.backend(CLOUD, BY_TAGS) + &data("other", "")));
        hosted.write_backend(CLOUD, BY_TAGS).apply_and_change_dev_and_prod();
        hosted.assert_review_plans_dev_and_prod(|name| hosted.plan_with_its_file(name));
    });
}

#[test]
fn tagged_workspaces_of_another_project_are_left_out() {
    on_each_engine(|engine| {
        let in_project = |name, project| Workspace { project, ..tagged(name, &[("app", "")]) };
        let hosted =
            Hosted::new(engine, [in_project("dev", "shop"), in_project("prod", "shop"), in_project("other", "lab")]);
        hosted.write_backend(CLOUD, &format!("{BY_TAGS}\nproject = \"shop\"")).apply_and_change_dev_and_prod();
        hosted.assert_review_plans_dev_and_prod(|name| hosted.plan_with_its_file(name));
    });
}

#[test]
fn the_remote_backend_is_planned_by_name() {
    on_each_engine(|engine| {
        Hosted::changed(engine, REMOTE, Workspace::remote("app")).assert_review_finds_the_replace_and_the_delete();
    });
}

#[test]
fn each_workspace_with_the_remote_backends_prefix_is_planned() {
    on_each_engine(|engine| {
        let with_names =
            |name, names| Workspace { variables: vec![variable("names", names)], ..Workspace::remote(name) };
        // A search by name also finds `old-app-dev`.
        let workspaces =
            [with_names("app-dev", "kept,dev"), with_names("app-prod", "kept,prod"), with_names("old-app-dev", "")];
        let hosted = Hosted::new(engine, workspaces);
        hosted.write_backend(REMOTE, "prefix = \"app-\"").apply_and_change_dev_and_prod();
        // This backend refuses `-var-file` for a remote run, so its users keep their values in the workspaces.
        hosted.project.git(&["rm", "-r", "app/env"]);
        hosted.project.git(&["commit", "--message=move the values"]);
        hosted.project.git(&["branch", "--force", "main"]);
        hosted.assert_review_plans_dev_and_prod(|name| hosted.plan(Some(name), &[]));
    });
}

#[test]
fn the_remote_backend_takes_its_settings_from_a_backend_config_file() {
    on_each_engine(|engine| {
        let hosted = Hosted::new(engine, [Workspace::remote("app")]);
        let backend = format!("terraform {{\n{REMOTE} {{\nhostname = \"{}\"\n}}\n}}\n", hosted.hcp.hostname);
        hosted.project.write("app/backend.tf", &backend);
        hosted
            .project
            .write("app/backend.hcl", &format!("organization = \"{ORGANIZATION}\"\nworkspaces {{\n{BY_NAME}\n}}\n"));
        hosted.project.write(".plangate.hcl", "root \"app\" {\n  backend_config = [\"backend.hcl\"]\n}\n");
        hosted.engine(None, &["init", "-input=false", "-backend-config=backend.hcl"]).run().exits(0);
        hosted.apply_and_change();
        hosted.assert_review_finds_the_replace_and_the_delete();
    });
}

#[test]
fn an_empty_cloud_block_takes_its_settings_from_the_environment() {
    on_each_engine(|engine| {
        let mut hosted = Hosted::new(engine, [Workspace { project: "shop", ..Workspace::remote("app") }]);
        hosted.set("TF_CLOUD_HOSTNAME", &hosted.hcp.hostname.clone());
        hosted.set("TF_CLOUD_ORGANIZATION", ORGANIZATION);
        hosted.set("TF_CLOUD_PROJECT", "shop");
        hosted.set("TF_WORKSPACE", "app");
        hosted.project.write("app/backend.tf", "terraform {\n  cloud {}\n}\n");
        hosted.apply_and_change();
        hosted.assert_review_finds_the_replace_and_the_delete();
    });
}

#[test]
fn a_missing_or_unreadable_workspace_is_an_error_and_is_not_created() {
    on_each_engine(|engine| {
        for kind in [CLOUD, REMOTE] {
            let hosted = Hosted::new(engine, [Workspace { is_readable: false, ..Workspace::remote("hidden") }]);
            hosted.project.branch().write("app/main.tf", &two_objects());
            for name in ["typo", "hidden"] {
                hosted.write_backend(kind, &format!("name = \"{name}\"")).report(&[]).exits(1).says(name);
            }
        }
    });
}

#[test]
fn a_deleted_root_orphans_what_its_workspace_holds() {
    on_each_engine(|engine| {
        let hosted = Hosted::changed(engine, CLOUD, Workspace::remote("app"));
        assert_eq!(
            actions(hosted.plan(None, &["-destroy"])),
            ["delete terraform_data.db", "delete terraform_data.old"]
        );
        hosted.project.git(&["rm", "-r", "--force", "app"]);
        let findings = hosted.report(&[]).exits(3).findings();
        assert_eq!(findings, ["orphaned-root terraform_data.db", "orphaned-root terraform_data.old"]);
    });
}

#[test]
fn a_selected_workspace_that_was_deleted_is_not_created_again() {
    on_each_engine(|engine| {
        let hosted = Hosted::new(engine, [Workspace::local("app-prod")]);
        hosted.write_backend(REMOTE, "prefix = \"app-\"").project.write("app/main.tf", &two_objects());
        hosted.apply(Some("prod"), &[]);
        hosted.project.branch().write("app/main.tf", &data("db", "triggers_replace = 2"));
        hosted.project.write("app/.terraform/environment", "old");
        assert_eq!(hosted.report(&[]).exits(3).changes(), by_the_pull_request(&REPLACE_AND_DELETE));
    });
}

#[test]
fn reading_the_state_of_a_missing_workspace_does_not_create_it() {
    on_each_engine(|engine| {
        let hosted = Hosted::changed(engine, CLOUD, Workspace::local("app"));
        let reading = |name: &str| {
            let config = format!("{}workspaces = {{ name = \"{name}\" }}", hosted.address());
            format!("data \"terraform_remote_state\" \"x\" {{\nbackend = \"remote\"\nconfig = {{\n{config}\n}}\n}}\n")
        };
        hosted.project.write("app/more.tf", &reading("app"));
        hosted.assert_review_finds_the_replace_and_the_delete();
        hosted.project.write("app/more.tf", &reading("typo"));
        hosted.report(&[]).exits(1).says("`typo` does not exist");
    });
}
