"""Whether the grades of `earmark check` predict each class's recall and false alarms on the scorecard's events."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from helpers import processes
from helpers.soundscape import House, render_events
from scipy.stats import spearmanr
from scorecard import match, starts

from earmark.audio.decoding import stated_duration_s


def classes_of(house, folder, shots):
    """What `check` says of each class, with what the class then does on the stream."""
    spans, _ = render_events(house, folder, shots)
    config, stream = folder / "config.yaml", folder / "stream.wav"
    grades = json.loads(subprocess.check_output([processes.EARMARK, "check", "-c", config, "--json"]))
    decisions, _ = processes.decisions(config, stream)
    for grade in grades:
        own = [span for span in spans if span.name == grade["name"]]
        found, false_alarms, _ = match(starts(decisions, [grade["name"]]), own)
        yield grade | {"recall": len(found) / len(own), "per_hour": false_alarms * 3600 / stated_duration_s(stream)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="the scorecard's folder of public audio")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--shots", type=int, choices=range(2, 6), default=5, help="takes of each event")
    parser.add_argument("--json", type=Path, help="a file for every class's figures")
    options = parser.parse_args()
    rows = []
    for seed in options.seeds:
        with tempfile.TemporaryDirectory() as folder:
            rows += classes_of(House(options.data.resolve(), seed), Path(folder), options.shots)
    if options.json:
        options.json.write_text(json.dumps(rows))
    print("grade  classes  found  recall  lowest recall  false alarms an hour: estimated, counted")
    for mark in ("good", "weak"):
        keys = "found", "recall", "false_alarms_per_hour", "per_hour"
        if table := [[row[key] for key in keys] for row in rows if row["grade"] == mark]:
            found, recall, estimated, counted = np.mean(table, 0)
            lowest = min(row[1] for row in table)
            print(
                f"{mark:<5}{len(table):>9}{found:>7.2f}{recall:>8.2f}{lowest:>15.2f}{estimated:>33.1f}{counted:>9.1f}"
            )
    for said, happened in (("found", "recall"), ("false_alarms_per_hour", "per_hour")):
        correlation = spearmanr([row[said] for row in rows], [row[happened] for row in rows]).statistic
        print(f"Spearman's correlation of `{said}` with the stream, over {len(rows)} classes: {correlation:.2f}")


if __name__ == "__main__":
    main()
