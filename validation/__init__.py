"""Accuracy and calibration studies. Each module defines ``measure() -> list[Row]``."""
