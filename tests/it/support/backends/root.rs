//! A repository with one root, `app`, whose state is on a backend. It is planned by hand, and reviewed.

use super::{Access, Backend};
use crate::support::oracle::changes_in;
use crate::support::{Project, Ran, Run, data, unit_generating};

pub struct Root<'a> {
    /// Its environment holds no credentials.
    pub project: Project,
    pub block: String,
    pub init_flags: &'a [&'a str],
    is_unit: bool,
    backend: &'a dyn Backend,
}

pub struct Review {
    pub access: Access,
    pub ran: Ran,
    pub writes: Vec<String>,
}

impl<'a> Root<'a> {
    pub fn new(engine: &'static str, backend: &'a dyn Backend) -> Self {
        Self { project: Project::new(engine), block: backend.block(), init_flags: &[], is_unit: false, backend }
    }

    /// As a Terragrunt unit.
    pub fn generating_its_backend(self) -> Self {
        Self { is_unit: true, ..self }
    }

    /// `main` has the root, applied. No workspace but this one ever gets a state.
    pub fn apply(&self, workspace: &str) -> &Self {
        self.write();
        self.init(workspace);
        self.backend.take_writes();
        self.engine(workspace, &["apply", "-auto-approve", "-input=false"]);
        assert!(!self.backend.take_writes().is_empty(), "the server's log missed an apply");
        self.project.branch();
        self
    }

    /// Only the branch has the root, and no engine has seen it.
    pub fn add(&self) -> &Self {
        self.project.branch();
        self.write();
        self.project.commit();
        self
    }

    /// Replaces `db` and deletes `old`.
    pub fn edit(&self) -> &Self {
        self.project.edit("app/main.tf", "triggers_replace = 1", "triggers_replace = 2");
        self.project.edit("app/main.tf", &data("old", ""), "").commit();
        self
    }

    fn write(&self) {
        let resources = [data("db", "triggers_replace = 1"), data("kept", ""), data("old", "")];
        if self.is_unit {
            self.project.write("app/terragrunt.hcl", &unit_generating(&self.block));
            self.project.write("app/main.tf", &resources.concat());
        } else {
            self.project.write("app/main.tf", &(self.block.clone() + &resources.concat()));
        }
    }

    /// Reviews a fresh clone, as CI has one, with each kind of access. Reading is first, as it cannot spoil the other.
    pub fn review(&self, arguments: &[&str]) -> Vec<Review> {
        let clone = Project::clone_of(&self.project, &[]);
        let arguments = [&["--base=origin/main"], arguments].concat();
        [Access::Read, Access::Write].map(|access| self.review_in(&clone, access, &arguments)).into()
    }

    pub fn review_in(&self, checkout: &Project, access: Access, arguments: &[&str]) -> Review {
        let mut command = checkout.plangate(&["review", "--format=json", "--engine", checkout.engine]);
        command.args(arguments).envs(self.backend.environment(access));
        self.backend.take_writes();
        let ran = command.run();
        Review { access, ran, writes: self.backend.take_writes() }
    }

    /// The engine's own actions and addresses, in the report's words and in order of their text.
    /// This creates a missing state, so it comes after the review.
    pub fn plan_by_hand(&self, workspace: &str, flags: &[&str]) -> Vec<String> {
        let saved = self.project.outside("tfplan").display().to_string();
        self.init(workspace);
        self.engine(workspace, &[&["plan", "-input=false", "-out", &saved], flags].concat());
        changes_in(&self.engine(workspace, &["show", "-json", &saved]).json())
    }

    fn init(&self, workspace: &str) {
        self.engine(workspace, &[&["init", "-input=false"], self.init_flags].concat());
    }

    #[track_caller]
    fn engine(&self, workspace: &str, arguments: &[&str]) -> Ran {
        let mut command = self.project.engine_command("app", arguments);
        command.envs(self.backend.environment(Access::Write)).env("TF_WORKSPACE", workspace).run().exits(0)
    }
}
