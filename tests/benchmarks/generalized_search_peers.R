# One peer on one yes/no table, for generalized_search.py: Rscript generalized_search_peers.R PEER FILE
# Prints the seconds of processor time without reading, and the summed AIC of the models that it reports.
arguments <- commandArgs(trailingOnly = TRUE)
table <- read.csv(arguments[2])
options(na.action = "na.fail")
invisible(loadNamespace("MuMIn"))
largest <- glm(y ~ ., binomial, table)

seconds <- system.time(
  scores <- switch(arguments[1],
    dredge = head(suppressMessages(MuMIn::dredge(largest, rank = "AIC"))$AIC, 20),
    step = AIC(step(largest, direction = "both", trace = 0))
  )
)
cat(seconds[["user.self"]] + seconds[["sys.self"]], sprintf("%.15g", sum(scores)), "\n")
