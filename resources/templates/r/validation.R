# ---- Validation ----

# A row of leverage 1 cannot be predicted from the others.
press <- function(m) {
  if (any(hatvalues(m) > 1 - 1e-10)) return(NA_real_)
  sum(weights_of(m) * (resid(m) / (1 - hatvalues(m)))^2)
}

# For each fold, the rows that it tests and those that it trains on. `folds` has a column for each repeat, with the
# fold that holds each row out, or 0 for none. Forward in time, a fold trains on those before it alone.
sides_of <- function(folds, forward = FALSE) {
  in_repeat <- function(assignment) {
    lapply(setdiff(assignment, 0), function(fold) {
      list(out = assignment == fold, training = if (forward) assignment < fold else assignment != fold)
    })
  }
  unlist(lapply(folds, in_repeat), recursive = FALSE)
}

# Marks a plain model as one that is to be validated with a random intercept for `group`.
with_group <- function(m, group) {
  m$group <- group
  m
}

# Such a model, fitted to one side's training rows by maximum likelihood. It gives the linear predictor of the held-out
# rows, with the level of each group that training has. The columns are orthogonalised, as laplace() explains.
mixed_without <- function(m, side) {
  is_glm <- inherits(m, "glm")
  y <- if (is_glm) m$y else model.response(model.frame(m), "numeric")
  rows <- data.frame(y, given = offset_of(m), w = weights_of(m), group = m$group)
  rows$x <- qr.Q(qr(estimable_columns(m))) * sqrt(nrow(rows))
  training <- rows[side$training, ]
  model <- y ~ 0 + x + offset(given) + (1 | group)
  trained <- if (is_glm) {
    control <- lme4::glmerControl("bobyqa", tolPwrss = 1e-12, check.conv.singular = "ignore", check.scaleX = "ignore")
    lme4::glmer(model, training, family(m), control, weights = w)
  } else {
    lme4::lmer(model, training, REML = FALSE, lmer_closely(), weights = w)
  }
  unname(predict(trained, rows[side$out, ], allow.new.levels = TRUE))
}

# The errors on the held-out rows: RMSE on the model's scale, and MAE and MAPE on the one that `undo` leads to.
# `forecast` gives a side's predictions, less any offset, in place of the model.
held_out <- function(m, sides, undo, forecast = NULL) {
  w <- weights_of(m)
  modelled <- model.response(model.frame(m), "numeric")
  errors_of <- function(side) {
    if (!is.null(m$group)) return(modelled[side$out] - mixed_without(m, side))
    y <- response_of(m)
    if (!is.null(forecast)) return(y[side$out] - forecast(y, w, side))
    x <- estimable_columns(m)
    coefficients <- lm.wfit(x[side$training, , drop = FALSE], y[side$training], w[side$training])$coefficients
    y[side$out] - drop(x[side$out, , drop = FALSE] %*% coefficients)
  }
  actual <- undo(modelled)
  sse <- absolute <- relative <- total <- 0
  for (side in sides) {
    out <- side$out
    errors <- errors_of(side)
    sse <- sse + sum(w[out] * errors^2)
    misses <- abs(actual[out] - undo(modelled[out] - errors))
    absolute <- absolute + sum(w[out] * misses)
    relative <- relative + sum(w[out] * misses / abs(actual[out]))
    total <- total + sum(w[out])
  }
  data.frame(rmse = sqrt(sse / total), mae = absolute / total, mape = relative / total)
}

# A forecast that needs no model, for held_out(). It knows its own series up to the end of training, or up to `lag`
# periods before the row if that is later. Rows of one period count as their mean.
simple_forecast <- function(rule, series, period, lag = Inf, season = 1) {
  function(y, w, side) {
    level <- function(rows) weighted.mean(y[rows], w[rows])
    sapply(which(side$out), function(row) {
      own <- series == series[row]
      at <- function(time) level(own & period == time)
      ahead <- min(period[row] - max(period[side$training]), lag)
      known <- own & period <= period[row] - ahead
      if (rule == "group_mean") known <- own & side$training
      if (!any(known)) return(level(side$training))
      first <- min(period[known])
      last <- max(period[known])
      same <- period[row] - season * ceiling(ahead / season)
      switch(rule,
        group_mean = level(known),
        last = at(last),
        recent = mean(sapply(tail(sort(unique(period[known])), 6), at)),
        drift = at(last) + (at(last) - at(first)) / max(last - first, 1) * (period[row] - last),
        season = at(if (same %in% period[own]) same else last)
      )
    })
  }
}

# The predictions of a yes/no or count model for one side's held-out rows.
predicted_without <- function(m, side) {
  out <- side$out
  if (!is.null(m$group)) {
    eta <- mixed_without(m, side)
    return(data.frame(y = m$y[out], w = m$prior.weights[out], eta, mu = family(m)$linkinv(eta), theta = Inf))
  }
  x <- estimable_columns(m)
  y <- m$y
  given <- offset_of(m)
  w <- m$prior.weights
  if (inherits(m, "negbin")) {
    trained <- MASS::glm.nb(y ~ 0 + x + offset(given), weights = w, subset = side$training, control = closely)
  } else {
    trained <- glm(y ~ 0 + x + offset(given), family(m), weights = w, subset = side$training, control = closely)
  }
  eta <- drop(x[out, , drop = FALSE] %*% coef(trained)) + given[out]
  theta <- if (inherits(m, "negbin")) trained$theta else Inf
  data.frame(y = y[out], w = w[out], eta, mu = family(m)$linkinv(eta), theta)
}

# The scores of all held-out predictions together.
held_out_likelihood <- function(m, sides) {
  with(do.call(rbind, lapply(sides, predicted_without, m = m)), {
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
