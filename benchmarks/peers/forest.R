# The forest of Cichosz (2020) in R: Rscript forest.R CELLS.csv SCORES.csv OFFENCE...
suppressMessages(library(randomForest))
arguments <- commandArgs(trailingOnly = TRUE)
cells <- read.csv(arguments[1], check.names = FALSE)
features <- cells[startsWith(names(cells), "poi_")]
set.seed(0)
scores <- sapply(arguments[-(1:2)], function(offence) {
  hot <- factor(cells[[offence]])
  score <- numeric(nrow(cells))
  for (fold in unique(cells$fold)) {
    train <- cells$fold != fold
    forest <- randomForest(features[train, ], hot[train], ntree = 500, strata = hot[train],
                           sampsize = rep(min(table(hot[train])), 2), importance = TRUE)
    score[!train] <- predict(forest, features[!train, ], type = "prob")[, "1"]
  }
  score
})
write.csv(scores, arguments[2], row.names = FALSE)
