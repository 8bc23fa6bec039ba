# Writes the values that tests/analyses/test_against_r.py and tests/design/test_formulas.py expect.
# From the top folder: Rscript tests/reference/expected.R   (needs car, lmtest, sandwich, MuMIn, leaps, jsonlite)
suppressMessages({library(car); library(lmtest); library(sandwich); library(MuMIn); library(jsonlite)})
checks <- list(); file <- NULL
use <- function(path) { file <<- path; d <<- read.csv(path, na.strings = c("", "NA"), stringsAsFactors = TRUE) }
expect <- function(command, table, ...) {
  columns <- lapply(list(...), function(column) I(unname(column)))
  checks[[length(checks) + 1]] <<- list(command = I(c(command[1], file, command[-1])), table = table, columns = columns)
}
labels <- function(m) attr(terms(m), "term.labels")

use("resources/examples/prestige.csv"); d <- na.omit(d)
f <- "prestige ~ education + log(income) * type + women"
for (weights in list(NULL, "census")) for (se in c("classical", "HC0", "HC1", "HC2", "HC3")) {
  w <- if (!is.null(weights)) d[[weights]]; m <- lm(f, d, weights = w)
  V <- function(x) if (se == "classical") vcov(x) else vcovHC(x, se)
  o <- c("--se", se, if (!is.null(weights)) c("--weights", weights)); t <- coeftest(m, V(m)); ci <- coefci(m, vcov. = V(m), level = .9)
  expect(c("fit", f, o, "--level", .9), "coefficients", term = rownames(t), estimate = t[, 1], std_error = t[, 2], p = t[, 4], ci_low = ci[, 1], ci_high = ci[, 2])
  if (!se %in% c("classical", "HC3")) next
  s <- summary(m); null <- lm(prestige ~ 1, d, weights = w)
  expect(c("fit", f, o), "summary", r2 = s$r.squared, adj_r2 = s$adj.r.squared, sigma = s$sigma, aic = AIC(m), aicc = AICc(m), bic = BIC(m), f = waldtest(null, m, vcov = V(m))$F[2])
  # Type I: the coefficients of the orthogonalised columns. Type II: car's, once the products are orthogonal to the rest.
  root <- if (is.null(w)) rep(1, nrow(d)) else sqrt(w)
  x <- model.matrix(m)
  q <- qr.Q(qr(root * x))
  orthogonal <- lm(root * d$prestige ~ 0 + q)
  wald_f <- function(model, tested) linearHypothesis(model, diag(ncol(x))[tested, , drop = FALSE], vcov. = V(model))$F[2]
  sequential <- sapply(1:5, function(term) wald_f(orthogonal, m$assign == term))
  expect(c("anova", f, o), "anova", f = c(wald_f(m, m$assign > 0), sequential, NA, NA))
  products <- resid(lm(x[, 7:8] ~ 0 + x[, 1:6], weights = w))
  apart <- lm(prestige ~ education + log(income) + type + women + products, d, weights = w)
  main <- suppressMessages(Anova(apart, vcov. = V(apart)))
  a <- suppressMessages(Anova(m, vcov. = V(m)))
  if (se != "classical") {
    at <- 2:3  # the terms within the interaction
    a$F[at] <- main$F[at]
    a$`Pr(>F)`[at] <- main$`Pr(>F)`[at]
  }
  expect(c("anova", f, o, "--type", 2), "anova", term = rownames(a), df = a$Df, f = a$F, p = a$`Pr(>F)`)
  m3 <- lm(f, d, weights = w, contrasts = list(type = "contr.sum")); a <- suppressMessages(Anova(m3, type = 3, vcov. = V(m3)))[-1, ]
  expect(c("anova", f, o, "--type", 3), "anova", term = rownames(a), f = a$F)
  small <- lm(prestige ~ education + type, d, weights = w); a <- waldtest(small, m, vcov = V(m))
  expect(c("compare", f, ". ~ education + type", o), "tests", df = a$Df[2], f = a$F[2], p = a$`Pr(>F)`[2])
  h <- c("typeprof = typewc", "2 women + education = 3"); a <- linearHypothesis(m, h, vcov. = V(m))
  expect(c("hypothesis", f, h, o), "test", df = 2, f = a$F[2], p = a$`Pr(>F)`[2])
  each <- rbind(deltaMethod(coef(m), "typeprof - typewc", V(m)), deltaMethod(coef(m), "2 * women + education - 3", V(m)))
  p <- sapply(h, function(one) linearHypothesis(m, one, vcov. = V(m))$`Pr(>F)`[2])
  expect(c("hypothesis", f, h, o), "equations", estimate = each$Estimate, std_error = each$SE, p = p)
  a <- linearHypothesis(m, matchCoefs(m, ":"), vcov. = V(m))
  expect(c("hypothesis", f, "--interactions", o), "test", df = 2, f = a$F[2])
}
m <- lm(f, d, weights = census); o <- c("--weights", "census"); a <- anova(m)
expect(c("anova", f, o), "anova", term = c("Regression", rownames(a), "Total"), ss = c(sum(head(a$`Sum Sq`, -1)), a$`Sum Sq`, sum(a$`Sum Sq`)))
v <- suppressMessages(vif(m))
expect(c("vif", f, o), "vif", term = rownames(v), gvif = v[, 1], df = v[, 2], gvif_scaled = v[, 3])
expect(c("diagnose", f, o), "rows", row = as.integer(rownames(d)), fitted = fitted(m), leverage = hatvalues(m), studentized = rstudent(m), cooks = cooks.distance(m))
p <- predict(m, d, interval = "prediction", weights = d$census)
expect(c("predict", f, o, "--new", file), "predictions", fit = p[match(1:102, rownames(d)), 1], pi_high = p[match(1:102, rownames(d)), 3])
# lmtest's exact p-value has only four digits, so Imhof's integral supplies the rest.
serial <- function(m) {
  test <- dwtest(m, alternative = "two.sided")
  if (nobs(m) >= 100) return(test$p.value)
  factors <- svd(diff(qr.Q(m$qr, complete = TRUE)[, -seq_len(m$rank)]))$d^2 - test$statistic
  imhof <- Vectorize(function(u) sin(sum(atan(factors * u)) / 2) / u / prod(1 + (factors * u)^2)^0.25)
  p <- 1 - 2 * abs(integrate(imhof, 0, Inf, rel.tol = 1e-12)$value) / pi
  stopifnot(abs(p - test$p.value) < 1e-3)
  p
}
m <- lm(f, d); bp <- bptest(m); normal <- shapiro.test(resid(m))
expect(c("diagnose", f), "checks", statistic = c(bp$statistic, normal$statistic, dwtest(m)$statistic), p = c(bp$p.value, normal$p.value, serial(m)))
m <- lm(prestige ~ 0 + income + women, d); o <- c("--filter", "!is.na(type)")
expect(c("diagnose", "prestige ~ 0 + income + women", o), "checks", p = c(bptest(m, ~ income + women, data = d)$p.value, shapiro.test(resid(m))$p.value, serial(m)))
m <- lm(prestige ~ education + income, read.csv(file))  # over 100 rows
expect(c("diagnose", "prestige ~ education + income"), "checks", p = c(bptest(m)$p.value, shapiro.test(resid(m))$p.value, serial(m)))
z <- d
z[c("prestige", "education", "income", "women")] <- scale(d[c("prestige", "education", "income", "women")])
g <- "prestige ~ education * income + women * type + I(women^2)"
expect(c("fit", g, "--standardized"), "coefficients", standardized = c(NA, coef(lm(g, z))[-1]))
m <- lm(scale(prestige) ~ scale(education) + scale(women), d)
expect(c("fit", "prestige ~ education + women", o, "--standardized"), "coefficients", standardized = c(NA, coef(m)[-1]))
e <- eigen(cor(d[c("education", "income", "women")]))$values
expect(c("vif", "prestige ~ education + income + women", o), "conditioning", index = rev(sqrt(e[1] / e)))
m <- lm(prestige ~ education + income + type, d)
a <- add1(m, ~ .^2 + women + census + I(education^2) + I(income^2), test = "F"); a$change <- a$AIC - a$AIC[1]; a <- a[-1, ]; a <- a[order(a$change), ]
expect(c("additions", "prestige ~ education + income + type"), "additions", term = c(rownames(a), "type"), p = c(a$`Pr(>F)`, NA), p_adjusted = c(p.adjust(a$`Pr(>F)`, "holm"), NA), change = c(a$change, NA))
powers <- c(-2, -1, -.5, 0, .5, 1, 2)
fits <- sapply(powers, function(l) logLik(lm(bcPower(income, l) ~ education + type, d)) + (l - 1) * sum(log(d$income)))
expect(c("boxcox", "log(income) ~ education + type"), "powers", power = powers, loglik = fits)
slope <- function(level) coef(summary(lm(prestige ~ women + education * relevel(type, level), d)))["education", ]
s <- sapply(levels(d$type), slope)
expect(c("effect", "prestige ~ women + education", "--of", "education", "--moderator", "type"), "slopes", estimate = s[1, ], std_error = s[2, ])
s <- sapply(quantile(d$women, c(.16, .5, .84), type = 1), function(at) coef(summary(lm(prestige ~ type * I(women - at), d)))[2:3, 1:2])
expect(c("effect", "prestige ~ type", "--of", "type", "--moderator", "women"), "slopes", estimate = c(s[1:2, ]), std_error = c(s[3:4, ]))
spots <- mean(d$education) + c(-1, 0, 1) * sd(d$education)
s <- sapply(spots, function(at) coef(summary(lm(prestige ~ women * (I(education - at) + I((education - at)^2)), d)))["women", 1:2])
a <- anova(lm(prestige ~ women + poly(education, 2), d), lm(prestige ~ women * poly(education, 2), d))
for (g in c("prestige ~ women + poly(education, 2)", "prestige ~ women + education + I(education^2)")) {
  expect(c("effect", g, o, "--of", "women", "--moderator", "education"), "slopes", estimate = s[1, ], std_error = s[2, ])
  expect(c("effect", g, o, "--of", "women", "--moderator", "education"), "interaction", df = 2, f = a$F[2])
}
s <- sapply(spots, function(at) coef(summary(lm(prestige ~ women * log(education / at), d)))["women", 1:2])
expect(c("effect", "prestige ~ women + log(education)", o, "--of", "women", "--moderator", "education"), "slopes", estimate = s[1, ], std_error = s[2, ])
total <- coef(lm(prestige ~ education + women, d))[2]; direct <- coef(lm(prestige ~ education + women + income, d))[2]
expect(c("effect", "prestige ~ education + women", o, "--of", "education", "--mediator", "income", "--resamples", 50), "effects", estimate = c(total, direct, total - direct))
g <- "log(income) ~ poly(education, 3) + scale(women) * type"; all_rows <- read.csv(file, na.strings = "")
p <- predict(lm(g, all_rows), data.frame(education = 12, women = 30, type = "wc"), interval = "confidence")
expect(c("profiler", g, "--at", "education", 12, "--at", "women", 30, "--at", "type", "wc"), "prediction", fit = p[1], ci_low = p[2], back_fit = exp(p[1]))
m <- lm(prestige ~ 0 + type + type:education, d)
expect(c("equations", "prestige ~ education * type"), "equations", `b:(Intercept)` = coef(m)[1:3], `b:education` = coef(m)[4:6])
expect(c("exclusion", f, "--without", 2, "--without", 24), "exclusion", before = coef(lm(f, d)), after = coef(lm(f, d[!rownames(d) %in% c(2, 24), ])))

g <- "prestige ~ (education + income + women) * type"; global <- lm(g, d, na.action = "na.fail"); ranked <- suppressMessages(dredge(global))
expect(c("subsets", g, "--top", 100), "ranking", k = ranked$df, score = ranked$AICc, weight = c(ranked$weight), loglik = ranked$logLik)
expect(c("subsets", g), "importance", weight = sort(c(sw(ranked)), decreasing = TRUE))
m <- lm(prestige ~ education * type, d); drop <- drop1(m, test = "F")[-1, ]; add <- add1(m, formula(global), test = "F")[-1, ]
a <- rbind(drop, add); a <- a[order(a$AIC), ]
expect(c("moves", "prestige ~ education * type", "--scope", g), "moves", term = rownames(a), sse = a$RSS, p = a$`Pr(>F)`, step_aic = a$AIC)

use("tests/datasets/uscrime.csv"); f <- "log(y) ~ ."; full <- lm(f, d); empty <- lm(log(y) ~ 1, d)
for (direction in c("forward", "backward", "both")) for (by in c("aic", "bic")) {
  path <- step(if (direction == "backward") full else empty, formula(full), direction = direction, k = if (by == "aic") 2 else log(nrow(d)), trace = 0)$anova[-1, ]
  expect(c("stepwise", f, "--direction", direction, "--by", by), "path", term = substring(path$Step, 3), sse = path$`Resid. Dev`)
}
path <- step(lm(log(y) ~ Po2 + Time + LF, d), formula(full), trace = 0)$anova[-1, ]
expect(c("stepwise", f, "--start", ". ~ Po2 + Time + LF"), "path", term = substring(path$Step, 3))
s <- summary(leaps::regsubsets(log(y) ~ ., d, nvmax = 15))
expect(c("sizes", f), "sizes", sse = c(deviance(empty), s$rss), cp = c(deviance(empty) / sigma(full)^2 - 45, s$cp), adj_r2 = c(0, s$adjr2))
s <- summary(leaps::regsubsets(log(y) ~ ., d, nvmax = 15, method = "forward"))
expect(c("stepwise", f, "--direction", "forward", "--whole-path", "--by", "bic"), "path", sse = s$rss)
expect(c("stepwise", f, "--direction", "forward", "--whole-path", "--by", "bic"), "selected", term = names(which(s$which[which.min(s$bic), -1])))
held_out <- function(folds, choose) sqrt(mean(unlist(lapply(split(seq_len(nrow(d)), folds), function(out) {
  train <<- d[-out, ]; log(d$y[out]) - predict(choose(lm(log(y) ~ ., train)), d[out, ])
}))^2))
procedures <- list(function(m) update(m, . ~ 1), identity, function(m) step(m, direction = "backward", k = log(nobs(m)), trace = 0))
o <- c("--method", "backward", "--by", "bic", "--rivals", "stepwise")
expect(c("validate", f, o, "--split", "loo"), "error", procedure = c("mean", "full", "selected"), rmse = sapply(procedures, held_out, folds = seq_len(nrow(d))))
expect(c("validate", f, o), "press", press = sapply(procedures[2:3], function(choose) sum(rstandard(choose(full), type = "predictive")^2)))
r <- cor(d)[upper.tri(diag(16))]
expect("correlations", "correlations", r = r[order(-abs(r))])
expect("summary", "variables", mean = colMeans(d), sd = sapply(d, sd), q1 = sapply(d, quantile, .25))

use("tests/datasets/moore.csv")
for (g in c("conformity ~ 0 + fcategory + partner.status", "conformity ~ fcategory:fscore + partner.status")) {
  m <- lm(g, d); without <- sapply(labels(m), function(term) deviance(update(m, paste(". ~ . -", term))))
  expect(c("anova", g, "--type", 2), "anova", ss = c(without - deviance(m), deviance(m)))
}
ranked <- suppressMessages(dredge(lm(conformity ~ 0 + fcategory + partner.status + fscore, d, na.action = "na.fail"), rank = "AIC"))
expect(c("subsets", "conformity ~ 0 + fcategory + partner.status + fscore", "--by", "aic", "--top", nrow(ranked)), "ranking", score = ranked$AIC)
write_lines <- function(items, name) writeLines(c("[", paste(sapply(items, toJSON, auto_unbox = TRUE, digits = I(12), na = "null"), collapse = ",\n"), "]"), file.path("tests/reference", name))
write_lines(checks, "analyses.json")

set.seed(20)
random <- function(depth) {
  if (depth == 0 || runif(1) < .15) return(sample(c("x", "z", "g", "h", "k"), 1))
  sign <- sample(c("+", "*", ":", "/", "-", "%in%", "^"), 1, prob = c(6, 3, 3, 2, 2, 1, 1))
  if (sign == "^") sprintf("(%s)^%d", random(depth - 1), sample(2:3, 1)) else sprintf(sample(c("(%s %s %s)", "%s %s %s"), 1), random(depth - 1), sign, random(depth - 1))
}
grid <- expand.grid(g = c("a", "b", "c"), h = c("u", "v"), k = c("p", "q")); grid[c("y", "x", "z")] <- 1:12
formulas <- unique(paste("y ~", replicate(300, random(3)), sample(c("", "- 1"), 300, TRUE, c(4, 1))))
write_lines(lapply(formulas, function(f) list(f, I(as.character(colnames(model.matrix(as.formula(f), grid)))))), "formulas.json")
