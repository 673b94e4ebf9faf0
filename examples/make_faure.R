# Writes faure.bnet beside this script, from Debian's r-cran-boolnet:
#   apt-get install r-cran-boolnet && cd examples && Rscript make_faure.R
data(cellcycle, package = "BoolNet")

rules <- vapply(cellcycle$interactions, function(gene) gsub("! *", "!", gene$expression), "")
writeLines(
  c(
    "# The mammalian cell cycle (Faure et al. 2006), from BoolNet. See NOTICE-faure.md.",
    "targets, factors",
    paste0(cellcycle$genes, ", ", gsub("&!", "& !", rules, fixed = TRUE))
  ),
  "faure.bnet"
)
