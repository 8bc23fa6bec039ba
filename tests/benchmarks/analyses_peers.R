# Times one job in R, reading excluded: Rscript analyses_peers.R JOB FILE. Prints seconds and an answer to compare.
arguments <- commandArgs(TRUE)
d <- read.csv(arguments[2], stringsAsFactors = TRUE, colClasses = if (!startsWith(arguments[1], "ames")) "numeric" else NA)
suppressMessages(library(car))
jobs <- list(
  tables = function() { m <- lm(y ~ ., d); summary(m); Anova(m); vif(m); deviance(m) },
  stepwise = function() deviance(step(lm(y ~ ., d), direction = "both", trace = 0)),
  ames = function() deviance(step(lm(log(Sale_Price) ~ 1, d), formula(terms(log(Sale_Price) ~ ., data = d)), k = log(nrow(d)), trace = 0)),
  diagnose = function() { m <- lm(y ~ ., d); rstudent(m); lmtest::bptest(m); max(cooks.distance(m)) },
  robust = function() lmtest::coeftest(m <- lm(y ~ ., d), sandwich::vcovHC(m, "HC3"))[2, 2],
  logistic = function() deviance(glm(I(y > 2) ~ ., binomial, d)),
  bootstrap = function() mean(replicate(1000, {
    drawn <- d[sample(nrow(d), replace = TRUE), ]
    step(lm(y ~ ., drawn), direction = "backward", trace = 0)$rank - 1
  })))
seconds <- system.time(answer <- jobs[[arguments[1]]]())[["elapsed"]]
cat(seconds, format(answer, digits = 12), "\n")
