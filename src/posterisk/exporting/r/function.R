predict_risk <- local({
  # Nothing here is particular to this model, until its description at the end.

  # ---- From cells to values. A blank is NA, and what cannot be used is Inf. ----

  as_utf8 <- function(text) {
    unmarked <- Encoding(text) == "unknown" & validUTF8(text)
    if (any(unmarked)) Encoding(text)[unmarked] <- "UTF-8"
    text <- enc2utf8(text)
    replace(text, !validUTF8(text), "\U{fffd}")
  }

  tidy <- function(text) trimws(gsub("[ \t\r\n]+", " ", as_utf8(text)))

  # By the exact name, or else as read.csv or another program may have changed it.
  find_columns <- function(given) {
    loose <- function(name) gsub("[ ._]", "_", tolower(tidy(name)))
    wanted <- vapply(model$columns, `[[`, "", "name")
    places <- lapply(wanted, function(name) {
      exact <- which(as_utf8(given) == name)
      near <- loose(given) == loose(name) | given == make.names(name)
      if (length(exact)) exact else which(near)
    })
    found <- vapply(places, function(place) if (length(place) == 1) place else NA_integer_, 1L)
    lacking <- is.na(found) | found %in% found[duplicated(found)]
    if (any(lacking)) {
      stop(
        "The data frame needs exactly one column for each of: ",
        paste(wanted[lacking], collapse = ", "),
        ". To keep names as they are, use read.csv(check.names = FALSE).",
        call. = FALSE
      )
    }
    found
  }

  read_column <- function(column, cells) {
    if (inherits(cells, c("Date", "POSIXt"))) cells <- format(cells, "%Y-%m-%d")
    is_native <- is.numeric(cells) && !is.object(cells)
    text <- if (is_native) sprintf("%.15g", as.double(cells)) else tidy(as.character(cells))
    text[is.na(cells)] <- ""
    word <- tolower(text)
    is_number <- grepl("^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?$", word)
    number <- rep(NA_real_, length(text))
    number[is_number] <- if (is_native) cells[is_number] else as.numeric(word[is_number])
    is_short <- nchar(gsub("[-+.]", "", word)) <= model$most_code_digits
    code <- ifelse(is_short & !grepl("e", word), number, NA)

    # Each rule overrides those before it.
    value <- rep(Inf, length(text))
    if (column$kind == "number") {
      fits <- is_number & number >= column$allowed[1] & number <= column$allowed[2]
      if (column$point_may_group && !is_native) fits <- fits & !grepl("[.][0-9]{3}$", word)
      value[fits] <- number[fits]
    } else if (column$kind == "date") {
      value <- read_dates(word)
    } else if (!is.null(column$other) && !is.logical(cells)) {
      # A rare label is pooled, unless it might be another spelling of a listed one.
      is_plain <- grepl("^[a-z0-9+-][ -~]*$", word, perl = TRUE) &
        (!is.na(code) | grepl("[^-+0-9., ']", word)) & !(column$exact & grepl("[.]0$", word))
      value[is_plain] <- column$other
    }
    for (ends in column$missing_ranges) value[which(number >= ends[1] & number <= ends[2])] <- NA
    value[word %in% c(model$blank_words, if (column$kind != "text") model$no_number_words)] <- NA
    listed <- match(code, column$codes)
    value[!is.na(listed)] <- column$code_values[listed[!is.na(listed)]]
    key <- if (column$exact) text else sub("([a-z])[.]$", "\\1", word, perl = TRUE)
    listed <- match(key, column$texts)
    value[!is.na(listed)] <- column$text_values[listed[!is.na(listed)]]
    value
  }

  read_dates <- function(word) {
    day <- rep(Inf, length(word))
    is_iso <- grepl("^[0-9]{4}-[0-9]{2}-[0-9]{2}([ t][0-9]{2}:[0-9]{2}.*)?$", word)
    year <- as.numeric(substr(word[is_iso], 1, 4))
    days <- as.numeric(as.Date(substr(word[is_iso], 1, 10), "%Y-%m-%d"))
    day[is_iso] <- ifelse(!is.na(days) & year >= model$years[1] & year <= model$years[2], days, Inf)
    day
  }

  # ---- Derived predictors ----

  truth <- function(test) ifelse(test == 0 | test == 1, test, NA)
  days_between <- function(from, to) ifelse(to < from, NA, to - from)
  comparing <- function(signs) {
    function(a, b) {
      ifelse(abs(a - b) <= model$tied * pmax(abs(a), abs(b)), 0, sign(a - b)) %in% signs
    }
  }

  # A result that is not finite is impossible.
  functions <- list(
    "or" = function(a, b) pmax(truth(a), truth(b)),
    "and" = function(a, b) pmin(truth(a), truth(b)),
    "not" = function(test) 1 - truth(test),
    "=" = comparing(0), "!=" = comparing(c(-1, 1)),
    "<" = comparing(-1), "<=" = comparing(c(-1, 0)),
    ">" = comparing(1), ">=" = comparing(c(0, 1)),
    "+" = function(...) Reduce(`+`, list(...)), "-" = `-`, "*" = `*`, "/" = `/`, "^" = `^`,
    "log" = log, "exp" = exp, "sqrt" = sqrt, "abs" = abs, "min" = pmin, "max" = pmax,
    "days" = days_between,
    "years" = function(from, to) days_between(from, to) / model$days_in_a_year
  )

  run_step <- function(step, slots) {
    x <- lapply(step$operands, function(operand) {
      if (is.null(operand$slot)) rep(operand$value, length(slots[[1]])) else slots[[operand$slot]]
    })
    switch(step$call,
      "if" = ifelse(x[[1]] == 1, x[[2]], ifelse(x[[1]] == 0, x[[3]], Inf)),
      "coalesce" = Reduce(function(a, b) ifelse(is.na(a), b, a), x),
      "recode" = {
        code <- step$table[match(x[[1]], seq_along(step$table) - 1)]
        ifelse(is.na(x[[1]]), NA, ifelse(!is.na(code) & code >= 0, code, Inf))
      },
      {
        result <- as.numeric(suppressWarnings(do.call(functions[[step$call]], x)))
        result[!is.finite(result) | Reduce(`|`, lapply(x, is.infinite))] <- Inf
        replace(result, Reduce(`|`, lapply(x, is.na)), NA)
      }
    )
  }

  # The predictors as a matrix, which patients can be scored, and their flags.
  read_patients <- function(patients) {
    flags <- rep("", nrow(patients))
    flag <- function(rows, name, reason) {
      rows <- which(rows)
      flags[rows] <<- paste0(flags[rows], ifelse(flags[rows] == "", "", "; "), name, ": ", reason)
    }
    slots <- Map(function(column, place) {
      x <- read_column(column, patients[[place]])
      flag(is.infinite(x), column$name, switch(column$kind,
        text = model$reasons$unseen,
        date = "not a date written as YYYY-MM-DD",
        number = "not a plain number within the allowed range"
      ))
      x
    }, model$columns, find_columns(names(patients)))
    for (step in model$steps) slots <- c(slots, list(as.numeric(run_step(step, slots))))

    usable <- rep(TRUE, nrow(patients))
    for (each in model$predictors) {
      x <- slots[[each$slot]]
      unseen <- is.finite(x) & length(each$codes) > 0 & !x %in% each$codes
      usable <- usable & ifelse(is.na(x), each$takes_blank, is.finite(x) & !unseen)
      for (at in each$columns) {
        flag(is.na(x) & !each$takes_blank & is.na(slots[[at]]), model$columns[[at]]$name, "unknown")
      }
      is_given <- Reduce(`&`, lapply(slots[each$columns], Negate(is.na)))
      flag(is.na(x) & !each$takes_blank & is_given, each$name, "unknown")
      flag(is.infinite(x) & each$slot > length(model$columns), each$name, "cannot be worked out")
      flag(unseen, each$name, model$reasons$unseen)
      x[unseen] <- NA
      flag(is.finite(x) & x < each$usual[1], each$name, model$reasons$below)
      flag(is.finite(x) & x > each$usual[2], each$name, model$reasons$above)
      rule <- each$eligibility
      met <- !x %in% rule$without & (is.null(rule$among) | x %in% rule$among)
      for (bound in rule$bounds) met <- met & getExportedValue("base", bound$sign)(x, bound$limit)
      flag(is.finite(x) & !met, each$name, rule$flag)
    }
    values <- do.call(cbind, lapply(model$predictors, function(each) slots[[each$slot]]))
    list(values = values, usable = usable, flags = flags)
  }

  # ---- From predictors to each posterior draw's risk ----

  clip <- function(x, limit) pmin(pmax(x, -limit), limit)

  encode <- function(step, values) {
    x <- values[, step$predictor]
    switch(step$kind,
      standardised = {
        z <- (replace(x, is.na(x), step$fill) - step$centre) / step$scale
        if (is.null(step$limit)) z else clip(z, step$limit)
      },
      interpolated = if (length(step$knots) == 1) {
        rep(step$scores, length(x))
      } else {
        filled <- replace(x, is.na(x), step$fill)
        stats::approx(step$knots, step$scores, filled, rule = 2, ties = "ordered")$y
      },
      missing = 2 * (is.na(x) - step$share),
      indicators = {
        is_level <- outer(replace(x, is.na(x), model$missing_level), step$levels, `==`)
        2 * (is_level - rep(step$shares, each = length(x)))
      }
    )
  }

  # An array's first axis is that of the draws. Any axis of length one is shared.
  of_draw <- function(number, draw) {
    shape <- dim(arrays[[number]])
    array(arrays[[number]][seq(min(draw, shape[1]), prod(shape), by = shape[1])], shape[-1])
  }

  run_layers <- function(layers, x, draw) {
    by_unit <- function(number) rep(of_draw(number, draw), each = nrow(x))
    for (layer in layers) {
      x <- switch(layer$kind,
        affine = x %*% of_draw(layer$weight, draw) + by_unit(layer$bias),
        diagonal = x * by_unit(layer$weight) + by_unit(layer$bias),
        relu = pmax(x, 0),
        leaky_relu = pmax(x, 0.01 * x),
        gelu = x / (1 + exp(-2 * sqrt(2 / pi) * (x + 0.044715 * x * x * x))),
        tanh = tanh(x),
        cube = x * x * x
      )
    }
    x
  }

  # Each cause's hazard is constant within an interval. The result has a column for each cause.
  incidence <- function(outputs, draw, horizon) {
    parts <- lapply(model$hazards[c("baseline", "loadings", "saturation")], of_draw, draw)
    at <- function(part, cause, interval) {
      cells <- array(part, c(dim(part)[1:2], length(part) / prod(dim(part)[1:2])))
      cells[min(cause, nrow(part)), min(interval, ncol(part)), ]
    }
    spans <- diff(c(0, pmin(model$hazards$ends, horizon)))
    risk <- hazard <- matrix(0, nrow(outputs), model$causes)
    free <- 1
    for (interval in which(spans > 0)) {
      for (cause in seq_len(model$causes)) {
        log_ratio <- clip(drop(outputs %*% at(parts$loadings, cause, interval)), model$largest_log_ratio)
        hazard[, cause] <- at(parts$baseline, cause, interval) * spans[interval] /
          (exp(-log_ratio) + at(parts$saturation, cause, interval))
      }
      either <- rowSums(hazard) + .Machine$double.xmin
      leaving <- -free * expm1(-either)
      risk <- risk + leaving * (hazard / either)
      free <- free - leaving
    }
    risk
  }

  # Shaped (patient, cause, draw).
  risk_draws <- function(values, horizon) {
    encoded <- clip(do.call(cbind, lapply(model$encoding, encode, values)), model$largest_input)
    # The first layers of a block, while all draws share them, are worked out once.
    blocks <- lapply(model$blocks, function(block) {
      varies <- vapply(block$layers, function(layer) {
        any(vapply(arrays[c(layer$weight, layer$bias)], nrow, 1L) > 1)
      }, TRUE)
      shared <- cumsum(varies) == 0
      start <- run_layers(block$layers[shared], encoded[, block$inputs, drop = FALSE], 1)
      list(start = start, layers = block$layers[!shared], output = block$output)
    })
    risks <- array(0, c(nrow(values), model$causes, model$draws))
    for (draw in seq_len(model$draws)) {
      outputs <- matrix(0, nrow(values), model$outputs)
      for (block in blocks) {
        term <- run_layers(block$layers, block$start, draw)
        outputs[, block$output] <- outputs[, block$output] + term
      }
      risks[, , draw] <- if (is.null(model$hazards)) {
        1 / (1 + exp(-(model$intercept + model$slope * outputs)))
      } else {
        incidence(outputs, draw, horizon)
      }
    }
    risks
  }

  # ---- The function ----

  checked_horizon <- function(horizon) {
    if (is.null(horizon)) return(model$hazards$horizon)
    if (is.null(model$hazards)) {
      stop("This model's outcome is yes or no. Leave out the horizon.", call. = FALSE)
    }
    if (length(model$times) && !(is.numeric(horizon) && isTRUE(horizon %in% model$times))) {
      stop("The equation gives risks only by ", paste(model$times, collapse = ", "), ".", call. = FALSE)
    }
    last <- max(model$hazards$ends)
    if (!is.numeric(horizon) || !isTRUE(horizon > 0) || horizon > last) {
      stop("The horizon must be one number, above 0 and up to ", last, ".", call. = FALSE)
    }
    horizon
  }

  # The mean of each row's draws, and their 95% limits.
  summarised <- function(draws) {
    limits <- matrix(NA_real_, 2, nrow(draws))
    if (model$has_limits) limits[] <- apply(draws, 1, stats::quantile, c(0.025, 0.975))
    cbind(rowMeans(draws), t(limits))
  }

  # In a trial the arm is the last predictor, and the control is the first arm.
  figures <- function(values, horizon) {
    by_arm <- lapply(if (is.null(model$arms)) list(NULL) else model$arms$codes, function(code) {
      risk_draws(cbind(values, code), horizon)
    })
    of_cause <- function(draws, cause) matrix(draws[, cause, ], nrow(values))
    events <- lapply(by_arm, of_cause, 1)
    do.call(cbind, c(
      list(summarised(events[[1]])),
      if (model$causes > 1) list(rowMeans(of_cause(by_arm[[1]], 2))),
      if (!is.null(model$arms)) lapply(events, rowMeans),
      lapply(events[-1], function(own) summarised(events[[1]] - own))
    ))
  }

  score <- function(patients, horizon) {
    if (!is.data.frame(patients)) stop("The patients must be a data frame.", call. = FALSE)
    read <- read_patients(patients)
    arms <- model$arms$names
    headings <- c(
      "risk", "low", "high", if (model$causes > 1) "competing_risk", sprintf("risk:%s", arms),
      sprintf("benefit%s:%s", c("", "_low", "_high"), rep(arms[-1], each = 3))
    )
    found <- matrix(NA_real_, nrow(patients), length(headings))
    usable <- which(read$usable)
    for (rows in split(usable, seq_along(usable) %/% 2000)) {
      found[rows, ] <- figures(read$values[rows, , drop = FALSE], horizon)
    }
    result <- stats::setNames(as.data.frame(found), headings)
    result$flags <- read$flags
    structure(result, row.names = attr(patients, "row.names"))
  }

  check <- function() {
    patients <- as.data.frame(model$check$patients, stringsAsFactors = FALSE,
      col.names = seq_along(model$columns)
    )
    names(patients) <- vapply(model$columns, `[[`, "", "name")
    result <- score(patients, model$hazards$horizon)
    for (name in model$check$names) {
      expected <- model$check$expected[[match(name, model$check$names)]]
      differs <- is.na(result[[name]]) != is.na(expected) | abs(result[[name]] - expected) > 1e-7
      if (any(differs, na.rm = TRUE)) {
        stop("This file no longer gives posterisk's results. Export it again.", call. = FALSE)
      }
    }
    message("The made-up patients get the same results as in posterisk.")
    patients[c("expected_risk", "risk", "low", "high")] <- c(model$check$expected[1], result[1:3])
    patients
  }

  predict_risk <- function(patients, horizon = NULL) {
    if (missing(patients)) return(check())
    horizon <- checked_horizon(horizon)
    result <- score(patients, horizon)
    if (any(result$flags != "")) {
      warning(
        sprintf("Of %d rows, %d have no risk", nrow(result), sum(is.na(result$risk))),
        sprintf(" and %d more are flagged. ", sum(!is.na(result$risk) & result$flags != "")),
        "The column flags says why.",
        call. = FALSE
      )
    }
    result
  }

  # The weights are IEEE floating-point numbers, compressed with zlib and written in base64.
  unpack <- function(stored) {
    alphabet <- charToRaw(paste(c(LETTERS, letters, 0:9, "+", "/"), collapse = ""))
    digits <- match(as.integer(charToRaw(stored$packed)), as.integer(alphabet)) - 1
    digits <- digits[!is.na(digits)]
    triples <- colSums(matrix(c(digits, rep(0, -length(digits) %% 4)), 4) * 64^(3:0))
    bytes <- as.raw(rbind(triples %/% 65536, triples %/% 256 %% 256, triples %% 256))
    bytes <- memDecompress(bytes[seq_len((3 * length(digits)) %/% 4)], "gzip")
    array(readBin(bytes, "double", prod(stored$shape), stored$size, endian = "little"), stored$shape)
  }

  # ---- This model ----

  model <- MODEL_DESCRIPTION
  arrays <- lapply(model$arrays, unpack)
  predict_risk
})
