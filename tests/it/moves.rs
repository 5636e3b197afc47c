//! Suggested `moved` blocks that a real engine proves, and `fix`.

use fastrand::Rng;

use crate::common::comment::suggested_moves;
use crate::support::cases::{project_of, review_side};
use crate::support::*;

#[test]
fn a_review_proves_a_chain_of_renames_by_planning_again() {
    for engine in BOTH_ENGINES {
        let (case, project) = ("moves/hidden-identity", project_of("moves/hidden-identity", engine));
        assert_eq!(suggested_moves(&review_side(&project, case, "near-miss").exits(3)), [""; 0]);
        assert_eq!(suggested_moves(&review_side(&project, case, "head").exits(3)), ["a → c", "link → edge"]);
    }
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
    let cases: u64 = tier::amount(6, 40);
    let project = Project::new("tofu");
    let module = |rng: &mut Rng| rng.choice([None, Some("alpha".to_owned()), Some("beta".to_owned())]).unwrap();
    let mut heads = Vec::new();
    for seed in 0..cases {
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
    for seed in 0..cases {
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
    println!("fix left no destroy in {mended} of {cases} cases");
    assert!(mended * 100 >= cases * 95, "{mended} of {cases}");
}
