//! An apply whose backend does not take the new state loses nothing, and creates nothing twice.

use std::sync::{Arc, Mutex, MutexGuard};

use super::JSON;
use crate::support::server::{Reply, serve};
use crate::support::trunk::{Push, Trunk};
use crate::support::*;

const ISSUE: u64 = 100;

/// An http backend with one state.
#[derive(Default)]
struct Backend {
    state: Option<Vec<u8>>,
    /// How many more writes are refused.
    refusals: usize,
    /// Whether reads fail too, once a write has been tried.
    goes_down: bool,
    is_down: bool,
}

struct Estate {
    trunk: Trunk,
    backend: Arc<Mutex<Backend>>,
}

impl Estate {
    /// A root on that backend, and the merge that adds `blocks` to it.
    fn merging(engine: &'static str, blocks: &str) -> (Self, Push) {
        let backend = Arc::new(Mutex::new(Backend::default()));
        let shared = Arc::clone(&backend);
        let url = serve(move |request| {
            let mut backend = shared.lock().unwrap();
            backend.is_down |= backend.goes_down && request.method == "POST";
            let (status, body) = match (request.method.as_str(), backend.refusals) {
                _ if backend.is_down => (400, Vec::new()),
                ("GET", _) => backend.state.clone().map_or((404, Vec::new()), |state| (200, state)),
                (_, 0) => (backend.state = Some(request.body), (200, Vec::new())).1,
                _ => (backend.refusals -= 1, (400, Vec::new())).1,
            };
            Reply::Answer(status, Vec::new(), body)
        });
        let trunk = Trunk::of_roots(engine, &[]);
        let block = format!("terraform {{\n  backend \"http\" {{\n    address = \"{url}/app\"\n  }}\n}}\n");
        trunk.project.write("app/main.tf", &(block + &data("keep", ""))).apply("app").commit();
        let push = trunk.land(1, &[("app/new.tf", "", blocks)]);
        (Self { trunk, backend }, push)
    }

    fn backend(&self) -> MutexGuard<'_, Backend> {
        self.backend.lock().unwrap()
    }

    fn apply(&self, push: &Push) -> Ran {
        self.trunk.job(push).run(&mut self.trunk.command("apply", JSON))
    }
}

#[test]
fn a_state_that_the_backend_refuses_at_first_is_written_again() {
    for engine in BOTH_ENGINES {
        let (estate, push) = Estate::merging(engine, &data("db", ""));
        estate.backend().refusals = 2;
        assert_eq!(estate.trunk.apply(&push, JSON).exits(0).logs("the state is saved").results(), ["app applied"]);
        assert_eq!(estate.trunk.pending(&["app"]), [""; 0]);
    }
}

#[test]
fn a_lost_state_is_listed_with_import_blocks_and_holds_its_root_until_a_person_releases_it() {
    let (estate, push) = Estate::merging("terraform", &data("db", ""));
    let Estate { trunk, .. } = &estate;
    estate.backend().refusals = usize::MAX;
    estate.apply(&push).exits(1).says("errored-1.tfstate");
    let lost: serde_json::Value = serde_json::from_str(&trunk.project.read("app/errored-1.tfstate")).unwrap();
    let id = lost["resources"][0]["instances"][0]["attributes"]["id"].as_str().unwrap();
    let import = format!("import {{\n  to = terraform_data.db\n  id = \"{id}\"\n}}");

    // Neither a re-run nor a later merge creates the object again, or wipes out the list.
    estate.backend().refusals = 0;
    let state = estate.backend().state.clone();
    estate.apply(&push).exits(3).says("may not have saved its state");
    let later = trunk.land(2, &[("app/notes.tf", "", "# text\n")]);
    estate.apply(&later).exits(3);
    assert!(estate.backend().state == state && trunk.listed_on_issue() == ["app unknown"]);
    let on_issue = |comment: &github::Comment| comment.pull == ISSUE && comment.body.contains(&import);
    assert!(trunk.github.state().comments.iter().any(on_issue), "{:#?}", trunk.github.own_comments());

    trunk.project.engine("app", &["state", "push", "errored-1.tfstate"]);
    estate.apply(&later).exits(3);
    trunk.approve(ISSUE);
    assert_eq!(estate.apply(&later).exits(0).results(), ["app unchanged"]);
    assert_eq!(trunk.listed_on_issue(), [""; 0]);
}

#[test]
fn a_root_whose_state_is_lost_is_released_neither_by_approving_another_root_nor_by_renaming_it() {
    let (estate, push) = Estate::merging("tofu", &data("db", ""));
    let Estate { trunk, .. } = &estate;
    estate.backend().refusals = usize::MAX;
    estate.apply(&push).exits(1);
    estate.backend().refusals = 0;
    let hotfix = trunk.push(&[("other/main.tf", "", &(data("web", "") + &layers::backend_of("other")))]);
    estate.apply(&hotfix).exits(3);
    trunk.approve(ISSUE);
    assert_eq!(estate.apply(&hotfix).exits(3).results(), ["app refused", "other applied"]);

    trunk.project.git(&["mv", "app", "shop"]);
    assert_eq!(estate.apply(&trunk.push(&[])).exits(3).results(), ["shop refused"]);
    assert_eq!(trunk.listed_on_issue(), ["shop unknown"]);
}

#[test]
fn the_resources_own_error_is_shown_although_the_state_cannot_be_read_and_a_new_secret_is_not() {
    let password = "resource \"random_password\" \"db\" {\n  length = 24\n  special = false\n}\n";
    let command = "command = \"echo quota exceeded for ${nonsensitive(random_password.db.result)} && false\"";
    let (estate, push) =
        Estate::merging("tofu", &(data("user", &format!("provisioner \"local-exec\" {{; {command}; }}")) + password));
    estate.backend().goes_down = true;
    let failed = estate.apply(&push).exits(1).says("quota exceeded for");
    let lost: serde_json::Value = serde_json::from_str(&estate.trunk.project.read("app/errored-1.tfstate")).unwrap();
    let secret = lost["resources"][0]["instances"][0]["attributes"]["result"].as_str().unwrap();
    failed.omits(secret);
    assert!(estate.trunk.github.own_comments().iter().all(|comment| !comment.contains(secret)));
}
