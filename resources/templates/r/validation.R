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

# The predictions of a yes/no or count model for some rows, from all the others.
predicted_without <- function(m, out) {
  x <- estimable_columns(m)
  y <- m$y
  given <- offset_of(m)
  w <- m$prior.weights
  if (inherits(m, "negbin")) {
    trained <- MASS::glm.nb(y ~ 0 + x + offset(given), weights = w, subset = !out, control = closely)
  } else {
    trained <- glm(y ~ 0 + x + offset(given), family(m), weights = w, subset = !out, control = closely)
  }
  eta <- drop(x[out, , drop = FALSE] %*% coef(trained)) + given[out]
  theta <- if (inherits(m, "negbin")) trained$theta else Inf
  data.frame(y = y[out], w = w[out], eta, mu = family(m)$linkinv(eta), theta)
}

# The scores of all held-out predictions together. `folds` is as for held_out().
held_out_likelihood <- function(m, folds) {
  in_repeat <- function(assignment) {
    do.call(rbind, lapply(setdiff(assignment, 0), function(fold) predicted_without(m, assignment == fold)))
  }
  with(do.call(rbind, lapply(folds, in_repeat)), {
    average <- function(values) weighted.mean(values, w)
    if (family(m)$family == "binomial") {
      data.frame(
        log_loss = -average(y * plogis(eta, log.p = TRUE) + (1 - y) * plogis(-eta, log.p = TRUE)),
        brier = average(y * (1 - mu)^2 + (1 - y) * mu^2),
        auc = area_under_roc(list(linear.predictors = eta, prior.weights = w, y = y))
      )
    } else {
      data.frame(
        log_loss = -average(dnbinom(y, theta, mu = mu, log = TRUE)),
        deviance = average(poisson()$dev.resids(y, mu, 1)),
        mae = average(abs(y - mu))
      )
    }
  })
}
