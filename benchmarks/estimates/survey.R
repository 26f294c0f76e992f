# Estimates and standard errors from R's survey, for the table that survey.py writes.
suppressMessages(library(survey))
table <- read.csv(commandArgs(TRUE)[1])
models <- list(
  logistic = function(design) svyglm(ill ~ x + z, design, family = quasibinomial()),
  linear = function(design) svyglm(size ~ x * z, design),
  poisson = function(design) svyglm(count ~ x + offset(log(years)), design, family = quasipoisson()),
  mean = function(design) svymean(~x, design)
)
sample <- table[table$observed == 1, ]
two_phase <- twophase(list(~1, ~1), strata = list(NULL, ~ill), subset = ~I(observed == 1), data = table)
designs <- list(
  weighted = svydesign(~1, probs = ~probability, data = sample),
  clustered = svydesign(~group, probs = ~probability, data = sample),
  raked = calibrate(two_phase, ~ill + a1 + a2, phase = 2, calfun = "logit", bounds = c(0.1, 10),
                    epsilon = 1e-10)
)
for (design in names(designs)) for (model in names(models)) {
  fit <- models[[model]](designs[[design]])
  cat(design, model, sprintf("%.7g", c(coef(fit), SE(fit))), "\n")
}
