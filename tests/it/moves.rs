//! Deletes and creates that are one object, and `fix`.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::cases::{project_of, review_side};
use crate::support::*;

/// Each `moved` block as "from → to", with "?" before one that is not proven.
fn suggested(ran: &Ran) -> Vec<String> {
    let report = ran.json();
    let fixes = report["roots"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|root| root["fixes"].as_array().unwrap())
        .filter(|fix| fix["kind"] != "removed");
    let of_fix = |fix: &Value| {
        let ends = |block: &Value| {
            block
                .as_str()
                .unwrap()
                .lines()
                .filter_map(|line| Some(line.split_once(" = ")?.1.replace("terraform_data.", "")))
                .collect::<Vec<_>>()
                .join(" → ")
        };
        fix["blocks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|block| format!("{}{}", if fix["proven"] == true { "" } else { "?" }, ends(block)))
            .collect::<Vec<_>>()
    };
    fixes.flat_map(of_fix).collect()
}

fn recognised(name: &str, expected: &[&str]) {
    let case = format!("moves/{name}");
    for engine in ENGINES {
        let project = project_of(&case, engine);
        assert_eq!(suggested(&review_side(&project, &case, "near-miss").exits(3)), [""; 0], "{engine}");
        assert_eq!(suggested(&review_side(&project, &case, "head").exits(3)), expected, "{engine}");
    }
}

#[test]
fn a_renamed_resource() {
    recognised("renamed-resource", &["logs → audit"]);
}

#[test]
fn two_equally_good_matches_are_no_match() {
    recognised("ambiguous", &["a → c", "b → d"]);
}

#[test]
fn a_move_into_a_module() {
    recognised("into-module", &["logs → module.store.bucket[\"acme-logs\"]"]);
}

#[test]
fn a_move_between_modules() {
    recognised("between-modules", &["module.a.bucket[\"y\"] → module.b.bucket[\"y\"]"]);
}

#[test]
fn a_renamed_module_is_one_block() {
    recognised("renamed-module", &["module.store → module.assets"]);
}

#[test]
fn count_to_for_each() {
    recognised("count-to-for-each", &["user[0] → user[\"ann\"]", "user[1] → user[\"bo\"]"]);
}

#[test]
fn a_move_that_would_plan_as_an_update_of_another_object_is_not_suggested() {
    let project = Project::applied(
        "tofu",
        &(data("a", "input = 1") + &data("link", "input = { to = terraform_data.a.output, kind = \"link\" }")),
    );
    project.write(
        "main.tf",
        &(data("a", "input = 2") + &data("edge", "input = { to = terraform_data.a.output, kind = \"link\" }")),
    );
    assert_eq!(suggested(&project.report(&[]).exits(3)), [""; 0]);
    recognised("hidden-identity", &["a → c", "link → edge"]);
}

#[test]
fn a_shifted_index_gets_blocks_that_work_once_it_is_a_for_each() {
    recognised("shifted-index", &["?user[0] → user[\"ann\"]", "?user[2] → user[\"cy\"]"]);
    let project = project_of("moves/shifted-index", "terraform");
    let blocks = review_side(&project, "moves/shifted-index", "head")
        .each("fixes", &["blocks/0", "blocks/1"])
        .concat()
        .replace("} moved", "}\nmoved");
    project.edit("root/main.tf", "count            = length", "for_each = toset").edit(
        "root/main.tf",
        "local.users[count.index]",
        "each.key",
    );
    assert_eq!(project.write("root/moved.tf", &blocks).report(&[]).findings(), ["delete terraform_data.user[1]"]);
}

#[test]
fn a_name_carries_an_edited_object_but_not_into_another_region() {
    let renamed = |after: Value| {
        let old =
            change("aws_sqs_queue.a", "delete", json!({ "name": "jobs", "region": "eu", "delay": 1 }), Value::Null);
        suggested(&check(&plan([old, change("aws_sqs_queue.b", "create", Value::Null, after)]), &["--format=json"]))
    };
    assert_eq!(renamed(json!({ "name": "jobs", "region": "eu", "delay": 2 })), ["?aws_sqs_queue.a → aws_sqs_queue.b"]);
    assert_eq!(renamed(json!({ "name": "jobs", "region": "us", "delay": 1 })), [""; 0]);
    assert_eq!(renamed(json!({ "name": "mail", "region": "eu", "delay": 1 })), [""; 0]);
}

#[test]
fn fix_appends_proven_blocks_and_touches_nothing_else() {
    let project = Project::applied("terraform", &(data("logs", "input = 1") + &data("db", "input = 2")));
    project
        .write("main.tf", &(data("audit", "input = 1") + &data("other", "input = 3")))
        .write("moved.tf", "# kept\r\n# no line end");
    let mut expected = project.files();
    project.plangate(&["fix"]).run().exits(0).says("Added 1 moved block to moved.tf");
    expected.insert(project.dir.join("moved.tf"), b"# kept\r\n# no line end\r\n\r\nmoved {\r\n  from = terraform_data.logs\r\n  to   = terraform_data.audit\r\n}\r\n".into());
    project.plangate(&["fix"]).run().exits(0).says("nothing was written");
    assert!(project.files() == expected);
}

/// Each object has a fixed identity, and a name and module that a pull request may change.
#[derive(Clone)]
struct Object {
    name: String,
    module: Option<String>,
    instances: usize,
    for_each: bool,
    /// It holds nothing but the id of the object before it.
    follows: bool,
}

fn lay_out(project: &Project, dir: &str, objects: &[Object]) {
    project.git(&["rm", "-r", "--quiet", "--ignore-unmatch", dir]);
    let mut files = std::collections::BTreeMap::from([("main.tf".to_owned(), String::new())]);
    for (at, object) in objects.iter().enumerate() {
        let keys: Vec<String> = (0..object.instances).map(|n| format!("o{at}-{n}")).collect();
        let mut text = match (object.instances, object.for_each) {
            (0, _) => data(&object.name, &format!("triggers_replace = \"o{at}\"")),
            (_, false) => data(&object.name, &format!("count = {}; input = {keys:?}[count.index]", keys.len())),
            (_, true) => data(&object.name, &format!("for_each = toset({keys:?}); input = each.key")),
        };
        if object.follows && object.instances == 0 {
            text += &data(
                &format!("{}_link", object.name),
                &format!("input = {{ kind = \"link\", to = terraform_data.{}.id }}", object.name),
            );
        }
        let file = object.module.as_ref().map_or("main.tf".into(), |module| format!("{module}/main.tf"));
        if let Some(module) = object.module.as_ref().filter(|_| !files.contains_key(&file)) {
            *files.get_mut("main.tf").unwrap() += &format!("module \"{module}\" {{\n  source = \"./{module}\"\n}}\n");
        }
        *files.entry(file).or_default() += &text;
    }
    files.iter().for_each(|(file, text)| _ = project.write(&format!("{dir}/{file}"), text));
}

#[test]
fn fix_undoes_random_renames_and_module_moves_and_never_pairs_two_objects() {
    const CASES: u64 = 40;
    let project = Project::new("tofu");
    let module = |rng: &mut Rng| rng.choice([None, Some("alpha".to_owned()), Some("beta".to_owned())]).unwrap();
    let mut heads = Vec::new();
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        let object = |at| Object {
            name: format!("r{at}"),
            module: module(rng),
            instances: rng.choice([0, 0, 2]).unwrap(),
            for_each: false,
            follows: rng.bool(),
        };
        let mut objects: Vec<Object> = (0..5).map(object).collect();
        lay_out(&project, &format!("case{seed}"), &objects);
        project.apply(&format!("case{seed}"));
        for edit in 0..rng.usize(1..5) {
            let at = rng.usize(..objects.len());
            match if edit == 0 { 0 } else { rng.u8(..4) } {
                0 => objects[at].name += "_new",
                1 => objects[at].module = module(rng),
                2 => objects[at].for_each = true,
                _ => objects
                    .iter_mut()
                    .filter(|object| object.module.as_deref() == Some("alpha"))
                    .for_each(|object| object.module = Some("gamma".into())),
            }
        }
        heads.push(objects);
    }
    project.branch();
    heads.iter().enumerate().for_each(|(seed, objects)| lay_out(&project, &format!("case{seed}"), objects));
    project.plangate(&["fix", "--engine=tofu"]).run().exits(0);

    let mut mended = 0;
    for seed in 0..CASES {
        project.engine(&format!("case{seed}"), &["init"]);
        let planned = project.engine(&format!("case{seed}"), &["plan", "-no-color"]);
        // Every object's values are its own, so a wrong pair plans as an update or a replacement.
        let wrong = planned.out.contains("(moved from")
            && planned
                .out
                .lines()
                .zip(planned.out.lines().skip(1))
                .any(|(title, next)| next.contains("(moved from") && !title.contains("will be destroyed"));
        assert!(!wrong, "seed {seed}:\n{}", planned.out);
        mended += u64::from(planned.out.contains("0 to add, 0 to change, 0 to destroy"));
    }
    println!("fix left no destroy in {mended} of {CASES} cases");
    assert!(mended * 100 >= CASES * 95, "{mended} of {CASES}");
}

#[test]
fn a_match_on_general_settings_alone_says_so() {
    let side = json!({ "length": 20, "special": true });
    let ran = check(
        &plan([
            change("random_password.db", "delete", side.clone(), Value::Null),
            change("random_password.web", "create", Value::Null, side),
        ]),
        &[],
    );
    ran.says("Only general settings match for `random_password.web`");
}
