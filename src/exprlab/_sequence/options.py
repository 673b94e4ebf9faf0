"""What the options of several analyses say about promoters and matrices."""

from exprlab._runtime.options import Range, Typed

LENGTHS = Range(20, 20_000)
KNOWN = Typed(
    reader="read_motifs",
    hint="A MEME or JASPAR file, or a collection such as jaspar:fungi or jaspar:vertebrates.",
)
