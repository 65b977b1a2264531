"""A frozen model: draws, uncertainty, referral, explanation and the model file."""
