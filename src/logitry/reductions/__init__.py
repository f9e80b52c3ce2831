"""Values computed on a batch of rows that merge exactly."""
