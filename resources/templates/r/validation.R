# ---- Validation ----

# A row of leverage 1 cannot be predicted from the others.
press <- function(m) {
  if (any(hatvalues(m) > 1 - 1e-10)) return(NA_real_)
  sum(weights_of(m) * (resid(m) / (1 - hatvalues(m)))^2)
}

# The root mean squared error on the held-out rows.
# A column of `folds` for each repeat, with the fold that holds each row out, or 0 for none.
held_out <- function(m, folds) {
  x <- estimable_columns(m)
  y <- response_of(m)
  w <- weights_of(m)
  sse <- 0
  for (assignment in folds) {
    for (fold in setdiff(assignment, 0)) {
      out <- assignment == fold
      coefficients <- lm.wfit(x[!out, , drop = FALSE], y[!out], w[!out])$coefficients
      errors <- y[out] - x[out, , drop = FALSE] %*% coefficients
      sse <- sse + sum(w[out] * errors^2)
    }
  }
  sqrt(sse / sum(w * (folds > 0)))
}
