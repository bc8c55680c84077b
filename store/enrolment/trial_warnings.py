"""Telling the user where teaching an event did not do what they meant."""

from collections.abc import Iterator, Mapping

from ...models.spec import EventSpec
from ...models.trial import Trial
from .steps import Job


def warnings_of(name: str, spec: EventSpec, threshold: float, job: Job, trials: Mapping[str, Trial]) -> Iterator[str]:
    """The trials were made with the default settings, so that changing those needs no enrolment."""

    def fires(trial: Trial) -> bool:
        return trial.starts > 0 if spec.sensitivity == EventSpec().sensitivity else trial.peak >= threshold

    for take in job.takes:
        if not (trial := trials.get(take.key)):
            continue
        if not fires(trial):
            remedy = "Record it again with nothing else sounding, or set the part of it that is learnt."
            if trial.starts:
                remedy = "Raise its `sensitivity`."
            elif job.counter_examples or job.background:
                remedy = f"Check that no counter-example or background holds the real sound. {remedy}"
            yield f"{name!r} is not heard in its own take {take.path}. {remedy}"
        elif trial.is_common:
            yield (
                f"{name!r} will often be wrong, because its take {take.path} is much like everyday sounds. "
                "Record that again nearer to the sound, or set the part of it that is learnt."
            )
        elif trial.starts > 1 and trial.span_s > spec.cooldown_s:
            yield (
                f"{name!r} is heard {trial.starts} times in its take {take.path}. "
                f"If that should count once, set its `cooldown_s` to {trial.span_s + 1:.0f}."
            )
    takes = {take.digest for take in job.takes}
    for counter in job.counter_examples:
        if counter.digest in takes:
            yield f"{counter.path} is both a take and a counter-example of {name!r}. Remove one of the two."
        elif (trial := trials.get(counter.key)) and trial.is_like_takes:
            effect = "It still fires on it" if fires(trial) else "The real sound may now be missed"
            yield (
                f"{name!r} has the counter-example {counter.path}, which sounds like its own takes. {effect}. "
                "If it is the real sound, remove it or undo the mark; if not, add more takes of both."
            )
        elif trial and fires(trial):
            yield (
                f"{name!r} still fires on its counter-example {counter.path}. "
                "Add another of that sound, or lower its `sensitivity`."
            )
