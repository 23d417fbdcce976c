//! `roost export`, `apply` and `import`

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use roost_client::{Error, Method};
use roost_model::{Applied, Configuration, LARGEST_FILE, Outcome, Problem};

use super::change::Paced;
use super::output::{Api, joined};
use crate::process::print;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Up to 4 MiB, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    paced: Paced,
}

impl Args {
    fn read(&self) -> Result<Vec<u8>> {
        let source: Box<dyn Read> = match self.file.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ => Box::new(File::open(&self.file)?),
        };
        let mut bytes = Vec::new();
        let size = source.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes)?;
        ensure!(size <= LARGEST_FILE, Problem::file_too_large());
        Ok(bytes)
    }

    fn cannot(&self, verb: &str) -> String {
        format!("cannot {verb} {}", self.file.display())
    }
}

pub async fn export(api: &Api) -> Result<()> {
    let configuration = api.client()?.configuration().await?;
    print(match api.json {
        true => serde_json::to_string_pretty(&configuration)?,
        false => toml::to_string_pretty(&configuration)?.trim_end().to_owned(),
    })
}

pub async fn apply(args: &Args) -> Result<()> {
    let Paced { rate, changing } = &args.paced;
    let wanted =
        args.read().and_then(|bytes| parse(&bytes)).with_context(|| args.cannot("apply"))?;
    let path = changing.path("configuration", *rate);
    let answer = changing.api.client()?.send(Method::PUT, &path, &wanted).await?;
    let Some(applied) = changing.made::<Applied>(answer)? else { return Ok(()) };
    changing.api.show(&applied, |Applied { outcome, events, secrets }| {
        let keys = secrets.iter().map(|(rule, key)| {
            format!("The rule {rule} signs with this key, which is shown once: {}", key.expose())
        });
        let events = events.iter().map(|event| format!("  {event}"));
        [outcome.summary.clone()].into_iter().chain(events).chain(keys).collect()
    })
}

/// Either form that `export` prints. No TOML begins with a brace.
fn parse(bytes: &[u8]) -> Result<Configuration> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    // A failed export leaves an empty file, and applying that must not look like success.
    ensure!(!text.trim().is_empty(), "it is empty");
    if text.trim_start().starts_with('{') {
        return Ok(serde_json::from_str(&text)?);
    }
    // toml's own report quotes the line, which may hold a secret.
    toml::from_str(&text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        anyhow!("line {}: {}", before.filter(|byte| *byte == b'\n').count() + 1, error.message())
    })
}

pub async fn import(args: &Args) -> Result<()> {
    let Paced { rate, changing } = &args.paced;
    let file = args.read().with_context(|| args.cannot("import"))?;
    let answer = match changing.api.client()?.upload(&changing.path("imports", *rate), file).await {
        Err(Error::Refused(problem)) if !problem.errors.is_empty() => {
            let faults = problem.errors.iter().map(|it| format!("  {} {}", it.field, it.detail));
            bail!("{}\n{}", problem.detail, joined(faults, "\n"));
        }
        answer => answer?,
    };
    let Some(outcome) = changing.made::<Outcome>(answer)? else { return Ok(()) };
    changing.api.show(&outcome, |outcome| vec![outcome.summary.clone()])
}
