# Writes simulated.csv and expected.json. Run from this folder: Rscript recipe.R
# Needs the packages jsonlite and survival.
library(survival)
set.seed(1)

patient <- rep(1:90, sample(1:3, 90, replace = TRUE))
n <- length(patient)
frailty <- rnorm(90)[patient]
age <- round(60 + 8 * frailty + rnorm(n, sd = 3))
stage <- sample(0:2, 90, replace = TRUE)[patient]
ends <- cbind(runif(n, 0, 60), rweibull(n, 0.7 + stage / 2, 25 * exp(-0.7 * frailty)), rexp(n, 1 / 70))
made <- data.frame(patient, age, stage, time = ceiling(apply(ends, 1, min)),
                   cause = apply(ends, 1, which.min) - 1, weight = sample(1:4, n, replace = TRUE) / 2)
write.csv(made, "simulated.csv", row.names = FALSE)

horizon <- 24
d <- transform(read.csv("simulated.csv"), row = seq_len(n), stage = factor(stage))
d <- transform(d, until = pmin(time, horizon), event = cause == 1 & time <= horizon)
judge <- function(d, robust) {
  fit <- function(terms) {
    formula <- reformulate(c(terms, if (robust) "cluster(unit)"), quote(Surv(until, event)))
    coxph(formula, d, weights = w, eps = 1e-11, model = TRUE, x = TRUE)
  }
  score <- function(term) c(if (robust) fit(term)$rscore else fit(term)$score)
  both <- fit(c("age", "stage"))
  risk <- summary(survfit(Surv(time, factor(cause)) ~ 1, d, weights = w, cluster = unit, id = row), times = horizon)
  list(coef = unname(coef(both)), se = unname(sqrt(diag(vcov(both)))), score = c(score("age"), score("stage")),
       zph = if (!robust) unname(cox.zph(both)$table[, "chisq"]), risk = c(risk$pstate[2], risk$std.err[2]))
}
expected <- list(
  survival = as.character(packageVersion("survival")),
  rows = judge(transform(d, unit = row, w = 1), FALSE),
  patients = judge(transform(d, unit = patient, w = 1), TRUE),
  weighted = judge(transform(d, unit = patient, w = weight), TRUE)
)
writeLines(jsonlite::toJSON(expected, digits = I(12), auto_unbox = TRUE, pretty = TRUE, null = "null"), "expected.json")
