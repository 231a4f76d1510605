"""What is derived from regions: geometry, look-up, adjacency, pieces and decisions."""
