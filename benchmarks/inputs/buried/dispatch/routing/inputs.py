import configparser
import csv
from typing import NamedTuple


class Depot(NamedTuple):
    name: str
    position: tuple
    speed: float


def read_depots(path):
    ini = configparser.ConfigParser()
    ini.read(path)
    return [
        Depot(name, (ini.getfloat(name, "x"), ini.getfloat(name, "y")), ini.getfloat(name, "speed"))
        for name in ini.sections()
    ]


def read_parcels(path):
    with open(path, newline="") as f:
        return {row.pop("parcel"): [float(v) for v in row.values()] for row in csv.DictReader(f)}
