"""The published tables in Markdown, and the plots. All are made from the files in `results/`."""
