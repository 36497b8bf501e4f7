from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    features: int = 12
    hidden: int = 16
    code_size: int = 4
    sparsity: float = 0.01
    seed: int = 7
