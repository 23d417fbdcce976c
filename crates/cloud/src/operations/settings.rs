//! The cloud's settings. They are stored once, so every server and every master acts on the same.

use std::time::Duration;

use roost_model::action::Action;
use roost_model::words::{exact_span, list};
use roost_model::{
    Caller, CloudSettings, EventKind, Problem, Secret, Setting, SettingsPatch, millis,
};
use roost_store::SettingRow;
use url::{Position, Url};

use crate::ledger::{Draft, Subject, View};
use crate::{Cloud, Settings};

const DEAD_MAN_URL: &str = "dead_man_url";
/// The site's name is kept with what sites share. This row only remembers the flag.
const SITE: &str = "site";

impl View {
    pub(crate) fn setting(&self, setting: Setting) -> Duration {
        Duration::from_millis(self.stored(setting).unwrap_or(setting.default_ms()))
    }

    /// Whether a person or a flag has set it.
    pub(crate) fn is_set(&self, setting: Setting) -> bool {
        self.stored(setting).is_some()
    }

    pub(crate) fn dead_man_url(&self) -> Option<Url> {
        self.settings.get(DEAD_MAN_URL)?.value.expose().parse().ok()
    }

    /// Those that differ from their defaults, less the secret one.
    pub(super) fn settings_to_export(&self) -> SettingsPatch {
        SettingsPatch::new(|it| self.stored(it).filter(|ms| *ms != it.default_ms()), None)
    }

    fn stored(&self, setting: Setting) -> Option<u64> {
        self.settings.get(setting.field())?.value.expose().parse().ok()
    }

    fn describe_settings(&self) -> CloudSettings {
        let host = |url: Url| url[Position::BeforeHost..Position::AfterPort].to_owned();
        CloudSettings::new(|setting| millis(self.setting(setting)), self.dead_man_url().map(host))
    }
}

impl Cloud {
    pub fn cloud_settings(&self) -> CloudSettings {
        self.view().describe_settings()
    }

    pub async fn patch_settings(
        &self,
        caller: &Caller,
        patch: SettingsPatch,
    ) -> Result<CloudSettings, Problem> {
        Action::ChangeSettings.allow(caller.role)?;
        self.change_for(caller, |draft| {
            draft.change_settings(&patch)?;
            Ok(draft.view.describe_settings())
        })
        .await
    }
}

pub(crate) fn check_settings(patch: &SettingsPatch) -> Result<(), Problem> {
    if let Some((setting, _)) = patch.durations().find(|(_, ms)| !Setting::RANGE_MS.contains(ms)) {
        return Err(Problem::of_field(setting.field(), "must be from 1 ms to a thousand years"));
    }
    match patch.dead_man_url.as_ref().map(Secret::expose) {
        None | Some("") => Ok(()),
        Some(url) if url.len() > 2_000 => {
            Err(Problem::of_field(DEAD_MAN_URL, "must be at most 2000 bytes"))
        }
        Some(url) => roost_probe::web_url(url)
            .map(drop)
            .map_err(|fault| Problem::of_field(DEAD_MAN_URL, fault)),
    }
}

impl Draft<'_> {
    pub(super) fn change_settings(&mut self, patch: &SettingsPatch) -> Result<(), Problem> {
        check_settings(patch)?;
        let mut news = Vec::new();
        for (setting, ms) in patch.durations() {
            let before = millis(self.view.setting(setting));
            self.store_setting(setting.field(), ms.to_string().into());
            if before != ms {
                let [before, after] = [before, ms].map(exact_span);
                news.push(format!("the {} to {after}", setting.words()));
                self.note(Subject::Cloud, &setting.words(), Some(before), Some(after));
            }
        }
        if let Some(url) = &patch.dead_man_url {
            let (before, host_before) =
                (self.view.dead_man_url(), self.view.describe_settings().dead_man_host);
            self.store_setting(DEAD_MAN_URL, url.clone());
            if self.view.dead_man_url() != before {
                let host = self.view.describe_settings().dead_man_host;
                news.push(format!("the dead-man service to {}", host.as_deref().unwrap_or("none")));
                self.note(Subject::Cloud, "dead-man service", host_before, host);
            }
        }
        if !news.is_empty() {
            self.event(EventKind::SettingsChanged, format!("Set {}.", list(news)));
        }
        Ok(())
    }

    /// Takes the flags of a server that starts. One that says what a flag said before changes nothing,
    /// so a restart never undoes what a person has saved since.
    pub(crate) fn take_flags(&mut self, server: &Settings) -> Result<(), Problem> {
        let site = server.site.as_ref().filter(|name| self.is_new_flag(SITE, name.as_str().into()));
        if let Some(name) = site {
            self.name_site(self.view.cloud.id, name)?;
        }
        let mut durations = Vec::from_iter(server.cloud.durations());
        durations.retain(|(setting, ms)| self.is_new_flag(setting.field(), ms.to_string().into()));
        let url = server.cloud.dead_man_url.clone();
        let url = url.filter(|url| self.is_new_flag(DEAD_MAN_URL, url.clone()));
        let given = |setting| durations.iter().find(|(it, _)| *it == setting).map(|(_, ms)| *ms);
        self.change_settings(&SettingsPatch::new(given, url))
    }

    /// Remembers a flag, and says whether it differs from the last.
    fn is_new_flag(&mut self, name: &str, flag: Secret) -> bool {
        let known = self.view.settings.get(name);
        if known.is_some_and(|row| row.flag.as_ref() == Some(&flag)) {
            return false;
        }
        let value = known.map_or_else(|| "".into(), |row| row.value.clone());
        self.put_setting(SettingRow { name: name.to_owned(), value, flag: Some(flag), rev: 0 });
        true
    }

    fn store_setting(&mut self, name: &str, value: Secret) {
        let known = self.view.settings.get(name);
        if known.is_none_or(|row| row.value != value) {
            let flag = known.and_then(|row| row.flag.clone());
            self.put_setting(SettingRow { name: name.to_owned(), value, flag, rev: 0 });
        }
    }
}
