//! Null models, exposures, frequencies, proportions and overdispersion, against closed forms and expanded tables.

use sparsel::{Family, Weighting};

use crate::frame::{Frame, Random, generate_noise};
use crate::{assert_close, assert_contains_all, assert_same_model, get_coefficients, get_sorted_features};

const ROW_COUNT: usize = 400;

/// Generates counts `y` whose rate increases with `a`, over populations from about 100 to 50,000.
fn generate_counts(seed: u64) -> Frame {
    let mut random = Random::new(seed);
    let frame = Frame::default()
        .with_numbers("a", generate_noise(seed + 1, ROW_COUNT))
        .with_numbers("b", generate_noise(seed + 2, ROW_COUNT));
    let populations =
        Vec::from_iter(generate_noise(seed + 3, ROW_COUNT).iter().map(|z| (7.7 + z).exp().round()));
    let means = populations.iter().zip(frame.get_numbers("a")).map(|(size, a)| size * (0.3 * a - 7.0).exp());
    let counts = Vec::from_iter(means.map(|mean| random.draw_poisson(mean)));
    frame
        .with_numbers("c", generate_noise(seed + 4, ROW_COUNT))
        .with_numbers("rate", counts.iter().zip(&populations).map(|(count, size)| count / size))
        .with_numbers("log_size", populations.iter().map(|size| size.ln()))
        .with_numbers("size", populations)
        .with_numbers("y", counts)
}

#[test]
fn explained_deviance_is_measured_from_the_null_model_under_the_offset() {
    let frame = generate_counts(1);
    let frame = frame.with_text("split", |row| if row % 4 == 0 { "test" } else { "train" });
    let selection =
        frame.select("--family poisson --offset log_size --features a -m ols --split-column split");
    let counts = frame.get_numbers("y");
    let sizes = frame.get_numbers("size");
    let sum_training =
        |values: &[f64]| (0..ROW_COUNT).filter(|row| row % 4 != 0).map(|row| values[row]).sum::<f64>();
    let rate = sum_training(counts) / sum_training(sizes);
    let compute_deviance = |row: usize| {
        let count = counts[row];
        let mean = rate * sizes[row];
        2.0 * (if count > 0.0 { count * (count / mean).ln() } else { 0.0 } - (count - mean))
    };
    let null_deviance = (0..ROW_COUNT).step_by(4).map(compute_deviance).sum::<f64>() / 100.0;
    let test = selection.test.unwrap();
    assert_close(test.explained.unwrap(), 1.0 - test.error / null_deviance, 1e-9);
}

#[test]
fn empty_model_has_zero_explained_deviance() {
    for family in crate::FAMILIES {
        let frame = Frame::generate_sample(family)
            .with_numbers("shift", generate_noise(50, 300).iter().map(|z| 2.0 * z - 3.0));
        let offset = if family == Family::Multinomial { "" } else { "--offset shift" };
        for method in ["--lambda 1000 --folds 5", "-m forward --size 0"] {
            let selection = frame.select(&format!("--family {family} --features c,d {offset} {method}"));
            assert!(selection.held_out.unwrap().explained.unwrap().abs() < 1e-12, "{family} {method}");
        }
    }
}

#[test]
fn first_path_point_is_null_model_in_every_fold() {
    // One outlier gives the folds that train on it a larger gradient than the full data has.
    let frame = Frame::generate_null(60, 3);
    let frame = frame
        .with_computed("x0", |row| if row == 7 { 1e4 } else { frame.get_numbers("x0")[row] })
        .with_folds();
    let lasso = frame.select("--fold-column fold");
    let empty = frame.select("--fold-column fold -m forward --size 0");
    assert_close(lasso.path[0].error.unwrap(), empty.fitted.error.unwrap(), 1e-12);
}

#[test]
fn exposure_equals_offset_of_its_logarithm() {
    let frame = generate_counts(2);
    let by_exposure = frame.select("--exposure size --features a,b,c");
    let by_offset = frame.select("--family poisson --offset log_size --features a,b,c");
    assert_eq!(by_exposure.family(), Family::Poisson);
    assert_same_model(&by_exposure, &by_offset);
    let model = sparsel::Model::from_json(&by_exposure.model.to_json()).unwrap();
    let expected = by_offset.model.predict(&frame.to_table()).unwrap().values;
    for (actual, expected) in model.predict(&frame.to_table()).unwrap().values.into_iter().zip(expected) {
        assert_close(actual, expected, 1e-9);
    }
}

#[test]
fn invalid_exposures_and_offsets_are_errors() {
    let frame = generate_counts(3);
    assert_contains_all(
        &frame.get_error_message("--family poisson --offset size --features a"),
        &["log scale", "--exposure"],
    );
    assert_contains_all(
        &frame.get_error_message("--exposure log_size --family gaussian"),
        &["--family poisson"],
    );
    assert_contains_all(&frame.get_error_message("--exposure a"), &["must be above zero", "--offset"]);
    assert_contains_all(
        &frame.get_error_message("--exposure size --offset log_size"),
        &["can't be combined"],
    );
    let zero_first_rows = |name| {
        frame
            .get_numbers(name)
            .iter()
            .copied()
            .enumerate()
            .map(|(row, value)| if row < 5 { 0.0 } else { value })
    };
    let frame = frame.with_numbers("size", zero_first_rows("size")).with_numbers("y", zero_first_rows("y"));
    assert_eq!(frame.select("--exposure size --features a").rows.training, ROW_COUNT - 5);
}

#[test]
fn constant_count_is_fitted_against_exposure() {
    let frame = generate_counts(4);
    let durations =
        frame.get_numbers("a").iter().zip(generate_noise(9, ROW_COUNT)).map(|(a, z)| (0.2 * z - a).exp());
    let frame = frame.with_numbers("size", durations).with_computed("y", |_| 1.0);
    assert_close(get_coefficients(&frame.select("--exposure size --features a -m ols"), "a")[0], 1.0, 0.05);
}

#[test]
fn rate_with_exposure_weights_has_criterion_of_its_counts() {
    let frame = generate_counts(5);
    let search = "--family poisson --features a,b,c -m best-subset --score bic";
    let rates = frame.select(&format!("{search} -t rate --weights size"));
    let counts = frame.select(&format!("{search} --exposure size"));
    assert_eq!((rates.weighting, get_sorted_features(&rates)), (Weighting::Exposure, vec!["a".to_owned()]));
    for (rate, count) in rates.path.iter().zip(&counts.path) {
        assert_close(rate.score.unwrap(), count.score.unwrap(), 1e-6);
    }
    assert!(rates.diagnosis.redundant.is_empty());
    // Without exposures the unit is arbitrary, and the dispersion is estimated.
    assert!(get_sorted_features(&frame.select(&format!("{search} -t rate"))).contains(&"a".to_owned()));
}

/// Generates every combination of `a`, `b`, `c` and `y`, with a count `n` under which `y` depends on `a` and `b`.
fn generate_cells(family: Family) -> Frame {
    let value_count = if family == Family::Binomial { 2 } else { 3 };
    let get_digit = |row: usize, divisor: usize, base: usize| (row / divisor % base) as f64;
    let rows = || 0..12 * value_count;
    let frame = Frame::default()
        .with_numbers("a", rows().map(|row| get_digit(row, 1, 2)))
        .with_numbers("b", rows().map(|row| get_digit(row, 2, 2)))
        .with_numbers("c", rows().map(|row| get_digit(row, 4, 3)))
        .with_numbers("y", rows().map(|row| get_digit(row, 12, value_count)));
    let mut random = Random::new(6);
    let (a, b, y) = (frame.get_numbers("a"), frame.get_numbers("b"), frame.get_numbers("y"));
    let compute_mean = |row: usize| 60.0 * ((y[row] - 0.5) * (a[row] - b[row])).exp();
    frame.with_numbers("n", Vec::from_iter(rows().map(|row| random.draw_poisson(compute_mean(row)))))
}

fn expand_cells(cells: &Frame) -> Frame {
    let counts = cells.get_numbers("n").iter().enumerate();
    cells.select_rows(counts.flat_map(|(row, &count)| std::iter::repeat_n(row, count as usize)))
}

#[test]
fn frequencies_give_the_criteria_and_findings_of_the_expanded_table() {
    for family in crate::FAMILIES {
        let cells = generate_cells(family);
        for method in
            ["lasso --score bic", "best-subset --score aic", "backward --score ebic", "ols --score bic"]
        {
            let arguments = format!("--family {family} --categorical c -m {method}");
            let actual = cells.select(&format!("{arguments} --frequency-weights n"));
            let expected = expand_cells(&cells).select(&format!("{arguments} --ignore n"));
            assert_same_model(&actual, &expected);
            assert_close(
                actual.path[actual.chosen].score.unwrap(),
                expected.path[expected.chosen].score.unwrap(),
                1e-4,
            );
            assert_eq!(actual.diagnosis.redundant, expected.diagnosis.redundant, "{arguments}");
            assert_eq!(actual.rows.training, expected.rows.training);
        }
    }
}

#[test]
fn aggregated_table_assigns_observations_to_folds() {
    for family in crate::FAMILIES {
        let cells = generate_cells(family);
        let total = cells.get_numbers("n").iter().sum::<f64>() as usize;
        for method in ["", "-m forward", "--test 0.25 --nested", "-m stability --max-size 2"] {
            let selection = cells.select(&format!("--family {family} --weights n {method}"));
            assert_eq!(get_sorted_features(&selection), ["a", "b"], "{family} {method}");
            assert_eq!(selection.rows.training + selection.rows.test, total);
            assert_contains_all(&selection.notices.concat(), &["aggregated", "--relative-weights"]);
            assert_contains_all(&selection.headline(), &["observations"]);
        }
    }
    let cells = generate_cells(Family::Binomial);
    assert_eq!(cells.select("--weights n --features a,b").weighting, Weighting::Frequency);
    assert_eq!(cells.select("--weights n --relative-weights").weighting, Weighting::Relative);
    assert_contains_all(
        &cells.with_computed("n", |_| 1.5).get_error_message("--frequency-weights n"),
        &["whole number"],
    );
}

#[test]
fn integer_survey_weights_stay_relative() {
    let generate_answers = |seed| generate_noise(seed, 500).into_iter().map(|z| z.round().clamp(-2.0, 2.0));
    let generate_weights = || generate_noise(30, 500).into_iter().map(|z| (6.0 + z).exp().round());
    let questions = (0..15).fold(Frame::default(), |frame, index| {
        frame.with_numbers(&format!("q{index}"), generate_answers(index))
    });
    let long_survey = questions.with_numbers("y", generate_answers(20)).with_numbers("w", generate_weights());
    assert_eq!(long_survey.select("--weights w").weighting, Weighting::Relative);
    assert_eq!(long_survey.select("--weights w --features q0,q1").weighting, Weighting::Relative);
    let incomes = long_survey.with_numbers("y", generate_noise(21, 500));
    assert_eq!(incomes.select("--weights w --features q0").weighting, Weighting::Relative);
}

#[test]
fn proportion_with_trials_matches_expanded_table() {
    let mut random = Random::new(7);
    let frame = Frame::generate_null(40, 3).with_computed("n", |row| (5 + row % 20) as f64);
    let x = frame.get_numbers("x0");
    let trials = frame.get_numbers("n");
    let draw_successes = |row: usize| {
        (0..trials[row] as usize).filter(|_| random.draw_uniform() * (1.0 + (-x[row]).exp()) < 1.0).count()
    };
    let successes = Vec::from_iter((0..40).map(draw_successes));
    let frame = frame.with_computed("y", |row| successes[row] as f64 / trials[row]);
    let outcomes = (0..40).flat_map(|row| {
        (0..trials[row] as usize).map(|trial| f64::from(trial < successes[row])).collect::<Vec<_>>()
    });
    let expanded = expand_cells(&frame).with_numbers("y", outcomes);

    let actual = frame.select("--family binomial --weights n -m backward --score bic");
    let expected = expanded.select("--ignore n -m backward --score bic");
    assert_same_model(&actual, &expected);
    assert_close(
        actual.path[actual.chosen].score.unwrap(),
        expected.path[expected.chosen].score.unwrap(),
        1e-8,
    );
    let model = sparsel::Model::from_json(&actual.model.to_json()).unwrap();
    let probabilities = expected.model.predict(&frame.to_table()).unwrap().probabilities;
    assert_close(model.predict(&frame.to_table()).unwrap().values[3], probabilities[1][3], 1e-6);

    let validated = frame.select("--family binomial --weights n --stability");
    assert!(
        get_sorted_features(&validated).contains(&"x0".to_owned())
            && validated.held_out.unwrap().accuracy.is_none()
    );
    assert_contains_all(&validated.report(), &["proportion"]);
    assert_contains_all(&frame.get_error_message("--family binomial --ignore n"), &["trials", "--weights"]);
}

#[test]
fn criteria_are_scaled_only_under_overdispersion() {
    let mut false_count = 0;
    let mut scaled_count = 0;
    for seed in 0..10 {
        let mut random = Random::new(seed);
        let frame = Frame::generate_null(300, 8);
        let means = Vec::from_iter(frame.get_numbers("x0").iter().map(|x| (2.0 + 0.5 * x).exp()));
        let counts =
            frame.with_numbers("y", Vec::from_iter(means.iter().map(|&mean| random.draw_poisson(mean))));
        // Events that come in batches of 20 have dispersion 20.
        let batches = counts.with_numbers("y", counts.get_numbers("y").iter().map(|count| 20.0 * count));
        for method in ["lasso", "stepwise"] {
            let arguments = format!("--family poisson --score bic -m {method}");
            let selection = batches.select(&arguments);
            assert_close(selection.dispersion.unwrap(), 20.0, 0.3);
            assert!(get_sorted_features(&selection).contains(&"x0".to_owned()));
            false_count += selection.effects.len() - 1;
            scaled_count += usize::from(counts.select(&arguments).dispersion.is_some());
        }
    }
    assert!(false_count <= 10 && scaled_count == 0, "{false_count} false selections, {scaled_count} scaled");
}
