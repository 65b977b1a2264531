# Writes simulated.csv and expected.json. Run from this folder: Rscript recipe.R
# Needs the packages jsonlite, metafor, pROC and sandwich.
suppressMessages({library(pROC); library(metafor); library(sandwich)})
set.seed(1)

patient <- rep(1:120, sample(1:3, 120, replace = TRUE))
n <- length(patient)
frailty <- rnorm(120)[patient]
age <- round(60 + 8 * frailty + rnorm(n, sd = 3))
stage <- sample(0:2, 120, replace = TRUE)[patient]
truth <- -1.6 + 1.3 * frailty + 0.5 * stage
made <- data.frame(
  patient, age, stage,
  y = rbinom(n, 1, plogis(truth)),
  smooth = round(plogis(0.4 + 1.4 * truth + rnorm(n, sd = 0.5)), 6),
  tied = pmin(pmax(round(plogis(truth + rnorm(n)), 1), 0.1), 0.9),
  lumpy = ifelse(frailty > 0.7, round(plogis(truth), 2), 0.15)
)
write.csv(made, "simulated.csv", row.names = FALSE)
d <- read.csv("simulated.csv")
y <- d$y

fit <- function(formula, ...) glm(formula, binomial, ..., control = list(epsilon = 1e-14))
curve <- function(p) roc(y, p, levels = c(0, 1), direction = "<")
terms <- function(model) list(
  estimate = unname(coef(model)),
  se = unname(sqrt(diag(vcov(model)))),
  patient_se = unname(sqrt(diag(vcovCL(model, cluster = d$patient, type = "HC0"))))
)

# Obuchowski, Biometrics 1997, from the matrix of all case-control pairs.
obuchowski_se <- function(p) {
  pairs <- outer(p[y == 1], p[y == 0], function(a, b) (a > b) + (a == b) / 2)
  total <- function(placed, who) {
    tapply(placed - mean(pairs), factor(who, 1:120), sum, default = 0) / length(placed)
  }
  a <- total(rowMeans(pairs), d$patient[y == 1])
  b <- total(colMeans(pairs), d$patient[y == 0])
  small <- function(who) length(unique(who)) / (length(unique(who)) - 1)
  sqrt(small(d$patient[y == 1]) * sum(a^2) + small(d$patient[y == 0]) * sum(b^2) +
    2 * small(d$patient) * sum(a * b))
}

model <- function(p) {
  lp <- qlogis(p)
  gap <- abs(approx(lowess(p, y, iter = 0), xout = p, ties = mean)$y - p)
  bin <- findInterval(p, (0:10) / 10, rightmost.closed = TRUE)
  error <- abs(tapply(y, bin, mean) - tapply(p, bin, mean))
  flagged <- p >= 0.3
  list(
    auc = as.numeric(ci.auc(curve(p), method = "delong")),
    patient_auc_se = obuchowski_se(p),
    in_the_large = terms(fit(y ~ offset(lp))),
    cox = terms(fit(y ~ lp)),
    sensitivity_limits = prop.test(sum(flagged & y), sum(y), correct = FALSE)$conf.int[1:2],
    metrics = list(
      log_loss = -mean(dbinom(y, 1, p, log = TRUE)),
      brier = mean((y - p)^2),
      oe_ratio = sum(y) / sum(p),
      ici = mean(gap), e90 = unname(quantile(gap, 0.9)), emax = max(gap),
      ece = sum(error * table(bin)) / n, mce = max(error),
      mcc = cor(y, flagged),
      net_benefit = mean(flagged & y) - mean(flagged & !y) * 0.3 / 0.7
    )
  )
}

delong <- roc.test(curve(d$smooth), curve(d$tied), method = "delong", paired = TRUE)
right <- table((d$smooth >= 0.3) == y, (d$tied >= 0.3) == y)
loss <- dbinom(y, 1, d$tied, log = TRUE) - dbinom(y, 1, d$smooth, log = TRUE)
stages <- table(d$stage, y)
sparse <- matrix(c(9, 4, 2, 1, 3, 4), 3)
ranks <- wilcox.test(d$age[y == 1], d$age[y == 0], exact = FALSE)

summary_of <- function(estimates, se) {
  m <- rma(estimates, sei = se, method = "REML", test = "adhoc", control = list(threshold = 1e-12))
  p <- predict(m, pi.type = "riley")
  list(
    estimates = estimates, se = se, mean = p$pred, tau = sqrt(m$tau2), i_squared = m$I2 / 100,
    limits = c(p$ci.lb, p$ci.ub), prediction_limits = c(p$pi.lb, p$pi.ub)
  )
}

jsonlite::write_json(list(
  versions = c(R.version.string, sapply(c("pROC", "metafor", "sandwich"),
    function(name) paste(name, packageVersion(name)), USE.NAMES = FALSE)),
  models = lapply(d[c("smooth", "tied", "lumpy")], model),
  delong = c(unname(delong$statistic), delong$p.value),
  mcnemar = c(unname(mcnemar.test(right)$statistic), mcnemar.test(right)$p.value,
    binom.test(right[1, 2], right[1, 2] + right[2, 1])$p.value),
  paired_t = c(unname(t.test(loss)$statistic), t.test(loss)$p.value),
  holm = p.adjust(c(0.04, 0.001, 0.03, 0.03, 0.6), "holm"),
  chi_square = c(unname(chisq.test(stages)$statistic), chisq.test(stages)$p.value),
  sparse = list(
    table = sparse, p = chisq.test(sparse, simulate.p.value = TRUE, B = 1e6)$p.value
  ),
  wilcoxon = c(unname(ranks$statistic), ranks$p.value),
  glm = terms(fit(y ~ age + factor(stage), data = d)),
  random_effects = list(
    summary_of(c(1.9, 1.1, 2.6, 0.7, 1.5), c(0.2, 0.25, 0.4, 0.5, 0.1)),
    summary_of(c(0.1, 0.15, 0.05, 0.12), c(0.2, 0.1, 0.3, 0.15))
  )
), "expected.json", digits = 12, auto_unbox = TRUE, pretty = TRUE)
