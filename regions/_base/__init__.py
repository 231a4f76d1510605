"""What everything needs: errors, checked arrays, files, and the points at which a job can be stopped."""
