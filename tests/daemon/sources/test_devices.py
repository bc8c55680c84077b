import pytest

from earmark.daemon.sources.devices import Device, hidden_card, pick_device
from earmark.errors import EarmarkError

USB, CAMERA = "USB PnP Sound Device: Audio", "USB Camera: Audio"


def devices(*names):
    return [Device(name, number, 1, 48_000, name == "default") for number, name in enumerate(names)]


@pytest.mark.parametrize(("wanted", "number"), [("pnp", 0), ("hw:2", 1), ("default", 3), (None, 3)])
def test_any_part_of_a_name_picks_the_device(wanted, number):
    found = devices(f"{USB} (hw:1,0)", f"{CAMERA} (hw:2,0)", "sysdefault", "default")
    assert pick_device(found, wanted).number == number


def test_an_ambiguous_or_absent_name_lists_the_choices():
    found = devices(f"{USB} (hw:1,0)", f"{CAMERA} (hw:2,0)")
    with pytest.raises(EarmarkError, match=r"2 inputs match 'USB'.*PnP.*Camera"):
        pick_device(found, "USB")
    with pytest.raises(EarmarkError, match=r"No input matches 'Yeti'. Plug in.*PnP.*Camera"):
        pick_device(found, "Yeti")


def test_the_device_in_use_is_found_under_a_new_number_and_never_replaced():
    assert pick_device(devices(f"{CAMERA} (hw:1,0)", f"{USB} (hw:3,0)"), "USB", pinned=USB).number == 1
    with pytest.raises(EarmarkError, match="is gone"):
        pick_device(devices(f"{CAMERA} (hw:1,0)"), "USB", pinned=USB)


def test_a_card_that_portaudio_hides_because_it_is_busy_is_named_with_its_holder(tmp_path):
    pcm = tmp_path / "proc/asound/card1/pcm0c"
    (pcm / "sub0").mkdir(parents=True)
    (pcm.parents[1] / "cards").write_text(" 1 [Device         ]: USB-Audio - USB PnP Sound Device\n")
    (pcm / "info").write_text("card: 1\nname: USB Audio\nsubname: subdevice #0\n")
    (pcm / "sub0/status").write_text("closed\n")
    assert hidden_card("pnp", tmp_path) is None
    (pcm / "sub0/status").write_text("state: RUNNING\nowner_pid   : 812\n")
    assert "'USB PnP Sound Device: USB Audio' is busy: process 812" in hidden_card("pnp", tmp_path)
    assert hidden_card("Yeti", tmp_path) is None
