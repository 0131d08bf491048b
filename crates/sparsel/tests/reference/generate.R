# Simulates data.csv and writes glmnet's coefficients for it to glmnet.json.
# Run `Rscript generate.R` in this directory. It needs the packages glmnet and jsonlite.

library(glmnet)
set.seed(1)
# The tolerance and iteration limit of the outer loop for family objects, such as Gamma().
glmnet.control(epsnr = 2e-14, mxitnr = 1000)

row_count <- 60
features <- paste0("x", 1:6)

# Correlated columns with unequal means and scales, so that centring and standardising both matter.
z <- matrix(rnorm(row_count * 6), row_count) + 0.6 * rnorm(row_count)
x <- round(t(t(z) * c(1, 2, 0.5, 1, 3, 1) + c(0, 1, -1, 2, 0, 0.5)), 2)
colnames(x) <- features
signal <- drop(z %*% c(1, -0.8, 0.5, 0, 0, 0.2))
offset <- round(runif(row_count, -0.5, 0.5), 2)
utilities <- cbind(signal, z[, 4], 0) - log(rexp(3 * row_count))
data <- data.frame(
  x,
  weight = round(runif(row_count, 0.5, 2), 2),
  offset = offset,
  gaussian = round(3 + 2 * signal + rnorm(row_count), 2),
  binomial = rbinom(row_count, 1, plogis(signal)),
  multinomial = c("a", "b", "c")[max.col(utilities, "first")],
  poisson = rpois(row_count, exp(1 + signal / 2 + offset)),
  gamma = round(rgamma(row_count, shape = 4, scale = exp(1 + signal / 2) / 4), 2)
)
write.csv(data, "data.csv", quote = FALSE, row.names = FALSE)

# Returns a model for each lambda. Its coefficients, intercept first, are listed by class if there are several.
fit_case <- function(target, lambdas, family = target, ...) {
  fit <- glmnet(x, data[[target]], family = family, lambda = lambdas, thresh = 1e-14, ...)
  stopifnot(length(fit$lambda) == length(lambdas))
  lapply(seq_along(lambdas), function(index) {
    extract_column <- function(path) unname(path[, index])
    paths <- coef(fit)
    coefficients <- if (is.list(paths)) lapply(paths, extract_column) else extract_column(paths)
    list(lambda = lambdas[index], coefficients = coefficients)
  })
}

cases <- list(
  lasso = fit_case("gaussian", c(1, 0.2, 0.01)),
  elastic_net = fit_case("gaussian", c(1, 0.2, 0.01), alpha = 0.4),
  ridge = fit_case("gaussian", c(10, 0.5), alpha = 0),
  weights_and_penalty_factors = fit_case(
    "gaussian", c(0.5, 0.05),
    alpha = 0.7, weights = data$weight, penalty.factor = c(2, 0.5, 1, 0, 1, 3)
  ),
  non_negative = fit_case("gaussian", c(0.5, 0.01), lower.limits = 0),
  no_intercept = fit_case("gaussian", c(0.5, 0.05), intercept = FALSE),
  no_standardize = fit_case("gaussian", c(0.5, 0.05), alpha = 0.4, standardize = FALSE),
  binomial = fit_case("binomial", c(0.1, 0.03, 0.003)),
  multinomial = fit_case("multinomial", c(0.1, 0.02)),
  poisson_with_offset = fit_case("poisson", c(0.5, 0.1, 0.01), offset = data$offset),
  gamma = fit_case("gamma", c(0.2, 0.05, 0.005), family = Gamma(link = "log"))
)
reference <- list(glmnet_version = format(packageVersion("glmnet")), cases = cases)
jsonlite::write_json(reference, "glmnet.json", auto_unbox = TRUE, digits = 10, pretty = TRUE)
