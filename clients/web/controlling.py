"""Routes that pause listening, and that set up the notifications of a phone."""

import math
from typing import Annotated

import msgspec
from flask import Blueprint

from ..actions import phone
from .replies import Json, SwitchBody, body
from .site import Site


class _Pause(msgspec.Struct):
    input: str | None = None  # None is all of them
    duration_s: Annotated[float, msgspec.Meta(gt=0)] = math.inf


def controlling_routes(site: Site) -> Blueprint:
    routes = Blueprint("controlling", __name__)

    @routes.put("/pause")
    def pause() -> Json:
        wanted = body(_Pause)
        site.control.pause(wanted.duration_s, wanted.input)
        return {}

    @routes.delete("/pause")
    def resume() -> Json:
        site.control.resume(body(_Pause).input)
        return {}

    @routes.put("/phone")
    def set_up_phone() -> Json:
        phone.make_topic(site.path)
        return {}

    @routes.delete("/phone")
    def retire_phone() -> Json:
        phone.retire(site.path)
        return {"text": "Your phone gets no more notifications."}

    @routes.post("/phone/test")
    def send_test() -> Json:
        phone.send_test(site.config())
        return {"text": "A test is sent. It appears on your phone once that has subscribed."}

    @routes.put("/phone/switches/<name>")
    def switch(name: str) -> Json:
        phone.set_switch(site.path, name, body(SwitchBody).is_on)
        return {}

    return routes
