# ---- One model ----

weights_of <- function(m) if (is.null(weights(m))) rep(1, nobs(m)) else weights(m)
response_of <- function(m) model.response(model.frame(m), "numeric") - (if (is.null(m$offset)) 0 else m$offset)
covariance <- function(m, se) if (se == "classical") vcov(m, complete = FALSE) else sandwich::vcovHC(m, type = se)
picking <- function(m, columns) diag(m$rank)[columns[!is.na(coef(m))], , drop = FALSE]

estimates <- function(m, se, level, term = m$assign) {
  estimate <- coef(m)
  std_error <- replace(estimate, !is.na(estimate), sqrt(diag(covariance(m, se))))
  t <- estimate / std_error
  margin <- qt((1 + level) / 2, m$df.residual) * std_error
  p <- 2 * pt(-abs(t), m$df.residual)
  data.frame(estimate, std_error, t, p, ci_low = estimate - margin, ci_high = estimate + margin,
             row.names = NULL)[m$assign %in% term, ]
}

statistics <- function(models, full = models[[1]]) {
  do.call(rbind, lapply(models, function(m) {
    about <- summary(m)
    k <- m$rank + 1
    data.frame(
      k, df_residual = m$df.residual, sse = deviance(m), sigma = sigma(m), r2 = about$r.squared,
      adj_r2 = about$adj.r.squared, loglik = as.numeric(logLik(m)), aic = AIC(m), bic = BIC(m),
      aicc = AIC(m) + 2 * k * (k + 1) / (nobs(m) - k - 1), step_aic = extractAIC(m)[2],
      cp = deviance(m) / sigma(full)^2 - nobs(m) + 2 * m$rank
    )
  }))
}

support <- function(score) {
  delta <- score - min(score)
  data.frame(delta, weight = exp(-delta / 2) / sum(exp(-delta / 2)))
}

wald <- function(m, se, factors, values = rep(0, nrow(factors))) {
  distinct <- with(qr(t(factors)), pivot[seq_len(rank)])
  test <- car::linearHypothesis(m, factors[distinct, , drop = FALSE], values[distinct],
                                vcov. = covariance(m, se), singular.ok = TRUE, tol = 0)[2, ]
  data.frame(df = test$Df, f = test$F, p = test[["Pr(>F)"]])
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
  if (se != "classical" && type == 1) {
    # What a term adds to the Wald statistic of the terms after it, as car does for Type II.
    from <- function(at) if (nrow(later <- picking(m, m$assign >= at))) with(wald(m, se, later), df * f) else 0
    out$f <- -diff(sapply(seq_len(nrow(out) + 1), from)) / out$df
    out$p <- pf(out$f, out$df, m$df.residual, lower.tail = FALSE)
  } else if (se != "classical") {
    robust <- suppressMessages(car::Anova(m, type = type, vcov. = covariance(m, se), singular.ok = TRUE))
    out[c("f", "p")] <- robust[labels(terms(m)), c("F", "Pr(>F)")]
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
             studentized = rstudent(m), cooks = cooks.distance(m))
}

as_check <- function(test) list(statistic = test$statistic, p = test$p.value)
shapiro_wilk <- function(m) as_check(shapiro.test(weighted.residuals(m)))
durbin_watson <- function(m) list(statistic = car::durbinWatsonTest(as.vector(weighted.residuals(m))))

# Of the weighted residuals, against the model's own columns and a constant.
breusch_pagan <- function(m) {
  x <- model.matrix(m)
  z <- cbind(1, x)
  z <- z[, with(qr(z), pivot[seq_len(rank)]), drop = FALSE]
  root <- sqrt(weights_of(m))
  as_check(lmtest::bptest(I(root * response_of(m)) ~ 0 + I(root * x), ~ 0 + z))
}

box_cox <- function(power, m) {
  y <- response_of(m)
  y_scaled <- y / exp(mean(log(y)))
  as.numeric(logLik(lm(car::bcPower(y_scaled, power) ~ model.matrix(m), weights = weights_of(m)))) - sum(log(y))
}

best_power <- function(m, level) {
  best <- optimize(box_cox, c(-2, 2), m = m, maximum = TRUE, tol = 1e-6)
  above <- function(power) box_cox(power, m) - best$objective + qchisq(level, 1) / 2
  end <- function(edge) if (above(edge) >= 0) edge else uniroot(above, c(edge, best$maximum), tol = 1e-6)$root
  list(power = best$maximum, ci_low = end(-2), ci_high = end(2))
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
