//! Variables that only the server knows to be sensitive.

use super::*;

/// Only the server knows that `flavour` and `topping` are secrets: neither their names nor their values look it.
fn with_sensitive_variables(engine: &'static str, workspace: Workspace, resource: &str) -> Hosted {
    let variables = vec![
        variable("cone", "waffle"),
        Variable { is_sensitive: true, ..variable("flavour", "pistachio") },
        Variable { is_sensitive: true, is_from_set: true, ..variable("topping", "sprinkles") },
    ];
    let hosted = Hosted::changed(engine, CLOUD, Workspace { variables, ..workspace });
    let declarations = "variable \"cone\" {}\nvariable \"flavour\" {}\nvariable \"topping\" {}\n";
    hosted.project.write("app/main.tf", &format!("{declarations}{resource}"));
    hosted
}

#[test]
fn a_variable_that_is_sensitive_only_on_the_server_reaches_no_output() {
    on_each_engine(|engine| {
        let resource = data("db", "triggers_replace = [var.cone, var.flavour, \"with ${var.topping}\"]");
        let hosted = with_sensitive_variables(engine, Workspace::remote("app"), &resource);
        assert_eq!(actions(hosted.plan(None, &[]).says("pistachio").says("sprinkles")), REPLACE_AND_DELETE);

        let report = hosted.report(&[]).exits(3).omits("pistachio").omits("sprinkles");
        assert_eq!(report.changes(), by_the_pull_request(&REPLACE_AND_DELETE));
        let markdown = hosted.project.review(&["--format=markdown"]).exits(3);
        markdown.says("waffle").omits("pistachio").omits("sprinkles").omits(ADMIN_TOKEN);
    });
}

#[test]
fn a_remote_error_does_not_quote_a_variable_that_is_sensitive_only_on_the_server() {
    on_each_engine(|engine| {
        let hosted =
            with_sensitive_variables(engine, Workspace::remote("app"), &data("db", "input = tonumber(var.flavour)"));
        hosted.plan(None, &[]).exits(1).says("pistachio");
        hosted.report(&[]).exits(1).says("Invalid function argument").omits("pistachio");
    });
}

#[test]
fn an_older_server_is_asked_for_each_variable_set() {
    let workspace = Workspace { lists_all_variables: false, ..Workspace::remote("app") };
    let resource = data("db", "triggers_replace = [var.cone, var.flavour, var.topping]");
    let hosted = with_sensitive_variables("terraform", workspace, &resource);
    hosted.project.review(&["--format=markdown"]).exits(3).says("waffle").omits("pistachio").omits("sprinkles");
}
