lines <- sprintf("step %d", 1:20000)

# @advice Collect the pieces in a vector, and write them in one large call
pieces <- function(way) {
  out <- file("out", "w")
  if (way) writeLines(lines, out) else for (line in lines) { writeLines(line, out); flush(out) }
  close(out)
  file.size("out")
}

# @advice Collect the lines in a vector
flushes <- function(way) {
  out <- file("out", "w")
  if (way) writeLines(lines, out) else for (line in lines) cat(line, "\n", file = out, sep = "")
  close(out)
  file.size("out")
}

# @advice Open one connection before the loop
appends <- function(way) {
  out <- if (way) file("out", "w") else "out"
  for (line in lines[1:4000]) cat(line, file = out, append = TRUE)
  if (way) close(out)
  file.size("out")
}

# @advice Keep the data binary, with saveRDS
text <- function(way) {
  table <- data.frame(x = 1 / 1:40000)
  if (way) saveRDS(table, "out", compress = FALSE) else write.csv(table, "out")
  nrow(if (way) readRDS("out") else read.csv("out"))
}

arguments <- commandArgs(trailingOnly = TRUE)
began <- as.numeric(Sys.time())
result <- get(arguments[1])(as.integer(arguments[2]))
cat(sprintf('{"seconds": %f, "result": %.0f}', as.numeric(Sys.time()) - began, result))
