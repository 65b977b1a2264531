collect_ignore = ["program.py"]
