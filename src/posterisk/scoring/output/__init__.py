"""Scores as files: a CSV for programs, and a workbook for people."""
