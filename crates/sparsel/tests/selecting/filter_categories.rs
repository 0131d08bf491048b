//! Filters, thresholds and stability selection choose a noise category no more often than a numeric noise feature.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sparsel::{Family, Selection};

use crate::frame::{Frame, generate_noise};
use crate::{FAMILIES, assert_close, assert_contains_all, get_sorted_features, parse_options};

const ROW_COUNT: usize = 400;
/// The level counts of the noise categories. There are as many numeric noise features.
const LEVEL_COUNTS: [usize; 4] = [5, 15, 30, 60];
const TRUE_LEVEL_COUNT: usize = 16;

/// Builds a table whose target depends by `effect` on the number `slope` and the category `region`. The columns
/// `number*` and `category*` are noise, and every second such category has unbalanced levels.
fn build_frame(family: Family, effect: f64, seed: u64) -> Frame {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut frame = Frame::default().with_numbers("slope", generate_noise(random.random(), ROW_COUNT));
    for (index, level_count) in LEVEL_COUNTS.into_iter().enumerate() {
        let exponent = 1 + index as i32 % 2;
        let draw_level = |_| (random.random::<f64>().powi(exponent) * level_count as f64) as usize;
        let levels = Vec::from_iter((0..ROW_COUNT).map(draw_level));
        frame = frame
            .with_text(&format!("category{index}"), |row| format!("level{}", levels[row]))
            .with_numbers(&format!("number{index}"), generate_noise(random.random(), ROW_COUNT));
    }
    let errors = generate_noise(random.random(), ROW_COUNT);
    let compute_target = |row: usize| {
        let region_effect = if row % TRUE_LEVEL_COUNT < TRUE_LEVEL_COUNT / 2 { 1.0 } else { -1.0 };
        let latent = effect * (frame.get_numbers("slope")[row] + region_effect) + errors[row];
        match family {
            Family::Gaussian => latent,
            Family::Binomial => f64::from(latent > 0.0),
            Family::Multinomial => f64::from(latent > -0.6) + f64::from(latent > 0.6),
            Family::Poisson => (1.0 + latent / 2.0).exp().floor(),
            _ => unimplemented!("no sample of the {family} family"),
        }
    };
    frame
        .with_text("region", |row| format!("region{}", row % TRUE_LEVEL_COUNT))
        .with_computed("y", compute_target)
}

/// Counts the selected features whose names start with `prefix`, over all `selections`.
fn count_selected(selections: &[Selection], prefix: &str) -> usize {
    selections.iter().flat_map(Selection::selected).filter(|name| name.starts_with(prefix)).count()
}

/// The mean frequency of the noise features whose names start with `prefix`, over all `selections`.
fn compute_mean_frequency(selections: &[Selection], prefix: &str) -> f64 {
    let mut total = 0.0;
    for selection in selections {
        for &(feature, frequency) in &selection.frequencies.as_ref().unwrap().fractions {
            if selection.feature_name(feature).starts_with(prefix) {
                total += frequency;
            }
        }
    }
    total / (selections.len() * LEVEL_COUNTS.len()) as f64
}

#[track_caller]
fn assert_similar_frequencies(selections: &[Selection], context: &str) {
    let number_frequency = compute_mean_frequency(selections, "number");
    let category_frequency = compute_mean_frequency(selections, "category");
    assert!(
        (category_frequency - number_frequency).abs() < 0.2,
        "{context}: categories {category_frequency}, numbers {number_frequency}"
    );
}

#[test]
fn stability_bound_holds_with_noise_categories() {
    const SAMPLE_COUNT: usize = 6;
    for family in FAMILIES {
        let arguments = format!("--family {family} --method stability");
        let select = |seed| build_frame(family, 0.6, seed as u64).select(&arguments);
        let selections = Vec::from_iter((0..SAMPLE_COUNT).map(select));
        let bound = selections[0].frequencies.as_ref().unwrap().cutoff.unwrap().false_selections;
        let false_count = count_selected(&selections, "category") + count_selected(&selections, "number");
        assert!(false_count as f64 <= bound * SAMPLE_COUNT as f64, "{family}: {false_count}");
        assert_eq!(count_selected(&selections, "region"), SAMPLE_COUNT, "{family}");
        assert_similar_frequencies(&selections, &arguments);
    }
}

#[test]
fn stability_frequencies_are_unbiased_under_unequal_weights() {
    let select = |seed| {
        let weights = generate_noise(1000 + seed, ROW_COUNT).into_iter().map(|value| (0.7 * value).exp());
        build_frame(Family::Gaussian, 0.0, seed)
            .with_numbers("w", weights)
            .select("--method stability --weights w")
    };
    assert_similar_frequencies(&Vec::from_iter((0..6).map(select)), "weights");
}

#[test]
fn frequencies_do_not_favour_noise_categories() {
    for arguments in ["--lambda 0.1", "--method elastic-net --lambda 0.2", "--method correlation --size 4"] {
        let select =
            |seed| build_frame(Family::Gaussian, 0.6, seed).select(&format!("{arguments} --stability"));
        assert_similar_frequencies(&Vec::from_iter((0..5).map(select)), arguments);
    }
}

#[test]
fn filters_select_noise_categories_no_more_often_than_noise_numbers() {
    const SAMPLE_COUNT: usize = 12;
    for family in FAMILIES {
        let frames = Vec::from_iter((0..SAMPLE_COUNT).map(|seed| build_frame(family, 0.6, seed as u64)));
        let threshold = if family == Family::Poisson { 0.04 } else { 0.08 };
        for options in [
            "correlation --size 4".to_owned(),
            "correlation --threshold 0.06".to_owned(),
            format!("ols --threshold {threshold}"),
            format!("ridge --lambda 0.2 --threshold {}", threshold / 2.0),
        ] {
            let arguments = format!("--family {family} --score bic --method {options}");
            let selections = Vec::from_iter(frames.iter().map(|frame| frame.select(&arguments)));
            let number_count = count_selected(&selections, "number");
            let category_count = count_selected(&selections, "category");
            println!("{arguments}: {category_count} categories, {number_count} numbers");
            assert!(
                category_count <= number_count + 8,
                "{arguments}: {category_count} against {number_count}"
            );
            assert_eq!(count_selected(&selections, "region"), SAMPLE_COUNT, "{arguments}");
        }
    }
}

#[test]
fn score_fit_ranks_by_unadjusted_multiple_correlation() {
    let frame = build_frame(Family::Gaussian, 0.25, 1);
    assert_eq!(get_sorted_features(&frame.select("--method correlation --size 2")), ["region", "slope"]);
    assert!(
        get_sorted_features(&frame.select("--method correlation --size 2 --score fit"))
            .contains(&"category3".into())
    );
}

#[test]
fn zero_correlation_does_not_pass_a_threshold_of_zero() {
    // In a full factorial table, an interaction is uncorrelated with each factor.
    let frame = Frame::default()
        .with_numbers("a", (0..120).map(|row| 0.1 + 0.7 * f64::from(row % 2)))
        .with_computed("b", |row| 0.3 * (row / 2 % 2) as f64)
        .with_text("c", |row| format!("level{}", row / 4 % 3))
        .with_computed("y", |row| 0.1 + 0.9 * ((row + row / 2) % 2) as f64);
    assert!(frame.select("--family gaussian --method correlation --threshold 0").effects.is_empty());
}

#[test]
fn threshold_reports_the_ridge_coefficients_that_it_compared() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let ridge = frame.select("--method ridge --lambda 2");
    let selection = frame.select("--method ridge --lambda 2 --threshold 0.2");
    assert_eq!(get_sorted_features(&selection), ["a", "b"]);
    for (effect, ridge_effect) in selection.effects.iter().zip(&ridge.effects) {
        assert_close(effect.thresholded.unwrap(), ridge_effect.strength(), 1e-2);
        assert!(effect.strength() > 1.5 * ridge_effect.strength());
    }
    let thresholded = selection.effects[0].thresholded.unwrap();
    assert_eq!(selection.to_json()["thresholded"]["a"], thresholded);
    assert_contains_all(
        &selection.to_string(),
        &["refitted", "under the ridge penalty", &format!("{thresholded:.3}")],
    );
}

#[test]
fn streamed_weighted_thresholded_values_match_loaded() {
    let columns = [1, 2, 3].map(|seed| generate_noise(seed, ROW_COUNT));
    let mut text = String::from("x,town,w,y\n");
    for row in 0..ROW_COUNT {
        let [x, log_weight, error] = columns.each_ref().map(|column| column[row]);
        let y = x + (row % 2) as f64 + error;
        text += &format!("{x},town{},{},{y}\n", row % 30, (0.7 * log_weight).exp());
    }
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("towns.csv");
    std::fs::write(&path, text).unwrap();
    for method in ["correlation", "ols", "ridge --lambda 0.5"] {
        let [streamed, loaded] = ["always", "never"].map(|stream| {
            let arguments = format!("--weights w --threshold 0.01 --stream {stream} --method {method}");
            sparsel::select(&path, &parse_options(&arguments)).unwrap().to_json()
        });
        let get_value = |json: &serde_json::Value| json["thresholded"]["town"].as_f64().unwrap();
        assert_close(get_value(&streamed), get_value(&loaded), 1e-4);
    }
}
