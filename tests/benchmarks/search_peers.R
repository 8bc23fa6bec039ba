# One peer on one table, for search.py: Rscript search_peers.R PEER FILE [FORMULA]
# Prints the seconds without reading, the number of models ranked, and the summed SSE of those that it reports.
arguments <- commandArgs(trailingOnly = TRUE)
peer <- arguments[1]
table <- read.csv(arguments[2], stringsAsFactors = TRUE)
options(na.action = "na.fail")

timed <- function(work) {
  seconds <- system.time(result <- work)[["elapsed"]]
  list(seconds = seconds, result = result)
}

report <- function(run, models, sse) {
  cat(run$seconds, models, sprintf("%.15g", sum(sse)), "\n")
}

if (peer == "dredge") {
  invisible(loadNamespace("MuMIn"))
  largest <- lm(as.formula(arguments[3]), table)
  run <- timed(suppressMessages(MuMIn::dredge(largest, rank = "AIC")))
  best <- MuMIn::get.models(run$result, 1:20)
  report(run, nrow(run$result), sapply(best, deviance))
} else if (peer == "step") {
  largest <- formula(terms(as.formula(arguments[3]), data = table))
  smallest <- lm(update(largest, . ~ 1), table)
  run <- timed(step(smallest, scope = largest, direction = "both", k = log(nrow(table)), trace = 0))
  report(run, 1, deviance(run$result))
} else {
  suppressMessages(library(lmSubsets))
  predictors <- as.matrix(table[setdiff(names(table), "y")])
  if (peer == "sizes") {
    run <- timed(lmSubsets(predictors, table$y, nbest = 1))
    report(run, ncol(predictors), deviance(run$result, size = 1 + seq_len(ncol(predictors))))
  } else {
    run <- timed(lmSelect(predictors, table$y, penalty = toupper(peer), nbest = 20))
    report(run, 20, deviance(run$result, best = 1:20))
  }
}
