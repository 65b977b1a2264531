"""The results as a paper in Word: a second rendering, beside the page."""
