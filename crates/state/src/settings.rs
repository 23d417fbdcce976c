//! The cloud's settings. They are stored once, so every server and every master acts on the same.

use roost_model::words::{exact_span, list};
use roost_model::{
    CloudSettings, EventKind, Problem, Secret, Setting, SettingsPatch, SiteName, Time, VERSION,
    millis, web_url,
};
use url::{Position, Url};
use uuid::Uuid;

use crate::draft::{Draft, Subject};
use crate::rows::{SettingRow, SiteFields};
use crate::state::State;

const DEAD_MAN_URL: &str = "dead_man_url";
const CONSOLE_URL: &str = "console_url";
/// The site's name is kept with what sites share. This row only remembers the flag.
const SITE: &str = "site";

pub fn dead_man_url(state: &State) -> Option<Url> {
    state.settings.get(DEAD_MAN_URL)?.value.expose().parse().ok()
}

/// The root of the console with no slash at its end, if somebody has said where people reach it.
pub(crate) fn console_url(state: &State) -> Option<String> {
    let url = state.settings.get(CONSOLE_URL)?.value.expose().trim_end_matches('/');
    (!url.is_empty()).then(|| url.to_owned())
}

/// Those that differ from their defaults, less the secret one.
pub(crate) fn settings_to_export(state: &State) -> SettingsPatch {
    let mut patch =
        SettingsPatch::new(|it| state.stored_setting(it).filter(|ms| *ms != it.default_ms()), None);
    patch.console_url = console_url(state);
    patch
}

pub fn describe_settings(state: &State) -> CloudSettings {
    let host = |url: Url| url[Position::BeforeHost..Position::AfterPort].to_owned();
    let mut settings =
        CloudSettings::new(|setting| millis(state.setting(setting)), dead_man_url(state).map(host));
    settings.console_url = console_url(state);
    settings
}

pub fn patch_settings(draft: &mut Draft, patch: SettingsPatch) -> Result<CloudSettings, Problem> {
    change_settings(draft, &patch)?;
    Ok(describe_settings(draft.state()))
}

pub(crate) fn check_settings(patch: &SettingsPatch) -> Result<(), Problem> {
    if let Some((setting, _)) = patch.durations().find(|(_, ms)| !Setting::RANGE_MS.contains(ms)) {
        return Err(Problem::of_field(setting.field(), "must be from 1 ms to a thousand years"));
    }
    check_url(CONSOLE_URL, patch.console_url.as_deref())?;
    check_url(DEAD_MAN_URL, patch.dead_man_url.as_ref().map(Secret::expose))
}

/// Refuses a URL that could not be requested or linked to. Empty text stands for none.
pub(crate) fn check_url(field: &str, url: Option<&str>) -> Result<(), Problem> {
    match url {
        None | Some("") => Ok(()),
        Some(url) if url.len() > 2_000 => {
            Err(Problem::of_field(field, "must be at most 2000 bytes"))
        }
        Some(url) => web_url(url).map(drop).map_err(|fault| Problem::of_field(field, fault)),
    }
}

/// Makes a change that came through the API. An admin who could shorten the audit retention could purge the
/// audit trail that way.
pub(crate) fn change_settings(draft: &mut Draft, patch: &SettingsPatch) -> Result<(), Problem> {
    check_settings(patch)?;
    let kept = millis(draft.state().setting(Setting::AuditRetention));
    if patch.audit_retention_ms.is_some_and(|ms| ms < kept) {
        return Err(Problem::conflict(format!(
            "The audit retention is {}, and here it can only be made longer. To shorten it, start a \
             server with --audit-retention.",
            exact_span(kept)
        )));
    }
    store_settings(draft, patch)
}

fn store_settings(draft: &mut Draft, patch: &SettingsPatch) -> Result<(), Problem> {
    check_settings(patch)?;
    let mut news = Vec::new();
    for (setting, ms) in patch.durations() {
        let before = millis(draft.state().setting(setting));
        store_setting(draft, setting.field(), ms.to_string().into());
        if before != ms {
            let [before, after] = [before, ms].map(exact_span);
            news.push(format!("the {} to {after}", setting.words()));
            draft.note(Subject::Cloud, &setting.words(), Some(before), Some(after));
        }
    }
    if let Some(url) = &patch.dead_man_url {
        let (before, host_before) =
            (dead_man_url(draft.state()), describe_settings(draft.state()).dead_man_host);
        store_setting(draft, DEAD_MAN_URL, url.clone());
        if dead_man_url(draft.state()) != before {
            let host = describe_settings(draft.state()).dead_man_host;
            news.push(format!("the dead-man service to {}", host.as_deref().unwrap_or("none")));
            draft.note(Subject::Cloud, "dead-man service", host_before, host);
        }
    }
    if let Some(url) = &patch.console_url {
        let before = console_url(draft.state());
        store_setting(draft, CONSOLE_URL, url.trim().into());
        let after = console_url(draft.state());
        if after != before {
            news.push(format!("the console's URL to {}", after.as_deref().unwrap_or("none")));
            draft.note(Subject::Cloud, "console URL", before, after);
        }
    }
    if !news.is_empty() {
        draft.event(EventKind::SettingsChanged, format!("Set {}.", list(news)));
    }
    Ok(())
}

/// Takes the flags of a server that starts. One that says what a flag said before changes nothing,
/// so a restart never undoes what a person has saved since.
pub(crate) fn take_flags(
    draft: &mut Draft,
    site: Option<&SiteName>,
    flags: &SettingsPatch,
) -> Result<(), Problem> {
    let site = site.filter(|name| is_new_flag(draft, SITE, name.as_str().into()));
    if let Some(name) = site {
        name_site(draft, draft.state().cloud.id, name)?;
    }
    let mut durations = Vec::from_iter(flags.durations());
    durations.retain(|(setting, ms)| is_new_flag(draft, setting.field(), ms.to_string().into()));
    let url = flags.dead_man_url.clone();
    let url = url.filter(|url| is_new_flag(draft, DEAD_MAN_URL, url.clone()));
    let given = |setting| durations.iter().find(|(it, _)| *it == setting).map(|(_, ms)| *ms);
    let mut patch = SettingsPatch::new(given, url);
    patch.console_url =
        flags.console_url.clone().filter(|url| is_new_flag(draft, CONSOLE_URL, url.into()));
    store_settings(draft, &patch)
}

/// Remembers a flag, and says whether it differs from the last.
fn is_new_flag(draft: &mut Draft, name: &str, flag: Secret) -> bool {
    let known = draft.state().settings.get(name);
    if known.is_some_and(|row| row.flag.as_ref() == Some(&flag)) {
        return false;
    }
    let value = known.map_or_else(|| "".into(), |row| row.value.clone());
    draft.apply(SettingRow { name: name.to_owned(), value, flag: Some(flag), rev: 0 });
    true
}

fn store_setting(draft: &mut Draft, name: &str, value: Secret) {
    let known = draft.state().settings.get(name);
    if known.is_none_or(|row| row.value != value) {
        let flag = known.and_then(|row| row.flag.clone());
        draft.apply(SettingRow { name: name.to_owned(), value, flag, rev: 0 });
    }
}

fn name_site(draft: &mut Draft, site: Uuid, name: &SiteName) -> Result<(), Problem> {
    let known = draft.state().site_name(site);
    if known != *name {
        draft.author(site, Some(&SiteFields { name: name.clone() }))?;
        draft.event(EventKind::SitesChanged, format!("The site {known} is now called {name}."));
    }
    Ok(())
}

/// The time before which a retention lets go. A default does not count while a server has another
/// version, since that server may have a flag for a longer time which it has not stored.
pub fn cutoff(state: &State, retention: Setting, now: Time) -> Option<Time> {
    let is_agreed =
        state.is_set(retention) || state.servers.values().all(|it| it.version == VERSION);
    is_agreed.then(|| now - state.setting(retention))
}

/// The time before which the audit trail may be purged. No earlier release has a flag for it.
pub fn audit_cutoff(state: &State, now: Time) -> Time {
    now - state.setting(Setting::AuditRetention)
}
