"""From time courses to edges and rules."""
