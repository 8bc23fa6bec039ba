# Writes the values that tests/analyses/test_against_r.py and tests/design/test_formulas.py expect.
# From the top folder: Rscript tests/reference/expected.R   (needs car, lmtest, sandwich, MuMIn, leaps, jsonlite)
suppressMessages({
  library(car)
  library(lmtest)
  library(sandwich)
  library(MuMIn)
  library(jsonlite)
})

checks <- list()
data_file <- NULL

# Reads a data file, and makes it the one that the following commands are run on.
use <- function(path) {
  data_file <<- path
  read.csv(path, na.strings = c("", "NA"), stringsAsFactors = TRUE)
}

# Notes that a command of RegSel must give a table with these columns.
expect <- function(command, table, ...) {
  columns <- lapply(list(...), function(column) I(unname(column)))
  arguments <- c(command[1], data_file, command[-1])
  checks[[length(checks) + 1]] <<- list(command = I(arguments), table = table, columns = columns)
}

# Writes a JSON array with one item to a line.
write_items <- function(items, name) {
  lines <- sapply(items, toJSON, auto_unbox = TRUE, digits = I(12), na = "null")
  writeLines(c("[", paste(lines, collapse = ",\n"), "]"), file.path("tests/reference", name))
}

# ---- Inference, with and without weights, under each kind of standard error ----

all_rows <- use("resources/examples/prestige.csv")
d <- na.omit(all_rows)
same_rows <- c("--filter", "!is.na(type)")
main <- "prestige ~ education + log(income) * type + women"

for (weights_name in list(NULL, "census")) {
  w <- if (!is.null(weights_name)) d[[weights_name]]
  m <- lm(main, d, weights = w)
  for (se in c("classical", "HC0", "HC1", "HC2", "HC3")) {
    covariance <- function(model) if (se == "classical") vcov(model) else vcovHC(model, se)
    flags <- c("--se", se, if (!is.null(weights_name)) c("--weights", weights_name))

    tests <- coeftest(m, covariance(m))
    interval <- coefci(m, vcov. = covariance(m), level = .9)
    expect(c("fit", main, flags, "--level", .9), "coefficients", term = rownames(tests), estimate = tests[, 1],
           std_error = tests[, 2], p = tests[, 4], ci_low = interval[, 1], ci_high = interval[, 2])
    if (!se %in% c("classical", "HC3")) next

    about <- summary(m)
    overall <- waldtest(lm(prestige ~ 1, d, weights = w), m, vcov = covariance(m))
    expect(c("fit", main, flags), "summary", r2 = about$r.squared, adj_r2 = about$adj.r.squared, sigma = about$sigma,
           aic = AIC(m), aicc = AICc(m), bic = BIC(m), f = overall$F[2])

    # Type I: the coefficients of the orthogonalised columns.
    root <- if (is.null(w)) rep(1, nrow(d)) else sqrt(w)
    x <- model.matrix(m)
    q <- qr.Q(qr(root * x))
    orthogonal <- lm(root * d$prestige ~ 0 + q)
    wald_f <- function(model, tested) {
      linearHypothesis(model, diag(ncol(x))[tested, , drop = FALSE], vcov. = covariance(model))$F[2]
    }
    sequential <- sapply(1:5, function(term) wald_f(orthogonal, m$assign == term))
    expect(c("anova", main, flags), "anova", f = c(wald_f(m, m$assign > 0), sequential, NA, NA))

    # Type II: car's, once the products are orthogonal to the rest.
    type2 <- suppressMessages(Anova(m, vcov. = covariance(m)))
    if (se != "classical") {
      products <- resid(lm(x[, 7:8] ~ 0 + x[, 1:6], weights = w))
      apart <- lm(prestige ~ education + log(income) + type + women + products, d, weights = w)
      main_effects <- suppressMessages(Anova(apart, vcov. = covariance(apart)))
      in_product <- 2:3
      type2$F[in_product] <- main_effects$F[in_product]
      type2$`Pr(>F)`[in_product] <- main_effects$`Pr(>F)`[in_product]
    }
    expect(c("anova", main, flags, "--type", 2), "anova",
           term = rownames(type2), df = type2$Df, f = type2$F, p = type2$`Pr(>F)`)

    sum_coded <- lm(main, d, weights = w, contrasts = list(type = "contr.sum"))
    type3 <- suppressMessages(Anova(sum_coded, type = 3, vcov. = covariance(sum_coded)))[-1, ]
    expect(c("anova", main, flags, "--type", 3), "anova", term = rownames(type3), f = type3$F)

    smaller <- lm(prestige ~ education + type, d, weights = w)
    test <- waldtest(smaller, m, vcov = covariance(m))
    expect(c("compare", main, ". ~ education + type", flags), "tests",
           df = test$Df[2], f = test$F[2], p = test$`Pr(>F)`[2])

    equations <- c("typeprof = typewc", "2 women + education = 3")
    test <- linearHypothesis(m, equations, vcov. = covariance(m))
    expect(c("hypothesis", main, equations, flags), "test", df = 2, f = test$F[2], p = test$`Pr(>F)`[2])
    each <- rbind(
      deltaMethod(coef(m), "typeprof - typewc", covariance(m)),
      deltaMethod(coef(m), "2 * women + education - 3", covariance(m))
    )
    p <- sapply(equations, function(one) linearHypothesis(m, one, vcov. = covariance(m))$`Pr(>F)`[2])
    expect(c("hypothesis", main, equations, flags), "equations", estimate = each$Estimate, std_error = each$SE, p = p)
    test <- linearHypothesis(m, matchCoefs(m, ":"), vcov. = covariance(m))
    expect(c("hypothesis", main, "--interactions", flags), "test", df = 2, f = test$F[2])
  }
}

# ---- A weighted model ----

m <- lm(main, d, weights = census)
weighted <- c("--weights", "census")
type1 <- anova(m)
ss <- type1$`Sum Sq`
expect(c("anova", main, weighted), "anova",
       term = c("Regression", rownames(type1), "Total"), ss = c(sum(head(ss, -1)), ss, sum(ss)))
inflation <- suppressMessages(vif(m))
expect(c("vif", main, weighted), "vif",
       term = rownames(inflation), gvif = inflation[, 1], df = inflation[, 2], gvif_scaled = inflation[, 3])
expect(c("diagnose", main, weighted), "rows", row = as.integer(rownames(d)), fitted = fitted(m),
       leverage = hatvalues(m), studentized = rstudent(m), cooks = cooks.distance(m))
predicted <- predict(m, d, interval = "prediction", weights = d$census)
predicted <- predicted[match(rownames(all_rows), rownames(d)), ]
expect(c("predict", main, weighted, "--new", data_file), "predictions",
       fit = predicted[, "fit"], pi_high = predicted[, "upr"])

# ---- Checks of the assumptions ----

# lmtest's exact p-value has only four digits, so Imhof's integral supplies the rest.
durbin_watson_p <- function(m) {
  test <- dwtest(m, alternative = "two.sided")
  if (nobs(m) >= 100) return(test$p.value)
  residual_basis <- qr.Q(m$qr, complete = TRUE)[, -seq_len(m$rank)]
  factors <- svd(diff(residual_basis))$d^2 - test$statistic
  imhof <- Vectorize(function(u) sin(sum(atan(factors * u)) / 2) / u / prod(1 + (factors * u)^2)^0.25)
  p <- 1 - 2 * abs(integrate(imhof, 0, Inf, rel.tol = 1e-12)$value) / pi
  stopifnot(abs(p - test$p.value) < 1e-3)
  p
}

# The p-values of Breusch-Pagan, Shapiro-Wilk and Durbin-Watson.
assumption_p <- function(m, breusch_pagan = bptest(m)) {
  c(breusch_pagan$p.value, shapiro.test(resid(m))$p.value, durbin_watson_p(m))
}

m <- lm(main, d)
statistics <- c(bptest(m)$statistic, shapiro.test(resid(m))$statistic, dwtest(m)$statistic)
expect(c("diagnose", main), "checks", statistic = statistics, p = assumption_p(m))
m <- lm(prestige ~ 0 + income + women, d)
expect(c("diagnose", "prestige ~ 0 + income + women", same_rows), "checks",
       p = assumption_p(m, bptest(m, ~ income + women, data = d)))
m <- lm(prestige ~ education + income, all_rows)  # over 100 rows
expect(c("diagnose", "prestige ~ education + income"), "checks", p = assumption_p(m))

# ---- Standardised coefficients and condition indices ----

numeric_names <- c("prestige", "education", "income", "women")
z_scores <- d
z_scores[numeric_names] <- scale(d[numeric_names])
model <- "prestige ~ education * income + women * type + I(women^2)"
expect(c("fit", model, "--standardized"), "coefficients", standardized = c(NA, coef(lm(model, z_scores))[-1]))
m <- lm(scale(prestige) ~ scale(education) + scale(women), d)
expect(c("fit", "prestige ~ education + women", same_rows, "--standardized"), "coefficients",
       standardized = c(NA, coef(m)[-1]))
eigenvalues <- eigen(cor(d[c("education", "income", "women")]))$values
expect(c("vif", "prestige ~ education + income + women", same_rows), "conditioning",
       index = rev(sqrt(eigenvalues[1] / eigenvalues)))

# ---- Terms left out, and powers of the response ----

m <- lm(prestige ~ education + income + type, d)
added <- add1(m, ~ .^2 + women + census + I(education^2) + I(income^2), test = "F")
added$change <- added$AIC - added$AIC[1]
added <- added[-1, ]
added <- added[order(added$change), ]
p <- added$`Pr(>F)`
expect(c("additions", "prestige ~ education + income + type"), "additions", term = c(rownames(added), "type"),
       p = c(p, NA), p_adjusted = c(p.adjust(p, "holm"), NA), change = c(added$change, NA))

powers <- c(-2, -1, -.5, 0, .5, 1, 2)
loglik <- sapply(powers, function(power) {
  logLik(lm(bcPower(income, power) ~ education + type, d)) + (power - 1) * sum(log(d$income))
})
expect(c("boxcox", "log(income) ~ education + type"), "powers", power = powers, loglik = loglik)

# ---- Effects. A simple slope is the coefficient of a refit in which the moderator's value is the origin ----

slopes <- sapply(levels(d$type), function(level) {
  coef(summary(lm(prestige ~ women + education * relevel(type, level), d)))["education", ]
})
expect(c("effect", "prestige ~ women + education", "--of", "education", "--moderator", "type"), "slopes",
       estimate = slopes[1, ], std_error = slopes[2, ])

slopes <- sapply(quantile(d$women, c(.16, .5, .84), type = 1), function(at) {
  coef(summary(lm(prestige ~ type * I(women - at), d)))[2:3, 1:2]
})
expect(c("effect", "prestige ~ type", "--of", "type", "--moderator", "women"), "slopes",
       estimate = c(slopes[1:2, ]), std_error = c(slopes[3:4, ]))

typical <- mean(d$education) + c(-1, 0, 1) * sd(d$education)
by_education <- c(same_rows, "--of", "women", "--moderator", "education")
slopes <- sapply(typical, function(at) {
  coef(summary(lm(prestige ~ women * (I(education - at) + I((education - at)^2)), d)))["women", 1:2]
})
test <- anova(lm(prestige ~ women + poly(education, 2), d), lm(prestige ~ women * poly(education, 2), d))
for (model in c("prestige ~ women + poly(education, 2)", "prestige ~ women + education + I(education^2)")) {
  expect(c("effect", model, by_education), "slopes", estimate = slopes[1, ], std_error = slopes[2, ])
  expect(c("effect", model, by_education), "interaction", df = 2, f = test$F[2])
}
slopes <- sapply(typical, function(at) coef(summary(lm(prestige ~ women * log(education / at), d)))["women", 1:2])
expect(c("effect", "prestige ~ women + log(education)", by_education), "slopes",
       estimate = slopes[1, ], std_error = slopes[2, ])

total <- coef(lm(prestige ~ education + women, d))["education"]
direct <- coef(lm(prestige ~ education + women + income, d))["education"]
through_income <- c(same_rows, "--of", "education", "--mediator", "income", "--resamples", 50)
expect(c("effect", "prestige ~ education + women", through_income), "effects",
       estimate = c(total, direct, total - direct))

# ---- The profiler, equations and exclusions ----

model <- "log(income) ~ poly(education, 3) + scale(women) * type"
setting <- data.frame(education = 12, women = 30, type = "wc")
predicted <- predict(lm(model, all_rows), setting, interval = "confidence")
expect(c("profiler", model, "--at", "education", 12, "--at", "women", 30, "--at", "type", "wc"), "prediction",
       fit = predicted[1], ci_low = predicted[2], back_fit = exp(predicted[1]))

m <- lm(prestige ~ 0 + type + type:education, d)
expect(c("equations", "prestige ~ education * type"), "equations",
       `b:(Intercept)` = coef(m)[1:3], `b:education` = coef(m)[4:6])

remaining <- d[!rownames(d) %in% c(2, 24), ]
expect(c("exclusion", main, "--without", 2, "--without", 24), "exclusion",
       before = coef(lm(main, d)), after = coef(lm(main, remaining)))

# ---- Searches among factors and interactions ----

scope <- "prestige ~ (education + income + women) * type"
global <- lm(scope, d, na.action = "na.fail")
ranked <- suppressMessages(dredge(global))
expect(c("subsets", scope, "--top", 100), "ranking",
       k = ranked$df, score = ranked$AICc, weight = c(ranked$weight), loglik = ranked$logLik)
expect(c("subsets", scope), "importance", weight = sort(c(sw(ranked)), decreasing = TRUE))

m <- lm(prestige ~ education * type, d)
moves <- rbind(drop1(m, test = "F")[-1, ], add1(m, formula(global), test = "F")[-1, ])
moves <- moves[order(moves$AIC), ]
expect(c("moves", "prestige ~ education * type", "--scope", scope), "moves",
       term = rownames(moves), sse = moves$RSS, p = moves$`Pr(>F)`, step_aic = moves$AIC)

# ---- Searches among numbers, and their validation ----

d <- use("tests/datasets/uscrime.csv")
scope <- "log(y) ~ ."
full <- lm(scope, d)
empty <- lm(log(y) ~ 1, d)
for (direction in c("forward", "backward", "both")) {
  for (by in c("aic", "bic")) {
    start <- if (direction == "backward") full else empty
    penalty <- if (by == "aic") 2 else log(nrow(d))
    path <- step(start, formula(full), direction = direction, k = penalty, trace = 0)$anova[-1, ]
    expect(c("stepwise", scope, "--direction", direction, "--by", by), "path",
           term = substring(path$Step, 3), sse = path$`Resid. Dev`)
  }
}
path <- step(lm(log(y) ~ Po2 + Time + LF, d), formula(full), trace = 0)$anova[-1, ]
expect(c("stepwise", scope, "--start", ". ~ Po2 + Time + LF"), "path", term = substring(path$Step, 3))

best <- summary(leaps::regsubsets(log(y) ~ ., d, nvmax = 15))
empty_cp <- deviance(empty) / sigma(full)^2 - nrow(d) + 2
expect(c("sizes", scope), "sizes",
       sse = c(deviance(empty), best$rss), cp = c(empty_cp, best$cp), adj_r2 = c(0, best$adjr2))

forward <- summary(leaps::regsubsets(log(y) ~ ., d, nvmax = 15, method = "forward"))
whole_path <- c("stepwise", scope, "--direction", "forward", "--whole-path", "--by", "bic")
expect(whole_path, "path", sse = forward$rss)
expect(whole_path, "selected", term = names(which(forward$which[which.min(forward$bic), -1])))

# The error of a way of choosing a model, which is repeated without each row in turn.
leave_one_out_rmse <- function(choose) {
  errors <- sapply(seq_len(nrow(d)), function(out) {
    train <<- d[-out, ]  # global, where update() and step() look for it
    log(d$y[out]) - predict(choose(lm(log(y) ~ ., train)), d[out, ])
  })
  sqrt(mean(errors^2))
}

# The sum of the squared leave-one-out errors of one model.
press <- function(m) sum(rstandard(m, type = "predictive")^2)

mean_alone <- function(m) update(m, . ~ 1)
backward_by_bic <- function(m) step(m, direction = "backward", k = log(nobs(m)), trace = 0)
validate <- c("validate", scope, "--method", "backward", "--by", "bic", "--rivals", "stepwise")
expect(c(validate, "--split", "loo"), "error", procedure = c("mean", "full", "selected"),
       rmse = sapply(list(mean_alone, identity, backward_by_bic), leave_one_out_rmse))
expect(validate, "press", press = c(press(full), press(backward_by_bic(full))))

# ---- Exploring ----

r <- cor(d)[upper.tri(diag(ncol(d)))]
expect("correlations", "correlations", r = r[order(-abs(r))])
expect("summary", "variables", mean = colMeans(d), sd = sapply(d, sd), q1 = sapply(d, quantile, .25))

# ---- Factors in models that lack an intercept or a margin ----

d <- use("tests/datasets/moore.csv")
for (model in c("conformity ~ 0 + fcategory + partner.status", "conformity ~ fcategory:fscore + partner.status")) {
  m <- lm(model, d)
  without <- sapply(labels(terms(m)), function(term) deviance(update(m, paste(". ~ . -", term))))
  expect(c("anova", model, "--type", 2), "anova", ss = c(without - deviance(m), deviance(m)))
}
global <- lm(conformity ~ 0 + fcategory + partner.status + fscore, d, na.action = "na.fail")
ranked <- suppressMessages(dredge(global, rank = "AIC"))
expect(c("subsets", "conformity ~ 0 + fcategory + partner.status + fscore", "--by", "aic", "--top", nrow(ranked)),
       "ranking", score = ranked$AIC)

write_items(checks, "analyses.json")

# ---- The columns of random formulas ----

# The right side of a formula, nested to at most this depth.
random_terms <- function(depth) {
  if (depth == 0 || runif(1) < .15) return(sample(c("x", "z", "g", "h", "k"), 1))
  operator <- sample(c("+", "*", ":", "/", "-", "%in%", "^"), 1, prob = c(6, 3, 3, 2, 2, 1, 1))
  if (operator == "^") return(sprintf("(%s)^%d", random_terms(depth - 1), sample(2:3, 1)))
  pattern <- sample(c("(%s %s %s)", "%s %s %s"), 1)
  sprintf(pattern, random_terms(depth - 1), operator, random_terms(depth - 1))
}

set.seed(20)
grid <- expand.grid(g = c("a", "b", "c"), h = c("u", "v"), k = c("p", "q"))
grid[c("y", "x", "z")] <- 1:12
right_sides <- replicate(300, random_terms(3))
intercepts <- sample(c("", "- 1"), 300, TRUE, c(4, 1))
formulas <- unique(paste("y ~", right_sides, intercepts))
with_columns <- lapply(formulas, function(text) {
  columns <- colnames(model.matrix(as.formula(text), grid))
  list(text, I(as.character(columns)))
})
write_items(with_columns, "formulas.json")
