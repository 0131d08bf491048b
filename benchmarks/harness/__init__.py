"""Times sparsel against its peers and checks its results."""
