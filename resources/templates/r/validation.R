# ---- Validation ----

# A row of leverage 1 cannot be predicted from the others.
press <- function(m) {
  if (any(hatvalues(m) > 1 - 1e-10)) return(NA_real_)
  sum(weights_of(m) * (resid(m) / (1 - hatvalues(m)))^2)
}

# A column of `folds` for each repeat, with the fold that holds each row out, or 0 for none.
held_out <- function(m, folds) {
  x <- model.matrix(m)[, !is.na(coef(m)), drop = FALSE]
  y <- response_of(m)
  w <- weights_of(m)
  squares <- 0
  for (fold in folds) for (out in lapply(setdiff(fold, 0), `==`, fold)) {
    trained <- lm.wfit(x[!out, , drop = FALSE], y[!out], w[!out])$coefficients
    squares <- squares + sum(w[out] * (y[out] - x[out, , drop = FALSE] %*% trained)^2)
  }
  sqrt(squares / sum(w * (folds > 0)))
}
