# Prints the best of a few times, in seconds, that R takes to read a file: Rscript reading_peers.R FILE REPEATS
arguments <- commandArgs(trailingOnly = TRUE)
read <- if (endsWith(arguments[1], ".csv")) read.csv else readxl::read_excel
cat(min(replicate(as.integer(arguments[2]), system.time(read(arguments[1]))[["elapsed"]])))
