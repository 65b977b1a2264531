"""Expressions over a table's columns. One is parsed into a tree of data, and never run as code."""

from posterisk.cohort.expressions.expression import Expression, WrittenExpression, parse

__all__ = ["Expression", "WrittenExpression", "parse"]
