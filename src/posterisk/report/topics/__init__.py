"""Each topic as text, tables and figures, which the page and the manuscript both take from."""
