import numpy as np
import pytest

from exprlab.io.tables.headers import times_from_names

N = np.nan


@pytest.mark.parametrize(
    ("names", "times", "unit", "series"),
    [
        ("ZT0_rep1 ZT0_rep2 ZT4_rep1", [0, 0, 4], "h", ""),
        ("CT2.1 CT2.2 CT4.1 CT4.2 CT6.1", [2, 2, 4, 4, 6], "h", ""),
        ("ZT0 ZT0.5 ZT1", [0, 0.5, 1], "h", ""),
        ("zt02a zt02b zt06a", [2, 2, 6], "h", ""),
        ("ZT0_1 ZT0_2 ZT4_1", [0, 0, 4], "h", ""),
        ("ZT0_1 ZT0_2 ZT4_3 ZT4_4", [0, 0, 4, 4], "h", ""),
        ("ZT0_101 ZT0_102 ZT4_103 ZT4_104", [0, 0, 4, 4], "h", ""),
        ("S1_ZT0 S2_ZT0 S3_ZT4", [0, 0, 4], "h", ""),
        ("Rep1_ZT0 Rep2_ZT0 Rep1_ZT4", [0, 0, 4], "h", ""),
        ("WT_ZT0 WT_ZT4 KO_ZT0 KO_ZT4", [0, 4, 0, 4], "h", "WT WT KO KO"),
        ("ZT0_M ZT4_M ZT0_F ZT4_F", [0, 4, 0, 4], "h", "M M F F"),
        ("WT1_ZT0 WT2_ZT4 KO3_ZT0 KO4_ZT4", [0, 4, 0, 4], "h", "WT WT KO KO"),
        ("X18 X20 X22", [18, 20, 22], None, ""),
        ("X2 X2.1 X6 X6.1 X10 X10.1", [2, 2, 6, 6, 10, 10], None, ""),
        ("14 0 7 7", [14, 0, 7, 7], None, ""),
        ("-10 0 10", [-10, 0, 10], None, ""),
        ("0 0.1 0.2 0.3", [0, 0.1, 0.2, 0.3], None, ""),
        ("0.9 1 1.1 1.2", [0.9, 1, 1.1, 1.2], None, ""),
        ("0 0,5 1", [0, 0.5, 1], None, ""),
        ("0 0.1 0.5 1 2", [0, 0.1, 0.5, 1, 2], None, ""),
        ("0_1 0_2 4_1 4_2 8_1", [0, 0, 4, 4, 8], None, ""),
        ("0 15min 1hour 1h30min", [0, 0.25, 1, 1.5], "h", ""),
        ("0h 12h 1d", [0, 12, 24], "h", ""),
        ("0h_rep1 0hrep2 4h.1 4h.2", [0, 0, 4, 4], "h", ""),
        ("day0 day3 day7", [0, 3, 7], "d", ""),
        ("ZT-0 ZT-4 ZT-8", [0, 4, 8], "h", ""),
        ("ZT-4 ZT0 ZT4", [-4, 0, 4], "h", ""),
        ("ZT.0 ZT.4 ZT.8", [0, 4, 8], "h", ""),
        ("X.2h X0h X2h", [-2, 0, 2], "h", ""),
        ("0h 0p5h 1h 1p5h", [0, 0.5, 1, 1.5], "h", ""),
        ("0h 0_5h 1h 1h30", [0, 0.5, 1, 1.5], "h", ""),
        ("1_0h 1_5h 2_0h 2_5h", [0, 5, 0, 5], "h", "1 1 2 2"),
        ("00:00 04:30 08:00:00", [0, 4.5, 8], "h", ""),
        ("X0 X0.1 X0.5 X0.5.1 X1 X1.1", [0, 0, 0.5, 0.5, 1, 1], None, ""),
        ("0h_1 0h_10 4h_1 4h_10", [0, 0, 4, 4], "h", "1 10 1 10"),
        ("ZT0_1_liver ZT0_2_liver ZT4_1_liver", [0, 0, 4], "h", "liver " * 3),
        ("ZT0_mouse1 ZT0_mouse2 ZT4_mouse1", [0, 0, 4], "h", ""),
        ("T47D_0h T47D_4h HEK293T_0h", [0, 4, 0], "h", "T47D T47D HEK293T"),
        ("t0 t1 t2", [0, 1, 2], None, ""),
        ("alpha0 alpha7 alpha14 alpha21", [0, 7, 14, 21], None, "alpha " * 4),
        ("WT_0_1 WT_0_2 WT_4_1 WT_8_1 WT_12_1", [0, 0, 4, 8, 12], None, "WT " * 5),
        (
            "cln3-1 cdc15_10 cdc15_30 cdc15_50 cdc15_70 cdc15_80",
            [N, 10, 30, 50, 70, 80],
            None,
            "cln3" + " cdc15" * 5,
        ),
    ],
)
def test_times_are_read(names, times, unit, series):
    for order in (1, -1):
        found = times_from_names(names.split()[::order])
        np.testing.assert_array_equal(found.axis.times[::order], times)
        assert found.axis.unit == unit
        assert [label for label in found.series[::order] if label] == series.split()


@pytest.mark.parametrize(
    "names",
    [
        "GSM100 GSM110 GSM120 GSM130 GSM140",
        "sample1 sample2 sample3 sample4",
        "S0 S1 S2 S3 S4",
        "S2 S4 S6 S8 S10",
        "X1 X2 X3 X4",
        "T1 T2 T3 N1 N2 N3",
        "N1 T2 N3 T4 N5 T6 N7 T8 N9 T10",
        "CT1 CT2 CT3 KO1 KO2 KO3",
        "CT1 CT2 CT3",
        "D1 D5 C1 C5",
        "1A 1B 2A 2B 3A 3B",
        "1D 2D 3D 1H 2H 3H",
        "10234 10240 10311",
        "001 002 003 004",
        "101 102 105 230",
        "X17.002 X17.006 X17.019 X17.023 X17.026",
        "12T 12N 25T 25N 57T 57N",
        "HR1 HR2 HR3 LR1 LR2 LR3",
        "1m 2m 3m 1f 2f 3f",
        "2D_1 2D_2 3D_1 3D_2",
        "LPS0 LPS1 LPS10 LPS100",
        "mix0 mix25 mix50 mix75 mix100",
        "01/02/2020_20:00 02/02/2020_08:00 03/02/2020_20:00",
        "dose0 dose10 dose20 dose40",
        "0uM 10uM 20uM 40uM",
        "MEFs 48h ESCs",
        "WT_24h KO_24h",
        "IAA_30M_REP1 WT_REP1 WT_REP2",
        "liver3 liver17 liver22 liver58 liver61",
    ],
)
def test_labels_are_not_times(names):
    assert times_from_names(names.split()).axis is None


@pytest.mark.parametrize("names", ["CT2.1 CT4.1 CT6.1", "ZT0 ZT0.1 ZT4 ZT8"])
def test_two_readings_ask_for_a_sheet(names):
    found = times_from_names(names.split())
    assert found.axis is None
    assert "sample sheet" in found.ambiguity
