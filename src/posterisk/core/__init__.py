"""What every layer shares: errors, findings, estimates, counts, wording and safe writing."""
