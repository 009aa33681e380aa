# Times lme4 on the cases in a folder, as worker.py does for the other tools.
# Tuned, it has aggregated rows, the faster optimiser, and no Hessian by finite differences.
suppressMessages(library(lme4))
arguments <- commandArgs(trailingOnly = TRUE)
tuned <- arguments[1] == "lme4_tuned"
setwd(arguments[2])
cases <- read.csv("cases.csv", colClasses = "character")
data <- lapply(paste0(cases$file, if (tuned) "-aggregated", ".csv"), read.csv)
control <- if (tuned) glmerControl(optimizer = "nloptwrap", calc.derivs = FALSE) else glmerControl()

fit <- function(formula, groups, rows) {
  if (tuned) formula <- sub("y", "cbind(events, others)", formula)
  if (!length(groups)) return(coef(summary(glm(formula, binomial, rows)))[, 1])
  formula <- paste0(formula, paste0(" + (1 | ", groups, ")", collapse = ""))
  nodes <- if (length(groups) == 1) 15 else 1
  model <- glmer(formula, rows, binomial, control, nAGQ = nodes)
  vcov(model)
  c(fixef(model), sqrt(unlist(VarCorr(model))[groups]))
}

times <- c()
while (length(times) < 5 && sum(times) < 4) {
  times <- c(times, system.time(suppressWarnings(suppressMessages(
    estimates <- Map(fit, cases$formula, strsplit(cases$groups, " "), data)
  )))[["elapsed"]])
}
cat(sprintf('{"seconds": %f, "estimates": [%s]}\n', min(times), toString(unlist(estimates))))
