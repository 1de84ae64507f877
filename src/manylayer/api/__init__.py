"""What users call: `learn`, `Network`, the estimators and `samples_needed`."""
