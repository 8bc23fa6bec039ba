# ---- Adjusted means ----

# One row of the model's frame, with every number worked out from the means of the data's columns.
frame_at_means <- function(m) {
  frame <- model.frame(m)[1, , drop = FALSE]
  centre <- lapply(eval(m$call$data, environment(terms(m))), function(x) if (is.numeric(x)) rep(mean(x), 2))
  forms <- as.list(attr(terms(m), "predvars"))[-1]
  for (at in setdiff(seq_along(forms), c(1, attr(terms(m), "offset")))) {
    if (is.numeric(frame[[at]])) frame[[at]] <- head(eval(forms[[at]], centre, environment(terms(m))), 1)
  }
  frame
}

# For each combination of the factors in `of`, the factors of the coefficients and then the offset. `first_rows` gives
# a row of each level. Each term is averaged over a grid of its own factors, since the grid of all may be huge.
# With `as_observed`, levels count as often as they occur, except in a factor that interacts with those in `of`.
adjusted_rows <- function(m, of, first_rows, as_observed = FALSE) {
  frame <- model.frame(m)
  centre <- frame_at_means(m)
  names(first_rows) <- rownames(attr(terms(of), "factors"))
  count <- prod(lengths(first_rows))
  membership <- attr(terms(m), "factors")
  holds_them <- colSums(membership[names(first_rows), , drop = FALSE]) > 0
  partners <- rownames(membership)[rowSums(membership[, holds_them, drop = FALSE]) > 0]
  weight <- if (is.null(model.weights(frame))) rep(1, nrow(frame)) else model.weights(frame)
  h <- matrix(1, count, length(coef(m)))
  for (term in seq_len(ncol(membership))) {
    held <- rownames(membership)[membership[, term] > 0]
    others <- setdiff(held[!vapply(frame[held], is.numeric, NA)], names(first_rows))
    grid <- expand.grid(c(first_rows, lapply(frame[others], function(x) which(!duplicated(x)))))
    new <- centre[rep(1, nrow(grid)), , drop = FALSE]
    for (name in names(grid)) new[[name]] <- frame[[name]][grid[[name]]]
    x <- model.matrix(terms(m), new, m$contrasts)[, m$assign == term, drop = FALSE]
    share <- rep(1, nrow(x))
    for (name in if (as_observed) setdiff(others, partners)) {
      share <- share * ave(weight, frame[[name]], FUN = sum)[grid[[name]]]
    }
    cell <- rep_len(seq_len(count), nrow(x))
    h[, m$assign == term] <- rowsum(x * share, cell) / c(rowsum(share, cell))
  }
  cbind(h[, !is.na(coef(m)), drop = FALSE], if (is.null(m$offset)) 0 else mean(m$offset))
}

# With their intervals. `base` is that of a logarithm to undo, or NA. A link is always undone.
adjusted_means <- function(m, se, level, h, base) {
  found <- with(each_equation(m, se, level, h), data.frame(mean = estimate, ci_low, ci_high))
  if (inherits(m, "glm")) return(data.frame(lapply(found, family(m)$linkinv)))
  if (is.na(base)) found else base^found
}

# The p-values of t statistics among all pairs of `count` means.
tukey <- function(t, count, df) {
  data.frame(p = if (count == 2) 2 * pt(-abs(t), df) else ptukey(sqrt(2) * abs(t), count, df, lower.tail = FALSE))
}
