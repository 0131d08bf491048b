//! A model's intercepts and coefficients, by name.

use super::Model;

/// The coefficient of one encoded column, in the data's units.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Coefficient<'a> {
    /// The encoded column, such as `area`, `town=Leeds` or `area^2`.
    pub name: String,
    /// The class whose linear predictor it belongs to, if each class has one.
    pub class: Option<&'a str>,
    /// The change in the linear predictor for one unit of the column.
    pub value: f64,
}

impl Model {
    /// The intercept, or for a multinomial target one for each of [`Target::classes`](super::Target::classes).
    pub fn intercepts(&self) -> &[f64] {
        &self.intercepts
    }

    /// The intercept, unless there is one per class.
    pub fn intercept(&self) -> Option<f64> {
        self.intercepts.as_array().map(|&[intercept]| intercept)
    }

    /// The intercept of `class` of a multinomial target.
    pub fn class_intercept(&self, class: &str) -> Option<f64> {
        self.find_response(class).map(|response| self.intercepts[response])
    }

    /// The coefficient of each encoded column of the selected features, class by class.
    pub fn coefficients(&self) -> impl Iterator<Item = Coefficient<'_>> {
        self.coefficients.iter().enumerate().flat_map(move |(response, values)| {
            let class = self.get_response_classes().get(response).map(String::as_str);
            self.list_encoded_names().zip(values).map(move |(name, &value)| Coefficient {
                name,
                class,
                value,
            })
        })
    }

    /// The coefficient of the encoded column `name`, unless it is not in the model or there is one per class.
    pub fn coefficient(&self, name: &str) -> Option<f64> {
        let [values] = self.coefficients.as_array()?;
        Some(values[self.find_encoded_column(name)?])
    }

    /// The coefficient of the encoded column `name` for `class` of a multinomial target.
    pub fn class_coefficient(&self, class: &str, name: &str) -> Option<f64> {
        Some(self.coefficients[self.find_response(class)?][self.find_encoded_column(name)?])
    }

    /// Returns the classes, if there is one linear predictor per class.
    fn get_response_classes(&self) -> &[String] {
        if self.target.family.spec().is_multiclass() { &self.target.classes } else { &[] }
    }

    fn find_response(&self, class: &str) -> Option<usize> {
        self.get_response_classes().iter().position(|other| other == class)
    }

    fn find_encoded_column(&self, name: &str) -> Option<usize> {
        self.list_encoded_names().position(|other| other == name)
    }

    fn list_encoded_names(&self) -> impl Iterator<Item = String> {
        let recipe = &self.recipe;
        recipe.terms.iter().flat_map(move |term| {
            (0..recipe.count_columns(term)).map(move |column| recipe.format_column_name(term, column))
        })
    }
}
