//! The pages of search filters, metrics and workers.

use regex::Regex;
use roost_model::search::{
    AgentField, AlertField, CheckField, EventField, Filter, TimelineField, Values,
};

use super::{assert_page, code, paragraph, source, table};

fn filters_of<F: Filter>(name: &str) -> String {
    let declared = &source::word_enums()[name];
    let row = |(word, doc): &(String, String)| {
        let values = match word.parse::<F>().unwrap().values() {
            Values::OneOf(words) | Values::AnyOf(words) => {
                Vec::from_iter(words.into_iter().map(code)).join(", ")
            }
            Values::Name => "A name".to_owned(),
            Values::Version => "A version".to_owned(),
            Values::Address => "An address".to_owned(),
            Values::Text => "Text".to_owned(),
        };
        [code(format!("{word}:")), values, doc.clone()]
    };
    let labels = if F::HAS_LABELS { " Labels can be searched too." } else { "" };
    let rows = table(["Filter", "Values", "Meaning"], declared.words.iter().map(row));
    format!("## {}\n\n{}{labels}\n\n{rows}", F::OF, declared.doc)
}

#[test]
fn search() {
    let body = [
        paragraph(&source::introduction("crates/model/src/search/mod.rs")),
        filters_of::<AgentField>("AgentField"),
        filters_of::<CheckField>("CheckField"),
        filters_of::<AlertField>("AlertField"),
        filters_of::<EventField>("EventField"),
        filters_of::<TimelineField>("TimelineField"),
    ];
    assert_page("search.md", "Searches", &body.concat());
}

#[test]
fn metrics() {
    let rows = roost_api::GAUGES.iter().map(|&(name, labels, help)| {
        [
            code(name),
            Vec::from_iter(labels.split_whitespace().map(code)).join(", "),
            help.to_owned(),
        ]
    });
    let body = paragraph(&source::introduction("crates/api/src/prometheus.rs"))
        + &table(["Gauge", "Labels", "Value"], rows);
    assert_page("metrics.md", "Metrics", &body);
}

#[test]
fn workers() {
    let job =
        Regex::new(r#"const JOB: Job =\s*Job::new\(\s*([^,]+),\s*"([^"]+)"([^;]*);"#).unwrap();
    let mut rows = Vec::new();
    for file in source::files("crates/cloud/src") {
        for found in job.captures_iter(&file) {
            let (whole, [name, task, rest]) = found.extract();
            // The name is a string, or a constant in the same file.
            let name = file.split_once(&format!("const {name}: &str = ")).map_or(name, |it| it.1);
            let essential = if rest.contains(".essential()") { "yes" } else { "" };
            let notes = source::last_doc(file.split_once(whole).unwrap().0);
            rows.push([
                code(name.split('"').nth(1).unwrap()),
                format!("To {task}. {notes}"),
                essential.to_owned(),
            ]);
        }
    }
    rows.sort();
    let body = paragraph(&source::introduction("crates/cloud/src/workers.rs"))
        + &table(["Worker", "Job", "Essential"], rows);
    assert_page("workers.md", "Workers", &body);
}
