//! The streamed engine, and the access to the data that each method declares.

use std::time::Duration;

use sparsel_core::loss::{Binomial, Loss, LossProperties};
use sparsel_core::passes::{NullStatistics, PassRequest, PassRunner, PassSums, Stream};
use sparsel_core::{
    Access, Data, Error, Filter, Grid, Method, Moments, Penalized, Procedure, Ranking, Result, Rule, Score,
    Search, SelectionCriterion, Sizes, Stability, Strategy, Unpenalized, Unwatched,
};

use crate::optimality::fit_last_point;
use crate::problem::{FAMILY_KINDS, FamilyKind, Problem, Shape};

/// Passes over rows that are in memory, as one partition.
#[derive(Debug)]
struct InMemoryPasses(Data<'static>, Vec<u32>);

impl PassRunner for InMemoryPasses {
    fn run_pass(&self, request: PassRequest) -> Result<PassSums> {
        let mut sums = PassSums::default();
        sums.add(&request, self.0.observations().unwrap(), std::slice::from_ref(&self.1), &*self.0.loss);
        Ok(sums)
    }
}

fn run_streamed(problem: &Problem, method: &dyn Method, refit: bool) -> Result<sparsel_core::Point> {
    let passes = InMemoryPasses(problem.build_data(None), problem.list_rows());
    let InMemoryPasses(loaded, rows) = &passes;
    let observations = loaded.observations().unwrap();
    let stream = Stream {
        runner: &passes,
        null_statistics: vec![NullStatistics::compute(observations, rows, &*loaded.loss)],
    };
    let data = Data::from_stream(
        Moments::compute_for_sets(observations, &[rows]),
        problem.features.clone(),
        problem.build_data(None).loss,
        stream,
    );
    let procedure = Procedure { method, criterion: SelectionCriterion::MethodScore, rule: Rule::Last, refit };
    Ok(procedure.run(&data.design(&[0])?, &Unwatched)?.model)
}

fn build_problem(kind: FamilyKind) -> Problem {
    Problem::new(
        4,
        kind,
        Shape { row_count: 120, dense_count: 5, sparse_count: 3, category_count: 2, correlation: 0.5 },
    )
}

#[test]
fn streamed_engine_reaches_the_optimum_of_the_loaded_one() {
    for kind in FAMILY_KINDS.into_iter().filter(|&kind| kind != FamilyKind::Gaussian) {
        let problem = build_problem(kind);
        let method =
            Penalized { l1_ratios: vec![0.7], grid: Grid::Given(vec![0.03]), ..Penalized::default() };
        let point = run_streamed(&problem, &method, false).unwrap();
        assert!(point.certified && problem.compute_kkt_violation(&point, false) < 1e-8, "{kind:?}");
        assert_eq!(point.features, fit_last_point(&problem, &method).features, "{kind:?}");
    }
}

#[test]
fn method_that_needs_rows_returns_an_error_on_a_stream() {
    let problem = build_problem(FamilyKind::Binomial);
    let methods: [&dyn Method; 6] = [
        &Unpenalized,
        &Penalized { relax: true, ..Penalized::default() },
        &Penalized { grid: Grid::Given(vec![0.0]), ..Penalized::default() },
        &Search {
            strategy: Strategy::Forward,
            score: Score::Fit,
            sizes: Sizes::Automatic,
            time_limit: Duration::MAX,
        },
        &Filter {
            ranking: Ranking::Correlation,
            threshold: None,
            sizes: Sizes::Automatic,
            equalizes_chances: true,
        },
        &Stability::default(),
    ];
    for method in methods {
        assert_eq!(run_streamed(&problem, method, false), Err(Error::RowsRequired));
    }
    assert_eq!(run_streamed(&problem, &Penalized::default(), true), Err(Error::RowsRequired));
}

#[test]
fn loss_that_is_not_a_sum_over_rows_needs_all_rows() {
    let separable = Binomial.properties();
    let coupled = LossProperties { is_row_separable: false, ..separable };
    assert_eq!(Penalized::default().get_required_access(separable), Access::Passes);
    assert_eq!(Penalized::default().get_required_access(coupled), Access::Rows);
}
