"""DNA sequences, gene positions and motifs."""
