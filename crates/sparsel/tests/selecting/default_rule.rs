//! The default choice of family and of model.

use sparsel::{Family, Selection};

use crate::frame::{Frame, generate_noise};
use crate::{assert_contains_all, get_sorted_features};

/// Generates a lognormal target whose logarithm is x0 + 0.6·x1 + 1.2·noise.
fn generate_skewed(seed: u64) -> Frame {
    let frame = Frame::generate_null(600, 5);
    let [first, second] = ["x0", "x1"].map(|name| frame.get_numbers(name));
    let errors = generate_noise(seed, 600);
    frame.with_computed("y", |row| (first[row] + 0.6 * second[row] + 1.2 * errors[row]).exp())
}

#[test]
fn default_rule_finds_signal_in_skewed_target() {
    let count_found = |arguments: &str| {
        let has_signal = |selection: Selection| get_sorted_features(&selection).contains(&"x0".to_owned());
        (0..20).filter(|&seed| has_signal(generate_skewed(seed).select(arguments))).count()
    };
    let counts = ["", "-m forward", "--choose 1se"].map(count_found);
    assert!(counts[0] >= 19 && counts[1] >= 19 && counts[2] <= 10, "{counts:?}");
}

#[test]
fn default_rule_is_1se_unless_it_loses_half_of_error_reduction() {
    let frames = (0..10).map(generate_skewed).chain(crate::FAMILIES.map(Frame::generate_sample));
    for frame in frames {
        let default = frame.select("");
        let one_se = frame.select("--choose 1se");
        let get_error = |index: usize| one_se.path[index].error.unwrap();
        let min_error = get_error(one_se.alternative.unwrap());
        let loses_half = get_error(one_se.chosen) - min_error > (get_error(0) - min_error) / 2.0;
        assert!(!one_se.is_paired && default.is_paired == (default.chosen > one_se.chosen));
        assert!(loses_half || default.chosen == one_se.chosen);
        assert_eq!(default.to_string().contains("paired"), default.is_paired);
    }
}

#[test]
fn default_rule_rarely_selects_noise() {
    let frame = Frame::generate_null(200, 30);
    let size: usize =
        (0..40).map(|seed| frame.with_numbers("y", generate_noise(seed, 200)).select("").effects.len()).sum();
    assert!(size <= 20, "{size} features in 40 samples");
}

#[test]
fn integer_target_is_multinomial_if_its_name_suggests_classes() {
    let frame = Frame::generate_sample(Family::Multinomial);
    let named = frame.with_numbers("Cover_Type", frame.get_numbers("y").to_vec());
    let classes = named.select("-t Cover_Type --ignore y");
    assert_eq!(classes.family(), Family::Multinomial);
    assert_contains_all(&classes.notices.concat(), &["read as classes", "--family gaussian"]);
    let numbers = frame.select("");
    assert_eq!(numbers.family(), Family::Gaussian);
    assert_contains_all(&numbers.notices.concat(), &["3 whole values", "--family multinomial"]);
    assert!(named.select("-t Cover_Type --ignore y --family gaussian").notices.is_empty());
    let continuous = frame.with_numbers("label", generate_noise(40, 300));
    assert_eq!(continuous.select("-t label").family(), Family::Gaussian);
}
