"""What the columns mean, where the rows live, and how work on them is scheduled."""
