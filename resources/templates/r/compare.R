# ---- Comparing ----

agreed <- 0
failures <- character()
withheld <- character()
current <- ""

# Notes a disagreement, and goes on.
fail <- function(message) {
  failures <<- c(failures, paste0(current, ": ", message))
  cat("  FAILED", message, "\n")
}

# Runs the lines of one section. An error in them counts as a failure.
section <- function(title, lines) {
  current <<- title
  cat(title, "\n")
  tryCatch(lines, error = function(error) fail(conditionMessage(error)))
}

# Each further argument is RegSel's values of one column of .r. They must agree to six digits.
# Where RegSel has NA, R must have no value either, unless .withheld gives RegSel's reason for that column.
check <- function(..., .what, .r, .within = 0, .withheld = list()) {
  failures_before <- length(failures)
  columns <- list(...)
  for (key in names(columns)) {
    check_column(.what, key, columns[[key]], as.numeric(.r[[key]]), .within, .withheld[[key]])
  }
  if (length(failures) == failures_before) cat("  ok", .what, "\n")
}

# Counts the values that agree, and reports the first five that do not. `reason` excuses RegSel's blanks.
check_column <- function(what, key, ours, theirs, within, reason) {
  if (length(theirs) != length(ours)) {
    fail(sprintf("%s, %s: RegSel has %d values and R has %d", what, key, length(ours), length(theirs)))
    return(invisible())
  }
  near_zero <- 1e-10 * max(abs(ours[is.finite(ours)]), 0) + ifelse(ours == 0, 1e-9, 1e-300)
  tolerance <- 1e-6 * abs(ours) + near_zero + within
  close <- ours == theirs | (is.finite(ours) & abs(ours - theirs) <= tolerance)
  wrong <- which(!is.na(ours) & !(close %in% TRUE))
  agreed <<- agreed + sum(!is.na(ours)) - length(wrong)
  blank <- which(is.na(ours) & is.finite(theirs))
  if (is.null(reason)) {
    wrong <- c(wrong, blank)
  } else if (length(blank)) {
    withheld <<- c(withheld, sprintf("%s: %s, %d of the values of %s, which RegSel withholds because %s.",
                                     current, what, length(blank), key, reason))
  }
  for (at in head(wrong, 5)) {
    fail(sprintf("%s, %s[%d]: RegSel has %.10g and R has %.10g", what, key, at, ours[at], theirs[at]))
  }
}

# Lists what was not checked, and stops with an error if anything failed.
verdict <- function(unchecked) {
  cat("\nNot checked:\n", paste0("  ", c(unchecked, withheld), "\n"), sep = "")
  if (length(failures)) stop("R does not confirm RegSel's numbers.\n", paste(failures, collapse = "\n"), call. = FALSE)
  cat("\nR agrees with RegSel on all", agreed, "numbers that it checked.\n")
}

# Reads a long vector from a string.
numbers <- function(text) scan(text = text, quiet = TRUE)

options(contrasts = c("contr.treatment", "contr.poly"), na.action = "na.fail")
