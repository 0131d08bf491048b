//! How the solver numbers its variables and blocks.
//!
//! Each response has one variable for each coordinate and then its intercept, and one block for each
//! feature and then its intercept's. Least squares leaves the intercept out, since centring solves it.

use super::Design;

/// The numbering for one design.
#[derive(Debug, Clone, Copy)]
pub(crate) struct VariableLayout {
    pub response_count: usize,
    pub coordinate_count: usize,
    pub feature_count: usize,
    pub fits_intercept: bool,
    /// Whether adding a constant to a variable in every response leaves the loss unchanged.
    pub is_shift_invariant: bool,
}

/// The variables of one response among a list of variables.
#[derive(Debug, Default, Clone)]
pub(crate) struct ResponseVariables {
    /// The index in the list of each of `coordinates`.
    pub positions: Vec<usize>,
    pub coordinates: Vec<u32>,
    /// The index in the list of the intercept.
    pub intercept_position: Option<usize>,
}

impl ResponseVariables {
    /// Whether this has the same coordinates as `other`, in the same order, and likewise an intercept.
    pub fn has_variables_of(&self, other: &Self) -> bool {
        self.coordinates == other.coordinates
            && self.intercept_position.is_some() == other.intercept_position.is_some()
    }

    /// The indices in the list of the coordinates, and then of the intercept.
    pub fn iter_positions(&self) -> impl Iterator<Item = usize> {
        self.positions.iter().copied().chain(self.intercept_position)
    }
}

impl VariableLayout {
    pub fn new(design: &Design) -> Self {
        let data = design.data();
        Self {
            response_count: data.loss.properties().response_count,
            coordinate_count: design.coordinate_count(),
            feature_count: data.features.len(),
            fits_intercept: data.has_intercept && !data.loss.properties().is_least_squares,
            is_shift_invariant: design.loss_properties().is_shift_invariant(),
        }
    }

    pub fn variable_count(self) -> usize {
        self.response_count * (self.coordinate_count + 1)
    }

    pub fn get_variable_index(self, response: usize, coordinate: usize) -> usize {
        response * (self.coordinate_count + 1) + coordinate
    }

    pub fn get_block_index(self, response: usize, feature: usize) -> usize {
        response * (self.feature_count + 1) + feature
    }

    /// The response of `variable`, and its coordinate unless it is an intercept.
    #[inline]
    pub fn locate_variable(self, variable: u32) -> (usize, Option<usize>) {
        let (variable, stride) = (variable as usize, self.coordinate_count + 1);
        let (response, coordinate) =
            if variable < stride { (0, variable) } else { (variable / stride, variable % stride) };
        (response, (coordinate < self.coordinate_count).then_some(coordinate))
    }

    /// The block that holds `variable`.
    pub fn get_block_of(self, design: &Design, variable: u32) -> usize {
        let (response, coordinate) = self.locate_variable(variable);
        self.get_block_index(
            response,
            coordinate.map_or(self.feature_count, |coordinate| design.get_feature_of(coordinate) as usize),
        )
    }

    /// The value of `variable` in `theta`, minus its mean over the classes if its block `is_free` in each. Adding a
    /// constant to such a coefficient in every class changes nothing.
    pub fn compute_identified_value(
        self,
        design: &Design,
        theta: &[f64],
        variable: u32,
        is_free: impl Fn(usize) -> bool,
    ) -> f64 {
        let value = theta[variable as usize];
        if !self.is_shift_invariant {
            return value;
        }
        let (_, Some(coordinate)) = self.locate_variable(variable) else { return value };
        let feature = design.get_feature_of(coordinate) as usize;
        let classes = 0..self.response_count;
        if !classes.clone().all(|class| is_free(self.get_block_index(class, feature))) {
            return value;
        }
        let class_sum: f64 = classes.map(|class| theta[self.get_variable_index(class, coordinate)]).sum();
        value - class_sum / self.response_count as f64
    }

    /// Groups `variables` by response.
    pub fn split_by_response(self, variables: &[u32]) -> Vec<ResponseVariables> {
        let mut by_response = vec![ResponseVariables::default(); self.response_count];
        for (position, &variable) in variables.iter().enumerate() {
            match self.locate_variable(variable) {
                (response, None) => by_response[response].intercept_position = Some(position),
                (response, Some(coordinate)) => {
                    by_response[response].positions.push(position);
                    by_response[response].coordinates.push(coordinate as u32);
                }
            }
        }
        by_response
    }
}
