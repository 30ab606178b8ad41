"""Find, load or build the image with the agent's dependencies and the runner."""

import json
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from soundstage.core.errors import SoundstageError
from soundstage.isolation.guest import NODE_MODULES
from soundstage.isolation.install.setup import Setup, read_setup
from soundstage.isolation.project import Project
from soundstage.isolation.recipe import DOCKERFILE, FOLDER, Layer, Recipe, read_recipe, repository, tag
from soundstage.system.docker import images
from soundstage.system.docker.archive import pack
from soundstage.system.docker.engine import Engine
from soundstage.system.docker.images import Say

_CACHED = f"soundstage-{'[0-9a-f]' * 24}.tar"


class Image(NamedTuple):
    name: str
    node_modules: list[Path]
    """The project's own, built for this machine, in place of which the image's are used."""
    variables: dict[str, str]


def provide_image(engine: Engine, project: Project, given: str | None, say: Say) -> Image:
    """Return the project's image. `given` replaces the config's `image`, `dockerfile` and `setup`."""
    spec = project.config.spec.container
    own = given or spec.image
    setup = Setup(project.top) if given else read_setup(project, own_image=bool(own or spec.dockerfile))
    recipe = read_recipe(project, own, setup, say)
    builder = _Builder(engine, project, recipe, (own and _pulled(engine, own, say)) or recipe.base, say)
    folder = Path(name) if (name := os.environ.get("SOUNDSTAGE_IMAGE_CACHE")) else None
    tags = builder.tags()
    if not images.image_id(engine, tags[-1]):
        if folder:
            _load(engine, folder, say)
        tags = builder.build()
    if folder:
        _save(engine, tags, folder, say)
    return _described(tags[-1], project, setup)


def _described(name: str, project: Project, setup: Setup) -> Image:
    variables = project.python_path if setup.dependencies.commands or setup.python.folders else {}
    if setup.python.uses_uv:
        variables["UV_NO_SYNC"] = "1"
    # The commands of the package that is nearest to the agent come first on PATH, so it is linked last.
    near = project.upwards(project.agent_folder)[::-1]
    folders = sorted(setup.node_folders, key=lambda folder: near.index(folder) if folder in near else -1)
    modules = [folder / "node_modules" for folder in folders if folder.is_dir()]
    modules = [folder for folder in modules if not folder.is_symlink()]
    if modules:
        installed = {str(each): str(FOLDER / each.relative_to(setup.folder)) for each in modules}
        variables[NODE_MODULES] = json.dumps(installed)
    return Image(name, modules, variables)


class _Builder:
    def __init__(
        self, engine: Engine, project: Project, recipe: Recipe, base_id: str | None, say: Say
    ) -> None:
        self._engine, self._project, self._recipe, self._base_id = engine, project, recipe, base_id
        self._say = say
        self._runner = tag(project, recipe.runner_base, recipe.runner)

    def tags(self) -> list[str]:
        """Name each layer's image, as if all of them could be built."""
        tags: list[str] = []
        for layer in self._recipe.layers:
            tags.append(self._tag(layer, tags))
        return tags

    def build(self) -> list[str]:
        """Build the layers that the engine lacks, remove outdated ones, and return the tags of the rest."""
        tags: list[str] = []
        start_runner = cache(self._start_runner)
        for layer in self._recipe.layers:
            name = self._tag(layer, tags)
            if not images.image_id(self._engine, name):
                is_runners_base = name == self._recipe.runner_base
                if not (layer.optional or is_runners_base):
                    start_runner()
                if layer is self._recipe.layers[-1]:
                    start_runner()()
                self._say(f"Building {layer.about}, as {name}. It is kept until what goes into it changes.")
                try:
                    self._build(layer, tags[-1] if tags else self._recipe.base, name, self._say)
                except SoundstageError as error:
                    if not layer.optional:
                        raise
                    self._say(f"warning: going on without {layer.about}. {error}")
                    continue
                if is_runners_base:
                    start_runner()
            tags.append(name)
        images.remove_others(self._engine, repository(self._project), [*tags, self._runner])
        return tags

    def _tag(self, layer: Layer, below: list[str]) -> str:
        return tag(self._project, below[-1] if below else self._base_id, layer)

    def _start_runner(self) -> Callable[[], None]:
        """Build the runner beside the layers, and return what waits for it. Only a failure shows its log."""
        from multiprocessing.pool import ThreadPool  # Unlike an executor, it does not hold up Ctrl-C.

        def build() -> None:
            log: list[str] = []
            try:
                if not images.image_id(self._engine, self._runner):
                    self._build(self._recipe.runner, self._recipe.runner_base, self._runner, log.append)
            except SoundstageError:
                self._say("\n".join(log))
                raise

        pool = ThreadPool(1)
        result = pool.apply_async(build)
        pool.close()

        def wait() -> None:
            pool.join()
            result.get()

        return wait

    def _build(self, layer: Layer, base: str | None, name: str, say: Say) -> None:
        with tempfile.TemporaryFile() as context:
            pack({**layer.files(), DOCKERFILE: layer.dockerfile.encode()}, context)
            arguments = {"BASE_IMAGE": base} if base else {}
            images.build(
                self._engine,
                context,
                name,
                dockerfile=DOCKERFILE,
                arguments=arguments,
                say=say,
                hint=layer.hint,
            )


def _pulled(engine: Engine, name: str, say: Say) -> str | None:
    if found := images.image_id(engine, name):
        return found
    say(f"Pulling {name}.")
    images.pull(engine, name)
    return images.image_id(engine, name)


def _load(engine: Engine, folder: Path, say: Say) -> None:
    """Load what is saved. An outdated image is of use too, for those of its layers that are not."""
    for path in folder.glob(_CACHED):
        try:
            images.load(engine, path)
        except SoundstageError as error:
            say(f"warning: {error}")
            with suppress(OSError):
                path.unlink()


def _save(engine: Engine, tags: list[str], folder: Path, say: Say) -> None:
    """Save the image with the names of its layers, and delete outdated ones. A failure is only a warning."""
    path = folder / f"soundstage-{tags[-1].partition(':')[2]}.tar"
    try:
        if not path.is_file():
            images.save(engine, [name for name in tags if images.image_id(engine, name)], path)
        for outdated in set(folder.glob(_CACHED)) - {path}:
            outdated.unlink()
    except (SoundstageError, OSError) as error:
        say(f"warning: {error}")
