from pathlib import Path

from earmark.clients import Event, subscribe

saved = Path("cursor.json")
subscription = subscribe(cursor=saved.read_text() if saved.exists() else None)
for item in subscription:
    if isinstance(item, Event):
        print(item.time, item.name, item.state)
        saved.write_text(subscription.cursor)
