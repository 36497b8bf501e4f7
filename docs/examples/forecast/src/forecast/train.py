import argparse
from pathlib import Path

import yaml

from forecast import data, model


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--epochs", type=int, required=True)
    epochs = parser.parse_args().epochs
    config = yaml.safe_load(Path("config.yaml").read_text())
    sales = data.standardised(data.read_sales(config["sales"]))
    network = model.around_the_mean(config["window"], config["units"])
    network.fit(data.windows(sales, config["window"]), epochs=epochs, verbose=2)
    network.save("forecast.keras")


if __name__ == "__main__":
    main()
