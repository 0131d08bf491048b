//! A comparison as text: each method's error, and the features on which the methods agree.

use std::fmt::{self, Write};

use super::{Comparison, Entry};
use crate::options::Choose;
use crate::selection::{Selection, describe_task, get_error_label};
use crate::text::{
    Align, TextTable, format_count, format_estimate, format_integer, format_labelled, format_name, wrap_text,
};

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, Selection::TOP)
    }
}

impl Comparison {
    /// Returns the text that the command prints, listing the `top` most often selected features.
    pub fn text(&self, top: usize) -> String {
        fmt::from_fn(|f| self.write(f, top)).to_string()
    }

    /// Returns the result in one or two sentences.
    pub fn headline(&self) -> String {
        let best = &self.entries[0].selection;
        let simplest = &self.simplest().selection;
        let format_size = |selection: &Selection| format_count(selection.effects.len(), "feature");
        let task = describe_task(best.model.target(), best.rows);
        let best_sentence = format!(
            "{}, with {}, has the lowest error in predicting {task}.",
            best.method().title(),
            format_size(best)
        );
        if simplest.method() == best.method() {
            return best_sentence;
        }
        format!(
            "{best_sentence} {} comes within one standard error with {}.",
            simplest.method().title(),
            format_size(simplest)
        )
    }

    /// Returns the explanation of the errors.
    pub(crate) fn format_legend(&self) -> String {
        let mut legend =
            "Each method made its whole choice again in each fold, so none has seen the rows it is judged on.".to_owned();
        if self.entries.iter().any(|entry| entry.selection.choose == Some(Choose::OneStandardError)) {
            legend += " Those with a choice gave up some accuracy for a simpler model, which can change the order; \
                       --choose min compares them at their most accurate.";
        }
        legend
    }

    fn write(&self, f: &mut dyn Write, top: usize) -> fmt::Result {
        wrap_text(f, "", &self.headline())?;
        self.write_errors(f)?;
        self.write_agreement(f, top)?;
        let mut notes = String::new();
        for (method, reason) in &self.skipped {
            format_labelled(&mut notes, "Skipped", &format!("{method}: {reason}"))?;
        }
        self.simplest().selection.write_set_aside(&mut notes)?;
        if let Some(warning) = self.leak_warning() {
            format_labelled(&mut notes, "Warning", &warning)?;
        }
        if notes.is_empty() { Ok(()) } else { write!(f, "\n{notes}") }
    }

    fn write_errors(&self, f: &mut dyn Write) -> fmt::Result {
        let error_label = get_error_label(self.entries[0].selection.model.target());
        let metric_headings = [
            format!("Held-out {error_label}"),
            format!("Test {error_label}"),
            "Features".into(),
            "Seconds".into(),
        ];
        let mut table = TextTable::new(
            [("Method".into(), Align::Left)]
                .into_iter()
                .chain(metric_headings.map(|heading| (heading, Align::Right))),
        );
        for Entry { selection, performance, seconds } in &self.entries {
            table.push([
                selection.method().to_string(),
                format_estimate(performance.error, performance.error_se),
                selection.test.map(|test| format_estimate(test.error, None)).unwrap_or_default(),
                format_integer(selection.effects.len()),
                format!("{seconds:.2}"),
            ]);
        }
        writeln!(f, "\n{table}")?;
        wrap_text(f, "  ", &self.format_legend())
    }

    fn write_agreement(&self, f: &mut dyn Write, top: usize) -> fmt::Result {
        let agreement = self.agreement();
        if agreement.is_empty() {
            return Ok(());
        }
        let methods: Vec<_> = self.selectors().map(Selection::method).collect();
        let headings = ["Feature".into()].into_iter().chain(methods.iter().map(|method| method.to_string()));
        let mut table = TextTable::new(headings.map(|heading| (heading, Align::Left)));
        for (feature, selectors) in agreement.iter().take(top) {
            let marks =
                methods.iter().map(|method| if selectors.contains(method) { "●" } else { "·" }.into());
            table.push([format_name(feature)].into_iter().chain(marks));
        }
        write!(f, "\n{table}")?;
        match agreement.len().saturating_sub(top) {
            0 => Ok(()),
            omitted_count => writeln!(f, "  … and {} more; --top lists them", format_integer(omitted_count)),
        }
    }
}
