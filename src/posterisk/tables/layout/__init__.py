"""Find the header and the patients' rows among a file's titles, notes and totals."""
