# ---- One model ----

weights_of <- function(m) if (is.null(weights(m))) rep(1, nobs(m)) else weights(m)
response_of <- function(m) model.response(model.frame(m), "numeric") - (if (is.null(m$offset)) 0 else m$offset)
covariance <- function(m, se) if (se == "classical") vcov(m, complete = FALSE) else sandwich::vcovHC(m, type = se)
picking <- function(m, columns) diag(m$rank)[columns[!is.na(coef(m))], , drop = FALSE]

inference <- function(estimate, std_error, df, level) {
  t <- estimate / std_error
  margin <- qt((1 + level) / 2, df) * std_error
  data.frame(estimate, std_error, t, p = 2 * pt(-abs(t), df), ci_low = estimate - margin, ci_high = estimate + margin,
             row.names = NULL)
}

estimates <- function(m, se, level, term = m$assign) {
  std_error <- replace(coef(m), !is.na(coef(m)), sqrt(diag(covariance(m, se))))
  inference(coef(m), std_error, m$df.residual, level)[m$assign %in% term, ]
}

statistics <- function(models, full = models[[1]]) {
  do.call(rbind, lapply(models, function(m) {
    about <- summary(m)
    k <- m$rank + 1
    data.frame(
      k, df_residual = m$df.residual, sse = deviance(m), sigma = sigma(m), r2 = about$r.squared,
      adj_r2 = about$adj.r.squared, loglik = as.numeric(logLik(m)), aic = AIC(m), bic = BIC(m),
      aicc = if (nobs(m) > k + 1) AIC(m) + 2 * k * (k + 1) / (nobs(m) - k - 1) else NA,
      step_aic = extractAIC(m)[2],
      cp = deviance(m) / sigma(full)^2 - nobs(m) + 2 * m$rank
    )
  }))
}

support <- function(score) {
  delta <- score - min(score, Inf, na.rm = TRUE)
  data.frame(delta, weight = exp(-delta / 2) / sum(exp(-delta / 2), na.rm = TRUE))
}

wald <- function(m, se, factors, values = rep(0, nrow(factors))) {
  distinct <- with(qr(t(factors)), pivot[seq_len(rank)])
  factors <- factors[distinct, , drop = FALSE]
  spread <- factors %*% covariance(m, se) %*% t(factors)
  if (!all(is.finite(spread)) || !all(diag(spread) > 0) || rcond(cov2cor(spread)) < 1e-15) {
    return(data.frame(df = nrow(factors), f = NA, p = NA))
  }
  test <- car::linearHypothesis(m, factors, values[distinct], vcov. = covariance(m, se), singular.ok = TRUE, tol = 0)
  data.frame(df = test$Df[2], f = test$F[2], p = test[["Pr(>F)"]][2])
}

each_equation <- function(m, se, level, h) {
  factors <- h[, -ncol(h), drop = FALSE]
  estimate <- drop(h %*% c(coef(m, complete = FALSE), 1))
  inference(estimate, sqrt(rowSums(factors %*% covariance(m, se) * factors)), m$df.residual, level)
}

# The robust test of a term in the model without the `later` terms. Their columns are replaced by their residuals on
# all the others, so that the refit has the smaller model's coefficients and the whole model's residuals.
robust_test <- function(m, se, term, later) {
  x <- model.matrix(m)
  place <- order(m$assign %in% later, m$assign == term)
  place <- place[with(qr(x[, place, drop = FALSE] * sqrt(weights_of(m))), pivot[seq_len(rank)])]
  x <- x[, place, drop = FALSE]
  owner <- m$assign[place]
  if (!term %in% owner) return(data.frame(f = NA, p = NA))
  last <- owner %in% later
  if (any(last)) x[, last] <- lm.wfit(x[, !last, drop = FALSE], x[, last], weights_of(m))$residuals
  refit <- lm(response_of(m) ~ 0 + x, weights = weights_of(m))
  wald(refit, se, picking(refit, owner == term))[c("f", "p")]
}

squares <- function(m, type, se) {
  if (type == 3) {
    before <- options(contrasts = c("contr.sum", "contr.poly"))
    on.exit(options(before))
    m <- update(m)
  }
  table <- if (type == 1) anova(m) else car::Anova(m, type = type, singular.ok = TRUE)
  table <- table[match(labels(terms(m)), rownames(table)), ]
  out <- data.frame(df = table$Df, ss = table[["Sum Sq"]], f = table[["F value"]], p = table[["Pr(>F)"]])
  out[is.na(out$ss), c("df", "ss")] <- 0
  if (se != "classical") {
    holds <- attr(terms(m), "factors") > 0
    every <- seq_len(ncol(holds))
    containing <- function(term) setdiff(which(colSums(holds[holds[, term], , drop = FALSE]) == sum(holds[, term])), term)
    later <- function(term) switch(type, every[every > term], containing(term), integer())
    out[c("f", "p")] <- do.call(rbind, lapply(every, function(term) robust_test(m, se, term, later(term))))
  }
  out
}

inflation <- function(m) {
  gvif <- as.matrix(suppressMessages(car::vif(m)))[, 1]
  df <- tabulate(m$assign)
  data.frame(gvif, df, gvif_scaled = gvif^(1 / (2 * df)), vif = gvif^(1 / df))
}

influences <- function(m) {
  data.frame(fitted = fitted(m), residual = resid(m), leverage = hatvalues(m), standardized = rstandard(m),
             studentized = if (m$df.residual > 1) rstudent(m) else NA, cooks = cooks.distance(m))
}

as_check <- function(test) list(statistic = test$statistic, p = test$p.value)
shapiro_wilk <- function(m) as_check(shapiro.test(weighted.residuals(m)))

# Under 100 rows the p-value is exact. It is integrated here, since lmtest's own routine gives only four digits.
durbin_watson <- function(m) {
  statistic <- car::durbinWatsonTest(as.vector(weighted.residuals(m)))
  if (m$df.residual < 2) return(list(statistic = statistic, p = NA))
  root <- sqrt(weights_of(m))
  q <- qr.Q(qr(root * model.matrix(m)), complete = nobs(m) < 100)
  own <- seq_len(ncol(q)) <= m$rank
  if (nobs(m) >= 100) {
    return(as_check(lmtest::dwtest(I(root * response_of(m)) ~ 0 + q[, own], alternative = "two.sided")))
  }
  factors <- svd(diff(q[, !own]))$d^2 - statistic
  imhof <- Vectorize(function(u) sin(sum(atan(factors * u)) / 2) / u / prod(1 + (factors * u)^2)^0.25)
  list(statistic = statistic, p = 1 - 2 * abs(integrate(imhof, 0, Inf, rel.tol = 1e-9, subdivisions = 1000)$value) / pi)
}

# Of the weighted residuals, against the model's own columns and a constant.
breusch_pagan <- function(m) {
  x <- model.matrix(m)
  z <- cbind(1, x)
  z <- z[, with(qr(z), pivot[seq_len(rank)]), drop = FALSE]
  squared <- weighted.residuals(m)^2
  if (ncol(z) < 2 || sd(squared) < 1e-10 * mean(squared)) return(list(statistic = NA, p = NA))
  root <- sqrt(weights_of(m))
  as_check(lmtest::bptest(I(root * response_of(m)) ~ 0 + I(root * x), ~ 0 + z))
}

box_cox <- function(power, m) {
  y <- response_of(m)
  y_scaled <- y / exp(mean(log(y)))
  as.numeric(logLik(lm(car::bcPower(y_scaled, power) ~ model.matrix(m), weights = weights_of(m)))) - sum(log(y))
}

# The range is widened until the likelihood is below the interval's at both ends, or the powers run out of digits.
best_power <- function(m, level) {
  logs <- log(response_of(m))
  limits <- c(-1, 1) * pmax(25 / abs(range(logs - mean(logs))), 2)
  ends <- c(-2, 2)
  repeat {
    best <- optimize(box_cox, ends, m = m, maximum = TRUE, tol = 1e-7)
    above <- function(power) box_cox(power, m) - best$objective + qchisq(level, 1) / 2
    open <- sapply(ends, above) >= 0 & ends != limits
    if (!any(open)) break
    ends[open] <- pmin(pmax(2 * ends, limits[1]), limits[2])[open]
  }
  end <- function(edge) if (above(edge) >= 0) edge * Inf else uniroot(above, c(edge, best$maximum), tol = 1e-7)$root
  list(power = best$maximum, ci_low = end(ends[1]), ci_high = end(ends[2]))
}

predictions <- function(m, new, se, level) {
  fit <- predict(m, new)
  x <- model.matrix(delete.response(terms(m)), new, xlev = m$xlevels)[, !is.na(coef(m)), drop = FALSE]
  variance <- rowSums(x %*% covariance(m, se) * x)
  mean <- qt((1 + level) / 2, m$df.residual) * sqrt(variance)
  single <- qt((1 + level) / 2, m$df.residual) * sqrt(variance + sigma(m)^2 / new$.weight)
  data.frame(fit, ci_low = fit - mean, ci_high = fit + mean, pi_low = fit - single, pi_high = fit + single)
}

# ---- Several models ----

nested <- function(one, other, largest = if (one$rank > other$rank) one else other) {
  test <- anova(one, other, largest)[2, ]
  data.frame(df = abs(test$Df), ss = abs(test[["Sum of Sq"]]), f = test$F, p = test[["Pr(>F)"]])
}

# Tests the restrictions on the larger model's coefficients that give the smaller model.
nested_wald <- function(small, large, se) {
  columns <- function(m) model.matrix(m)[, !is.na(coef(m)), drop = FALSE]
  inner <- qr.solve(columns(large), cbind(columns(small), response_of(large) - response_of(small)))
  factors <- t(qr.Q(qr(inner[, seq_len(small$rank)]), complete = TRUE)[, (small$rank + 1):large$rank])
  wald(large, se, factors, drop(factors %*% inner[, ncol(inner)]))
}
