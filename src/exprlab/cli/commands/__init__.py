"""One module per command. Each defines ``command``, and imports its methods only when called."""
