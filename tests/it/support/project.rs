//! A git repository of configuration, with state applied by a real engine.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use walkdir::WalkDir;

use super::run::{Ran, Run, path, plangate, program, program_on_path};

pub struct Project {
    pub engine: &'static str,
    pub dir: PathBuf,
    /// The program's TMPDIR.
    pub temporary: PathBuf,
    pub environment: Vec<(&'static str, String)>,
    home: TempDir,
}

pub fn unit_generating(backend: &str) -> String {
    format!(
        "generate \"backend\" {{\npath = \"backend.tf\"\nif_exists = \"overwrite\"\ncontents = <<END\n{backend}END\n}}\n"
    )
}

impl Project {
    pub fn new(engine: &'static str) -> Self {
        let project = Self::empty(engine);
        project.git(&["init", "--initial-branch=main"]);
        project.write(".gitignore", "terraform.tfstate*\n.terraform*\n!.terraform-version\n.terragrunt-cache\n");
        project
    }

    pub fn empty(engine: &'static str) -> Self {
        // Files quote this directory's random name, and tests search those files for values such as `v1` to edit.
        let has_no_digit =
            |dir: &TempDir| !dir.path().file_name().unwrap().to_str().unwrap().contains(char::is_numeric);
        let home = std::iter::repeat_with(|| tempfile::tempdir().unwrap()).find(has_no_digit).unwrap();
        let [dir, temporary] = ["repo", "tmp"].map(|name| home.path().canonicalize().unwrap().join(name));
        [&dir, &temporary].into_iter().for_each(|dir| fs::create_dir(dir).unwrap());
        Self { engine, dir, temporary, environment: Vec::new(), home }
    }

    /// `main` holds this root, applied, and the branch `change` is checked out.
    pub fn applied(engine: &'static str, main_tf: &str) -> Self {
        let project = Self::new(engine);
        project.write("main.tf", main_tf).apply(".").branch();
        project
    }

    pub fn clone_of(origin: &Project, arguments: &[&str]) -> Self {
        let project = Self { environment: origin.environment.clone(), ..Self::empty(origin.engine) };
        project.git(&[&["clone"], arguments, &[&format!("file://{}", origin.dir.display()), "."]].concat());
        project
    }

    /// A path outside the repository.
    pub fn outside(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, file: &str, text: &str) -> &Self {
        let file = self.dir.join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
        self
    }

    pub fn read(&self, file: &str) -> String {
        fs::read_to_string(self.dir.join(file)).unwrap()
    }

    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) -> &Self {
        assert!(self.read(file).contains(old));
        self.write(file, &self.read(file).replace(old, new))
    }

    /// Replaces the tracked files under `dir` with those of `from`.
    pub fn lay(&self, from: &Path, dir: &str) -> &Self {
        self.git(&["rm", "-r", "--quiet", "--ignore-unmatch", dir]);
        for entry in WalkDir::new(from).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            let name = Path::new(dir).join(entry.path().strip_prefix(from).unwrap());
            self.write(name.to_str().unwrap(), &fs::read_to_string(entry.path()).unwrap());
        }
        self
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
        program("git").args(identity).args(arguments).current_dir(&self.dir).run().exits(0).out.trim().to_owned()
    }

    pub fn commit(&self) -> String {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message=change"]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn branch(&self) -> &Self {
        self.commit();
        self.git(&["switch", "--create", "change"]);
        self
    }

    #[track_caller]
    pub fn engine(&self, dir: &str, arguments: &[&str]) -> Ran {
        self.engine_command(dir, arguments).run().exits(0)
    }

    pub fn engine_command(&self, dir: &str, arguments: &[&str]) -> Command {
        let is_unit = self.dir.join(dir).join("terragrunt.hcl").exists();
        let own_path = self.environment.iter().find(|(name, _)| *name == "PATH").map(|(_, value)| value.clone());
        let mut command =
            program_on_path(if is_unit { "terragrunt" } else { self.engine }, &own_path.unwrap_or_else(path));
        command
            .args(if is_unit { &["run", "--non-interactive", "--"][..] } else { &[] })
            .env("TG_TF_PATH", self.engine);
        command.args(arguments).envs(self.environment.clone()).current_dir(self.dir.join(dir));
        command
    }

    #[track_caller]
    pub fn apply(&self, dir: &str) -> &Self {
        self.engine(dir, &["init", "-input=false"]);
        self.engine(dir, &["apply", "-auto-approve", "-input=false"]);
        self
    }

    /// Writes the JSON of the engine's own plan of `dir` to `file`.
    #[track_caller]
    pub fn save_plan(&self, dir: &str, file: &str) -> &Self {
        let saved = self.outside("tfplan").display().to_string();
        self.engine(dir, &["plan", "-out", &saved]);
        self.write(file, &self.engine(dir, &["show", "-json", &saved]).out)
    }

    pub fn plangate(&self, arguments: &[&str]) -> Command {
        let mut command = plangate(arguments);
        command.current_dir(&self.dir).env("TMPDIR", &self.temporary).envs(self.environment.clone());
        command
    }

    /// Every review also shows that the checkout, `.git` included, is as it was, and that no
    /// temporary file is left.
    #[track_caller]
    pub fn review(&self, arguments: &[&str]) -> Ran {
        let before = self.files();
        let ran = self.plangate(&["review", "--engine", self.engine]).args(arguments).run();
        let after = self.files();
        let changed: Vec<_> =
            before.keys().chain(after.keys()).filter(|file| before.get(*file) != after.get(*file)).collect();
        assert!(changed.is_empty(), "the review changed {changed:?}");
        assert_eq!(fs::read_dir(&self.temporary).unwrap().count(), 0, "temporary files are left");
        ran
    }

    #[track_caller]
    pub fn report(&self, arguments: &[&str]) -> Ran {
        self.review(&[&["--format", "json"], arguments].concat())
    }

    pub fn report_without_engine_named(&self) -> Ran {
        self.plangate(&["review", "--format=json"]).run()
    }

    pub fn roots(&self, arguments: &[&str]) -> Vec<String> {
        let listed = self.plangate(&["roots"]).args(arguments).run().exits(0);
        listed.out.lines().map(|line| line.split('\t').next().unwrap().to_owned()).collect()
    }

    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let entries = WalkDir::new(&self.dir).into_iter().flatten();
        entries
            .map(|entry| {
                (
                    entry.path().to_owned(),
                    if entry.file_type().is_file() { fs::read(entry.path()).unwrap() } else { Vec::new() },
                )
            })
            .collect()
    }

    /// A program called `name` that runs `script` and then the real engine. Returns its path.
    pub fn wrapped_engine(&self, name: &str, script: &str) -> String {
        let file = self.outside(name);
        // Written by a child: a file that this process holds open while another test forks cannot be run.
        let text = format!(
            "#!/bin/sh\n{script}\nexec {} \"$@\"\n",
            super::run::tools().join("bin").join(self.engine).display()
        );
        program("sh").args(["-c", "cat >\"$0\" && chmod +x \"$0\""]).arg(&file).feed(text.as_bytes()).exits(0);
        file.display().to_string()
    }
}
