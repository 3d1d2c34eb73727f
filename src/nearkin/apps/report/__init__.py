"""An evaluation or a clustering as one self-contained web page."""

from nearkin.apps.report.page import write_report

__all__ = ["write_report"]
