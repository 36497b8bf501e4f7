"""From a bug in a whole project to one short script that needs only TensorFlow, Keras and NumPy.

The project runs once while its calls are recorded. All later tries are of scripts that
`tfrepro.replay` makes of that record. Where none has the bug, the project itself is made smaller.
"""

from tfrepro.extraction.seeing import ProjectBug
from tfrepro.extraction.session import Extracted, HeldBack, extract
from tfrepro.extraction.smallest_project import smallest_project

__all__ = ["Extracted", "HeldBack", "ProjectBug", "extract", "smallest_project"]
