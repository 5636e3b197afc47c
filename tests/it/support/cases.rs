//! The cases of fixtures/rules and fixtures/moves, each with a base, a head and a near miss.

use super::project::Project;
use super::run::{self, Ran, Run, tools, top};

/// The case's base is applied and on main.
pub fn project_of(case: &str, engine: &'static str) -> Project {
    let mut project = Project::new(engine);
    if case.ends_with("provider-upgrade") {
        // One real provider under a second version number, so that there is a major upgrade to make.
        for host in ["registry.terraform.io", "registry.opentofu.org"] {
            let mirror = project.outside(&format!("mirror/{host}/hashicorp/null"));
            std::fs::create_dir_all(&mirror).unwrap();
            run::program("cp")
                .arg("-RL")
                .arg(tools().join(format!("plugins/{host}/hashicorp/null/3.3.0")))
                .arg(mirror.join("2.9.9"))
                .run()
                .exits(0);
        }
        let mirrors = [tools().join("plugins"), project.outside("mirror")]
            .map(|dir| format!("filesystem_mirror {{\npath = {dir:?}\n}}\n"));
        std::fs::write(project.outside("tfrc"), format!("provider_installation {{\n{}}}\n", mirrors.concat())).unwrap();
        project.environment.push(("TF_CLI_CONFIG_FILE", project.outside("tfrc").display().to_string()));
    }
    project
        .write(".git/info/exclude", "/state.tfstate*\n?.tfstate*\nmotd.txt\n")
        .lay(&top().join(format!("fixtures/{case}/base")), "root")
        .apply("root")
        .branch();
    // The lock file is untracked here, and would hold both sides to one version.
    let _ = std::fs::remove_file(project.dir.join("root/.terraform.lock.hcl"));
    project
}

pub fn review_side(project: &Project, case: &str, side: &str) -> Ran {
    project.lay(&top().join(format!("fixtures/{case}/{side}")), "root").commit();
    project.report(&[])
}
