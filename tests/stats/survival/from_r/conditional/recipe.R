# Writes simulated.csv and expected.json. Run from this folder: Rscript recipe.R
# Needs the packages jsonlite, prodlim, riskRegression and survival.
suppressMessages({library(survival); library(prodlim); library(riskRegression)})
set.seed(1)

n <- 1200
age <- round(runif(n, 45, 80))
marker <- round(rnorm(n), 2)
stage <- sample(0:2, n, replace = TRUE, prob = c(0.5, 0.3, 0.2))
hazard <- 0.05 * exp(0.06 * (age - 60) + 0.5 * marker + 0.3 * stage)
dropout <- 0.08 * 2^((age - 60) / 10) * c(1, 1.3, 0.8)[stage + 1]
ends <- cbind(rexp(n, dropout), rexp(n, hazard), rexp(n, 0.03))
made <- data.frame(age, marker, stage, time = round(apply(ends, 1, min), 6),
                   cause = apply(ends, 1, which.min) - 1, risk = round(1 - exp(-4.5 * hazard), 5))
write.csv(made, "simulated.csv", row.names = FALSE)

horizon <- 5
d <- transform(read.csv("simulated.csv"), stage = factor(stage), x = log(-log(1 - risk)))
judge <- function(d, terms) {
  found <- Score(list(d$risk), reformulate(terms, quote(Hist(time, cause))), d, times = horizon,
                 cause = 1, cens.model = "cox", null.model = FALSE, conservative = FALSE)
  list(auc = unlist(found$AUC$score[, c("AUC", "se")]), brier = unlist(found$Brier$score[, c("Brier", "se")]))
}
# Score models censoring over all of follow-up. Giving a competing event to those who passed the
# horizon leaves them controls, and confines that model to the censoring before it.
cut <- transform(d, cause = ifelse(time > horizon, 2, cause))
predictors <- c("age", "marker", "stage")
expected <- list(
  riskRegression = as.character(packageVersion("riskRegression")),
  predictors = judge(cut, predictors),
  risk = judge(cut, "x"),
  all_follow_up = judge(d, predictors)
)
writeLines(jsonlite::toJSON(expected, digits = I(12), auto_unbox = TRUE, pretty = TRUE), "expected.json")
