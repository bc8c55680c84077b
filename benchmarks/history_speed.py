"""How long the history takes to answer with a million rows: 90 days, 20 events and 2 scenes on 3 inputs."""

import os
import tempfile
import time
from contextlib import closing
from pathlib import Path
from random import Random

from helpers.processes import EARMARK, cost

from earmark.store.history.database import history_file, open_for_writing
from earmark.store.history.reader import Filter, History

ROWS, DAY_S, DAYS = 1_000_000, 86400, 90


def fill(config: Path, now: float) -> None:
    names = [*(("event", f"sound {n}") for n in range(20)), ("scene", "shower"), ("scene", "fan")]
    series = [(*name, input_name) for name in names for input_name in ("hall", "porch", "yard")]
    random, step_s = Random(0), DAYS * DAY_S / ROWS
    with closing(open_for_writing(history_file(config))) as database, database:
        database.executemany("INSERT INTO series VALUES (NULL, ?, ?, ?)", [*series, ("event", "rare", "hall")])
        database.executemany(
            "INSERT INTO occurrences VALUES (?, ?, ?, 2.0, 0.9)",
            (
                (f"{0:016}-{n}", random.randint(1, len(series)) if n else len(series) + 1, now - (ROWS - n) * step_s)
                for n in range(ROWS)
            ),
        )


def main() -> None:
    os.environ["TZ"] = "UTC"  # the command's days then match those that are timed here
    with tempfile.TemporaryDirectory() as folder:
        config, now = Path(folder) / "config.yaml", time.time()
        config.touch()
        fill(config, now)
        history, midnight = History(config), now // DAY_S * DAY_S
        print(f"{history.path.stat().st_size / 1e6:.0f} MB. CPU seconds:")
        for title, question in {
            "a page": lambda: history.occurrences(),
            "a page of events": lambda: history.occurrences(only=Filter(kinds=["event"])),
            "a rare name": lambda: history.occurrences(only=Filter(names=["rare"])),
            "every row of a day": lambda: history.occurrences(midnight - DAY_S, midnight, limit=ROWS),
            "a day by quarter hours": lambda: history.totals([midnight - 900 * n for n in range(96, -1, -1)]),
            "how much of each was heard": lambda: history.coverage([midnight - 900 * n for n in range(96, -1, -1)]),
            "a week by days": lambda: history.totals([midnight - DAY_S * n for n in range(7, -1, -1)]),
            "the same, half an hour off UTC": lambda: history.totals(
                [midnight - DAY_S * n + 1800 for n in range(7, -1, -1)]
            ),
            "90 days by days": lambda: history.totals([midnight - DAY_S * n for n in range(DAYS, -1, -1)]),
            "a rename": lambda: history.rename("sound 1", "dog"),
        }.items():
            started = time.process_time()
            question()
            print(f"{time.process_time() - started:6.3f}  {title}")
        for arguments in ((), ("--name", "rare", "--json"), ("--by-day", "--since", "7d"), ("--by-day",)):
            cpu_s = cost(EARMARK, "history", "-c", config, *arguments).cpu_s
            print(f"{cpu_s:6.3f}  earmark history {' '.join(arguments)}")


if __name__ == "__main__":
    main()
