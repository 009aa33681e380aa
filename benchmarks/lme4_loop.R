# Paper 2's three fits for each replicate on standard input. Prints milliseconds a replicate.
library(lme4)
rows <- read.csv(file("stdin"))
replicates <- split(rows, rows$rep)
seconds <- system.time(for (d in replicates) {
  vcov(glm(y ~ x, binomial, d))
  vcov(glmer(y ~ x + (1 | individual), d, binomial, nAGQ = 15))
  vcov(glmer(y ~ x + (1 | cluster), d, binomial, nAGQ = 15))
})[["elapsed"]]
cat(1000 * seconds / length(replicates))
