"""Scanner files of the less usual kinds."""

import exprlab
from exprlab.io import read_spots


def test_a_header_that_r_wrote_one_cell_short(save):
    header = "indexs|grid.r|grid.c|spot.r|spot.c|Gmean|Rmean|morphG|morphR\n"
    spots = read_spots(save(header + "1|0|1|1|1|1|100|400|10|20\n2|1|1|1|1|2|101|401|10|20\n"))
    assert spots.foreground["red"].ravel().tolist() == [400, 401]
    assert spots.genes["column"].tolist() == [1, 2]


def test_agilent_gives_medians_by_every_door_as_in_limma(save):
    path = save(
        "FEATURES|FeatureNum|Row|Col|ProbeName|gMeanSignal|gMedianSignal|gBGMedianSignal\n"
        "DATA|1|1|1|p1|1024|256|20\nDATA|2|1|2|p2|512|512|20\n"
    )
    logs = exprlab.normalize.normalize(read_spots(path), background="none", between="none")
    assert (2**logs.data.matrix).tolist() == exprlab.read(path).matrix.tolist() == [[256], [512]]
