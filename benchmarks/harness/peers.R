# The R peers' worker. It responds to each job (see job.py) on standard input.
# Each peer does its untimed setup and returns the call to time.

suppressPackageStartupMessages(library(glmnet))

MAX_RUNS <- 50
FIRST_RUN_BUDGET_FACTOR <- 3

read_workload <- function(directory) {
  read <- function(name, type, size) {
    path <- file.path(directory, name)
    readBin(path, type, file.size(path) / size, size, endian = "little")
  }
  shape <- jsonlite::fromJSON(file.path(directory, "shape.json"))
  x <- read("values", "double", 8)
  if (file.exists(file.path(directory, "starts"))) {
    indices <- read("indices", "integer", 4)
    x <- Matrix::sparseMatrix(i = indices, p = read("starts", "integer", 4), x = x, dims = shape, index1 = FALSE)
  } else {
    dim(x) <- shape
  }
  list(x = x, y = read("y", "double", 8))
}

make_glmnet_arguments <- function(job) {
  alpha <- job$options$l1_ratio %||% as.numeric(job$options$method != "ridge")
  c(list(quote(x), quote(y), family = job$options$family, alpha = alpha), job$settings)
}

# Indicators, scaled so that glmnet's ridge penalty is the one on whole categories.
encode_indicators <- function(codes) {
  encode <- function(column) {
    frequencies <- tabulate(column + 1) / length(column)
    weight <- (sqrt(length(frequencies) - 1) + 2) / 3
    Matrix::sparseMatrix(seq_along(column), column + 1, x = 1 / sqrt(weight * frequencies[column + 1]))
  }
  do.call(cbind, apply(codes, 2, encode, simplify = FALSE))
}

peers <- list(
  glmnet = function(job, x, y) {
    arguments <- c(make_glmnet_arguments(job), list(lambda = job$options$lambdas))
    if (job$layout == "categories") {
      x <- encode_indicators(x)
    } else if (isFALSE(arguments$standardize)) {
      # The grid is for standardised columns, so it is rescaled to start at the unstandardised lambda_max.
      arguments$lambda <- arguments$lambda / arguments$lambda[1] * max(abs((y - mean(y)) %*% x)) / length(y)
    }
    if (is.null(job$folds)) {
      return(function() do.call("glmnet", arguments))
    }
    doParallel::registerDoParallel(cores = job$threads)
    arguments <- c(arguments, list(foldid = job$folds, relax = isTRUE(job$options$relax)))
    arguments$parallel <- arguments$parallel %||% TRUE
    function() do.call("cv.glmnet", arguments)
  },

  # 50 complementary pairs of half-samples, stratified by class. By default each path stops at the size that
  # bounds the expected number of false selections at one under a cutoff of 0.75.
  stability = function(job, x, y) {
    set.seed(1)
    family <- job$options$family %||% "gaussian"
    classes <- if (family %in% c("binomial", "multinomial")) y else 0 * y
    first_halves <- replicate(50, order(order(classes, runif(nrow(x)))) %% 2 == 0, simplify = FALSE)
    halves <- c(first_halves, lapply(first_halves, `!`))
    size <- job$options$max_size %||% floor(sqrt(ncol(x) / 2))
    limits <- list(dfmax = size, pmax = ncol(x))
    select_features <- function(rows) {
      fit <- glmnet(x[rows, ], y[rows], family, control = limits)
      last <- max(which(fit$df <= size))
      Reduce(`|`, lapply(c(fit$beta), function(beta) beta[, last] != 0))
    }
    function() Reduce(`+`, parallel::mclapply(halves, select_features, mc.cores = job$threads))
  },

  leaps = function(job, x, y) {
    method <- sub("best-subset", "exhaustive", job$options$method)
    x <- as.matrix(x)
    function() leaps::regsubsets(x, y, nvmax = job$options$max_size, method = method, really.big = TRUE)
  },

  # step supports only the AIC penalty for a multinomial model; stepAIC from MASS supports any.
  step = function(job, x, y) {
    table <- data.frame(as.matrix(x))
    if (job$layout == "categories") table[] <- lapply(table, factor)
    full <- reformulate(names(table), "y")
    table$y <- y
    direction <- sub("stepwise", "both", job$options$method)
    start <- list(if (direction == "backward") full else y ~ 1, data = table)
    family <- job$options$family %||% "gaussian"
    fit <- switch(family,
      gaussian = function() do.call("lm", start),
      multinomial = function() do.call(nnet::multinom, c(start, trace = FALSE)),
      function() do.call("glm", c(start, family = family))
    )
    search <- if (family == "multinomial") MASS::stepAIC else step
    size_penalty <- c(fit = 0, aic = 2, bic = log(length(y)))[[job$options$score]]
    steps <- job$options$max_size %||% 1000
    scope <- list(lower = ~1, upper = full)
    function() search(fit(), scope, direction = direction, k = size_penalty, steps = steps, trace = 0)
  }
)

# The deviance of each size of model that a search gives.
extract_losses <- function(fit) {
  if (inherits(fit, "regsubsets")) {
    setNames(as.list(fit$ress[, 1]), seq_len(nrow(fit$ress)) - 1)
  } else if (inherits(fit, c("lm", "multinom"))) {
    setNames(list(deviance(fit)), length(labels(terms(fit))))
  } else {
    setNames(list(), character())
  }
}

measure_best_time <- function(job, call) {
  force(call)
  timeout_seconds <- job$timeout_seconds %||% Inf
  times <- c()
  get_budget <- function() job$repeat_seconds * (if (length(times) < 2) FIRST_RUN_BUDGET_FACTOR else 1)
  while (sum(times) < get_budget() && length(times) < MAX_RUNS) {
    start <- Sys.time()
    fit <- try(silent = TRUE, {
      setTimeLimit(elapsed = timeout_seconds)
      suppressWarnings(call())
    })
    setTimeLimit()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
    if (max(times) >= timeout_seconds) {
      return(list(seconds = timeout_seconds, capped = TRUE))
    }
    if (inherits(fit, "try-error")) stop(fit)
  }
  list(seconds = min(times), losses = extract_losses(fit))
}

jobs <- file("stdin", "r")
while (length(line <- readLines(jobs, 1))) {
  job <- jsonlite::fromJSON(line)
  workload <- read_workload(job$workload)
  response <- if (job$solver == "grid") {
    list(lambdas = do.call("glmnet", make_glmnet_arguments(job), envir = list2env(workload))$lambda)
  } else {
    measure_best_time(job, peers[[job$solver]](job, workload$x, workload$y))
  }
  cat("\nresponse: ", jsonlite::toJSON(response, auto_unbox = TRUE, digits = I(17)), "\n", sep = "")
  flush(stdout())
}
