"""Where a Boolean network ends up, and how it gets there."""
