"""What each label with a head is made of. Labels are named by their first words, and families by patterns."""

import re
from typing import NamedTuple

import numpy as np

from ...models.events.audioset import LABELS, SMOKE_ALARM
from ...models.events.encoding.yamnet import N_LABELS
from ...models.events.listening.label_heads import CARRY

NONE = "(?!)"  # matches no family


class Recipe(NamedTuple):
    members: str  # the labels that YAMNet gives this sound, with | between them
    families: str = NONE  # the training sounds that are this sound
    unjudged: str = NONE  # those that may be
    rivals: str = ""  # the labels of what it is confused with
    carry: float = 0.2  # the weight of earlier ticks; more would smooth a brief sound away


def columns(names: str) -> list[int]:
    first_words = [re.split(r", | \(", label)[0] for label in LABELS]
    return [LABELS.index(name) if name in LABELS else first_words.index(name) for name in names.split("|") if name]


def mean_of(names: str) -> np.ndarray:
    """Weights of the logits."""
    return np.bincount(columns(names), minlength=N_LABELS) / max(1, len(columns(names)))


_LASTING = 0.65
_WATER = "water|rain|river|shower|pour|splash|sprinkler|swim|peeing|flush|toilet|fountain|droplets|drips|bubbl|waves"
_TAP = "tap_water|water_tap|running_water|water_in_sink|/shower"
_TONES = "alarm|phone|beeper|ringer|bleep|buzzer|/ring|morse"
_CALLS = "any/call|any/wail|animal|creature|beast"
_GLASS = "glass|bulb|breaking|crash|ceramic|falling_plate|debris|dishes"
_KEYS = "key_jingle|keyring|/keys|_keys$"
_SLAM = "door_?slam|door_shut|door_?close"
_MOTORS = "blender|chopper|vacuum|dryer|drill|motor|dremel|powertool|airblower|shredder|sharpener|saw$|any/machine"

RECIPES = {
    SMOKE_ALARM: Recipe("Smoke detector|Fire alarm", carry=CARRY),
    "Baby cry, infant cry": Recipe("Baby cry|Crying|Whimper", "made/cry", _CALLS, carry=0.5),
    "Dog": Recipe("Dog|Bark|Bow-wow|Yip", "/dog|made/bark", _CALLS),
    "Cat": Recipe("Cat|Meow", unjudged="animal", rivals="Baby cry|Crying|Whimper", carry=0.5),
    "Doorbell": Recipe("Doorbell|Ding-dong|Ding|Chime|Tuning fork", "made/doorbell", "chime|bell"),
    "Knock": Recipe("Knock|Knock|Door|Tap|Wood", "made/knock", "any/knock|wood|impactplank|taps|tapping|thump"),
    "Glass": Recipe("Glass|Shatter|Breaking|Smash|Crack|Chink", "glass_breaking|made/shatter", _GLASS, "Crackle|Fire"),
    "Telephone bell ringing": Recipe(
        "Telephone bell ringing|Ringtone|Telephone", "made/telephone|old_phone|modern_phone", _TONES
    ),
    "Alarm clock": Recipe("Alarm clock|Alarm|Beep|Buzzer", "made/alarm_clock", _TONES, carry=0.5),
    "Water tap, faucet": Recipe("Water tap|Sink|Bathtub|Water", _TAP, _WATER, carry=_LASTING),
    "Drip": Recipe("Drip|Drip|Plop|Raindrop", "made/drip|droplets|_plop|boing_water", f"{_WATER}|drip|_drop$"),
    "Toilet flush": Recipe("Toilet flush", "toilet|/flush", NONE, "Water tap|Sink|Pour|Fill", _LASTING),
    "Cough": Recipe("Cough|Throat clearing", "cough", "any/huff"),
    "Sneeze": Recipe("Sneeze", unjudged="any/huff"),
    "Snoring": Recipe("Snoring", unjudged="^breathing|^pig", carry=0.5),
    "Laughter": Recipe("Laughter|Giggle|Snicker|Belly laugh|Chuckle", "laugh", "crowd|any/call", "Cough|Baby cry", 0.5),
    "Screaming": Recipe("Screaming|Yell|Shout", "scream$", "scream|yell|any/wail|made/cry"),
    "Speech": Recipe(
        "Speech", "^speech/(?!home)", "^speech|crowd|talk|voice|voc|yell|grocery|children|laugh", carry=0.5
    ),
    "Music": Recipe(
        "Music", "^music/", "^speech/home|music|berklee|scifi|kenney_digital|carousel|made/doorbell", carry=_LASTING
    ),
    "Vacuum cleaner": Recipe("Vacuum cleaner|Hair dryer", "vacuum", "dryer|airblower", "Blender", _LASTING),
    "Blender": Recipe("Blender|Blender|Power tool|Drill", "blender|food_chopper", _MOTORS, carry=_LASTING),
    "Dishes, pots, and pans": Recipe(
        "Dishes|Cutlery|Chink",
        "dishes|falling_plate|impactplate",
        f"{_GLASS}|pot|pan|bowl|cup|metal|lid|knife|any/rattle|mug",
    ),
    "Slam": Recipe("Slam|Door|Thunk", _SLAM, "door|slam|locker|trunk|wood_close"),
    "Keys jangling": Recipe("Keys jangling|Coin", _KEYS, "coin|chain|pennies|any/rattle|nail|tinkl", "Cutlery|Dishes"),
    "Walk, footsteps": Recipe(
        "Walk", "^footsteps|walking|footsteps_long", "step|walk|stairs|heels|shoes|any/knock", carry=_LASTING
    ),
    "Clapping": Recipe("Clapping|Applause", "^clapping", "clap|crowd", carry=0.5),
    "Typing": Recipe("Typing|Computer keyboard", "keyboard_typing", rivals="Crackle|Fire", carry=_LASTING),
    "Toothbrush": Recipe("Toothbrush", "brushing_teeth", carry=_LASTING),
    "Vehicle horn, car horn, honking": Recipe("Vehicle horn|Toot|Air horn", "car_horn|honking", "horn|^train|traffic"),
    "Siren": Recipe("Siren|Emergency vehicle|Police car|Ambulance", "made/siren", "siren|alarm|ringer", carry=_LASTING),
    "Bird": Recipe(
        "Bird|Bird vocalization|Chirp",
        "chirping_birds",
        "bird|^crow$|^hen|chirp|chrip|jungle|any/whistle|outdoors",
        carry=0.5,
    ),
    "Rain": Recipe("Rain|Raindrop|Rain on surface", "^rain$|_rain$|/rain$", f"{_WATER}|thunder|storm", carry=_LASTING),
    "Thunder": Recipe("Thunder|Thunderstorm", "thunderstorm", "thunder|storm", carry=_LASTING),
}
