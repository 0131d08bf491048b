//! Datasets from ndarray and faer, the builder, a model's coefficients, and the kinds of error.

use faer::Mat;
use ndarray::{Array2, ShapeBuilder, s};
use sparsel::{Array, Dataset, Error, Family, Method, Model, OptionName, Options, Spelling, select};

use crate::frame::{Frame, ROW_COUNT};
use crate::{FAMILIES, assert_close, assert_same_model, get_coefficients, parse_options};

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

#[test]
fn every_matrix_layout_matches_table_in_fit_and_prediction() {
    let frame = Frame::generate_sample(Family::Gaussian);
    let get_value = |row: usize, column: usize| frame.get_numbers(NAMES[column])[row];
    let row_major = Array2::from_shape_fn((ROW_COUNT, 6), |(row, column)| get_value(row, column));
    let column_major = Array2::from_shape_fn((ROW_COUNT, 6).f(), |(row, column)| get_value(row, column));
    let strided = Array2::from_shape_fn((ROW_COUNT, 12), |(row, column)| get_value(row, column / 2));
    let reversed =
        Array2::from_shape_fn((ROW_COUNT, 6), |(row, column)| get_value(ROW_COUNT - 1 - row, column));
    let padded = Mat::from_fn(ROW_COUNT, 6, get_value);
    let transposed = Mat::from_fn(6, ROW_COUNT, |column, row| get_value(row, column));
    for arguments in ["--method ols", "--lambda 0.05 --tol 1e-9 --keep f --ignore e --degree 2"] {
        let expected = frame.select(arguments);
        let expected_predictions = expected.model.predict(&frame.to_table()).unwrap().values;
        let arrays = [
            Array::try_from(&row_major),
            Array::try_from(&column_major),
            Array::try_from(strided.slice(s![.., ..;2])),
            Array::try_from(reversed.slice(s![..;-1, ..])),
            Array::try_from(&padded),
            Array::try_from(transposed.transpose()),
        ];
        for array in arrays {
            let dataset = Dataset::new(array.unwrap(), frame.get_numbers("y"))
                .unwrap()
                .with_column_names(NAMES)
                .unwrap();
            let actual = select(&dataset, &Options { target: None, ..parse_options(arguments) }).unwrap();
            assert_same_model(&actual, &expected);
            let predictions = actual.model.predict(&dataset).unwrap().values;
            assert_eq!(predictions.len(), ROW_COUNT);
            for (&actual, &expected) in predictions.iter().zip(&expected_predictions) {
                assert_close(actual, expected, 1e-6);
            }
        }
    }
}

#[test]
fn mismatched_names_and_lengths_are_invalid_data() {
    let matrix = Array2::from_shape_fn((20, 2), |(row, column)| (row * (row + column) % 7) as f32);
    let create_dataset = |row_count: u32| Dataset::new(&matrix, (0..row_count).map(f64::from)).unwrap();
    let options = Options::builder().method(Method::Ols).check().unwrap();
    let model = select(&create_dataset(20).with_column_names(["a", "b"]).unwrap(), &options).unwrap().model;
    let cases = [
        (create_dataset(20).with_column_names(["a"]).unwrap_err(), "2 columns, but 1 name"),
        (create_dataset(20).with_column_names(["a", "a"]).unwrap_err(), "two columns"),
        (select(&create_dataset(19), &options).unwrap_err(), "19 values"),
        (model.predict(&create_dataset(20)).unwrap_err(), "no column \"a\""),
    ];
    for (error, cause) in cases {
        assert!(matches!(error, Error::InvalidData(_)) && error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn builder_sets_each_kind_of_field() {
    let builder =
        Options::builder().target("y").max_size(3).refit(true).ignore(["a", "b"]).lambdas([1.0, 0.5]);
    let actual = builder.degree(2).separator(";").check().unwrap();
    assert_eq!(
        *actual,
        parse_options("--max-size 3 --refit --ignore a,b --lambda 1,0.5 --degree 2 --separator ;")
    );
}

#[test]
fn saved_model_has_the_coefficients_of_its_selection() {
    for family in FAMILIES {
        let frame = Frame::generate_sample(family).with_text("town", |row| ["Ely", "Hull", "York"][row % 3]);
        let selection = frame.select(&format!("--family {family} --method ridge --lambda 0.1"));
        let model = Model::from_json(&selection.model.to_json()).unwrap();
        assert_eq!(model.intercepts(), selection.fitted.intercepts);
        assert_eq!(model.coefficients().count(), selection.columns() * model.intercepts().len());
        let expected = get_coefficients(&selection, "town=Hull");
        if family == Family::Multinomial {
            let class = &model.target().classes[2];
            assert_eq!(model.class_coefficient(class, "town=Hull"), Some(expected[2]));
            assert_eq!(model.class_intercept(class), Some(selection.fitted.intercepts[2]));
            assert_eq!((model.intercept(), model.coefficient("a")), (None, None));
        } else {
            assert_eq!(model.coefficient("town=Hull"), Some(expected[0]));
            assert_eq!(model.intercept(), Some(selection.fitted.intercepts[0]));
        }
    }
}

#[test]
fn errors_have_a_kind_and_name_options_without_flags() {
    let table = Frame::generate_sample(Family::Gaussian).to_table();
    let get_error = |arguments| select(&table, &parse_options(arguments)).unwrap_err();
    let errors = ["--lambda -1", "--l1-ratio 0.5", "--family poisson", "--memory 0.000001"].map(get_error);
    assert!(
        matches!(
            errors,
            [
                Error::InvalidOption(_),
                Error::IncompatibleOptions(_),
                Error::InvalidData(_),
                Error::MemoryLimit(_)
            ]
        ),
        "{errors:?}"
    );
    for error in &errors {
        assert!(!error.to_string().contains("--"), "{error}");
        assert!(error.to_message().spell(Spelling::Flags).contains("--"), "{error}");
    }
    assert!(errors[0].to_string().starts_with("lambdas is -1"));
    assert!(errors[1].to_string().ends_with("or use method=elastic-net"));
    assert!(errors[1].to_message().options().eq([OptionName::L1Ratio, OptionName::Method]));
    assert!(matches!(select("absent.csv", &parse_options("")), Err(Error::Io { .. })));
}

#[test]
fn reader_errors_name_options_without_flags() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("rows.csv");
    std::fs::write(&path, "x,y\n1,2\n").unwrap();
    let error = select(&path, &parse_options("--header-line 9")).unwrap_err();
    assert!(matches!(error, Error::Table(_)) && error.to_string().contains("header_line 9"), "{error}");
}

#[test]
fn overflowing_count_prediction_is_an_error() {
    let frame = Frame::generate_sample(Family::Poisson);
    let model = frame.select("--family poisson --method ols --features a").model;
    let value = 1e3 / model.coefficient("a").unwrap();
    let error = model.predict(&frame.with_computed("a", |_| value).to_table()).unwrap_err();
    assert!(error.to_string().contains("overflows"), "{error}");
}
