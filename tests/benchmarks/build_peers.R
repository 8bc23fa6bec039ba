# Rscript build_peers.R FOLDER [yes-no]: write four train/test splits of each table, with cv.glmnet's error on them.
suppressMessages(library(glmnet))
options(warn = -1)
folder <- commandArgs(TRUE)[1]
is_yes_no <- "yes-no" %in% commandArgs(TRUE)

table_from <- function(package, name, response, without = character()) {
  found <- new.env()
  data(list = name, package = package, envir = found)
  rows <- as.data.frame(get(name, found))
  list(rows = rows[!is.na(rows[[response]]), setdiff(names(rows), without)], response = response)
}

# Names of cases, and other outcomes of the same study, are left out.
tables <- if (is_yes_no) list(
  labour = table_from("AER", "SwissLabor", "participation"),
  mortgages = table_from("AER", "HMDA", "deny"),
  attrition = table_from("modeldata", "attrition", "Attrition"),
  credit = table_from("modeldata", "credit_data", "Status"),
  titanic = table_from("carData", "TitanicSurvival", "survived"),
  wells = table_from("carData", "Wells", "switch"),
  wives = table_from("carData", "Mroz", "lfp", "lwg")
) else list(
  wages = table_from("AER", "CPS1985", "wage"),
  houses = table_from("AER", "HousePrices", "price"),
  schools = table_from("AER", "CASchools", "read", c("district", "school", "math")),
  journals = table_from("AER", "Journals", "subs", "title"),
  teaching = table_from("AER", "TeachingRatings", "eval", "prof"),
  guns = table_from("AER", "Guns", "violent", c("murder", "robbery")),
  college = table_from("AER", "CollegeDistance", "score"),
  concrete = table_from("modeldata", "concrete", "compressive_strength"),
  sacramento = table_from("modeldata", "Sacramento", "price"),
  cars = table_from("modeldata", "car_prices", "Price"),
  penguins = table_from("modeldata", "penguins", "body_mass_g"),
  diamonds = table_from("ggplot2", "diamonds", "price"),
  fuel = table_from("ggplot2", "mpg", "hwy", "cty"),
  salaries = table_from("carData", "Salaries", "salary")
)

# Blanks are filled and rare levels pooled from the training rows, since glmnet takes neither.
prepared <- function(x, seen) {
  for (name in names(x)) {
    values <- x[[name]]
    if (is.numeric(values)) {
      if (anyNA(values[seen])) x[[paste0(name, "_blank")]] <- as.numeric(is.na(values))
      x[[name]][is.na(values)] <- mean(values[seen], na.rm = TRUE)
    } else {
      values <- ifelse(is.na(values), "blank", as.character(values))
      counts <- table(values[seen])
      values[!values %in% names(counts)[counts >= 10]] <- "Other"
      values[!values %in% values[seen]] <- names(which.max(counts))
      x[[name]] <- factor(values)
    }
  }
  x[sapply(x, function(values) length(unique(values[seen])) > 1)]
}

lasso_error <- function(rows, response, seen) {
  y <- rows[[response]]
  x <- model.matrix(~ ., prepared(rows[names(rows) != response], seen))[, -1]
  if (is_yes_no) {
    y <- y == max(as.character(y))  # the later of the two in the alphabet
    path <- cv.glmnet(x[seen, ], y[seen], family = "binomial")
    chance <- predict(path, x[!seen, ], s = "lambda.min", type = "response")
    return(-mean(log(ifelse(y[!seen], chance, 1 - chance))))
  }
  predicted <- predict(cv.glmnet(x[seen, ], y[seen]), x[!seen, ], s = "lambda.min")
  mean(abs(y[!seen] - predicted))
}

results <- NULL
for (name in names(tables)) {
  set.seed(1)
  rows <- tables[[name]]$rows
  rows <- rows[sample(nrow(rows), min(nrow(rows), 4000)), ]
  response <- tables[[name]]$response
  for (split in 1:4) {
    seen <- seq_len(nrow(rows)) %% 4 + 1 != split
    write.csv(rows[seen, ], sprintf("%s/%s-%d-train.csv", folder, name, split), row.names = FALSE)
    write.csv(rows[!seen, ], sprintf("%s/%s-%d-test.csv", folder, name, split), row.names = FALSE)
    results <- rbind(results, data.frame(table = name, split, response, lasso = lasso_error(rows, response, seen)))
  }
}
write.csv(results, file.path(folder, "lasso.csv"), row.names = FALSE)
