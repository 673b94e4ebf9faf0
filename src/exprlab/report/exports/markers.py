"""The model that ``exprlab predict`` reads."""

from exprlab.io.marker_model import format_model
from exprlab.markers.result import Markers


def files(result: Markers) -> dict[str, str]:
    return {"model.json": format_model(result.model)}
