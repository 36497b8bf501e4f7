from .model import Autoencoder
from .settings import Settings

__all__ = ["Autoencoder", "Settings"]
