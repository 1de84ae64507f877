"""Reading table files. Cells come as they are; what they mean is settled above."""
