"""Rebuilds the weights that ship: python -m earmark.training.weights DATA RUN"""

import hashlib
import inspect
import shutil
from dataclasses import asdict
from pathlib import Path

import click

from ...models.events.encoding.manifest import BUILTIN
from .steps import COMMON_CODE, STEPS, Build, Sizes, Step

_PACKAGE = Path(__file__).parents[2]


def _version(step: Step, build: Build, versions: dict[str, str]) -> str:
    """A hash of all that a step's result depends on, but the data."""
    digest = hashlib.sha256(
        repr((build.sizes, inspect.getsource(step.make), [versions[name] for name in step.needs])).encode()
    )
    for path in (_PACKAGE / name for name in (*COMMON_CODE, *step.code)):
        for source in sorted(path.rglob("*.py")) if path.is_dir() else [path]:
            digest.update(source.read_bytes())
    return digest.hexdigest()[:12]


def _copy(names: tuple[str, ...], source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    for name in names:
        shutil.copyfile(source / name, target / name)


def rebuild(build: Build, kept: tuple[str, ...], out: Path) -> None:
    shutil.rmtree(build.draft, ignore_errors=True)
    versions: dict[str, str] = {}
    for name, step in STEPS.items():
        if name in kept:
            _copy(step.files, BUILTIN, build.draft)
            versions[name] = hashlib.sha256(b"".join((BUILTIN / file).read_bytes() for file in step.files)).hexdigest()
            continue
        versions[name] = _version(step, build, versions)
        work, files = build.run / f"{name}-{versions[name]}", step.files + step.unshipped
        if not (work / "done").exists():
            click.echo(f"Making the {name}.")
            for folder in (work, build.draft):
                folder.mkdir(parents=True, exist_ok=True)
            step.make(build, work)
            _copy(files, build.draft, work / "partial")
            (work / "partial").rename(work / "done")
        _copy(files, work / "done", build.draft)
    _copy(tuple(file for step in STEPS.values() for file in step.files), build.draft, out)


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("run", type=click.Path(file_okay=False, path_type=Path))
@click.option("--out", type=click.Path(file_okay=False, path_type=Path), default=BUILTIN, help="Default: in place.")
@click.option("--keep", type=click.Choice(list(STEPS)), multiple=True, help="Use this step's weights as they are.")
@click.option("--size", type=(click.Choice(list(asdict(Sizes()))), click.IntRange(1)), multiple=True, help=str(Sizes()))
@click.option("--bfloat16", is_flag=True, help="Train the encoder faster, on hardware that has this type.")
def main(
    data: Path, run: Path, out: Path, keep: tuple[str, ...], size: tuple[tuple[str, int], ...], bfloat16: bool
) -> None:
    """Learn from DATA, with checkpoints in RUN. Repeat it to resume. No weight is replaced until all are made."""
    if "banks" in keep and "rule" not in keep:
        raise click.UsageError("The rule needs banks of its own, which are made with the others. Keep the rule too.")
    rebuild(Build(data, run, run / "draft", Sizes(**dict(size)), bfloat16), keep, out)


if __name__ == "__main__":
    main()
