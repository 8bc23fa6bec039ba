# ---- Searches ----

# Stepwise by a rule that step() does not have. Gives the SSE, or the deviance, after each move.
walk <- function(m, scope, direction, rule) {
  drops <- if (direction != "forward") drop.scope(terms(m), terms(scope$lower))
  adds <- if (direction != "backward") add.scope(terms(m), terms(scope$upper))
  moves <- c(sprintf(". ~ . - %s", drops), sprintf(". ~ . + %s", adds))
  tried <- lapply(moves, function(move) update(m, move))
  best <- if (length(tried)) rule(m, tried)
  if (length(best)) c(deviance(tried[[best]]), walk(tried[[best]], scope, direction, rule))
}

# The likelihood-ratio test of two nested models, in either order.
nested_ratio <- function(one, other) if (one$rank > other$rank) ratio_test(other, one) else ratio_test(one, other)

# Makes a rule for walk(): the place of the move that lowers a criterion most, if any does.
by_criterion <- function(name, describe) function(m, tried) {
  scores <- describe(tried)[[name]]
  if (min(scores) < describe(list(m))[[name]]) which.min(scores)
}

# Makes a rule for walk(): drop the weakest term above `leave`, or else add the strongest below `enter`.
by_p <- function(enter, leave, test) function(m, tried) {
  tests <- do.call(rbind, lapply(tried, test, m))
  ranks <- sapply(tried, function(each) each$rank)
  log_p <- if (inherits(m, "glm")) {
    pchisq(tests$chi2, tests$df, lower.tail = FALSE, log.p = TRUE)
  } else {
    pf(tests$f, tests$df, nobs(m) - pmax(ranks, m$rank), lower.tail = FALSE, log.p = TRUE)
  }
  worst <- which.max(ifelse(ranks < m$rank & log_p > log(leave), log_p, NA))
  if (length(worst)) worst else which.min(ifelse(ranks > m$rank & log_p < log(enter), log_p, NA))
}

# Every submodel that has the forced terms and at most `most` in all, ranked by MuMIn.
dredged <- function(m, forced, most, by) {
  suppressPackageStartupMessages(library(MuMIn))
  fixed <- if (length(forced)) in_order(setNames(nm = MuMIn::getAllTerms(m)), labels(terms(m))[forced])
  suppressMessages(do.call(dredge, list(quote(m), rank = by, fixed = unname(fixed), m.lim = c(0, most))))
}

# MuMIn writes b:a as a:b.
in_order <- function(values, names) {
  sorted <- function(names) sapply(strsplit(names, ":"), function(parts) paste(sort(parts), collapse = ":"))
  values[match(sorted(names), sorted(names(values)))]
}

# The criteria of submodels of m, from their SSE and their number of parameters.
scored <- function(size, sse, k, m) {
  n <- nobs(m)
  deviance <- -2 * as.numeric(logLik(m)) + n * log(sse / deviance(m))
  data.frame(size, sse, aic = deviance + 2 * k, aicc = deviance + 2 * k * n / (n - k - 1), bic = deviance + log(n) * k,
             cp = sse / sigma(m)^2 - n + 2 * (k - 1),
             adj_r2 = 1 - sse / (n - k + 1) / sigma(m)^2 * (1 - summary(m)$adj.r.squared))
}

# The number of terms in each model that MuMIn ranked.
dredged_sizes <- function(ranked) rowSums(!is.na(as.data.frame(ranked)[attr(ranked, "terms")])) - 1

# The criteria of the models that MuMIn ranked.
from_dredge <- function(ranked, m) {
  sse <- deviance(m) * exp(2 * (as.numeric(logLik(m)) - ranked$logLik) / nobs(m))
  scored(dredged_sizes(ranked), sse, ranked$df, m)
}

# The same for yes/no and count models.
dredged_likelihoods <- function(ranked, m) {
  n <- nobs(m)
  k <- ranked$df
  loglik <- as.numeric(ranked$logLik)
  data.frame(size = dredged_sizes(ranked), loglik, aic = 2 * k - 2 * loglik,
             aicc = 2 * k * n / (n - k - 1) - 2 * loglik, bic = log(n) * k - 2 * loglik)
}

# The criteria of the `top` best models of each size, by leaps, and of the smallest model.
from_leaps <- function(m, forced, most, top) {
  x <- model.matrix(m)[, -1]
  x <- x[, c(forced, setdiff(seq_len(ncol(x)), forced))]
  best <- summary(leaps::regsubsets(x, response_of(m), weights_of(m), nbest = top, nvmax = most, really.big = TRUE,
                                    force.in = if (length(forced)) seq_along(forced)))
  least <- lm.wfit(cbind(1, x[, seq_along(forced)]), response_of(m), weights_of(m))
  size <- c(length(forced), rowSums(best$which) - 1)
  scored(size, c(sum(least$weights * least$residuals^2), best$rss), size + 2, m)
}

# The `top` models of each size with the least SSE, or the highest likelihood.
best_of_sizes <- function(found, top) {
  found <- found[order(found$size, if (is.null(found$sse)) -found$loglik else found$sse), ]
  found[ave(found$size, found$size, FUN = seq_along) <= top, ]
}

# The model-averaged coefficients, in the order of m's.
averages <- function(ranked, m) {
  averaged <- MuMIn::model.avg(ranked)
  full <- in_order(coef(averaged, full = TRUE), names(coef(m)))
  conditional <- in_order(coef(averaged), names(coef(m)))
  list(full = full, conditional = conditional)
}
