"""Models from tables with a row for each outcome or observed step, in a file or a data frame."""
