# Writes time.json: a made-up monthly series and panel, with what R finds in them. Run it in this folder.
suppressMessages({library(sandwich); library(lmtest)})
set.seed(16)
before <- function(x, k = 1) c(rep(NA, k), head(x, -k))
series <- function(n, level) {
  date <- seq(as.Date("2015-02-01"), by = "month", length.out = n) - 1
  x <- round(5 + as.numeric(arima.sim(list(ar = 0.5), n)), 2)
  y <- round(level + 0.1 * seq_len(n) + 2 * x + 3 * as.numeric(arima.sim(list(ar = 0.6), n)), 2)
  data.frame(date, x, y, w = sample(1:3, n, TRUE), count = rpois(n, exp(y / 20)))
}
one <- series(110, 30)
panel <- do.call(rbind, lapply(1:3, function(shop) cbind(shop = letters[shop], series(24, 30))))
month <- function(date) factor(month.abb[as.POSIXlt(date)$mon + 1], month.abb)
year <- function(date) as.POSIXlt(date)$year + 1900
errors <- function(covariance) unname(sqrt(diag(covariance)))
hac <- function(m) errors(NeweyWest(m, lag = floor(4 * (nobs(m) / 100)^(2 / 9)), prewhite = FALSE, adjust = TRUE))
figures <- function(test) unname(c(test$statistic, test$p.value))
checks <- function(m) list(
  durbin_watson = figures(dwtest(m, alternative = "two.sided", exact = nobs(m) < 100)), breusch_godfrey = figures(bgtest(m)))

seasonal <- lm(log(y) ~ month(date) + year(date) + before(x, 2) + I(x - before(x)), one)
plain <- lm(y ~ x + date, one)
pooled <- lm(y ~ x, panel)
lagged <- lm(y ~ before(y) + x, one)

# The forecast from the last row on, and its standard error by the delta method.
b <- coef(lagged); future_x <- c(5, 6, 4); value <- tail(one$y, 1); gradient <- 0; noise <- 0; ahead <- NULL
for (x in future_x) {
  gradient <- c(1, value, x) + b[2] * gradient
  value <- sum(b * c(1, value, x))
  noise <- sigma(lagged)^2 + b[2]^2 * noise
  margin <- qt(0.975, lagged$df.residual) * sqrt(drop(gradient %*% vcov(lagged) %*% gradient) + noise)
  ahead <- rbind(ahead, unname(c(value, value - margin, value + margin)))
}

# Serial errors by their definition, with whole matrices: the REML fit of the noise, and Satterthwaite's degrees of freedom.
# `influence` gives the estimates of a model with a random intercept, whose noise also has a level for each shop.
serial <- function(m, d, influence = NULL) {
  root <- sqrt(if (inherits(m, "glm")) m$weights else if (is.null(weights(m))) rep(1, nrow(d)) else weights(m))
  x <- root * model.matrix(m); e <- root * m$residuals; df <- nrow(x) - ncol(x)
  apart <- as.matrix(dist(as.integer(factor(d$date))))
  same <- if (is.null(d$shop)) diag(nrow(d)) else outer(d$shop, d$shop, "==")
  noise <- function(p) {
    rho <- tanh(c(p, 0)[2:3])
    (if (length(p) > 3) exp(p[4]) * same else 0) +
      exp(p[1]) * outer(root, root) * rho[1]^apart / (1 - rho[1]^2) + same * rho[2]^apart / (1 - rho[2]^2)
  }
  whitened <- function(p) {
    factor <- t(chol(noise(p))); fit <- qr(forwardsolve(factor, x))
    sse <- sum(qr.resid(fit, forwardsolve(factor, e))^2)
    list(sse = sse, deviance = df * log(sse) + 2 * sum(log(abs(c(diag(factor), diag(qr.R(fit)))))))
  }
  count <- 2 + !is.null(d$shop)
  if (is.null(influence)) influence <- qr.solve(x, diag(nrow(x))) else count <- 4
  variances <- function(p) whitened(p)$sse / df * diag(influence %*% noise(p) %*% t(influence))
  deviance <- function(p) whitened(p)$deviance
  best <- optim(rep(0.5, count), deviance, control = list(reltol = 1e-14, maxit = 5000))$par
  slopes <- numDeriv::jacobian(function(p) log(variances(p)), best)
  doubt <- rowSums(slopes %*% solve(optimHess(best, deviance)) * slopes)
  list(std_error = unname(sqrt(variances(best))), df = 1 / (1 / df + doubt))
}
noisy <- transform(one, y = y + 2 * count)
shocked <- transform(panel, y = round(y + 4 * sin(as.numeric(date) / 90) + 2 * cos(as.numeric(date)), 2))
levelled <- transform(shocked, y = y + 12 * (shop == "b") - 9 * (shop == "c"))
ratio <- lme4::getME(lme4::lmer(y ~ x + (1 | shop), levelled), "theta")^2
pulled <- t(solve(diag(72) + ratio * outer(levelled$shop, levelled$shop, "=="), model.matrix(~x, levelled)))
mixed <- serial(lm(y ~ x, levelled), levelled, solve(pulled %*% model.matrix(~x, levelled), pulled))
# nlme fits the same noise to one series, as an exponential correlation with a nugget.
noisy$t <- seq_len(nrow(noisy))
by_nlme <- nlme::gls(y ~ x + date, noisy, nlme::corExp(form = ~t, nugget = TRUE))
spread <- qr.solve(model.matrix(~ x + date, noisy), diag(nrow(noisy)))
nlme_errors <- errors(by_nlme$sigma^2 * spread %*% nlme::corMatrix(by_nlme$modelStruct$corStruct) %*% t(spread))

as_text <- function(d) paste(capture.output(write.csv(d[sample(nrow(d)), ], row.names = FALSE, quote = FALSE)), collapse = "\n")
jsonlite::write_json(list(
  one = as_text(one), panel = as_text(panel),
  seasonal = list(estimate = unname(coef(seasonal)), std_error = hac(seasonal)),
  weighted = hac(lm(y ~ x, one, weights = w)),
  poisson = hac(glm(count ~ x, poisson, one, control = list(epsilon = 1e-13))),
  panel_errors = errors(vcovPL(pooled, cluster = panel$shop, order.by = panel$date, lag = 2, adjust = TRUE)),
  serial = list(
    by_nlme = nlme_errors, noisy = serial(lm(y ~ x + date, noisy), noisy), panel = serial(lm(y ~ x, shocked), shocked),
    weighted = serial(lm(y ~ x, noisy, weights = w), noisy), poisson = serial(glm(count ~ x + date, poisson, one), one),
    mixed = mixed, shocked = as_text(shocked)),
  long = checks(plain), short = checks(lm(y ~ x + date, head(one, 40))),
  autocorrelations = acf(resid(plain), 3, plot = FALSE)$acf[-1],
  per_day = unname(coef(plain)[3]), ahead = ahead
), "time.json", auto_unbox = TRUE, digits = NA, pretty = TRUE)
