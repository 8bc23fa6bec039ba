# ---- Validation ----

# A row of leverage 1 cannot be predicted from the others.
press <- function(m) {
  if (any(hatvalues(m) > 1 - 1e-10)) return(NA_real_)
  sum(weights_of(m) * (resid(m) / (1 - hatvalues(m)))^2)
}

# The errors on the held-out rows: RMSE on the model's scale, and MAE and MAPE on the one that `undo` leads to.
# A column of `folds` for each repeat, with the fold that holds each row out, or 0 for none.
held_out <- function(m, folds, undo) {
  x <- estimable_columns(m)
  y <- response_of(m)
  w <- weights_of(m)
  modelled <- model.response(model.frame(m), "numeric")
  actual <- undo(modelled)
  sse <- absolute <- relative <- 0
  for (assignment in folds) {
    for (fold in setdiff(assignment, 0)) {
      out <- assignment == fold
      coefficients <- lm.wfit(x[!out, , drop = FALSE], y[!out], w[!out])$coefficients
      errors <- y[out] - x[out, , drop = FALSE] %*% coefficients
      sse <- sse + sum(w[out] * errors^2)
      misses <- abs(actual[out] - undo(modelled[out] - errors))
      absolute <- absolute + sum(w[out] * misses)
      relative <- relative + sum(w[out] * misses / abs(actual[out]))
    }
  }
  total <- sum(w * (folds > 0))
  data.frame(rmse = sqrt(sse / total), mae = absolute / total, mape = relative / total)
}
