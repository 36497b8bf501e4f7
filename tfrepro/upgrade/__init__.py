"""What does moving from one release to another do to a project?"""

from tfrepro.upgrade.findings import Change, Upgrade
from tfrepro.upgrade.session import upgrade

__all__ = ["Change", "Upgrade", "upgrade"]
