//! Checks every loss against finite differences, and against its own link.

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::linalg::kernels::{dot, sum};
use crate::loss::*;

const ROW_COUNT: usize = 17;
const STEP: f64 = 1e-5;

struct Case {
    loss: Box<dyn Loss>,
    target: Vec<f64>,
    weights: Vec<f64>,
    predictors: Vec<f64>,
}

impl Case {
    fn new(loss: impl Loss + 'static, map_target: fn(f64) -> f64) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut draw = |count| Vec::from_iter((0..count).map(|_| rng.random::<f64>()));
        let predictors =
            draw(ROW_COUNT * loss.properties().response_count).iter().map(|u| 4.0 * u - 2.0).collect();
        let target = draw(ROW_COUNT).into_iter().map(map_target).collect();
        let weights = draw(ROW_COUNT);
        let weights = weights.iter().map(|weight| weight / sum(&weights)).collect();
        Self { loss: Box::new(loss), target, weights, predictors }
    }

    fn evaluate(&self, predictors: Vec<f64>) -> (f64, LossEvaluation<'_>) {
        let mut evaluation =
            LossEvaluation::new(&*self.loss, Response { target: &self.target, weights: &self.weights });
        (evaluation.evaluate(predictors), evaluation)
    }

    fn evaluate_shifted(&self, index: usize, step: f64) -> (f64, LossEvaluation<'_>) {
        let mut predictors = self.predictors.clone();
        predictors[index] += step;
        self.evaluate(predictors)
    }
}

fn build_cases() -> Vec<Case> {
    vec![
        Case::new(Gaussian, |u| 10.0 * u - 5.0),
        Case::new(Binomial, f64::round),
        Case::new(Multinomial { class_count: 3 }, |u| (3.0 * u).floor()),
        Case::new(Poisson, |u| (5.0 * u).floor()),
        Case::new(Gamma, |u| 0.1 + 3.0 * u),
    ]
}

#[track_caller]
fn assert_close(case: &Case, actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-8, "{:?}: {actual}, expected {expected}", case.loss);
}

#[test]
fn gradient_matches_finite_differences() {
    for case in build_cases() {
        let (_, evaluation) = case.evaluate(case.predictors.clone());
        for (index, &actual) in evaluation.gradient().iter().enumerate() {
            let [above, below] = [STEP, -STEP].map(|step| case.evaluate_shifted(index, step).0);
            assert_close(&case, actual, (above - below) / (2.0 * STEP));
        }
    }
}

#[test]
fn every_form_of_the_hessian_matches_finite_differences() {
    for case in build_cases() {
        let hessian = case.evaluate(case.predictors.clone()).1.compute_hessian();
        for index in 0..case.predictors.len() {
            let (response_index, row) = (index / ROW_COUNT, index % ROW_COUNT);
            let [above, below] = [STEP, -STEP].map(|step| case.evaluate_shifted(index, step).1);
            let differences = above.gradient().iter().zip(below.gradient());
            let column = Vec::from_iter(differences.map(|(above, below)| (above - below) / (2.0 * STEP)));

            let unit_vector = Vec::from_iter((0..column.len()).map(|other| f64::from(other == index)));
            for (&actual, &expected) in hessian.multiply(&unit_vector).iter().zip(&column) {
                assert_close(&case, actual, expected);
            }
            assert_close(&case, hessian.get_diagonal(response_index)[row], column[index]);
            assert!(hessian.compute_majorizer(response_index)[row] > column[index] - 1e-8);
            let direction = Vec::from_iter(unit_vector.iter().copied().skip(row).step_by(ROW_COUNT));
            assert_close(&case, hessian.compute_directional_curvatures(&direction)[row], column[index]);
            if let Some(softmax) = hessian.as_softmax() {
                let classes = [response_index, (response_index + 1) % 3];
                let expected = -column[classes[1] * ROW_COUNT + row];
                assert_close(&case, softmax.compute_coupling(classes, false)[row], expected);
                let factors = classes.map(|class| softmax.compute_coupling_factor(class)[row]);
                assert_close(&case, factors[0] * factors[1], expected);
            }
        }
    }
}

#[test]
fn declared_properties_match_the_arithmetic() {
    for case in build_cases() {
        let properties = case.loss.properties();
        let (value, evaluation) = case.evaluate(case.predictors.clone());
        let mut means = case.predictors.clone();
        properties.link.apply_inverse(&mut means, ROW_COUNT);
        for (&actual, &expected) in evaluation.means().iter().zip(&means) {
            assert_close(&case, actual, expected);
        }

        let (shifted_value, shifted) = case.evaluate(case.predictors.iter().map(|eta| eta + 0.5).collect());
        assert_eq!(properties.is_shift_invariant(), (shifted_value - value).abs() < 1e-12);
        let at_origin = case.evaluate(vec![0.0; means.len()]).1;
        let has_same_trace =
            at_origin.compute_hessian().compute_trace() == shifted.compute_hessian().compute_trace();
        assert_eq!(properties.has_constant_hessian, has_same_trace);

        let response = Response { target: &case.target, weights: &case.weights };
        assert_close(
            &case,
            case.loss.compute_held_out_deviance(&mut case.predictors.clone(), response),
            2.0 * value,
        );
    }
}

#[test]
fn null_intercepts_have_zero_gradient_under_extreme_offsets() {
    for case in build_cases() {
        let response_count = case.loss.properties().response_count;
        for offset_scale in if response_count == 1 { &[0.0, 1.0, 15.0][..] } else { &[0.0] } {
            let offsets = Vec::from_iter(case.predictors[..ROW_COUNT].iter().map(|eta| offset_scale * eta));
            let mut predictors = Vec::new();
            for response_index in 0..response_count {
                let rows = case.target.iter().zip(&offsets);
                let statistics =
                    rows.map(|(&y, &offset)| case.loss.compute_null_statistic(y, offset, response_index));
                let mean = dot(&Vec::from_iter(statistics), &case.weights);
                let given_offsets = if *offset_scale == 0.0 { &[] } else { &offsets[..] };
                let intercept = case.loss.solve_null_intercept(mean, given_offsets, &case.weights);
                predictors.extend(offsets.iter().map(|offset| intercept + offset));
            }
            for gradient in case.evaluate(predictors).1.iter_gradients() {
                assert_close(&case, sum(gradient), 0.0);
            }
        }
    }
}
