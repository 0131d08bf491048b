//! Stability selection, and the frequencies of other methods.

use sparsel::{Family, Method};

use crate::frame::Frame;
use crate::{assert_close, assert_contains_all, for_each_case, get_sorted_features};

#[test]
fn true_features_have_high_frequency_under_every_method() {
    for_each_case(|frame, case| {
        let selection = frame.select(&format!("{case} --stability"));
        let frequencies = &selection.to_json()["frequencies"];
        let get_frequency = |name: &str| frequencies[name].as_f64().unwrap();
        assert!(get_frequency("a") > 0.95 && get_frequency("b") > 0.9, "{frequencies}");
        let keeps_all = matches!(selection.method(), Method::Ridge | Method::Ols);
        assert_eq!(
            ["c", "d", "e", "f"].map(get_frequency).iter().sum::<f64>() > 3.0,
            keeps_all,
            "{frequencies}"
        );
    });
}

#[test]
fn search_is_repeated_on_each_subsample_for_every_score() {
    let frame = Frame::generate_null(100, 20);
    for score in ["--score bic", "--score cv-each", "--validation 0.3"] {
        let fractions = frame
            .select(&format!("--method forward --size 2 --stability {score}"))
            .frequencies
            .unwrap()
            .fractions;
        assert!(fractions.len() > 6 && fractions[0].1 < 0.9, "{fractions:?}");
        assert_close(fractions.iter().map(|entry| entry.1).sum(), 2.0, 1e-12);
    }
}

#[test]
fn cutoff_and_size_adapt_to_false_selection_bound() {
    let frame = Frame::generate_null(60, 200);
    for (arguments, size, frequency) in
        [("", 10, 0.75), ("--threshold 0.9", 21, 0.9), ("--max-size 20", 20, 0.89)]
    {
        let selection = frame.select(&format!("--method stability {arguments}"));
        let cutoff = selection.frequencies.as_ref().unwrap().cutoff.unwrap();
        assert_eq!(cutoff.size, size);
        assert_close(cutoff.frequency, frequency, 1e-12);
        assert!(cutoff.false_selections <= 1.0 + 1e-12 && selection.effects.len() <= 1);
    }
    let json = frame.select("--method stability --max-size 102").to_json();
    assert_eq!(json["cutoff"], 1.0);
    assert_close(json["false_selections"].as_f64().unwrap(), 2.04, 1e-12);
    assert_eq!(json["frequencies"].as_object().unwrap().len(), 200);
}

#[test]
fn kept_features_do_not_count_towards_size() {
    assert_eq!(
        get_sorted_features(
            &Frame::generate_sample(Family::Gaussian).select("--method stability --keep e,f")
        ),
        ["a", "b", "e", "f"]
    );
}

#[test]
fn block_subsamples_recover_support_for_any_thread_count() {
    let frame = Frame::generate_null(3100, 300);
    let frame = frame.with_computed("y", |row| {
        frame.0[..3].iter().map(|x| 0.2 * frame.get_numbers(&x.name)[row]).sum::<f64>()
            + frame.get_numbers("y")[row]
    });
    let [one, three] = [1, 3].map(|threads| frame.select(&format!("--method stability --threads {threads}")));
    assert_eq!(one.frequencies, three.frequencies);
    let fractions = &one.frequencies.as_ref().unwrap().fractions;
    assert_eq!(fractions[..3], [(0, 1.0), (1, 1.0), (2, 1.0)]);
    assert!(one.effects.len() <= 5 && fractions.len() > 50);
    assert_ne!(one.frequencies, frame.select("--method stability --seed 1").frequencies);
}

#[test]
fn groups_are_subsampling_units() {
    // Thirty rows repeated twenty times: subsamples of rows all agree, and subsamples of groups don't.
    let frame = Frame::generate_null(30, 50)
        .select_rows((0..600).map(|row| row % 30))
        .with_computed("who", |row| (row % 30) as f64);
    let count_frequent = |arguments: &str| {
        let fractions =
            frame.select(&format!("--size 5 --stability {arguments}")).frequencies.unwrap().fractions;
        fractions.iter().filter(|entry| entry.1 >= 0.1).count()
    };
    assert!(count_frequent("--group-column who") > count_frequent("--ignore who --independent-rows") + 3);
    assert_eq!(count_frequent("--group-column who --score bic"), count_frequent("--group-column who"));
}

#[test]
fn invalid_subsampling_is_rejected() {
    let frame = Frame::generate_sample(Family::Gaussian);
    assert_contains_all(
        &frame.get_error_message("--method stability --threshold 0.5"),
        &["--threshold", "above 0.5"],
    );
    assert_contains_all(
        &frame.select_rows(0..6).get_error_message("--method stability"),
        &["at least 8 rows"],
    );
    let grouped = frame.with_computed("who", |row| (row % 4) as f64);
    assert_contains_all(
        &grouped.get_error_message("--stability --group-column who"),
        &["--stability", "8 groups"],
    );
    assert_contains_all(
        &frame.select_rows(0..12).get_error_message("--method backward --score bic --stability"),
        &["half of the rows"],
    );
}
