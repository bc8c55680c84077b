"""Routes for the daemon's questions. The page shows one at a time."""

import msgspec
import numpy as np
from flask import Blueprint, Response, abort, request

from ...models.events.asking.question import GONE, Question
from ..teaching.answers import Answer, conflict_of, guessed_name, save_answer, wording
from ..teaching.pictures import picture
from .replies import Json, audio_response, body, picture_json
from .site import Site


class _Answered(msgspec.Struct):
    answer: Answer
    name: str = ""
    is_sure: bool = False  # the user has seen the conflict


def asking_routes(site: Site) -> Blueprint:
    routes, control = Blueprint("asking", __name__), site.control

    def find(id_: str) -> Question:
        return next((question for question in control.questions() if question.id == id_), None) or abort(404, GONE)

    @routes.get("/question")
    def question() -> Json:
        """The one that is `shown`, for as long as the daemon has it, and then the best."""
        questions = sorted(control.questions(), key=lambda one: one.id != request.args.get("shown"))
        return {"count": len(questions), "question": _question_json(questions[0]) if questions else None}

    @routes.get("/questions/<id_>/picture")
    def question_picture(id_: str) -> Json:
        return picture_json(picture(control.question_audio(find(id_).clips[0]), 200))

    @routes.get("/questions/<id_>/audio")
    def audio(id_: str) -> Response:
        """All that an answer would save."""
        return audio_response(np.concatenate([control.question_audio(clip) for clip in find(id_).clips]))

    @routes.post("/questions/<id_>/answer")
    def answer(id_: str) -> Json:
        given, question = body(_Answered), find(id_)
        if not given.is_sure and (conflict := conflict_of(site.config(), control, question, given.answer, given.name)):
            return {"conflict": conflict}
        text, name = save_answer(site.path, control, question, given.answer, given.name)
        return {} if given.answer == "skip" else site.changed(text, name)

    return routes


def _question_json(question: Question) -> Json:
    return {
        "id": question.id,
        "text": wording(question),
        "name": question.name,
        "confidence": question.confidence,
        "was_detected": question.was_detected,
        "guess": guessed_name(question),
        "time": question.moments[-1].time,
        "input": question.moments[-1].source,
    }
