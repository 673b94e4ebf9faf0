"""Result folders, HTML reports and figures."""

from exprlab.report.display import figures, notebook_html
from exprlab.report.rerun import verify
from exprlab.report.writer import write

__all__ = ["figures", "notebook_html", "verify", "write"]
