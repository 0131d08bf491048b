//! The parts of a page, and their rendering as HTML.

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;
use serde_json::json;

use super::bars::Bars;
use super::chart::Chart;

const TEMPLATES: [(&str, &str); 6] = [
    ("page.html", include_str!("templates/page.html")),
    ("plot.html", include_str!("templates/plot.html")),
    ("section.html", include_str!("templates/section.html")),
    ("chart.html", include_str!("templates/chart.html")),
    ("bars.html", include_str!("templates/bars.html")),
    ("style.css", include_str!("templates/style.css")),
];

/// One of a report's plots, for standalone display.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Plot {
    /// Its identifier: `effects`, `paths`, `error`, `subsets`, `stability` or `predictions` for a selection, and
    /// `methods` for a comparison.
    pub name: &'static str,
    /// An HTML fragment that includes its title, caption and style sheet.
    pub html: String,
}

#[derive(Serialize)]
pub(super) struct Page {
    pub title: String,
    /// The sentences that summarise the result.
    pub summary: Vec<String>,
    pub warning: Option<String>,
    /// The headline metrics, as (value, description).
    pub metrics: Vec<(String, String)>,
    pub sections: Vec<Section>,
    pub version: &'static str,
}

#[derive(Serialize)]
pub(super) struct Section {
    pub name: &'static str,
    pub title: String,
    pub caption: String,
    #[serde(flatten)]
    pub body: Body,
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "body", rename_all = "lowercase")]
pub(super) enum Body {
    Bars(Bars),
    Chart(Box<Chart>),
    /// The first cell of each row is its heading. `style` is a CSS class.
    Table {
        style: &'static str,
        headings: Vec<String>,
        rows: Vec<Vec<String>>,
    },
    /// Labels, each with its paragraphs.
    Notes(Vec<(String, Vec<String>)>),
    Code(String),
}

impl Page {
    pub fn render_plots(&self) -> Vec<Plot> {
        let plot_sections =
            self.sections.iter().filter(|section| matches!(section.body, Body::Bars(_) | Body::Chart(_)));
        plot_sections
            .map(|section| Plot {
                name: section.name,
                html: render_template("plot.html", &json!({"section": section})),
            })
            .collect()
    }
}

impl Section {
    pub fn new(name: &'static str, title: &str, caption: impl Into<String>, body: Body) -> Self {
        Self { name, title: title.into(), caption: caption.into(), body }
    }
}

impl Body {
    pub fn from_chart(chart: Chart) -> Self {
        Self::Chart(Box::new(chart.separate_labels()))
    }

    /// Creates a body from (label, text) pairs, with a paragraph for each line of the text.
    pub fn from_notes(notes: impl IntoIterator<Item = (impl Into<String>, String)>) -> Self {
        Self::Notes(
            notes
                .into_iter()
                .map(|(label, text)| (label.into(), text.lines().map(String::from).collect()))
                .collect(),
        )
    }
}

pub(super) fn render_template(template: &str, context: &impl Serialize) -> String {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    for (name, source) in TEMPLATES {
        templates.add_template(name, source).expect("the templates are valid");
    }
    let rendered = templates.get_template(template).and_then(|template| template.render(Serde(context)));
    rendered.expect("the templates match their contexts")
}

/// Escapes the control characters in user-supplied `text` and truncates it.
pub(super) fn format_label(text: &str) -> String {
    const MAX_LABEL_WIDTH: usize = 80;
    crate::text::truncate_text(text, MAX_LABEL_WIDTH)
}
