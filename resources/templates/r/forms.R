# ---- Curves, blanks and rare levels ----
# Each of the first four learns from some values, and gives the function that the formulas then call.

# A natural spline. Quantiles that coincide, with each other or with an end, count once.
learn_curve <- function(values, df, knots = NULL, Boundary.knots = range(values, na.rm = TRUE)) {
  ends <- sort(Boundary.knots)
  inside <- values[which(values >= ends[1] & values <= ends[2])]
  if (is.null(knots)) knots <- setdiff(quantile(inside, seq_len(df - 1) / df, names = FALSE), ends)
  function(x) unclass(splines::ns(x, knots = unique(knots), Boundary.knots = ends))[, , drop = FALSE]
}

# Blanks get the mean of each column. If `marked`, a further column says where they were.
learn_means <- function(values, marked) {
  means <- colMeans(as.matrix(values), na.rm = TRUE)
  function(x) {
    x <- as.matrix(x)
    blank <- is.na(x[, 1])
    x[blank, ] <- rep(means, each = sum(blank))
    colnames(x) <- seq_along(means)
    if (marked) cbind(x, blank) else x
  }
}

# Blanks become a level. If there were none to learn from, they get the commonest.
learn_blanks <- function(values) {
  level <- if (anyNA(values) || "(blank)" %in% values) "(blank)" else names(which.max(table(values)))
  function(x) factor(ifelse(is.na(x), level, as.character(x)), union(levels(x), level))
}

# Levels with fewer than `fewest` rows become Other, and so do new ones. With no Other, those get the commonest.
learn_pool <- function(values, fewest = 10) {
  counts <- table(droplevels(values))
  kept <- names(counts)[counts >= fewest]
  level <- if (any(counts < fewest) || "Other" %in% kept) "Other" else names(which.max(counts))
  function(x) factor(ifelse(is.na(x) | x %in% kept, as.character(x), level), union(kept, level))
}

# Gives the function that puts a factor on the model's levels, with the baseline first and `otherwise` for any other.
on_levels <- function(levels, otherwise) function(x) factor(ifelse(x %in% levels, as.character(x), otherwise), levels)

# A column for each of these levels. R does not know that ns(x) holds x, and would give x:g one slope too many.
indicators <- function(x, levels) outer(as.character(x), setNames(nm = levels), "==") * 1
