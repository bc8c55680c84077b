"""Class folders and manifests as users make them, and the split by class."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from earmark.errors import ConfigError
from earmark.training.dataset import Clip, class_names, read_dataset, split_for_training


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def read_manifest(folder, text):
    touch(folder, "a.wav", "b.wav")
    (folder / "clips.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [(clip.path.name, clip.labels, clip.source, clip.split) for clip in read_dataset(folder / "clips.csv")]


def test_a_subfolder_is_a_class_and_loose_audio_is_unlabelled(tmp_path):
    touch(tmp_path, "loose.ogg", "dog/1.WAV", "dog/more/2.m4a", "cafe\u0301/3.wav")
    touch(tmp_path, "dog/._1.wav", "dog/notes.txt", ".trash/4.wav")
    (tmp_path / "dog/again").symlink_to(tmp_path)
    assert {clip.path.name: clip.labels for clip in read_dataset(tmp_path)} == {
        "loose.ogg": (),
        "1.WAV": ("dog",),
        "2.m4a": ("dog",),
        "3.wav": ("caf\u00e9",),
    }


@pytest.mark.parametrize(
    "text",
    [
        "file,labels,source,split\na.wav,dog;cat,7,train\nb.wav,,,test\n",
        '\ufeffFile, Labels, Source, Split\r\na.wav, "cat, dog", 7, Train\r\n,,,\r\nb.wav,,,test',
        "file;labels;source;split\na.wav;cat,dog;7;train\nb.wav;;;test\n",
        "split\tfile\tlabels\tsource\ntrain\ta.wav\tcat,dog\t7\ntest\tb.wav\n",
        "file,class,source,split\na.wav,dog,7,train\nb.wav,,,test\na.wav,cat,7,train\n",
        "file,label,source,split\na.wav,dog,7,train\na.wav,cat,7,train\nb.wav,,,test\n",
    ],
)
def test_each_way_of_writing_a_manifest_gives_the_same_clips(tmp_path, text):
    assert read_manifest(tmp_path, text) == [("a.wav", ("cat", "dog"), "7", "train"), ("b.wav", (), "b.wav", "test")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column named file"),
        ("a.wav,dog\n", "no column named file"),
        ("file,labels\n", "holds no clips"),
        ("file,labels\na.wav,dog,cat\n", "line 2 has more fields"),
        ("file\na.wav\ngone.wav\n", "line 3: .*gone.wav is not a file"),
        ("file,split\na.wav,train\na.wav,test\n", "a.wav twice"),
        ("file\na.wav\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_manifest_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=cause):
        read_manifest(tmp_path, text)


@given(st.lists(st.tuples(st.sets(st.sampled_from("abcdef"), max_size=2), st.integers(0, 9), st.booleans())))
def test_training_hears_no_class_or_recording_of_validation_and_nothing_kept_for_testing(rows):
    clips = [Clip(Path(name), (name,), name) for name in "abcdef"]
    clips += [
        Clip(Path(str(k)), tuple(labels), str(source), "test" if reserved else "train")
        for k, (labels, source, reserved) in enumerate(rows)
    ]
    split = split_for_training(clips)
    assert (len(class_names(split.train)), len(class_names(split.validation))) == (4, 2)
    assert set(class_names(split.train)).isdisjoint(class_names(split.validation))
    assert {clip.source for clip in split.train}.isdisjoint(clip.source for clip in split.validation)
    assert all(clip.split != "test" for clip in split.train + split.validation)


def test_validation_classes_can_be_named():
    clips = [Clip(Path(name), (name,), name) for name in "abc"]
    assert class_names(split_for_training(clips, ["b"]).validation) == ["b"]
    with pytest.raises(ConfigError, match=r"no class z\. Its classes are: a, b, c"):
        split_for_training(clips, ["z"])
    with pytest.raises(ConfigError, match="No clip is left"):
        split_for_training(clips, "abc")
