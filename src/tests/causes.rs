//! The table that goes from an edited line to what it does.

use super::common::comment::{rows, unfolded};
use super::harness::*;

#[test]
fn what_holds_data_is_named_however_much_follows() {
    let repository = Repository::new("terraform");
    let files = "resource \"local_file\" \"keep\" {\n  filename = \"out\"\n  content = terraform_data.vpc.id\n}\n";
    let subnets = data("subnet", "count = 9; triggers_replace = terraform_data.vpc.id");
    repository.write(".plangate.hcl", "data_types = [\"local_file\"]\n");
    repository.write("main.tf", &(data("vpc", "triggers_replace = 1") + &subnets + files)).apply(".").branch();
    let ran = repository.edit("main.tf", "= 1", "= 2").review(&[]).exits(3);
    assert!(rows(&ran)[0].contains("among them `local_file.keep`, which **holds data**"), "{}", ran.out);
}

#[test]
fn an_edited_literal_that_ends_up_in_a_secret_is_not_quoted() {
    let main = [
        "variable \"pin\" {\n  sensitive = true\n  default = \"abc\"\n}\nlocals {\n  part = \"canary\"\n  db_password = \"otter\"\n}\n".into(),
        data("a", "triggers_replace = var.pin"),
        data("b", "triggers_replace = sensitive(\"${local.part}-suffix\")"),
        data("c", "triggers_replace = md5(local.db_password)"),
    ];
    let repository = Repository::applied("terraform", &main.concat());
    repository.edit("main.tf", "abc", "xyz").edit("main.tf", "canary", "parrot").edit("main.tf", "otter", "badger");
    let ran = repository
        .review(&[])
        .exits(3)
        .says("`pin` is edited")
        .says("`part` is edited")
        .says("`db_password` is edited");
    ["\"abc", "xyz", "canary", "parrot", "otter", "badger"].iter().fold(ran, |ran, secret| ran.omits(secret));
}

const RULES: &str = "variable \"names\" {}\nvariable \"ports\" {}\nresource \"terraform_data\" \"rule\" {\n  count = length(var.names)\n  input = var.names[count.index]\n  triggers_replace = var.ports[count.index]\n}\n";

fn with_rules(dir: &str) -> Repository {
    let repository = Repository::new("tofu");
    let call = format!(
        "module \"sg\" {{\n  source = \"../{dir}\"\n  names = [\"ssh\", \"https\", \"postgres\"]\n  ports = [22, 443, 5432]\n}}\n"
    );
    repository.write(&format!("{dir}/main.tf"), RULES).write("app/main.tf", &call).apply("app").branch();
    repository
}

#[test]
fn a_shifted_count_is_told_by_its_net_effect_and_only_one_s_own_module_gets_advice() {
    for (dir, is_advised) in [("modules/sg", true), ("vendor/sg", false)] {
        let repository = with_rules(dir);
        let ran =
            repository.edit("app/main.tf", "\"https\", ", "").edit("app/main.tf", "443, ", "").review(&[]).exits(3);
        assert!(
            unfolded(&ran).contains(r#"`"https"` **is removed**<br>`"postgres"` is **destroyed and recreated**"#),
            "{}",
            ran.out
        );
        assert_eq!(ran.out.contains("To keep these objects, switch"), is_advised);
    }
}

#[test]
fn reordering_one_of_two_lists_is_no_shift() {
    let repository = Repository::new("tofu");
    let lists = "locals {\n  a = [\"x\", \"y\"]\n  b = [\"1\", \"2\"]\n}\n";
    let pairs = data("pair", "count = 2; triggers_replace = { a = local.a[count.index], b = local.b[count.index] }");
    repository.write("main.tf", &(lists.to_owned() + &pairs)).apply(".").branch();
    repository
        .edit("main.tf", "\"x\", \"y\"", "\"y\", \"x\"")
        .review(&[])
        .exits(3)
        .says("`a` is reordered")
        .omits("shift")
        .omits("moved {");
}

#[test]
fn neither_a_sensitive_map_s_keys_nor_what_is_only_hashed_is_quoted() {
    let main = [
        "variable \"users\" {\n  sensitive = true\n  default = { ann = 1 }\n}\nlocals {\n  args = [\"--password\", \"cedar-one\"]\n}\n".into(),
        data("a", "triggers_replace = var.users"),
        data("b", "triggers_replace = sha256(jsonencode(local.args))"),
    ];
    let repository = Repository::applied("tofu", &main.concat());
    repository.edit("main.tf", "ann =", "bob =").edit("main.tf", "cedar-one", "cedar-two");
    repository.review(&[]).exits(3).says("`users` is edited").says("`args` is edited").omits("bob").omits("cedar");
}

#[test]
fn a_type_s_default_is_an_edit_and_a_removal_beside_an_edit_is_no_rename() {
    let main = [
        "variable \"db\" {\n  type = object({ zone = optional(string, \"east\") })\n  default = {}\n}\n".into(),
        "locals {\n  rules = [\n    { name = \"ssh\", port = 22 },\n    { name = \"web\", port = 80 },\n  ]\n}\n"
            .into(),
        data("db", "triggers_replace = var.db.zone"),
        data("rule", "for_each = { for rule in local.rules : rule.name => rule }; triggers_replace = each.value.port"),
    ];
    let repository = Repository::applied("tofu", &main.concat());
    repository
        .edit("main.tf", "east", "west")
        .edit("main.tf", "    { name = \"ssh\", port = 22 },\n", "")
        .edit("main.tf", "80", "81");
    let ran = repository
        .review(&[])
        .exits(3)
        .says("| `main.tf:2`<br>`db.zone`: `\"east\"` → `\"west\"` |")
        .omits("rules.name");
    ran.says("| `main.tf:7`<br>An element is removed from `rules` | **destroys** `terraform_data.rule[\"ssh\"]`");
}

#[test]
fn of_a_data_file_s_edits_each_change_gets_its_own_line() {
    let (repository, config) = (Repository::new("tofu"), "yamldecode(file(\"cfg.yaml\"))");
    let follower = data("restart", "lifecycle {; replace_triggered_by = [terraform_data.web]; }");
    let blocks =
        data("db", &format!("triggers_replace = {config}.engine")) + &data("web", &format!("input = {config}.image"));
    repository
        .write("cfg.yaml", "owner: ann\nengine: mysql\nimage: one\n")
        .write("main.tf", &(blocks + &follower))
        .apply(".")
        .branch();
    let ran = repository.write("cfg.yaml", "owner: bob\nengine: postgres\nimage: two\n").review(&[]).exits(3);
    let row = rows(&ran).into_iter().find(|row| row.contains("terraform_data.db")).unwrap();
    assert!(row.starts_with("| `cfg.yaml:2`<br>The line is edited |"), "{row}");
    assert!(
        rows(&ran).iter().any(|row| row.contains("cfg.yaml:3") && row.contains("terraform_data.restart")),
        "{}",
        ran.out
    );
}

#[test]
fn a_row_names_a_line_and_a_resource_only_once() {
    let main = data("gone", "input = 1") + &data("web", "input = { size = 1, zone = 2 }");
    let repository = Repository::applied("terraform", &main);
    repository.write("main.tf", &(data("web", "input = { size = 3, zone = 4 }") + &data("new", "input = [5]")));
    let rows = rows(&repository.review(&[]).exits(3)).join("\n");
    for once in ["`terraform_data.gone`", "`terraform_data.new`", "`main.tf:2`", "block is removed", "block is added"] {
        assert_eq!(rows.matches(once).count(), 1, "{once} in\n{rows}");
    }
}
