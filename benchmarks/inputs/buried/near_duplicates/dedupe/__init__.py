from dataclasses import dataclass


@dataclass
class Options:
    size: int = 16
    width: int = 16
    cardinality: int = 4
    blocks: int = 2
    threshold: float = 0.999
