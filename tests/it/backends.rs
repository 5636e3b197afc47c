//! On each remote backend, a review equals the plan made by hand, and the server sees no write.

use crate::common::hcl::{data, output};
use crate::support::backends::{Access, Azurerm, Backend, Consul, Gcs, Http, Pg, Review, Root};
use crate::support::layers::{of, remote_state};

/// Makes a test of each case, such as `gcs::missing_workspace_is_an_error`.
/// Each run has a server of its own, so that every write in the server's log is that run's.
macro_rules! cases {
    ($name:ident on $backend:ident: $($case:ident),+) => {
        mod $name {
            $(#[test]
            fn $case() {
                for engine in crate::support::engines() {
                    crate::backends::$case(engine, &crate::backends::$backend::start());
                }
            })+
        }
    };
}

/// The cases that suit every backend with workspaces, and those that are named.
macro_rules! cases_with_workspaces {
    ($name:ident on $backend:ident: $($case:ident),+) => {
        cases!($name on $backend:
            edit_equals_the_plan_by_hand,
            named_workspace_is_planned_and_default_is_not_created,
            workspace_is_found,
            missing_workspace_is_an_error,
            deleted_root_orphans_its_objects,
            deleted_root_orphans_the_objects_of_its_workspace,
            $($case),+
        );
    };
}

cases_with_workspaces!(azurerm on Azurerm:
    new_root_plans_its_creates,
    new_unit_plans_its_creates,
    missing_state_of_a_dependency_is_not_created,
    missing_remote_state_is_not_created
);
cases_with_workspaces!(consul on Consul:
    new_root_plans_its_creates,
    unit_is_planned_in_its_workspace,
    missing_remote_state_is_not_created
);
cases_with_workspaces!(pg on Pg: new_root_plans_its_creates, new_unit_plans_its_creates);
cases_with_workspaces!(gcs on Gcs:
    new_root_plans_its_creates,
    new_unit_plans_its_creates,
    endpoint_may_come_from_a_backend_file,
    endpoint_may_come_from_the_environment
);
cases!(http on Http:
    edit_equals_the_plan_by_hand,
    missing_workspace_is_an_error,
    new_root_plans_its_creates,
    deleted_root_orphans_its_objects
);

const EDIT: [&str; 2] = ["delete terraform_data.old", "replace terraform_data.db"];
const CREATES: [&str; 3] = ["create terraform_data.db", "create terraform_data.kept", "create terraform_data.old"];

fn edit_equals_the_plan_by_hand(engine: &'static str, backend: &dyn Backend) {
    let root = Root::new(engine, backend);
    root.apply("default").edit();
    let mut reviews = root.review(&[]);
    // Here `init` has been run by hand, and has left its data directory.
    reviews.push(root.review_in(&root.project, Access::Write, &[]));
    assert_match(&reviews, 3, &root.plan_by_hand("default", &[]), &EDIT);
}

fn named_workspace_is_planned_and_default_is_not_created(engine: &'static str, backend: &dyn Backend) {
    let root = Root::new(engine, backend);
    let reviews = root.apply("prod").edit().review(&["--workspace=prod"]);
    assert_match(&reviews, 3, &root.plan_by_hand("prod", &[]), &EDIT);
}

fn workspace_is_found(engine: &'static str, backend: &dyn Backend) {
    let root = Root::new(engine, backend);
    let reviews = root.apply("prod").edit().review(&[]);
    assert_match(&reviews, 3, &root.plan_by_hand("prod", &[]), &EDIT);
    for review in reviews {
        assert_eq!(review.ran.json()["roots"][0]["name"], "app:prod");
    }
}

fn missing_workspace_is_an_error(engine: &'static str, backend: &dyn Backend) {
    let root = Root::new(engine, backend);
    let reviews = root.apply("default").edit().review(&["--workspace=nope"]);
    assert_exit_without_writes(&reviews, 1);
    for review in reviews {
        review.ran.says("nope").says("does not exist");
    }
}

fn new_root_plans_its_creates(engine: &'static str, backend: &dyn Backend) {
    let root = Root::new(engine, backend);
    let reviews = root.add().review(&[]);
    assert_match(&reviews, 0, &root.plan_by_hand("default", &[]), &CREATES);
}

fn new_unit_plans_its_creates(engine: &'static str, backend: &dyn Backend) {
    let root = Root::new(engine, backend).generating_its_backend();
    assert_match(&root.add().review(&[]), 0, &root.plan_by_hand("default", &[]), &CREATES);
}

fn missing_state_of_a_dependency_is_not_created(engine: &'static str, backend: &dyn Backend) {
    let root = Root::new(engine, backend).generating_its_backend();
    let dependency = "dependency \"app\" {\n  config_path = \"../app\"\n  mock_outputs = { n = 1 }\n}\n";
    root.add().project.write("reader/terragrunt.hcl", dependency).write("reader/main.tf", &data("user", "")).commit();
    assert_exit_without_writes(&root.review(&[]), 0);
}

fn unit_is_planned_in_its_workspace(engine: &'static str, backend: &dyn Backend) {
    let root = Root::new(engine, backend).generating_its_backend();
    let reviews = root.apply("prod").edit().review(&["--workspace=prod"]);
    assert_match(&reviews, 3, &root.plan_by_hand("prod", &[]), &EDIT);
}

fn deleted_root_orphans_its_objects(engine: &'static str, backend: &dyn Backend) {
    assert_deletion_orphans(&Root::new(engine, backend), "default");
}

fn deleted_root_orphans_the_objects_of_its_workspace(engine: &'static str, backend: &dyn Backend) {
    assert_deletion_orphans(&Root::new(engine, backend), "prod");
}

fn assert_deletion_orphans(root: &Root<'_>, workspace: &str) {
    let destroys = root.apply(workspace).plan_by_hand(workspace, &["-destroy"]);
    let orphans: Vec<String> = destroys.iter().map(|change| change.replace("delete ", "orphaned-root ")).collect();
    assert_eq!(orphans.len(), 3);
    root.project.git(&["rm", "-r", "app"]);
    root.project.commit();
    let reviews = root.review(&[]);
    assert_exit_without_writes(&reviews, 3);
    for review in reviews {
        assert_eq!(review.ran.findings(), orphans);
    }
}

fn missing_remote_state_is_not_created(engine: &'static str, backend: &dyn Backend) {
    let root = Root::new(engine, backend);
    let block = backend.block();
    let (kind, settings) = block.split_once("backend ").unwrap().1.split_once(' ').unwrap();
    let settings = settings.trim_end().strip_suffix('}').unwrap();
    let reader = |name: &str| {
        let read = format!("backend = {kind}; workspace = \"{name}\"; defaults = {{ n = 0 }}; config = {settings}");
        let is_applied = format!("{} == 0", of(name, "n"));
        remote_state(name, &read) + &data(name, &format!("count = {is_applied} ? 1 : 0"))
    };
    root.project.write("app/outputs.tf", &output("n", "1"));
    root.apply("prod").project.write("reader/main.tf", &(reader("prod") + &reader("missing"))).commit();
    let reviews = root.review(&[]);
    assert_exit_without_writes(&reviews, 0);
    for review in reviews {
        assert_eq!(review.ran.each("changes", &["action", "address"]), ["create terraform_data.missing[0]"]);
    }
}

fn endpoint_may_come_from_a_backend_file(engine: &'static str, gcs: &Gcs) {
    let mut root = Root::new(engine, gcs);
    root.block = Gcs::block_without_endpoint();
    root.init_flags = &["-backend-config=storage.hcl"];
    root.project.write("app/storage.hcl", &format!("storage_custom_endpoint = \"{}\"\n", gcs.endpoint()));
    root.project.write(".plangate.hcl", "root \"app\" {\n  backend_config = [\"storage.hcl\"]\n}\n");
    let reviews = root.apply("prod").edit().review(&[]);
    assert_match(&reviews, 3, &root.plan_by_hand("prod", &[]), &EDIT);
}

fn endpoint_may_come_from_the_environment(engine: &'static str, gcs: &Gcs) {
    let mut root = Root::new(engine, gcs);
    root.block = Gcs::block_without_endpoint();
    root.project.environment.push(("GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", gcs.endpoint()));
    let reviews = root.apply("prod").edit().review(&[]);
    assert_match(&reviews, 3, &root.plan_by_hand("prod", &[]), &EDIT);
}

#[track_caller]
fn assert_match(reviews: &[Review], code: i32, by_hand: &[String], intended: &[&str]) {
    assert_eq!(by_hand, intended, "the plan made by hand");
    assert_exit_without_writes(reviews, code);
    for review in reviews {
        assert_eq!(review.ran.each("changes", &["action", "address"]), by_hand, "{:?} access", review.access);
    }
}

/// Tells of every review at once: a write under one set of credentials explains the error under the other.
#[track_caller]
fn assert_exit_without_writes(reviews: &[Review], code: i32) {
    let mut faults = Vec::new();
    for Review { access, ran, writes } in reviews {
        if !writes.is_empty() {
            faults.push(format!("with {access:?} access, the server logged {writes:#?}"));
        }
        if ran.code != code {
            faults.push(format!("with {access:?} access, the exit code is {}, not {code}:\n{}", ran.code, ran.all()));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
