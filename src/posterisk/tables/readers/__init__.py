"""A reader for each kind of file: delimited text, workbooks, statistical packages and Parquet."""
