"""Order and chaos in Boolean networks."""
