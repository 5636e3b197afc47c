//! Plays some of the simulation's histories with the built program, a real engine and a real Gitea. What happens has to
//! be what happens in the simulation.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::common::histories::*;
use crate::common::tier::{BOTH_ENGINES, amount};
use crate::support::gitea::{Gitea, REPO};
use crate::support::layers::{of, output, remote_state};
use crate::support::server::{Reply, Request, serve};
use crate::support::trunk::Push;
use crate::support::*;

/// A server for the http backend, which has the run's fault.
#[derive(Default)]
struct Backend {
    states: BTreeMap<String, Value>,
    unsaved: BTreeMap<String, Value>,
    fault: Option<(&'static str, Fault)>,
    /// The process of the run, until the backend kills it.
    plangate: Option<Pid>,
}

impl Backend {
    /// The path of a state is its root.
    fn answer(&mut self, request: &Request) -> (u16, Vec<u8>) {
        let root = request.target[1..].split('?').next().unwrap().to_owned();
        let fault = self.fault.filter(|(faulty, _)| *faulty == root).map(|(_, fault)| fault);
        if request.method == "GET" {
            return match self.states.get(&root) {
                _ if fault == Some(Fault::StateUnreadable) => (400, Vec::new()),
                Some(state) => (200, state.to_string().into()),
                None => (404, Vec::new()),
            };
        }
        if let Some(Fault::Killed { .. }) = fault {
            self.plangate.take().into_iter().for_each(|plangate| kill_process(plangate, Signal::KILL).unwrap());
        }
        let is_refused = matches!(fault, Some(Fault::StateNotSaved | Fault::Killed { is_state_saved: false }));
        let place = if is_refused { &mut self.unsaved } else { &mut self.states };
        place.insert(root, serde_json::from_slice(&request.body).unwrap());
        (if is_refused { 400 } else { 200 }, Vec::new())
    }
}

struct RealWorld {
    gitea: Gitea,
    project: Project,
    backend: Arc<Mutex<Backend>>,
    /// The commits of `main`.
    commits: Vec<String>,
    branches: BTreeMap<u64, String>,
}

impl RealWorld {
    fn new(history: &History, engine: &'static str) -> Self {
        let backend = Arc::new(Mutex::new(Backend::default()));
        let shared = Arc::clone(&backend);
        let url = serve(move |request| {
            let (status, body) = shared.lock().unwrap().answer(&request);
            Reply::Answer(status, Vec::new(), body)
        });
        let mut project = Project::new(engine);
        project.environment.push(("CREATED", project.outside("created").display().to_string()));
        project.write(".plangate.hcl", history.policy());
        for root in ROOTS {
            let link = match root {
                "net" => output("generation", "\"n${local.db_generation}\""),
                "app" => remote_state("net", &format!("backend = \"http\"; config = {{ address = \"{url}/net\" }}")),
                _ => String::new(),
            };
            let block = format!("terraform {{\n  backend \"http\" {{\n    address = \"{url}/{root}\"\n  }}\n}}\n");
            project.write(&format!("{root}/main.tf"), &(block + &link));
        }
        let mut world =
            Self { gitea: Gitea::start(), project, backend, commits: Vec::new(), branches: BTreeMap::new() };
        world.gitea.ok(
            "owner",
            "POST",
            &format!("{REPO}/labels"),
            json!({ "name": "state-checked", "color": "#0000cc" }),
        );
        world.push(&first_settings());
        ROOTS.into_iter().for_each(|root| _ = world.project.apply(root));
        fs::write(world.project.outside("created"), "").unwrap();
        world
    }

    fn commit(&self, edit: &Settings) -> String {
        let note = format!("notes/{}-{}.md", self.commits.len(), self.branches.len());
        self.project.write(&note, "text");
        for ((root, name, setting), value) in edit {
            let local = |kind: &str| {
                self.project
                    .write(&format!("{root}/{name}_{kind}.tf"), &format!("locals {{\n  {name}_{kind} = {value}\n}}\n"))
            };
            let file = format!("{root}/{name}.tf");
            match (setting, value) {
                (Setting::Size, _) => _ = local("size"),
                (Setting::Generation, _) => _ = local("generation"),
                (Setting::Declared, 0) => _ = self.project.git(&["rm", &file]),
                (Setting::Declared, _) => _ = self.project.write(&file, &resource(root, name)),
            }
        }
        self.project.commit()
    }

    /// Runs `plangate apply` for `event` in `checkout`. Returns `None` if the backend kills it.
    fn run_apply(&self, checkout: &Project, event: Value, request: &ApplyRequest) -> Option<Ran> {
        let job =
            self.gitea.job(event).with("GITHUB_ACTOR", "author").with("GITHUB_SHA", &self.commits[request.commit]);
        let mut command = checkout.plangate(&["apply", "--format=json", "--engine", self.project.engine]);
        command.envs(job.variables.clone()).env("GITHUB_RUN_ATTEMPT", if request.is_rerun { "2" } else { "1" });
        if let Trigger::ByHand(only) = request.trigger {
            command.args(only);
        }
        if let Some((root, Fault::CreatesFail)) = request.fault {
            command.env("FAILING", root);
        }
        let [out, err] = ["out", "err"].map(|name| checkout.outside(name));
        let mut backend = self.backend.lock().unwrap();
        let mut child =
            command.stdout(File::create(&out).unwrap()).stderr(File::create(&err).unwrap()).spawn().unwrap();
        (backend.fault, backend.plangate) = (request.fault, Some(Pid::from_child(&child)));
        drop(backend);
        let code = child.wait().unwrap().code();
        // An engine that outlives plangate can try to write its state once more.
        while code.is_none() && has_process_in(checkout) {
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        self.backend.lock().unwrap().fault = None;
        Some(Ran { code: code?, out: fs::read_to_string(out).unwrap(), err: fs::read_to_string(err).unwrap() })
    }
}

/// A resource whose create is counted, and fails late if `FAILING` names its root.
fn resource(root: &str, name: &str) -> String {
    let upstream =
        if (root, name) == ("app", "db") { format!("${{{}}}", of("net", "generation")) } else { String::new() };
    let command = format!("echo >>$CREATED && test x$FAILING != x{root}");
    let arguments =
        format!("input = \"s${{local.{name}_size}}\"; triggers_replace = \"g${{local.{name}_generation}}{upstream}\"");
    data(name, &format!("{arguments}; provisioner \"local-exec\" {{; command = \"{command}\"; }}"))
}

fn has_process_in(checkout: &Project) -> bool {
    let mut working_dirs =
        fs::read_dir("/proc").unwrap().flatten().flat_map(|entry| fs::read_link(entry.path().join("cwd")));
    working_dirs.any(|dir| dir.starts_with(&checkout.dir))
}

impl World for RealWorld {
    fn open_pull_request(&mut self, edit: &Settings) -> u64 {
        let branch = format!("pull-{}", self.branches.len());
        self.project.git(&["switch", "--create", &branch]);
        self.commit(edit);
        self.gitea.push(&self.project, &branch);
        self.project.git(&["switch", "main"]);
        let number = self.gitea.open_pull(&branch);
        self.branches.insert(number, branch);
        number
    }

    fn review(&mut self, number: u64) -> i32 {
        let checkout = self.gitea.checkout(&self.project, &self.branches[&number]);
        let job = self.gitea.job(json!({ "action": "opened", "pull_request": self.gitea.pull(number) }));
        job.run(&mut checkout.plangate(&["ci", "--engine", self.project.engine])).code
    }

    fn label(&mut self, number: u64, label: &str) {
        let labels = format!("{REPO}/issues/{number}/labels");
        let present = self.gitea.ok("writer", "GET", &labels, Value::Null);
        for own in present.as_array().unwrap().iter().filter(|own| own["name"] == label) {
            self.gitea.ok("writer", "DELETE", &format!("{labels}/{}", own["id"]), Value::Null);
        }
        self.gitea.ok("writer", "POST", &labels, json!({ "labels": [label] }));
    }

    fn merge(&mut self, number: u64) {
        self.gitea.squash(number);
        self.gitea.pull_main(&self.project);
        self.commits.push(self.project.git(&["rev-parse", "main"]));
    }

    fn push(&mut self, edit: &Settings) {
        self.commits.push(self.commit(edit));
        self.gitea.push(&self.project, "main");
    }

    fn drift(&mut self, root: &'static str, resource: &'static str, drift: Drift) {
        let mut backend = self.backend.lock().unwrap();
        if backend.unsaved.contains_key(root) {
            return;
        }
        let state = backend.states.get_mut(root).unwrap();
        state["serial"] = (state["serial"].as_u64().unwrap() + 1).into();
        let new_id = format!("swapped-{}", state["serial"]);
        let found = state["resources"].as_array_mut().unwrap().iter_mut().find(|other| other["name"] == resource);
        let Some(object) = found.map(|found| &mut found["instances"][0]) else { return };
        match drift {
            Drift::Resize(size) => ["input", "output"]
                .into_iter()
                .for_each(|name| object["attributes"][name]["value"] = format!("s{size}").into()),
            Drift::Taint => object["status"] = "tainted".into(),
            Drift::Swap => (object["attributes"]["id"], object["status"]) = (new_id.into(), "".into()),
        }
    }

    fn apply(&mut self, request: &ApplyRequest) -> Option<(i32, Vec<String>)> {
        let [before, after] = [request.commit - 1, request.commit].map(|index| self.commits[index].clone());
        self.project.git(&["branch", "--force", "run", &after]);
        let checkout = self.gitea.checkout(&self.project, "run");
        checkout.git(&["switch", "--detach"]);
        let event = match request.trigger {
            Trigger::ByHand(_) => json!({ "ref": "refs/heads/main", "repository": { "default_branch": "main" } }),
            _ => Push { before, after }.event(),
        };
        if let Trigger::Rerun { has_built_file: true, .. } = request.trigger {
            checkout.write("built.zip", "bytes");
        }
        let ran = self.run_apply(&checkout, event, request)?;
        println!("--- the run for commit {}\n{}{}", request.commit, ran.err, ran.json()["errors"]);
        Some((ran.code, ran.results()))
    }

    fn open_issue(&self) -> Option<(u64, String)> {
        let issues = self.gitea.ok("owner", "GET", &format!("{REPO}/issues?type=issues&state=open"), Value::Null);
        Some((issues[0]["number"].as_u64()?, issues[0]["body"].as_str()?.to_owned()))
    }

    fn repair_state(&mut self, root: &'static str) {
        let backend = &mut *self.backend.lock().unwrap();
        backend.states.extend(backend.unsaved.remove_entry(root));
    }

    fn objects(&self) -> (Vec<String>, usize) {
        let (backend, mut objects) = (self.backend.lock().unwrap(), Vec::new());
        for root in ROOTS {
            let resources = backend.states[root]["resources"].as_array().unwrap();
            for resource in resources.iter().filter(|resource| resource["mode"] == "managed") {
                let (name, object) = (resource["name"].as_str().unwrap(), &resource["instances"][0]);
                let [size, generation] =
                    ["input", "triggers_replace"].map(|key| object["attributes"][key]["value"].as_str().unwrap());
                objects.push(describe_object(root, name, size, generation, object["status"] == "tainted"));
            }
        }
        (objects, fs::read_to_string(self.project.outside("created")).unwrap().lines().count())
    }
}

/// Plays every fourth of the twenty histories from `first` on, or in the default tier only the first of those.
fn agrees_with_the_simulation(first: usize) {
    for (index, history) in real_histories().iter().enumerate().skip(first).step_by(4).take(amount(1, usize::MAX)) {
        let transcript = play(history, &mut RealWorld::new(history, BOTH_ENGINES[index % 2]));
        let recorded = recorded_transcript(history);
        assert!(transcript == recorded, "really:\n{transcript}simulated:\n{recorded}{:#?}", history.events);
    }
}

#[test]
fn the_first_quarter_of_the_histories_agrees_with_the_simulation() {
    agrees_with_the_simulation(0);
}

#[test]
fn the_second_quarter_of_the_histories_agrees_with_the_simulation() {
    agrees_with_the_simulation(1);
}

#[test]
fn the_third_quarter_of_the_histories_agrees_with_the_simulation() {
    agrees_with_the_simulation(2);
}

#[test]
fn the_last_quarter_of_the_histories_agrees_with_the_simulation() {
    agrees_with_the_simulation(3);
}
