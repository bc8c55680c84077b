from earmark.clients import Event, Notice, subscribe

for item in subscribe():
    match item:
        case Event(name="doorbell", state="start"):
            print("Somebody is at the door")
        case Notice(text=text):
            print(text)
