# Writes spellman_cdc15.tsv beside this script, from Debian's r-cran-minerva:
#   apt-get install r-cran-minerva && cd examples && Rscript make_spellman_cdc15.R
data(Spellman, package = "minerva")

# These times were not measured; the package fills them in from their neighbours.
measured <- Spellman[!Spellman$time %in% c(40, 60, 260), ]
values <- t(measured[, -1])
colnames(values) <- paste0(measured$time, "min")

# R turned the hyphen of names such as YBR084C-A into a dot.
genes <- sub(".", "-", rownames(values), fixed = TRUE)
write.table(
  data.frame(gene = genes, values, check.names = FALSE), "spellman_cdc15.tsv",
  sep = "\t", quote = FALSE, row.names = FALSE
)
