"""Cell asynchrony.

Kelliher's yeast counts (6,692 genes × 50 times), with the population fitted to the budding counts
or to the expression data. All times
are CPU seconds, after the first run has compiled the solver. We know of no peer to time.
"""

import exprlab
from benchmarks._timing import command_cost, cpu_seconds
from exprlab.asynchrony import resync
from exprlab.io import read_budding
from validation._harness import Row, data_folder


def measure():
    folder = data_folder() / "rhythms"
    table, counts = folder / "kelliher2016_counts.tsv.gz", folder / "budding_alpha_2014.tsv"
    data, budding = exprlab.read(table), read_budding(counts)
    command = ["resync", table, "--budding", counts]
    quick = {
        "Library call, from budding counts": cpu_seconds(
            lambda: resync(data, budding=budding, bootstrap=0)
        ),
        "Library call, from expression alone": cpu_seconds(lambda: resync(data, bootstrap=0)),
        "Whole command with its report": command_cost(*command, "--bootstrap", 0).cpu_seconds,
    }
    profiles = resync(data, budding=budding, bootstrap=0).profiles
    negative = int((profiles < 0).to_numpy().sum())
    return [
        *(
            Row(f"{what}, no bootstrap", f"{s:.1f} s", "", "≤ 5 s", s <= 5)
            for what, s in quick.items()
        ),
        Row("Negative values in the profiles", str(negative), "", "0", negative == 0),
        Row("Whole command with 100 draws", f"{command_cost(*command).cpu_seconds:.1f} s"),
    ]
