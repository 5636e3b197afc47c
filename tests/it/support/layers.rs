//! Roots that read each other's outputs, and what the engine does when they are applied in order.

use super::moto::Moto;
use super::project::Project;
use super::run::Ran;
use crate::common::hcl::data;
pub use crate::common::hcl::output;

pub const LAYERS: [&str; 3] = ["network", "data", "app"];

/// A data source called `root`, on that root's local state.
pub fn reading(root: &str) -> String {
    remote_state(root, &format!("backend = \"local\"; config = {{ path = \"../{root}/terraform.tfstate\" }}"))
}

/// `arguments` are separated by semicolons.
pub fn remote_state(name: &str, arguments: &str) -> String {
    format!("data \"terraform_remote_state\" \"{name}\" {{\n  {}\n}}\n", arguments.replace("; ", "\n  "))
}

pub fn backend_of(root: &str) -> String {
    Moto::backend(&format!("key = \"{root}\""))
}

pub fn of(root: &str, output: &str) -> String {
    format!("data.terraform_remote_state.{root}.outputs.{output}")
}

/// A network, a database in it, and an application on that. Another `cidr` replaces the first two and updates the third.
pub fn three_layers(project: &Project, backend: &dyn Fn(&str) -> String, reading: &dyn Fn(&str) -> String) {
    let network = [
        data("vpc", "triggers_replace = \"10.0.0.0/16\""),
        output("vpc_id", "terraform_data.vpc.id"),
        output("zone", "\"a\""),
    ];
    let database = [
        reading("network"),
        data("db", &format!("triggers_replace = {}", of("network", "vpc_id"))),
        data("backup", &format!("triggers_replace = {}", of("network", "zone"))),
        output("endpoint", "terraform_data.db.id"),
    ];
    let app = [reading("data"), data("web", &format!("input = {{ database = {}, size = 1 }}", of("data", "endpoint")))];
    for (root, blocks) in LAYERS.into_iter().zip([&network[..], &database, &app]) {
        project.write(&format!("{root}/main.tf"), &(blocks.concat() + &backend(root))).apply(root);
    }
}

impl Project {
    /// With each root's state in S3, under its name. Nothing is committed yet.
    pub fn layered_in(moto: &Moto, engine: &'static str) -> Self {
        let mut project = Self::new(engine);
        project.environment = moto.environment();
        three_layers(&project, &backend_of, &|root| Moto::reading(root, ""));
        project
    }

    /// With local state, and the branch `change` checked out.
    pub fn layered(engine: &'static str) -> Self {
        let project = Self::new(engine);
        three_layers(&project, &|_| String::new(), &reading);
        project.branch();
        project
    }

    /// Each is written and applied in turn, and then the branch `change` is checked out.
    pub fn of_roots(engine: &'static str, roots: &[(&str, &[String])]) -> Self {
        let project = Self::new(engine);
        for (dir, blocks) in roots {
            project.write(&format!("{dir}/main.tf"), &blocks.concat()).apply(dir);
        }
        project.branch();
        project
    }

    /// Plans and applies each by hand. Returns the root, action and address of every change, in order of their text.
    #[track_caller]
    pub fn applied_in_order(&self, dirs: &[&str]) -> Vec<String> {
        let mut changes = Vec::new();
        for dir in dirs {
            self.engine(dir, &["init", "-input=false"]);
            changes.extend(self.planned_by_hand(dir, &[]).iter().map(|change| format!("{dir} {change}")));
            self.engine(dir, &["apply", "-input=false", &self.outside("by-hand.tfplan").display().to_string()]);
        }
        changes.sort();
        changes
    }
}

impl Ran {
    /// As `applied_in_order` gives them.
    pub fn changes_by_root(&self) -> Vec<String> {
        let mut changes = Vec::new();
        for root in self.json()["roots"].as_array().unwrap() {
            for change in root["changes"].as_array().unwrap() {
                let words = [&root["name"], &change["action"], &change["address"]].map(|word| word.as_str().unwrap());
                changes.push(words.join(" "));
            }
        }
        changes.sort();
        changes
    }
}
