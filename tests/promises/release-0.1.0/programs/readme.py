from earmark.clients import Event, subscribe

for item in subscribe():
    if isinstance(item, Event) and item.state == "start":
        print(item.name, item.confidence)
