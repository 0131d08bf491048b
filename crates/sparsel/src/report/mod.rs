//! One self-contained HTML page for a selection or a comparison.
//!
//! A page is a list of sections, which the templates render and escape. Positions are percentages, so a plot
//! fits any width while its text keeps its size. The page has no scripts and no external resources.

mod axis;
mod bars;
mod chart;
mod page;
mod feature_bars;
mod curves;
mod predictions;
mod provenance;
mod selection;
mod comparison;

pub use page::Plot;

use self::page::render_template;
use crate::comparison::Comparison;
use crate::selection::Selection;

impl Selection {
    /// Returns the HTML page that `sparsel select --report` writes.
    pub fn report(&self) -> String {
        render_template("page.html", &selection::build_page(self))
    }

    /// Returns the plots of [`Self::report`], which depend on the method and the data.
    pub fn plots(&self) -> Vec<Plot> {
        selection::build_page(self).render_plots()
    }
}

impl Comparison {
    /// Returns the HTML page that `sparsel compare --report` writes.
    pub fn report(&self) -> String {
        render_template("page.html", &comparison::build_page(self))
    }

    /// Returns the plots of [`Self::report`].
    pub fn plots(&self) -> Vec<Plot> {
        comparison::build_page(self).render_plots()
    }
}
