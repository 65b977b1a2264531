"""One column's type, and the rules that read its cells."""
