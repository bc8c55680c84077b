import json

import zmq

socket = zmq.Context().socket(zmq.SUB)
socket.connect("tcp://127.0.0.1:5559")
socket.subscribe("event/doorbell/start")  # or "event/", or "" for everything
while True:
    topic, body = socket.recv_multipart()
    print(topic.decode(), json.loads(body)["confidence"])
