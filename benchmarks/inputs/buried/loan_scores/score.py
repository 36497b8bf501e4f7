import sys

import features
import scorecard

CUTOFF = 580


def main(path):
    frame = features.load(path)
    model = scorecard.build()
    frame["score"] = model.predict(features.to_inputs(frame), verbose=0)[:, 0]
    for application, score in frame["score"].items():
        print(application, round(score), "approve" if score >= CUTOFF else "refer")
    print(f"approved {(frame['score'] >= CUTOFF).sum()} of {len(frame)}")


if __name__ == "__main__":
    main(sys.argv[1])
