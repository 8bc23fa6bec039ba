# The numbers behind tests/analyses/test_chance_answers.py and test_chance_effects.py, which hold them as constants.
# It needs emmeans, MASS and pROC.
library(emmeans)
options(digits = 7, width = 200)

i <- 1:240
u <- ((7919 * i^2 + 104729 * i) %% 1009 + 0.5) / 1009
d <- data.frame(x = (i * 37) %% 101, z = 1 + (i * 11) %% 47, g = c("a", "b", "c")[i %% 3 + 1], hours = 1 + i %% 5)
d <- within(d, {
  left <- u < plogis(-2.5 + 0.03 * x + 1.2 * (g == "c") - 0.02 * z)
  crossed <- u < plogis((x - 50) * ifelse(g == "c", -0.05, 0.05))
  claims <- floor(-log(u) * hours * exp(0.015 * x + 0.7 * (g == "b") - 1))
})
closely <- glm.control(epsilon = 1e-12, maxit = 100)
logistic <- function(formula, rows = d) glm(formula, binomial, rows, control = closely)

# The change in the average prediction between two versions of the table, with its interval and the ratio.
change <- function(m, from, to, critical = qnorm(0.975)) {
  columns <- function(rows) model.matrix(terms(m), model.frame(terms(m), rows, xlev = m$xlevels))
  average <- function(rows) mean(predict(m, rows, type = "response"))
  gradient <- function(rows) colMeans(columns(rows) * family(m)$mu.eta(predict(m, rows)))
  h <- gradient(to) - gradient(from)
  limits <- average(to) - average(from) + c(0, -1, 1) * critical * sqrt(drop(h %*% vcov(m) %*% h))
  cat(format(formula(m)), ":", limits, " ratio", exp(mean(predict(m, to) - predict(m, from))), "\n")
}
tukey <- qtukey(0.95, 3, Inf) / sqrt(2)

m <- logistic(left ~ x + g + z)
change(m, d, transform(d, x = x + 10))
change(m, d, transform(d, z = z + 10))
for (low in c("a", "b")) change(m, transform(d, g = low), transform(d, g = "c"), tukey)
print(sapply(c("a", "b", "c"), function(level) mean(predict(m, transform(d, g = level), type = "response"))))
print(emmeans(m, "g", type = "response"))
print(summary(pairs(emmeans(m, "g", type = "response"), reverse = TRUE), infer = TRUE), digits = 7)
print(summary(contrast(emmeans(m, "g"), "trt.vs.ctrl", adjust = "mvt")), digits = 4)

crossed <- logistic(crossed ~ x * g)
for (level in c("a", "b", "c")) change(crossed, transform(d, g = level), transform(d, g = level, x = x + 10))
print(anova(logistic(crossed ~ x + g), crossed, test = "Chisq"))
print(exp(coef(crossed)["x"] + c(0, coef(crossed)[c("x:gb", "x:gc")])))
print(exp(c(coef(logistic(left ~ x))["x"], coef(logistic(left ~ x + g))["x"], confint.default(logistic(left ~ x))["x", ])))

counts <- MASS::glm.nb(claims ~ x + g, d, control = closely)
change(counts, d, transform(d, x = x + 10))
rates <- MASS::glm.nb(claims ~ x + g + offset(log(hours)), d, control = closely)
print(exp(10 * c(coef(rates)["x"], confint.default(rates)["x", ])))
print(as.data.frame(emmeans(rates, "g", type = "response", offset = mean(log(d$hours)))), digits = 7)
poisson <- glm(claims ~ x + g, poisson, d)
cat("dispersion", sum(resid(poisson, "pearson")^2) / poisson$df.residual, "zeros", sum(d$claims == 0),
    sum(exp(-fitted(poisson))), "\n")

# Shapley shares of two variables, with theta held.
left_over <- function(formula) deviance(glm(formula, MASS::negative.binomial(rates$theta), d, control = closely))
explained <- 1 - sapply(c("x", "g", "x + g"), function(terms) {
  left_over(as.formula(paste("claims ~ offset(log(hours)) +", terms)))
}) / left_over(claims ~ offset(log(hours)))
print(c(x = explained[[1]] + explained[[3]] - explained[[2]], g = explained[[2]] + explained[[3]] - explained[[1]]) / 2)

# Held-out chances, in the folds that the Summary deals.
fold <- strsplit(paste0(
  "34579197807558968454576520650512102589849345442972833280956717688070687012221002",
  "44575468263447182567201388521209642519348398903284736492165741943106667366510580",
  "09708152601163759043062333387548780299830379821459179344636793106729151724193196"
), "")[[1]]
chance <- u
for (k in unique(fold)) {
  chance[fold == k] <- predict(logistic(left ~ x + g + z, d[fold != k, ]), d[fold == k, ], type = "response")
}
cat("auc", pROC::auc(d$left, chance, quiet = TRUE), "rate", mean(d$left), "top", mean(d$left[order(-chance)[1:48]]),
    "log loss", -mean(log(ifelse(d$left, chance, 1 - chance))), "brier", mean((d$left - chance)^2), "\n")
