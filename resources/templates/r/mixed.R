# ---- Models with a random intercept ----

# As `check`, to three digits, since lme4 searches for its estimates and takes their curvature numerically.
# An estimate is judged against its standard error, and a test or a criterion against 1.
check_roughly <- function(..., .what, .r, .withheld = list()) {
  failures_before <- length(failures)
  columns <- list(...)
  for (key in names(columns)) {
    theirs <- as.numeric(.r[[key]])
    size <- switch(key, estimate = , ci_low = , ci_high = abs(theirs) + .r$std_error,
                   group_sd = , level = , mean = , fit = , fitted = , residual = abs(theirs) + .r$unit,
                   t = , z = , f = , chi2 = , standardized = , statistic = abs(theirs) + 1, cooks = theirs + 0.01,
                   p = , group_p = , weight = , loglik = 1, aic = , aicc = , bic = , delta = 2, abs(theirs))
    check_column(.what, key, columns[[key]], theirs, 1e-3 * size, .withheld[[key]])
  }
  if (length(failures) == failures_before) cat("  ok", .what, "\n")
}

lmer_closely <- function() {
  lme4::lmerControl(optimizer = "bobyqa", optCtrl = list(rhoend = 1e-11), check.conv.singular = "ignore",
                    check.scaleX = "ignore", check.rankX = "silent.drop.cols")
}

# Some columns of a glm, refitted by glmer with a random intercept for `group`. They go in orthogonalised, since glmer
# loses digits on columns of unlike scales.
laplace <- function(plain, group, negbin = FALSE, columns = TRUE) {
  columns <- columns & !is.na(coef(plain))
  decomposition <- qr(model.matrix(plain)[, columns, drop = FALSE])
  rows <- data.frame(group, given = offset_of(plain), w = 1)
  rows$x <- qr.Q(decomposition) * sqrt(nrow(rows))
  rows$y <- unclass(model.response(model.frame(plain))) + 0
  if (!is.null(model.weights(model.frame(plain)))) rows$w <- model.weights(model.frame(plain))
  formula <- if (any(columns)) y ~ 0 + x + offset(given) + (1 | group) else y ~ 0 + offset(given) + (1 | group)
  control <- lme4::glmerControl(optimizer = "bobyqa", tolPwrss = 1e-12, optCtrl = list(rhoend = 1e-9, maxfun = 1e5),
                                check.conv.singular = "ignore", check.nobs.vs.nlev = "ignore", check.scaleX = "ignore",
                                calc.derivs = TRUE)
  fit_with <- function(family, ...) lme4::glmer(formula, rows, family, control, weights = w, ...)
  family <- family(plain)
  theta <- NA
  if (negbin) {
    loss <- function(log_theta) -logLik(fit_with(MASS::negative.binomial(exp(log_theta))))
    theta <- exp(optimize(loss, c(-5, 12), tol = 1e-4)$minimum)
    family <- MASS::negative.binomial(theta)
  }
  fit <- fit_with(family)
  m <- list(fit = fit, plain = plain, group = group, theta = theta, assign = plain$assign)
  if (any(columns)) {
    back <- solve(qr.R(decomposition)) * sqrt(nrow(rows))
    m$coefficients <- replace(NA * coef(plain), columns, back %*% lme4::fixef(fit))
    m$covariance <- back %*% laplace_covariance(fit) %*% t(back)
  }
  structure(m, class = "laplace")
}

# As vcov(), whose differences feel where glmer's inner loop stops, which can leave the errors 0.2% out.
laplace_covariance <- function(fit) {
  if (lme4::isSingular(fit)) return(as.matrix(vcov(fit)))
  best <- c(lme4::getME(fit, "theta"), lme4::fixef(fit))
  2 * solve(optimHess(best, laplace_deviance, fit = fit))[-1, -1, drop = FALSE]
}

# glmer's criterion at the groups' SD and the coefficients, with the groups' modes found to the last digits.
laplace_deviance <- function(parameters, fit) {
  parts <- lme4::getME(fit, c("X", "y", "offset", "u", "flist"))
  group <- parts$flist[[1]]
  family <- family(fit)
  w <- weights(fit)
  group_sd <- parameters[1]
  fixed <- drop(parts$X %*% parameters[-1]) + parts$offset
  modes <- as.numeric(parts$u)
  for (iteration in 1:200) {
    linear <- fixed + group_sd * modes[group]
    mu <- family$linkinv(linear)
    slope <- family$mu.eta(linear)
    pull <- w * slope / family$variance(mu)
    information <- 1 + group_sd^2 * c(rowsum(pull * slope, group))
    step <- (group_sd * c(rowsum(pull * (parts$y - mu), group)) - modes) / information
    if (max(abs(step)) < 1e-12) break
    modes <- modes + step
  }
  sum(family$dev.resids(parts$y, mu, w)) + sum(modes^2) + sum(log(information))
}

# lme4's own fit, or NULL for a model without a random intercept.
mixed_part <- function(m) if (inherits(m, "laplace")) m$fit else if (inherits(m, "merMod")) m

# By maximum likelihood, not REML.
full_likelihood <- function(m) {
  if (inherits(m, "merMod")) logLik(update(m, REML = FALSE)) else logLik(if (inherits(m, "laplace")) m$fit else m)
}

# A row of fit statistics for each model. `unit` is the size against which to judge a group's level.
mixed_statistics <- function(models) {
  do.call(rbind, lapply(models, function(m) {
    loglik <- full_likelihood(m)
    k <- attr(loglik, "df")
    n <- attr(loglik, "nobs")
    fit <- mixed_part(m)
    sigma <- if (inherits(m, c("laplace", "glm"))) NA else sigma(m)
    data.frame(
      group_sd = if (is.null(fit)) NA else sqrt(c(lme4::VarCorr(fit)[[1]])), sigma, unit = if (is.na(sigma)) 1 else sigma,
      theta = if (inherits(m, c("laplace", "negbin"))) m$theta else NA, loglik = c(loglik), aic = AIC(loglik),
      bic = BIC(loglik), aicc = if (n > k + 1) AIC(loglik) + 2 * k * (k + 1) / (n - k - 1) else NA
    )
  }))
}

# The highest first.
group_levels <- function(m) {
  level <- sort(lme4::ranef(mixed_part(m))[[1]][[1]], decreasing = TRUE)
  list(level = level, unit = sd(level))
}

# Each row of `h` holds the factors of the estimable coefficients, then a constant.
mixed_equations <- function(m, level, h) {
  factors <- h[, -ncol(h), drop = FALSE]
  if (inherits(m, "laplace")) {
    estimate <- drop(h %*% c(na.omit(coef(m)), 1))
    return(cbind(inference(estimate, sqrt(rowSums(factors %*% m$covariance * factors)), Inf, level), df = Inf))
  }
  each <- lmerTest::contest(m, factors, joint = FALSE)
  cbind(inference(each$Estimate + h[, ncol(h)], each[["Std. Error"]], each$df, level), df = each$df)
}

# The table of coefficients, with a blank row for each that is not estimable.
mixed_estimates <- function(m, level) {
  if (is.null(mixed_part(m))) return(cbind(estimates(m, "classical", level), df = df_of(m)))
  known <- !is.na(if (inherits(m, "laplace")) coef(m) else lme4::fixef(m, add.dropped = TRUE))
  mixed_equations(m, level, cbind(diag(sum(known)), 0))[ifelse(known, cumsum(known), NA), ]
}

# The test of all rows of `h` together.
mixed_wald <- function(m, h) {
  if (inherits(m, "laplace")) {
    h <- h[independent(t(h[, -ncol(h), drop = FALSE])), , drop = FALSE]
    factors <- h[, -ncol(h), drop = FALSE]
    departures <- h %*% c(na.omit(coef(m)), 1)
    chi2 <- sum(departures * solve(factors %*% m$covariance %*% t(factors), departures))
    return(data.frame(df = nrow(h), chi2, p = pchisq(chi2, nrow(h), lower.tail = FALSE)))
  }
  satterthwaite(lmerTest::contestMD(m, h[, -ncol(h), drop = FALSE], -h[, ncol(h)], eps = 1e-14))
}

satterthwaite <- function(table) {
  data.frame(df = table$NumDF, df_denominator = table$DenDF, f = table[["F value"]], p = table[["Pr(>F)"]])
}

# Where the larger model adds the random intercept, half of all samples estimate its variance at zero.
mixed_ratio_test <- function(small, large) {
  lesser <- full_likelihood(small)
  greater <- full_likelihood(large)
  df <- attr(greater, "df") - attr(lesser, "df")
  chi2 <- max(2 * c(greater - lesser), 0)
  at_edge <- is.null(mixed_part(small)) && !is.null(mixed_part(large))
  p <- mean(pchisq(chi2, if (at_edge) df - 0:1 else df, lower.tail = FALSE))
  data.frame(df, chi2, p = if (at_edge && chi2 < 1e-7) 1 else p)
}

# Against the same model without the random intercept.
grouping_test <- function(m) {
  if (inherits(m, "merMod")) {
    x <- lme4::getME(m, "X")
    y <- lme4::getME(m, "y") - lme4::getME(m, "offset")
    return(mixed_ratio_test(lm(if (ncol(x)) y ~ 0 + x else y ~ 0, weights = weights(m)), m))
  }
  plain <- m$plain
  if (!is.na(m$theta)) class(plain) <- c("negbin", class(plain))  # which has `refit` estimate theta
  mixed_ratio_test(if (is.na(m$theta)) plain else refit(plain, TRUE), m)
}

# A model from `laplace`, with only some of its estimable columns.
laplace_with <- function(m, kept) {
  if (all(kept)) return(m)
  laplace(m$plain, m$group, !is.na(m$theta), replace(!is.na(coef(m)), !is.na(coef(m)), kept))
}

# That the coefficients of some estimable columns are zero: by F for a number, and otherwise by likelihood ratio.
terms_test <- function(m, tested) {
  if (inherits(m, "laplace")) return(mixed_ratio_test(laplace_with(m, !tested), m))
  mixed_wald(m, cbind(diag(length(tested))[tested, , drop = FALSE], 0))
}

# A row for each term. In Type II, lmerTest does not take a factor to be contained in its product with a number, as car
# and RegSel do, so that type's hypotheses are written out.
mixed_anova <- function(m, type) {
  is_number <- inherits(m, "merMod")
  if (is_number && type != 2) return(satterthwaite(anova(m, type = type)))
  if (type == 3) {
    usual <- options(contrasts = c("contr.sum", "contr.poly"))
    on.exit(options(usual))
    m <- laplace(assigned(update(m$plain)), m$group, !is.na(m$theta))
  }
  owner <- term_of(m)
  do.call(rbind, lapply(seq_len(max(owner)), function(term) {
    later <- owner %in% terms_left_out(if (is_number) m else m$plain, type, term)
    if (!is_number) return(mixed_ratio_test(laplace_with(m, !later & owner != term), laplace_with(m, !later)))
    if (!any(later)) return(terms_test(m, owner == term))
    place <- order(later, owner == term)
    triangle <- qr.R(qr(lme4::getME(m, "X")[, place]))
    mixed_wald(m, cbind((triangle / diag(triangle))[owner[place] == term, order(place), drop = FALSE], 0))
  }))
}

# The inverse of the link.
mean_at <- function(m, linear) family(mixed_part(m))$linkinv(linear)

# `plain` has the same columns as `m`. new$.group_row is a row of `d` in the same group, or 0 for a new group.
mixed_predictions <- function(m, plain, new) {
  fit <- mixed_part(m)
  x <- model.matrix(delete.response(terms(plain)), new, xlev = plain$xlevels)[, !is.na(coef(plain)), drop = FALSE]
  given <- predict(plain, new) - x %*% na.omit(coef(plain))
  estimates <- if (inherits(m, "laplace")) na.omit(coef(m)) else lme4::fixef(m)
  level <- c(0, lme4::ranef(fit)[[1]][[1]][lme4::getME(fit, "flist")[[1]]])[new$.group_row + 1]
  list(fit = mean_at(m, drop(x %*% estimates + given + level)), unit = sd(fitted(fit)))
}

# As `adjusted_means`, for a group at the level of zero.
mixed_means <- function(m, level, h, base) {
  undo <- function(linear) if (is.na(base)) mean_at(m, linear) else base^linear
  found <- with(mixed_equations(m, level, h), data.frame(mean = undo(estimate), ci_low = undo(ci_low), ci_high = undo(ci_high)))
  cbind(found, unit = found$ci_high - found$ci_low, std_error = found$ci_high - found$ci_low)
}

# With the groups' levels in the fitted values. What lme4 calls studentised is the standardised residual.
mixed_influences <- function(m) {
  fit <- mixed_part(m)
  if (inherits(m, "laplace")) return(data.frame(fitted = fitted(fit), residual = resid(fit, "deviance"), unit = 1))
  data.frame(fitted = fitted(m), residual = resid(m, "response"), leverage = hatvalues(m), standardized = rstudent(m),
             cooks = cooks.distance(m), unit = sigma(m))
}

# Each residual less the mean of its group's earlier ones, over the SD of that difference. A group's first has none.
within_groups <- function(m, group) {
  w <- weights_of(m)
  residual <- resid(m, "response")
  before <- function(x) ave(x, group, FUN = cumsum) - x
  ifelse(duplicated(group), (residual - before(w * residual) / before(w)) / sqrt(1 / w + 1 / before(w)), NA)
}

shapiro_wilk_within <- function(m, group) as_check(shapiro.test(within_groups(m, group)))

breusch_pagan_within <- function(m, group) {
  regression <- lm(within_groups(m, group)^2 ~ model.matrix(m), na.action = na.omit)
  statistic <- nobs(regression) * summary(regression)$r.squared
  list(statistic = statistic, p = pchisq(statistic, regression$rank - 1, lower.tail = FALSE))
}

# Of the groups' levels, each over the SD that a group of its size has by chance.
shapiro_wilk_of_groups <- function(m, group) {
  levels <- as.data.frame(lme4::ranef(m))
  as_check(shapiro.test(levels$condval / sqrt(c(lme4::VarCorr(m)[[1]]) - levels$condsd^2)))
}

# The log-likelihood at one power of the response.
mixed_box_cox <- function(power, m) {
  y <- lme4::getME(m, "y")
  x <- lme4::getME(m, "X")
  group <- lme4::getME(m, "flist")[[1]]
  powered <- car::bcPower(y / exp(mean(log(y))), power)
  refit <- lme4::lmer(powered ~ 0 + x + (1 | group), weights = weights(m), REML = FALSE, control = lmer_closely())
  c(logLik(refit)) - sum(log(y))
}
