//! Searches adjust for a category's degrees of freedom.

use sparsel::Family;

use crate::frame::{Frame, ROW_COUNT, generate_noise};
use crate::{FAMILIES, assert_contains_all, get_sorted_features};

const SEARCHES: [&str; 5] = ["best-subset", "forward", "backward", "stepwise", "l0"];

/// Returns a seeded level from 0 to `level_count` − 1 for each row.
fn generate_levels(seed: u64, row_count: usize, level_count: usize) -> Vec<usize> {
    generate_noise(seed, row_count).iter().map(|value| (1e6 * value.abs()) as usize % level_count).collect()
}

fn add_category(frame: &Frame, name: &str, levels: &[usize]) -> Frame {
    frame.with_text(name, |row| format!("level {}", levels[row]))
}

#[test]
fn noise_category_enters_after_weak_numeric_feature() {
    for family in FAMILIES {
        // The sample's target depends on noise of seed 0, of which `weak` explains a small part.
        let residual = generate_noise(0, ROW_COUNT);
        let other = generate_noise(50, ROW_COUNT);
        let frame =
            Frame::generate_sample(family).with_computed("weak", |row| 0.15 * residual[row] + other[row]);
        let frame = add_category(&frame, "shop", &generate_levels(51, ROW_COUNT, 30));
        for method in SEARCHES {
            let arguments = format!("--family {family} --method {method} --features a,b,weak,shop --size 3");
            assert_eq!(
                get_sorted_features(&frame.select(&format!("{arguments} --folds 3"))),
                ["a", "b", "weak"],
                "{arguments}"
            );
            if family != Family::Gaussian {
                continue;
            }
            assert_eq!(
                get_sorted_features(&frame.select(&format!("{arguments} --score fit"))),
                ["a", "b", "shop"],
                "{arguments}"
            );
        }
    }
}

#[test]
fn informative_category_is_selected() {
    let levels = generate_levels(52, ROW_COUNT, 12);
    for family in FAMILIES {
        // Only the category holds the signal of `b`.
        let sample = Frame::generate_sample(family);
        let level_of_b = sample.get_numbers("b").iter().zip(&levels);
        let codes = level_of_b.map(|(b, level)| 3 * (b + 2.0).clamp(0.0, 3.0) as usize + level % 3);
        let frame = add_category(&sample, "region", &Vec::from_iter(codes));
        let frame = add_category(&frame, "shop", &levels.iter().rev().copied().collect::<Vec<_>>());
        for method in SEARCHES {
            let arguments = format!("--family {family} --method {method} --ignore b --size 2 --folds 3");
            assert_eq!(get_sorted_features(&frame.select(&arguments)), ["a", "region"], "{arguments}");
        }
    }
}

#[test]
fn noise_category_is_selected_no_more_often_than_numeric_noise() {
    const SAMPLE_COUNT: u64 = 120;
    const FEATURE_COUNT: u64 = 8;
    for level_count in [3, 6, 25] {
        let mut category_selection_count = 0;
        for sample in 0..SAMPLE_COUNT {
            let first_seed = 1000 + 100 * sample;
            let mut frame = Frame::default().with_numbers("y", generate_noise(first_seed, ROW_COUNT));
            for index in 1..=FEATURE_COUNT {
                frame = frame
                    .with_numbers(&format!("number {index}"), generate_noise(first_seed + index, ROW_COUNT));
                let levels = generate_levels(first_seed + 50 + index, ROW_COUNT, level_count);
                frame = add_category(&frame, &format!("category {index}"), &levels);
            }
            let selected = frame.select("--method forward --size 1 --folds 2").selected();
            category_selection_count += u64::from(selected[0].starts_with("category"));
        }
        // Half of the samples, plus two standard deviations.
        assert!(
            category_selection_count <= SAMPLE_COUNT / 2 + 11,
            "{level_count} levels: {category_selection_count}"
        );
    }
}

#[test]
fn subsamples_and_certificate_use_requested_score() {
    let frame =
        add_category(&Frame::generate_sample(Family::Gaussian), "shop", &generate_levels(53, ROW_COUNT, 20));
    let get_frequency = |score: &str| {
        let selection = frame.select(&format!("--method forward --size 3 --stability --score {score}"));
        let fractions = &selection.frequencies.as_ref().unwrap().fractions;
        let entry = fractions.iter().find(|entry| selection.encoder.feature_name(entry.0 as usize) == "shop");
        entry.map_or(0.0, |entry| entry.1)
    };
    assert!(get_frequency("cv") < 0.3 && get_frequency("fit") > 0.9);
    assert_contains_all(&frame.select("--method best-subset").to_string(), &["allowing for each feature's"]);
    assert!(!frame.select("--method best-subset --score fit").to_string().contains("allowing for each"));
}

#[test]
fn noise_categories_do_not_fill_the_working_set() {
    let mut frame = Frame::generate_null(ROW_COUNT, 5);
    for index in 0..40 {
        frame = add_category(&frame, &format!("category {index}"), &generate_levels(index, ROW_COUNT, 30));
    }
    let frame =
        frame.with_computed("y", |row| frame.get_numbers("y")[row] + 0.3 * frame.get_numbers("x3")[row]);
    assert_eq!(frame.select("--method l0 --size 1 --folds 2").selected(), ["x3"]);
}
