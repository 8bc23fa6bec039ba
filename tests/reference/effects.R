# The numbers behind tests/analyses/test_effect_sentences.py and test_means.py, which hold them as constants.
# Run from the top folder. It needs emmeans and sandwich.
library(emmeans)
options(digits = 9, width = 200)

i <- 1:240
noise <- sin(i^2)
d <- data.frame(x = (i * 37) %% 101, z = 1 + (i * 11) %% 47, g = c("a", "b", "c")[i %% 3 + 1], flag = (i %/% 7) %% 2,
                day = 18000 + 5 * i, noise)
d$rare <- ifelse(i <= 3, "odd", d$g)
d <- within(d, {
  line <- 5000 + 30 * x - 200 * z + 400 * (g == "b") + 900 * (i <= 3) + 150 * flag + 500 * noise
  growth <- exp(3 + 0.003 * x - 0.5 * log(z) + 0.9 * (g == "c") + 0.0002 * (day - 18000) + 0.1 * noise)
  hill <- 100 - (x - 60)^2 / 50 + 5 * noise
  bend <- x^2 / 50 + 5 * noise
  wave <- 10 * sin(x / 12) + noise
  mixed <- x * (1 - 1.5 * (g == "c")) + 10 * noise
})

# The change in the average prediction from one setting to another, with its interval.
change <- function(formula, from, to, critical = qt(0.975, m$df.residual), se = "const", undo = identity) {
  m <- lm(formula, d)
  average <- function(setting) {
    d[names(setting)] <- setting
    colMeans(model.matrix(terms(m), model.frame(terms(m), d, xlev = m$xlevels)))
  }
  h <- average(to) - average(from)
  error <- sqrt(drop(h %*% sandwich::vcovHC(m, type = se) %*% h))
  cat(format(formula), ":", names(to), ":", signif(undo(sum(h * coef(m)) + c(0, -1, 1) * critical * error), 5), "\n")
}
percent <- function(x) 100 * expm1(x)
tukey <- function(df) qtukey(0.95, 3, df) / sqrt(2)
scheffe <- function(k, df) sqrt(k * qf(0.95, k, df))

change(line ~ x + z + g + flag, list(x = 0), list(x = 10))
change(line ~ x + z + g + flag, list(x = 0), list(x = 10), se = "HC3")
change(line ~ x + z + g + flag, list(z = 0), list(z = 10))
change(line ~ x + z + g + flag, list(flag = 0), list(flag = 1))
change(line ~ x + z + rare, list(rare = "a"), list(rare = "b"), tukey(234))
change(line ~ x + z + rare, list(rare = "c"), list(rare = "b"), tukey(234))
change(sqrt(growth) ~ x + log(z) + g, list(z = 1), list(z = 1.1))
f <- log(growth) ~ x + log(z) + g + day
change(f, list(x = 0), list(x = 10), undo = percent)
change(f, list(z = 1), list(z = 1.1), undo = percent)
change(f, list(day = 0), list(day = 365.25), undo = percent)
change(f, list(g = "a"), list(g = "c"), tukey(234), undo = percent)
change(f, list(g = "b"), list(g = "c"), tukey(234), undo = percent)
change(hill ~ x + I(x^2) + z, list(z = 0), list(z = 10))
change(hill ~ x + I(x^2) + z, list(x = 5), list(x = 60), scheffe(2, 236))
change(I(-hill) ~ poly(x, 2), list(x = 5), list(x = 60), scheffe(2, 237))
change(bend ~ splines::ns(x, 3), list(x = 5), list(x = 95))
change(wave ~ poly(x, 6), list(x = 20), list(x = 55), qt(1 - 0.025 / choose(19, 2), 233))
change(mixed ~ x * g, list(x = 0, g = "c"), list(x = 10, g = "c"))
change(mixed ~ x * g, list(x = 0, g = "a"), list(x = 10, g = "a"))
change(mixed ~ x * g, list(x = 0, g = "b"), list(x = 10, g = "b"))
change(line ~ poly(day, 2) + x + z, list(day = 18078), list(day = 19113))
d$near <- (d$g == "c") + 0.003 * cos(i)
change(line ~ x + z + g + near, list(g = "a"), list(g = "b"), tukey(234))
change(line ~ x * z, list(x = 0), list(x = 10))

# The same for a transformed response, which is undone in each row. The gradient is taken numerically.
undone <- function(formula, undo, from, to, critical = qt(0.975, m$df.residual)) {
  m <- lm(formula, d)
  columns <- function(rows) model.matrix(terms(m), model.frame(terms(m), rows, xlev = m$xlevels))
  gap <- function(b) mean(undo(columns(to) %*% b)) - mean(undo(columns(from) %*% b))
  h <- apply(diag(1e-7, length(coef(m))), 1, function(step) (gap(coef(m) + step) - gap(coef(m) - step)) / 2e-7)
  cat(format(formula), ":", signif(gap(coef(m)) + c(0, -1, 1) * critical * sqrt(drop(h %*% vcov(m) %*% h)), 5), "\n")
}
square <- function(root) root^2
undone(sqrt(growth) ~ x + log(z) + g, square, d, transform(d, z = 1.1 * z))
undone(sqrt(growth) ~ x + log(z) + g, square, transform(d, g = "a"), transform(d, g = "c"), tukey(235))
undone(log(growth + 1) ~ x, expm1, d, transform(d, x = x + 10))
undone(I(hill^2) ~ x, sqrt, d, transform(d, x = x + 10))
for (level in c("a", "b", "c")) {
  undone(sqrt(mixed + 100) ~ x * g, square, transform(d, g = level), transform(d, g = level, x = x + 10))
}
change(I(-line) ~ x + z + g + flag, list(flag = 0), list(flag = 1))

p <- read.csv("resources/examples/prestige.csv", na.strings = c("", "NA"), stringsAsFactors = TRUE)
p <- na.omit(p)
means <- emmeans(lm(log(income) ~ type * education + log(prestige), p), "type", type = "response")
print(as.data.frame(means))
print(as.data.frame(summary(contrast(means, "revpairwise"), infer = TRUE)))
means <- emmeans(lm(prestige ~ type + education, p), "type")
print(as.data.frame(summary(contrast(means, "trt.vs.ctrl", ref = 3), adjust = "mvt", infer = TRUE)))
print(as.data.frame(emmeans(lm(line ~ g * factor(flag) + poly(x, 2), d, weights = z), c("g", "flag"))))
print(ptukey(sqrt(2) * c(1, 3, 5), 28, 12, lower.tail = FALSE))
