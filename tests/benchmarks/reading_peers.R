# Prints the best of a few times, in seconds, that R takes to read a file: Rscript reading_peers.R FILE REPEATS
arguments <- commandArgs(trailingOnly = TRUE)
path <- arguments[1]
repeats <- as.integer(arguments[2])
read <- if (endsWith(path, ".csv")) read.csv else readxl::read_excel
seconds <- replicate(repeats, system.time(read(path))[["elapsed"]])
cat(min(seconds))
