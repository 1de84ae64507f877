"""Table files, in and out. Cells pass through as they are; what they mean is settled above."""
