//! Vector loops, compiled for each instruction set and chosen at run time.

use pulp::{Simd, WithSimd};

/// A sum uses this many independent accumulators, which leaves the optimiser a plain elementwise loop.
const ACCUMULATOR_COUNT: usize = 64;
/// Shorter slices are summed one element at a time.
const MIN_VECTORIZED_LENGTH: usize = 12;

/// Runs `body` with the widest vector instructions of this processor. Whatever it calls must be
/// inlined to benefit, so closures passed here are marked `#[inline(always)]`.
#[inline(always)]
pub(crate) fn run_vectorized<R>(body: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(body)
}

/// The `M` sums of `terms` over corresponding elements of equally long slices.
#[inline(always)]
pub(crate) fn sum_elementwise<const N: usize, const M: usize>(
    slices: [&[f64]; N],
    terms: impl Fn([f64; N]) -> [f64; M] + Copy,
) -> [f64; M] {
    let length = slices[0].len();
    if length < MIN_VECTORIZED_LENGTH {
        let add_terms = |totals: [f64; M], index: usize| {
            let terms = terms(slices.map(|slice| slice[index]));
            std::array::from_fn(|sum_index| totals[sum_index] + terms[sum_index])
        };
        return (0..length).fold([0.0; M], add_terms);
    }
    run_vectorized(
        #[inline(always)]
        move || {
            // Local copies can't alias the sums, so they stay in registers.
            let (full_slices, terms) = (slices, terms);
            let mut accumulators = [[0.0; ACCUMULATOR_COUNT]; M];
            let mut slices = full_slices;
            let mut values = [0.0; N];
            for start in (0..length).step_by(ACCUMULATOR_COUNT) {
                let count = ACCUMULATOR_COUNT.min(length - start);
                for (slice, full_slice) in slices.iter_mut().zip(full_slices) {
                    *slice = &full_slice[start..][..count];
                }
                for index in 0..count {
                    for (value, slice) in values.iter_mut().zip(slices) {
                        *value = slice[index];
                    }
                    for (accumulators, term) in accumulators.iter_mut().zip(terms(values)) {
                        accumulators[index] += term;
                    }
                }
            }
            let mut totals = [0.0; M];
            for (total, accumulators) in totals.iter_mut().zip(&accumulators) {
                *total = compute_centred_dots([(&accumulators[..], 0.0)], &[1.0; ACCUMULATOR_COUNT])[0];
            }
            totals
        },
    )
}

/// Replaces each element of `out` by `update` of it and the corresponding elements of `slices`.
#[inline(always)]
pub(crate) fn update_elementwise<const N: usize>(
    out: &mut [f64],
    slices: [&[f64]; N],
    update: impl Fn(f64, [f64; N]) -> f64 + Copy,
) {
    update_converting(out, slices, update);
}

/// As [`update_elementwise`], from `slices` in either precision.
#[inline(always)]
fn update_converting<T: Copy + Into<f64>, const N: usize>(
    out: &mut [f64],
    slices: [&[T]; N],
    update: impl Fn(f64, [f64; N]) -> f64 + Copy,
) {
    run_vectorized(
        #[inline(always)]
        move || {
            // Local copies can't alias `out`, so they stay in registers.
            let (out, mut slices, update) = (out, slices, update);
            for slice in &mut slices {
                *slice = &slice[..out.len()];
            }
            let mut values = [0.0; N];
            // Indexing up to the common length eliminates the bounds checks, which would prevent vectorisation.
            for index in 0..out.len() {
                for (value, slice) in values.iter_mut().zip(slices) {
                    *value = slice[index].into();
                }
                out[index] = update(out[index], values);
            }
        },
    )
}

/// Σ (xᵢ − centre)·vᵢ for each (x, centre) of `columns`, which are at least as long as `vector`.
#[inline]
pub(crate) fn compute_centred_dots<T: Copy + Into<f64>, const N: usize>(
    columns: [(&[T], f64); N],
    vector: &[f64],
) -> [f64; N] {
    struct CentredDots<'a, T, const N: usize>([(&'a [T], f64); N], &'a [f64]);

    impl<T: Copy + Into<f64>, const N: usize> WithSimd for CentredDots<'_, T, N> {
        type Output = [f64; N];

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) -> [f64; N] {
            const UNROLL: usize = 4;
            let (registers, tail) = S::as_simd_f64s(self.1);
            let (groups, ungrouped) = registers.as_chunks::<UNROLL>();
            let zero = simd.splat_f64s(0.0);
            let group_length = UNROLL * S::F64_LANES;
            let mut dots = [0.0; N];
            let (mut columns, mut centres, mut totals) = ([&[][..]; N], [zero; N], [[zero; UNROLL]; N]);
            for (column_index, (x, centre)) in self.0.into_iter().enumerate() {
                let (x_groups, x_remainder) = x[..self.1.len()].split_at(groups.len() * group_length);
                let (x_ungrouped, x_tail) = x_remainder.split_at(ungrouped.len() * S::F64_LANES);
                (columns[column_index], centres[column_index]) = (x_groups, simd.splat_f64s(centre));
                dots[column_index] = x_tail.iter().zip(tail).map(|(&x, v)| (x.into() - centre) * v).sum();
                for (x, &v) in x_ungrouped.chunks_exact(S::F64_LANES).zip(ungrouped) {
                    totals[column_index][1] = simd.mul_add_e_f64s(
                        simd.sub_f64s(load_widened(simd, x), centres[column_index]),
                        v,
                        totals[column_index][1],
                    );
                }
            }
            for (group_index, group_registers) in groups.iter().enumerate() {
                for column_index in 0..N {
                    let x_group = &columns[column_index][group_index * group_length..][..group_length];
                    for (register_index, &v) in group_registers.iter().enumerate() {
                        let centred = simd.sub_f64s(
                            load_widened(simd, &x_group[register_index * S::F64_LANES..]),
                            centres[column_index],
                        );
                        totals[column_index][register_index] =
                            simd.mul_add_e_f64s(centred, v, totals[column_index][register_index]);
                    }
                }
            }
            for (dot, [a, b, c, d]) in dots.iter_mut().zip(totals) {
                *dot += simd.reduce_sum_f64s(simd.add_f64s(simd.add_f64s(a, b), simd.add_f64s(c, d)));
            }
            dots
        }
    }

    pulp::Arch::new().dispatch(CentredDots(columns, vector))
}

/// Loads the leading `values` into a vector register of doubles.
#[inline(always)]
fn load_widened<S: Simd, T: Copy + Into<f64>>(simd: S, values: &[T]) -> S::f64s {
    let mut register = [simd.splat_f64s(0.0)];
    let lanes: &mut [f64] = pulp::bytemuck::cast_slice_mut(&mut register);
    for (lane, &value) in lanes.iter_mut().zip(&values[..S::F64_LANES]) {
        *lane = value.into();
    }
    register[0]
}

/// As [`compute_centred_dots`] for any number of columns. Four at once overlap more memory reads.
pub(crate) fn iter_centred_dots<T: Copy + Into<f64>>(
    columns: &[(&[T], f64)],
    vector: &[f64],
) -> impl Iterator<Item = f64> {
    let (batches, remainder) = columns.as_chunks::<4>();
    let remaining_dots = remainder.iter().map(|&column| compute_centred_dots([column], vector)[0]);
    batches.iter().flat_map(|&batch| compute_centred_dots(batch, vector)).chain(remaining_dots)
}

/// Σ aᵢ.
pub(crate) fn sum(a: &[f64]) -> f64 {
    sum_elementwise([a], |[a]| [a])[0]
}

/// Σ aᵢbᵢ.
#[inline]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    if a.len() < MIN_VECTORIZED_LENGTH {
        return a.iter().zip(b).map(|(a, b)| a * b).sum();
    }
    compute_centred_dots([(b, 0.0)], a)[0]
}

/// The Euclidean norm of `a`.
#[inline]
pub(crate) fn norm(a: &[f64]) -> f64 {
    match a {
        [only] => only.abs(),
        _ => dot(a, a).sqrt(),
    }
}

/// out += factor · x.
pub(crate) fn add_scaled<T: Copy + Into<f64>>(out: &mut [f64], factor: f64, x: &[T]) {
    update_converting(out, [x], move |out, [x]| out + factor * x);
}

/// The largest |aᵢ|, or 0 for no elements.
#[inline]
pub(crate) fn infinity_norm(a: &[f64]) -> f64 {
    if let [only] = a {
        return only.abs();
    }
    // Magnitudes order as their bit patterns do, and an integer maximum vectorises.
    f64::from_bits(run_vectorized(
        #[inline(always)]
        || a.iter().fold(0, |largest, a| a.abs().to_bits().max(largest)),
    ))
}

/// The larger of |a| and |b|. Unlike [`f64::max`], it propagates NaN, whose bit pattern is above every number's.
#[inline(always)]
pub(crate) fn max_magnitude(a: f64, b: f64) -> f64 {
    f64::from_bits(a.abs().to_bits().max(b.abs().to_bits()))
}

/// max(`value`, 0). Unlike [`f64::max`], it propagates NaN.
#[inline(always)]
pub(crate) fn positive_part(value: f64) -> f64 {
    if value < 0.0 { 0.0 } else { value }
}

/// out += Σ factor·x over the (factor, x) `terms`.
pub(crate) fn add_combination<'a>(out: &mut [f64], terms: impl IntoIterator<Item = (f64, &'a [f64])>) {
    add_centred(out, terms.into_iter().map(|(factor, x)| (factor, x, 0.0)));
}

/// out += Σ factor·(x − centre) over the (factor, x, centre) `terms`, four in each pass over `out`.
pub(crate) fn add_centred<'a, T: Copy + Into<f64> + 'a>(
    out: &mut [f64],
    terms: impl IntoIterator<Item = (f64, &'a [T], f64)>,
) {
    let (mut factors, mut slices, mut centres) = ([0.0; 4], [&[][..]; 4], [0.0; 4]);
    let mut pending_count = 0;
    for term in terms {
        (factors[pending_count], slices[pending_count], centres[pending_count]) = term;
        pending_count = (pending_count + 1) % 4;
        if pending_count == 0 {
            let ([a, b, c, d], [k, l, m, n]) = (factors, centres);
            update_converting(out, slices, move |out, [w, x, y, z]| {
                out + ((a * (w - k) + b * (x - l)) + (c * (y - m) + d * (z - n)))
            });
        }
    }
    for ((factor, x), centre) in factors.into_iter().zip(slices).zip(centres).take(pending_count) {
        update_converting(out, [x], move |out, [x]| out + factor * (x - centre));
    }
}

/// Calls `visit`(lane, row, value) for each entry of a sparse vector, four lanes at a time. The remainder is padded
/// with zeros, because most vectors are short and a mispredicted length costs more than the padding.
#[inline(always)]
pub(crate) fn visit_entries<T: Copy + Into<f64>>(
    rows: &[u32],
    values: &[T],
    mut visit: impl FnMut(usize, usize, f64),
) {
    const REMAINDER_MASKS: [[f64; 3]; 4] = [[0.0; 3], [1.0, 0.0, 0.0], [1.0, 1.0, 0.0], [1.0; 3]];
    let Some(last_index) = values.len().checked_sub(1) else { return };
    let rows = &rows[..values.len()];
    for (rows, values) in rows.as_chunks::<4>().0.iter().zip(values.as_chunks::<4>().0) {
        (0..4).for_each(|lane| visit(lane, rows[lane] as usize, values[lane].into()));
    }
    for (lane, mask) in REMAINDER_MASKS[values.len() % 4].into_iter().enumerate() {
        let index = last_index.saturating_sub(lane);
        visit(lane, rows[index] as usize, mask * values[index].into());
    }
}

/// Adds factor·valuesₖ to the element rowsₖ of `out`.
#[inline(always)]
pub(crate) fn add_scaled_sparse<T: Copy + Into<f64>>(
    out: &mut [f64],
    factor: f64,
    rows: &[u32],
    values: &[T],
) {
    visit_entries(rows, values, |_, row, value| out[row] += factor * value);
}

/// The product of a sparse vector with a dense one.
#[inline(always)]
pub(crate) fn sparse_dot<T: Copy + Into<f64>>(rows: &[u32], values: &[T], vector: &[f64]) -> f64 {
    let mut lanes = [0.0; 4];
    visit_entries(rows, values, |lane, row, value| lanes[lane] += value * vector[row]);
    (lanes[0] + lanes[1]) + (lanes[2] + lanes[3])
}
