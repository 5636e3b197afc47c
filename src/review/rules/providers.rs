//! `unpinned-provider` and `provider-upgrade`.

use crate::config::Rule;
use crate::report::Place;
use crate::review::subject::{Base, Observation, Subject};
use crate::source::{allows, lowest_major};
use crate::text::code;

pub fn unpinned(subject: &Subject<'_>) -> Vec<Observation> {
    let Some(head) = subject.head_source.filter(|_| subject.base_source.is_some() || matches!(subject.base, Base::New))
    else {
        return Vec::new();
    };
    let (known, pinned) =
        (subject.base_source.map(|base| base.providers()).unwrap_or_default(), head.provider_versions());
    let added =
        head.providers().into_iter().filter(|(name, _)| !known.contains_key(name) && !pinned.contains_key(name));
    added.map(|(name, needs)| {
        let message = format!("The new provider {} has no version constraint and no lock entry, so the apply may get another version than this plan.", code(&name));
        Observation::new(Rule::UnpinnedProvider, None, name, message).at(Place::head((needs.file, needs.line)))
    })
    .collect()
}

pub fn upgraded(subject: &Subject<'_>) -> Vec<Observation> {
    let (Some(base), Some(head)) = (subject.base_source, subject.head_source) else { return Vec::new() };
    let before = base.provider_versions();
    let observe = |(name, new): (String, String)| {
        let major = lowest_major(&new)?;
        // An open constraint got the newest version before, too.
        let is_step_up =
            |old: &&String| lowest_major(old).is_none_or(|old| major > old) && !allows(old, &format!("{major}.999.0"));
        let old = before.get(&name).filter(is_step_up)?;
        let locked = head.locked().get(&name).map(|entry| Place::head((&head.lock_file(), entry.line)));
        let place = locked.or_else(|| head.providers().get(&name).map(|needs| Place::head((needs.file, needs.line))));
        let message = format!(
            "The provider {} goes from {} to {}, a new major version. Read its upgrade guide.",
            code(&name),
            code(old),
            code(&new)
        );
        Some(
            Observation::new(Rule::ProviderUpgrade, None, format!("{name} {new}"), message)
                .at(place.unwrap_or_default()),
        )
    };
    head.provider_versions().into_iter().filter_map(observe).collect()
}
