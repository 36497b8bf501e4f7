"""From a bug report, as people paste it, to a case. Nothing here runs what it reads."""

from tfrepro.intake.importer import Imported, import_report

__all__ = ["Imported", "import_report"]
