# Times one job in R, reading excluded: Rscript analyses_peers.R JOB FILE. Prints seconds and an answer to compare.
arguments <- commandArgs(trailingOnly = TRUE)
job <- arguments[1]
column_classes <- if (job == "ames") NA else "numeric"
table <- read.csv(arguments[2], stringsAsFactors = TRUE, colClasses = column_classes)
suppressMessages(library(car))

jobs <- list(
  tables = function() {
    model <- lm(y ~ ., table)
    summary(model)
    Anova(model)
    vif(model)
    deviance(model)
  },
  stepwise = function() {
    largest <- lm(y ~ ., table)
    deviance(step(largest, direction = "both", trace = 0))
  },
  ames = function() {
    smallest <- lm(log(Sale_Price) ~ 1, table)
    scope <- formula(terms(log(Sale_Price) ~ ., data = table))
    deviance(step(smallest, scope, k = log(nrow(table)), trace = 0))
  },
  diagnose = function() {
    model <- lm(y ~ ., table)
    rstudent(model)
    lmtest::bptest(model)
    max(cooks.distance(model))
  },
  robust = function() {
    model <- lm(y ~ ., table)
    tests <- lmtest::coeftest(model, sandwich::vcovHC(model, "HC3"))
    tests[2, "Std. Error"]
  },
  logistic = function() {
    deviance(glm(I(y > 2) ~ ., binomial, table))
  },
  bootstrap = function() {
    sizes <- replicate(1000, {
      drawn <- table[sample(nrow(table), replace = TRUE), ]
      selected <- step(lm(y ~ ., drawn), direction = "backward", trace = 0)
      selected$rank - 1
    })
    mean(sizes)
  }
)

seconds <- system.time(answer <- jobs[[job]]())[["elapsed"]]
cat(seconds, format(answer, digits = 12), "\n")
