"""A saved model in a clinician's words, for its calculator, its workbook and its exports."""
