"""The app's addresses, a file for each part of the job."""
