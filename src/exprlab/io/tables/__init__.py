"""Expression tables in every format, and all that is guessed in reading them."""
